"""The images being worked on, with their roles and annotations."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from psygnal import Signal

from boostviz.data.annotations import BoundaryAnnotation, Label, ObjectAnnotation
from boostviz.data.image import Image
from boostviz.settings import Task

Role = Literal["train", "validate", "test"]

_POINT_FIELDS = {Label.OBJECT: "points", Label.CONFUSER: "confuser_points"}


@dataclass(eq=False)
class Item:
    """One image plane. Annotations are replaced, never changed in place, so any thread may read."""

    image: Image
    role: Role = "train"
    objects: ObjectAnnotation = field(default_factory=ObjectAnnotation)
    boundaries: BoundaryAnnotation | None = None

    def annotation(self, task: Task) -> ObjectAnnotation | BoundaryAnnotation | None:
        """What this image can teach, or None if it has no marks. May be slow: use a worker."""
        return self.objects if task == "objects" else self.boundaries


class Images:
    """The list of items, and which one is on screen."""

    changed = Signal()  # the list, or a role
    current_changed = Signal()
    annotated = Signal(Item)

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.current: Item | None = None

    def add(self, items: Sequence[Item]) -> None:
        self.items = [*self.items, *items]
        self.changed.emit()

    def show(self, item: Item | None) -> None:
        if item is not self.current:
            self.current = item
            self.current_changed.emit()

    def item_of(self, image: Image) -> Item | None:
        return next((item for item in self.items if item.image is image), None)

    def annotate(self, item: Item, **changes: Any) -> None:
        """Replace fields of the item, such as `objects`."""
        for name, value in changes.items():
            setattr(item, name, value)
        self.annotated.emit(item)

    def add_mark(self, item: Item, point: Sequence[float], label: Label) -> None:
        """Mark an object or a confuser at (row, column)."""
        name = _POINT_FIELDS[label]
        marks: dict[str, Any] = {name: np.vstack([getattr(item.objects, name), point])}
        self.annotate(item, objects=replace(item.objects, **marks))

    def remove_mark(self, item: Item, point: Sequence[float], label: Label) -> None:
        """Undo `add_mark`."""
        name = _POINT_FIELDS[label]
        points = getattr(item.objects, name)
        last = np.flatnonzero((points == point).all(axis=1))[-1:]
        marks: dict[str, Any] = {name: np.delete(points, last, axis=0)}
        self.annotate(item, objects=replace(item.objects, **marks))
