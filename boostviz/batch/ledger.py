"""A batch's output folder: what may be replaced in it, and what is finished and can be resumed."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import get_args

from filelock import FileLock, Timeout
from pydantic import BaseModel

from boostviz.batch import Format
from boostviz.batch.jobs import Job
from boostviz.data.files.atomic import unwritable
from boostviz.data.files.outputs import Outputs
from boostviz.errors import BoostvizError
from boostviz.results import record
from boostviz.results.record import WORK_FOLDER, PlaneRecord

_FOLDERS = ("points", "boundaries", *get_args(Format))
_FINISHED = "finished.jsonl"
_REMEDY = "Choose another output folder"
_AFTER_THE_NAME = re.compile(r"(\.frame\d+)?\.(csv|json|geojson|gpkg|zip|png|tif)$")


def batch_command(task: str) -> str:
    """The name under which a batch's files are recorded as outputs."""
    return f"detect {task}"


class _Finished(BaseModel):
    key: str
    planes: list[PlaneRecord]
    files: list[str]


class Ledger:
    """Files are written under `staging`, and appear in `out` only when they are whole."""

    def __init__(self, out: Path, task: str, jobs: Sequence[Job]) -> None:
        self.out, self._jobs = out, jobs
        self.staging = out / WORK_FOLDER / "staging"
        self._path = out / WORK_FOLDER / _FINISHED
        inputs = (path for job in jobs for path in job.inputs)
        self._outputs = Outputs(out, batch_command(task), inputs, _FOLDERS)
        self._keys: dict[str, str] = {}
        self._finished: dict[str, _Finished] = {}
        self.clear_staging()

    def begin(self, recipe: object, folders: Sequence[str]) -> None:
        """Refuse if the batch would cost the user a file, and else clear away outdated results.

        `recipe` changes with the model and the options. `folders` are those that will be written.
        """
        earlier = self._earlier_results(folders)
        region_files = {job.region_file.resolve() for job in self._jobs if job.region_file}
        for path in earlier:
            self._outputs.check(path, _REMEDY)
        for path in region_files & {path.resolve() for path in earlier}:
            raise BoostvizError(f"{path}: holds the regions, and would be replaced. {_REMEDY}.")
        self._keys = {job.name: _key(job, recipe) for job in self._jobs}
        wanted, present = set(self._keys.values()), set(earlier)
        self._path.touch()
        for line in self._path.read_bytes().splitlines():
            with suppress(ValueError):  # a line that an interruption cut short
                done = _Finished.model_validate(json.loads(line))
                self._finished[done.planes[0].name] = done  # the latest holds
        self._finished = {
            name: done
            for name, done in self._finished.items()
            if done.key in wanted and {self.out / file for file in done.files} <= present
        }
        kept = {self.out / file for done in self._finished.values() for file in done.files}
        for path in present - kept:  # they would pass for this batch's if it is interrupted
            path.unlink()

    def finished(self, job: Job) -> list[PlaneRecord] | None:
        """What an earlier run found in this file, if that still holds."""
        return self._finished[job.name].planes if job.name in self._finished else None

    def commit(self, job: Job, planes: list[PlaneRecord]) -> None:
        """Publish one file's results, and note them for resuming."""
        files = self._staged()
        done = _Finished(key=self._keys[job.name], planes=planes, files=files)
        if planes[0].unwritten:  # it is tried again, since the cause may be mended by then
            done.key = ""
        with self._path.open("a") as file:
            file.write(f"\n{json.dumps(done.model_dump(), default=str)}")
        self._publish(files, job.made_from)

    def publish(self) -> None:
        """Move all that is staged into the output folder."""
        self._publish(self._staged(), ())

    def _publish(self, files: Sequence[str], made_from: Sequence[Path]) -> None:
        for file in files:
            staged, path = self.staging / file, self.out / file
            self._outputs.check(path, _REMEDY)  # the user may have put one there meanwhile
            self._outputs.record(path, made_from, staged)
            path.parent.mkdir(exist_ok=True)
            staged.replace(path)

    def clear_staging(self) -> None:
        shutil.rmtree(self.staging, ignore_errors=True)

    def _staged(self) -> list[str]:
        """Relative to `staging`, with forward slashes."""
        top = os.path.join(self.staging, "")
        files = (os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names)
        return sorted(file.removeprefix(top).replace(os.sep, "/") for file in files)

    def _earlier_results(self, folders: Sequence[str]) -> list[Path]:
        """The files that an earlier batch wrote, and any others that this one would write over."""
        names, recorded = {job.name.casefold() for job in self._jobs}, self._outputs.recorded

        def in_the_way(path: Path) -> bool:
            stems = path.stem, _AFTER_THE_NAME.sub("", path.name)
            ours = path.parent.name in folders and _AFTER_THE_NAME.search(path.name)
            return path in recorded or bool(ours and names & {stem.casefold() for stem in stems})

        files = (path for folder in _FOLDERS for path in sorted((self.out / folder).glob("*")))
        counted = "points" in folders
        written = {
            record.COUNTS: counted,
            record.REGIONS: counted and any(job.polygons or job.region_file for job in self._jobs),
            **dict.fromkeys(
                (record.FLAGS, record.FAILURES, record.SUMMARY, record.MODEL_COPY), True
            ),
        }
        tables = [name for name, will in written.items() if will or self.out / name in recorded]
        paths = [*filter(in_the_way, files), *(self.out / name for name in tables)]
        return [path for path in paths if os.path.lexists(path)]


def _key(job: Job, recipe: object) -> str:
    """Changes with anything that could change a file's results."""
    corrections = {}
    if job.corrections:  # projects are slow to import, and most batches have none
        from boostviz.data.project.corrections import corrections_text

        corrections = {frame: corrections_text(own) for frame, own in job.corrections.items()}
    polygons = {frame: [corners.tolist() for corners in own] for frame, own in job.polygons.items()}
    stamps = [_stamp(path) for path in (job.source, job.region_file) if path]
    parts = recipe, job.name, stamps, corrections, polygons, job.stack
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _stamp(path: Path) -> object:
    stamps = []
    with suppress(OSError):  # the file is reported when it is read
        files = sorted(path.rglob("*")) if path.suffix.lower() == ".zarr" else [path]
        stamps = [(state.st_size, state.st_mtime_ns) for state in map(os.stat, files)]
    return os.path.abspath(path), stamps


@contextmanager
def open_ledger(out: Path, task: str, jobs: Sequence[Job]) -> Iterator[Ledger]:
    """Hold the output folder against other batches."""
    try:
        (out / WORK_FOLDER).mkdir(parents=True, exist_ok=True)
        with FileLock(out / WORK_FOLDER / "lock", timeout=0, thread_local=False):
            ledger = Ledger(out, task, jobs)
            try:
                yield ledger
            finally:
                ledger.clear_staging()
    except Timeout:
        raise BoostvizError(f"{out}: another batch is writing here. Wait for it.") from None
    except OSError as error:
        raise unwritable(out, error) from error
    except BoostvizError:
        if not (out / WORK_FOLDER / _FINISHED).exists():  # a refusal leaves the folder as it was
            shutil.rmtree(out / WORK_FOLDER, ignore_errors=True)
        raise
