"""An output folder's record of finished files, from which an interrupted batch resumes."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from boostviz.batch.jobs import Job
from boostviz.batch.options import Count
from boostviz.data.files.atomic import unwritable
from boostviz.data.project.index import OwnFile
from boostviz.errors import BoostvizError
from boostviz.learning.model import Model

Counts = list[Count]  # one for each plane


class _Record(BaseModel):
    name: str
    key: str
    counts: Counts
    outputs: dict[OwnFile, str]  # with their stamps


def recipe_key(model: Model, options: object) -> str:
    """Changes with anything, the input aside, that could change a result."""

    def digest(array: np.ndarray) -> str:
        return hashlib.sha256(array.tobytes()).hexdigest()

    text = json.dumps([version("boostviz"), model.store(), options], default=digest)
    return hashlib.sha256(text.encode()).hexdigest()


def _stamp(path: Path) -> str:
    """Changes when the file, or any file of the folder, does. Empty if there is none."""
    with suppress(OSError):
        states = [file.stat() for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
        text = repr([(state.st_size, state.st_mtime_ns) for state in states])
        return hashlib.sha256(text.encode()).hexdigest()[:16]
    return ""


class Ledger:
    """A file's results are written under `staging`, and appear in `out` only when whole."""

    def __init__(self, out: Path, recipe: str) -> None:
        self.out, self._recipe = out, recipe
        self.staging, self._path = out / ".batch" / "staging", out / ".batch" / "finished.jsonl"
        self._records: dict[str, _Record] = {}
        self._path.touch()
        for line in self._path.read_bytes().splitlines():
            with suppress(ValidationError):  # a line that an interruption cut short
                record = _Record.model_validate_json(line)
                self._records[record.name] = record
        self.clear_staging()

    def key(self, job: Job) -> str:
        changes = {
            frame: [places.tolist() for places in vars(corrections).values()]
            for frame, corrections in job.corrections.items()
        }
        parts = self._recipe, os.path.abspath(job.source), _stamp(job.source), changes
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]

    def finished(self, job: Job, key: str) -> Counts | None:
        """The counts of an earlier run, if it had the same key and its files are untouched."""
        record = self._records.get(ascii(job.name))
        if record and record.key == key and self._untouched(record) == list(record.outputs):
            return record.counts
        return None

    def wrote(self, job: Job, path: Path) -> bool:
        """Whether this is a file of an earlier run, as that left it."""
        record = self._records.get(ascii(job.name))
        return record is not None and path in [self.out / n for n in self._untouched(record)]

    def commit(self, job: Job, key: str, counts: Counts) -> None:
        names = [path.relative_to(self.staging).as_posix() for path in self.staging.glob("[!.]*/*")]
        self.retract(job)
        for name in names:
            (self.out / name).parent.mkdir(exist_ok=True)
            (self.staging / name).replace(self.out / name)
        outputs = {name: _stamp(self.out / name) for name in names}
        line = {"name": ascii(job.name), "key": key, "counts": counts, "outputs": outputs}
        with self._path.open("a") as file:
            file.write(f"\n{json.dumps(line)}")

    def retract(self, job: Job) -> None:
        """Remove an earlier run's results, which would pass for this one's."""
        if record := self._records.pop(ascii(job.name), None):
            for name in self._untouched(record):
                (self.out / name).unlink()

    def clear_staging(self) -> None:
        shutil.rmtree(self.staging, ignore_errors=True)

    def _untouched(self, record: _Record) -> list[str]:
        return [
            name for name, was in record.outputs.items() if was and _stamp(self.out / name) == was
        ]


@contextmanager
def open_ledger(out: Path, recipe: str) -> Iterator[Ledger]:
    try:
        (out / ".batch").mkdir(parents=True, exist_ok=True)
        with FileLock(out / ".batch" / "lock", timeout=0, thread_local=False):
            ledger = Ledger(out, recipe)
            try:
                yield ledger
            finally:
                ledger.clear_staging()
    except Timeout:
        raise BoostvizError(f"{out}: another batch is writing here. Wait for it.") from None
    except OSError as error:
        raise unwritable(out, error) from error
