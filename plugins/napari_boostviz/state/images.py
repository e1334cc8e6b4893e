"""The images being worked on, with their roles and annotations."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from psygnal import Signal

from boostviz.boosting.loop import Progress, Steps
from boostviz.data.annotations import Annotation, BoundaryAnnotation, ObjectAnnotation
from boostviz.data.annotations.corrections import Corrections
from boostviz.data.image import Image
from boostviz.data.image.volume import Volume
from boostviz.data.project import ClassList, Entry, Marks, Role
from boostviz.errors import BoostvizError
from boostviz.inspection.channel_views import ChannelPicture, pictures
from boostviz.settings import Task
from napari_boostviz.state.history import Change, History
from napari_boostviz.state.worker import Worker

_LANE = "opening an image"
_UNMARKED = ObjectAnnotation()


class Item:
    """One image plane. Its pixels and marks are read on first use, which belongs in a worker.

    Its `Marks` are never changed in place, only replaced, so any thread may read them.
    """

    def __init__(self, entry: Entry, read_marks: Callable[[Image], Marks] | None = None) -> None:
        self.role: Role = entry.role
        self.path, self.frame = entry.path, entry.frame
        if isinstance(entry.source, Image):
            self.frame = entry.source.frame
        self._name = entry.name or "image"
        self.stack: object = self.path  # what the planes of one stack share
        self.borrowed = False  # whether a layer of the user's own shows it
        self.sample = False
        self._entry, self._read_marks = entry, read_marks
        self._image = entry.source if isinstance(entry.source, Image) else None
        self._marks: Marks | None = None
        self._annotation: tuple[object, Annotation | None] | None = None
        self._lock = threading.RLock()

    @property
    def name(self) -> str:
        """The planes of a volume share theirs."""
        frame = self.volume.frame if self.volume else self.frame
        return self._name if frame is None else f"{self._name}, frame {frame}"

    @property
    def image(self) -> Image:
        if self._image is None:
            with self._lock:  # features are cached by image, so there must be only one
                self._image = self._image or self._entry.load_image()
        return self._image

    @property
    def volume(self) -> Volume | None:
        """The one that it is a plane of, if it has been opened."""
        return self._image.volume if self._image else None

    def use_image(self, image: Image) -> None:
        """Read the same pixels in another way, such as part of a volume."""
        self._image = image

    def shows(self, image: Image) -> bool:
        return self._image is image

    @property
    def marks(self) -> Marks:
        if self._marks is None:
            with self._lock:
                if self._marks is None:
                    read = self._read_marks
                    self._marks = read(self.image) if read else self._entry.load_marks()
        return self._marks

    @marks.setter
    def marks(self, marks: Marks) -> None:
        self._marks = marks

    @property
    def objects(self) -> ObjectAnnotation:
        return self.marks.objects or _UNMARKED

    @property
    def boundaries(self) -> BoundaryAnnotation | None:
        return self.marks.boundaries

    @property
    def corrections(self) -> Corrections:
        return self.marks.corrections

    @property
    def missing(self) -> bool:
        return self._image is None and self._entry.missing

    @property
    def touched(self) -> bool:
        """Whether it has any marks, or may have in a file."""
        marks = self._marks or self._entry.marks
        if self._read_marks or not isinstance(marks, Marks):
            return True
        parts = marks.objects, marks.boundary_paint, marks.regions, marks.boundaries
        return any(part is not None for part in parts) or bool(marks.polygons or marks.corrections)

    def relink(self, entry: Entry) -> None:
        self._entry, self.path = entry, entry.path

    def entry(self) -> Entry:
        """The item as an entry of a project. Stored marks that nobody has looked at stay unread."""
        marks = self._entry.marks if self._marks is None else self._marks
        if self._read_marks:
            with suppress(BoostvizError):  # a file that cannot be read must not stop the saving
                marks = self.marks
        entry = replace(self._entry, role=self.role, marks=marks)
        return replace(entry, source=self._image) if self._image and self._image.stack else entry

    def annotation(self, task: Task, classes: ClassList | None = None) -> Annotation | None:
        """The annotation to train on, or None if it has no marks. May be slow.

        Marks that store no class get theirs from `classes`.
        """
        subject, known = (self.marks, task, classes or None), self._annotation
        if known is None or known[0] != subject:
            marks = classes.adopt(subject[0]) if classes else subject[0]
            known = self._annotation = subject, marks.annotation(task)
        return known[1]


class Images:
    """The list of items, and which one is on screen."""

    changed = Signal()  # the list, or a role
    current_changed = Signal()
    annotated = Signal(Item)
    progressed = Signal(Progress)
    channel_toggled = Signal()

    def __init__(self, worker: Worker, history: History) -> None:
        self.items: list[Item] = []
        self.current: Item | None = None
        self.wanted: Item | None = None  # `current`, or the item that is about to be
        self.picture: list[ChannelPicture] = []  # of the current image, unless it is borrowed
        self.shown_channels: dict[str, bool] = {}  # those that the user has turned on or off
        self._worker, self._history = worker, history

    def add(self, items: Sequence[Item]) -> None:
        self.replace([*self.items, *items])

    def remove(self, items: Sequence[Item]) -> None:
        gone = set(items)
        self.replace([item for item in self.items if item not in gone])

    def replace(self, items: Sequence[Item]) -> None:
        self.items = list(items)
        if self.current not in self.items:
            self.show(None)
        if self.wanted not in self.items:
            self._worker.cancel(_LANE)
            self.wanted = self.current
        self.changed.emit()
        if self.wanted is None and (first := next((i for i in items if not i.missing), None)):
            self.open_listed(self.place_of(first) or 0)

    def open(self, item: Item, then: Callable[[], object] = lambda: None) -> None:
        """Read an item in the background, and then show it."""

        def read() -> Steps[list[Any]]:
            _ = item.marks, item.image.value_range
            return [] if item.borrowed else (yield from pictures(item.image))

        def done(picture: list[Any]) -> None:
            self.show(item, picture)
            then()

        self.wanted = item
        self._worker.run(_LANE, read, done, on_yield=self.progressed.emit)

    def listed(self) -> list[list[Item]]:
        """Each image by itself, and the planes of each volume together."""
        volumes = {
            (item.stack, item.volume.frame): item.volume for item in self.items if item.volume
        }
        keys = {(key[0], p.frame): key for key, volume in volumes.items() for p in volume.planes}
        groups: dict[object, list[Item]] = {}
        for item in self.items:
            groups.setdefault(keys.get((item.stack, item.frame), item), []).append(item)
        return list(groups.values())

    def open_listed(self, index: int) -> None:
        """A volume opens amid its marked planes, or amid all, as the first is usually empty."""
        planes = self.listed()[index]
        planes = [plane for plane in planes if plane.touched] or planes
        self.open(planes[len(planes) // 2])

    def place_of(self, item: Item | None) -> int | None:
        return next((k for k, planes in enumerate(self.listed()) if item in planes), None)

    def step(self, count: int) -> None:
        """Open the next or the previous image or volume, going round at the ends."""
        if (place := self.place_of(self.wanted)) is not None:
            self.open_listed((place + count) % len(self.listed()))

    def show(self, item: Item | None, picture: Sequence[Any] = ()) -> None:
        self.wanted = item
        if item is not None or self.current is not None:
            self.current, self.picture = item, list(picture)
            self.current_changed.emit()

    def show_channel(self, name: str, shown: bool) -> None:
        self.shown_channels = {**self.shown_channels, name: shown}
        self.channel_toggled.emit()

    def item_of(self, image: Image) -> Item | None:
        return next((item for item in self.items if item.shows(image)), None)

    def set_role(self, item: Item, role: Role) -> None:
        item.role = role
        self.changed.emit()

    def annotate(self, item: Item, **changes: Any) -> None:
        """Replace fields of the item's `Marks`, as a change that can be undone."""
        before, after = item.marks, replace(item.marks, **changes)
        undo, redo = (partial(self._restore, item, marks) for marks in (before, after))
        self._history.push(Change(undo, redo, _replaced_bytes(before, after)))
        item.marks = after
        self.annotated.emit(item)

    def _restore(self, item: Item, marks: Marks) -> None:
        """Bring back earlier marks, and their image, so that the user sees what changes."""
        item.marks = marks
        if item not in self.items:
            self.add([item])
        self.annotated.emit(item)
        if item is not self.wanted:
            self.open(item)


def _replaced_bytes(before: Marks, after: Marks) -> int:
    """The size of the dense masks that a change replaces. Sparse ones share their tiles."""
    old, new = (
        [marks.regions, *(part and part.mask for part in (marks.objects, marks.boundary_paint))]
        for marks in (before, after)
    )
    pairs = zip(old, new, strict=True)
    return sum(a.nbytes for a, b in pairs if a is not b and isinstance(a, np.ndarray))
