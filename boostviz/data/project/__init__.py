"""A project as an immutable value: images with their roles and marks, settings, and runs."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from boostviz.data.annotations.corrections import Corrections
from boostviz.data.dataset import Example
from boostviz.data.image import Image
from boostviz.data.image.volume import StackKind
from boostviz.data.image_files import image_name, load_frame, load_unframed
from boostviz.data.project.classes import ClassChange, ClassList
from boostviz.data.project.index import Role
from boostviz.data.project.marks import Marks, StoredMarks
from boostviz.errors import BoostvizError
from boostviz.settings import Task

__all__ = ["ClassList", "Entry", "Marks", "Project", "Role", "SavedRun", "StoredMarks"]


@dataclass(frozen=True, eq=False)
class Entry:
    """One image of a `Project`, with its `marks` and its `role`: "train", "validate" or "test".

    `source` is a file, of which `frame` picks a plane, or an `Image`. One that has no file gets
    its pixels stored in the project.
    """

    source: Path | Image
    frame: int | None = None
    role: Role = "train"
    marks: Marks | StoredMarks = field(default_factory=Marks)
    stack: StackKind | None = None  # what the user said of its file's planes

    def __post_init__(self) -> None:
        if not isinstance(self.source, Image):
            object.__setattr__(self, "source", Path(os.path.abspath(self.source)))
        elif self.source.path:
            object.__setattr__(self, "frame", self.source.frame)
            object.__setattr__(self, "stack", self.source.stack)

    @property
    def path(self) -> Path | None:
        path = self.source.path if isinstance(self.source, Image) else self.source
        return path and Path(os.path.abspath(path))

    @property
    def name(self) -> str:
        return self.source.name if isinstance(self.source, Image) else image_name(self.source)

    @property
    def missing(self) -> bool:
        return isinstance(self.source, Path) and not os.path.exists(self.source)

    def load_image(self) -> Image:
        if isinstance(self.source, Image):
            return self.source
        if self.missing:
            raise BoostvizError(f"{self.source}: this image of the project is missing. Relink it.")
        if self.frame is None:
            return load_unframed(self.source)
        if plane := load_frame(self.source, self.frame, self.stack):
            return plane
        raise BoostvizError(f"{self.source}: has no frame {self.frame}. Relink the right file.")

    def load_marks(self) -> Marks:
        return self.marks.load() if isinstance(self.marks, StoredMarks) else self.marks

    def load_corrections(self) -> Corrections:
        """Reads none of the image's other marks."""
        return self._with_only("corrections").corrections

    def load_polygons(self) -> tuple[np.ndarray, ...]:
        """The regions to count in. Reads none of the image's other marks."""
        return self._with_only("polygons").polygons

    def _with_only(self, part: str) -> Marks:
        return self.marks.load(only=part) if isinstance(self.marks, StoredMarks) else self.marks


class Savable(Protocol):
    def save(self, path: Path, /) -> None: ...


@dataclass(frozen=True, eq=False)
class SavedRun:
    """A trained model, or its file, and the settings that made it as plain data."""

    name: str
    model: Path | Savable
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Project:
    """A user's work: images with their marks, the settings, and the trained models in `runs`.

    It never changes. Make an altered copy with `dataclasses.replace`, and save that through a
    `ProjectFolder`. `examples` gives what there is to train on.
    """

    task: Task = "objects"
    entries: tuple[Entry, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    runs: tuple[SavedRun, ...] = ()
    checks: tuple[dict[str, Any], ...] = ()  # each a `CountCheck` as plain data
    classes: ClassList = field(default_factory=ClassList)
    filters: tuple[str, ...] = ()  # on the objects that count, each as `Filter.parse` reads it
    guesses_outlines: bool = False  # for a model that has learned none
    shown_channels: dict[str, bool] = field(default_factory=dict)  # turned on or off in the dock

    @property
    def missing(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.missing]

    def relink(self, entry: Entry, path: str | Path) -> Self:
        """Point an entry at its file's new place. Other missing files that moved alike follow."""
        found = replace(entry, source=Path(path))
        entry.load_marks().check_fit(found.load_image())
        old, new = entry.path, found.path

        def follow(other: Entry) -> Entry:
            if old and new and other.path and other.missing and other.path.drive == old.drive:
                step = os.path.relpath(other.path, old.parent)
                moved = replace(other, source=new if other.path == old else new.parent / step)
                return other if moved.missing else moved
            return other

        return replace(
            self, entries=tuple(found if e is entry else follow(e) for e in self.entries)
        )

    def with_class_change(self, change: ClassChange) -> Self:
        """After `classes.rename`, `merge` or `delete`. Every image's marks follow."""
        entries = (replace(entry, marks=change.apply(entry.load_marks())) for entry in self.entries)
        settings = dict(self.settings)
        if sizes := settings.get("class_sizes"):
            settings["class_sizes"] = change.of_values(sizes)
        return replace(self, classes=change.after, entries=tuple(entries), settings=settings)

    def examples(self, role: Role = "train", task: Task | None = None) -> list[Example]:
        """The marked images that have this role. Those in `missing` are left out."""
        examples = []
        for entry in self.entries:
            if entry.role == role and not entry.missing:
                marks = entry.load_marks()
                marks = self.classes.adopt(marks) if self.classes else marks
                if annotation := marks.annotation(task or self.task):
                    image = entry.load_image()
                    marks.check_fit(image)
                    examples.append(Example(image, annotation))
        return examples
