"""Opening a project's folder, and saving to it only what has changed."""

import os
import re
import secrets
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from boostviz.data.files.reading import brief
from boostviz.data.image import Image
from boostviz.data.project import Entry, Project, SavedRun
from boostviz.data.project.classes import ClassList, ObjectClass
from boostviz.data.project.commit import drop_unchanged, finish_pending, transaction
from boostviz.data.project.index import (
    FORMAT_VERSION,
    INDEX,
    ClassRecord,
    ImageRecord,
    ProjectIndex,
    RunRecord,
    is_project,
    read_index,
    write_index,
)
from boostviz.data.project.marks import FOLDERS, Marks, StoredMarks, copy_if_present, write_marks
from boostviz.errors import BoostvizError
from boostviz.window import Window

__all__ = ["ProjectFolder", "is_project", "load_project"]

MAX_STORED_VALUES = 2**28  # of an image that has no file; a larger one has to be relinked
_PIXELS, _RUNS = "layer_pixels", "runs"

Identity = tuple[Path | Image, int | None, int]


class _Saved(NamedTuple):
    record: ImageRecord
    marks: Marks | StoredMarks


def load_project(path: str | Path) -> Project:
    """Open a project's folder for reading. No image or annotation is read until it is asked for."""
    return ProjectFolder(path).open()


class ProjectFolder:
    """The folder that a `Project` is opened from and saved to.

    Saving writes only what has changed, and refuses to overwrite what another window or script
    has saved since. So open and save a project through the same `ProjectFolder`.

    ```python
    folder = boostviz.ProjectFolder("study")
    folder.save(boostviz.Project("objects", (boostviz.Entry(image),)))
    ```
    """

    def __init__(self, path: str | Path) -> None:
        path = Path(os.path.abspath(path))
        self.path = path.parent if path.name == INDEX else path
        self._index: ProjectIndex | None = None
        self._images: dict[Identity, _Saved] = {}
        self._models: dict[int, tuple[object, str]] = {}  # by id; the object keeps it unique

    def open(self) -> Project:
        """Read the project. Its images, marks and models are read only when asked for."""
        finish_pending(self.path)
        index = read_index(self.path)
        entries = tuple(
            Entry(
                self._find(image),
                image.frame,
                image.role,
                StoredMarks(self.path, image.marks),
                image.stack,
            )
            for image in index.images
        )
        runs = tuple(SavedRun(run.name, self.path / run.model, run.settings) for run in index.runs)
        classes = ClassList(tuple(ObjectClass(**dict(record)) for record in index.classes))
        project = Project(
            index.task,
            entries,
            index.settings,
            runs,
            index.checks,
            classes,
            index.filters,
            index.guesses_outlines,
            index.shown_channels,
        )
        self._remember(project, index)
        return project

    def save(self, project: Project) -> None:
        """Save all of the project or, if anything goes wrong, none of it."""
        before = self._index
        try:
            index = self._commit(project, before)
        except ValueError as error:  # such as a path that is not Unicode, or a point at infinity
            cause = brief(error)
            raise BoostvizError(f"{self.path}: cannot be saved ({cause}). Correct that.") from error
        self._remember(project, index)
        if before:
            self._remove_cleared(before, index)

    def _commit(self, project: Project, before: ProjectIndex | None) -> ProjectIndex:
        with transaction(self.path) as staging:
            current = read_index(self.path) if is_project(self.path) else None
            if before and not current:
                raise BoostvizError(f"{self.path}: the project has gone. Save it under a new name.")
            if current and not before:
                raise BoostvizError(f"{self.path}: holds another project. Choose another folder.")
            taken = self._taken_keys()
            index = ProjectIndex(
                format="boostviz project",
                version=FORMAT_VERSION,
                revision=before.revision if before else "",
                task=project.task,
                settings=project.settings,
                classes=tuple(ClassRecord(**entry._asdict()) for entry in project.classes),
                images=self._stage_images(project.entries, staging, taken),
                runs=tuple(self._stage_run(run, staging, taken) for run in project.runs),
                checks=project.checks,
                filters=project.filters,
                guesses_outlines=project.guesses_outlines,
                shown_channels=project.shown_channels,
            )
            if drop_unchanged(staging) or index != before:
                if current and current.revision != index.revision:
                    raise BoostvizError(
                        f"{self.path}: another window has saved this project since it was opened "
                        "here. Save under a new name to keep both."
                    )
                index = index.model_copy(update={"revision": secrets.token_hex(8)})
                write_index(staging, index)
        return index

    def _remember(self, project: Project, index: ProjectIndex) -> None:
        self._index = index
        images = zip(_identities(project.entries), index.images, project.entries, strict=True)
        self._images = {key: _Saved(record, entry.marks) for key, record, entry in images}
        runs = zip(project.runs, index.runs, strict=True)
        self._models = {id(run.model): (run.model, record.model) for run, record in runs}

    def _find(self, record: ImageRecord) -> Path:
        path = self.path / record.path
        if record.last_seen and not os.path.exists(path) and os.path.exists(record.last_seen):
            return Path(record.last_seen)
        return path

    def _taken_keys(self) -> set[str]:
        """Files that the index does not list count too: they are someone's annotations."""
        paths = (
            path for name in (*FOLDERS, _PIXELS, _RUNS) for path in self.path.glob(f"{name}/*")
        )
        keys = [*(path.stem for path in paths), *(old.record.key for old in self._images.values())]
        return {key.casefold() for key in keys}

    def _stage_images(
        self, entries: tuple[Entry, ...], staging: Path, taken: set[str]
    ) -> tuple[ImageRecord, ...]:
        identities = _identities(entries)
        gone = (self._images[identity] for identity in self._images.keys() - identities)
        relinked = {id(old.marks): old for old in gone}
        records = []
        for identity, entry in zip(identities, entries, strict=True):
            same = self._images.get(identity)
            old = same or relinked.pop(id(entry.marks), None)
            frame = "" if entry.frame is None else f"-frame{entry.frame}"
            key = old.record.key if old else _new_key(entry.name + frame, taken)
            if same and _is_stored_pixels(entry):
                place: dict[str, Any] = {"path": same.record.path}
            else:
                place = self._stage_source(entry, staging, key)
            saved, known = (old.marks, old.record.marks) if old else (Marks(), {})
            marks = write_marks(entry.marks, staging, key, saved, known)
            plane = {**place, "frame": entry.frame if entry.path else None, "stack": entry.stack}
            records.append(ImageRecord(key=key, role=entry.role, marks=marks, **plane))
        return tuple(records)

    def _stage_source(self, entry: Entry, staging: Path, key: str) -> dict[str, Any]:
        path, stored = entry.path, f"{_PIXELS}/{key}.tif"
        if path is None:
            _write_pixels(entry.load_image(), staging / stored)
        elif path.is_relative_to(self.path):
            return {"path": path.relative_to(self.path).as_posix()}
        elif _is_stored_pixels(entry):  # in a folder that may be a passing autosave
            copy_if_present(path, staging / stored)
        else:
            reached = os.path.relpath(path, self.path) if path.drive == self.path.drive else path
            return {"path": Path(reached).as_posix(), "last_seen": path.as_posix()}
        return {"path": stored}

    def _stage_run(self, run: SavedRun, staging: Path, taken: set[str]) -> RunRecord:
        if id(run.model) in self._models:
            name = self._models[id(run.model)][1]
        elif isinstance(run.model, Path) and run.model.parent == self.path / _RUNS:
            name = f"{_RUNS}/{run.model.name}"
        else:
            name = f"{_RUNS}/{_new_key(run.name, taken)}.boostviz"
            if isinstance(run.model, Path):
                copy_if_present(run.model, staging / name)
            else:
                run.model.save(staging / name)
        return RunRecord(name=run.name, model=name, settings=run.settings)

    def _remove_cleared(self, before: ProjectIndex, after: ProjectIndex) -> None:
        """Delete dropped runs and cleared marks. A dropped image's annotations are left."""
        keys = {record.key for record in after.images}

        def listed(index: ProjectIndex) -> set[str]:
            kept = (record.marks.values() for record in index.images if record.key in keys)
            files = {name for parts in kept for part in parts for name in part.files}
            return files | {run.model for run in index.runs}

        for name in listed(before) - listed(after):
            if name.partition("/")[0] in (*FOLDERS, _RUNS):
                with suppress(OSError):
                    (self.path / name).unlink()


def _identities(entries: tuple[Entry, ...]) -> list[Identity]:
    """What tells an entry in one save from the others in the next, even if it is listed twice."""
    seen: Counter[tuple[Path | Image, int | None]] = Counter()
    identities = []
    for entry in entries:
        plane = entry.path or entry.source, entry.frame
        seen[plane] += 1
        identities.append((*plane, seen[plane]))
    return identities


def _new_key(name: str, taken: set[str]) -> str:
    stem = re.sub(r"[^\w .()+-]", "_", name)[:60].strip(" .") or "image"
    keys = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    key = next(key for key in keys if key.casefold() not in taken)
    taken.add(key.casefold())
    return key


def _is_stored_pixels(entry: Entry) -> bool:
    return entry.path is None or entry.path.parent.name == _PIXELS


def _write_pixels(image: Image, path: Path) -> None:
    import tifffile

    whole, bands = Window.whole(image.shape), image.pixels.shape[2]
    if whole.area * bands <= MAX_STORED_VALUES:
        path.parent.mkdir(exist_ok=True)
        pixels = image.pixels.read(whole)
        layout = "contig" if bands > 1 else None
        pixels = pixels if bands > 1 else pixels[..., 0]
        tifffile.imwrite(path, pixels, photometric="minisblack", planarconfig=layout)
