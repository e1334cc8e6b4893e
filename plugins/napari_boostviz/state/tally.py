"""What is marked so far: the objects of each class, their size, and what would help most."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import NamedTuple, cast

import numpy as np
from psygnal import Signal

from boostviz.boosting.loop import Progress, Steps
from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.annotations.classes import marked_classes, of_classes
from boostviz.data.dataset import Example
from boostviz.data.image import Image
from boostviz.errors import BoostvizError, plural
from boostviz.learning.channel_choice import ChannelChoice
from boostviz.objects.centres import object_centres
from boostviz.objects.classes.sizes import class_sizes, size_set_for
from boostviz.objects.settings import ObjectSettings
from boostviz.objects.size import estimate_size
from boostviz.settings import Settings
from napari_boostviz.state.classes import Classes
from napari_boostviz.state.images import Item
from napari_boostviz.state.workspace import Workspace

_LANE = "tallying the marks"
_PAUSE = 0.1
_STAND_IN_SIZE = 24.0
_ADVISED, _ADVISED_EACH = 25, 12  # marks to begin with: in all, and of each class
_NEAR_ENOUGH = 0.8
_CORRECTING = "Mark what the model missed, and its false alarms as confusers."
_TRACING = "To begin, trace round about five things, and paint their insides with none here."
_MENDING = "Trace the boundaries that it missed, and paint none here over false ones."


class _ImageTally(NamedTuple):
    """One image's marks, split by the class that they store."""

    source: ObjectAnnotation
    parts: dict[str, ObjectAnnotation]
    centres: dict[str, tuple[float, np.ndarray]]  # with the size at which paint was read


class Tally:
    """Follows the marks in the background, and reads again only the images that changed."""

    changed = Signal()

    def __init__(self, session: Workspace, classes: Classes) -> None:
        self._session, self._classes = session, classes
        self._marked: dict[Item, _ImageTally] = {}
        self._estimates: dict[str, float] = {}
        for signal in (session.images.changed, session.settings_changed, classes.edited):
            signal.connect(self._refresh)
        session.images.annotated.connect(self._follow_marks)

    def given_size(self, name: str) -> float | None:
        """The length of a class's objects, if the user or a data set has given it."""
        settings = self._session.settings
        own = getattr(settings, "class_sizes", {}).get(name) if self._classes.several else None
        return own or getattr(settings, "size", None)

    def size_of(self, name: str) -> float:
        """The length to show and to train with: the given one, or an estimate, or a stand-in."""
        return self.given_size(name) or self._estimates.get(name) or _STAND_IN_SIZE

    def centres(self, item: Item, name: str) -> np.ndarray:
        """(n, 2): the objects of a class that are marked on an image."""
        found = self._marked[item].centres if item in self._marked else {}
        own = [points for key, (_, points) in found.items() if self._classes.resolve(key) == name]
        return np.vstack([np.empty((0, 2)), *own])

    def counts(self, role: str | None = None) -> Counter[str]:
        """The marked objects of each class, on all images or on those with one role."""
        counts: Counter[str] = Counter()
        for item, marked in self._marked.items():
            for name, (_, points) in marked.centres.items() if role in (None, item.role) else ():
                counts[self._classes.resolve(name)] += len(points)
        return counts

    @property
    def summary(self) -> str:
        if self._session.settings.task == "boundaries":
            items = self._session.images.items
            marked = sum(item.touched for item in items)
            return f"There are marks on {marked:,} of {plural(len(items), 'image')}."
        total, images = self.counts().total(), sum(bool(m.parts) for m in self._marked.values())
        if not total:
            return "Nothing is marked yet."
        return (
            f"{total:,} marked on {images:,} of {plural(len(self._session.images.items), 'image')}."
        )

    @property
    def advice(self) -> str:
        """What would help most."""
        if self._session.settings.task == "boundaries":
            return _MENDING if self._session.runs.current else _TRACING
        counts, names = self.counts("train"), self._classes.all.names
        taught = [marked for item, marked in self._marked.items() if item.role == "train"]
        rarest = min(names, key=lambda name: counts[name])
        if self._session.runs.going_on and len(names) == 1:
            return _CORRECTING
        if not counts.total():
            return f"Press Q, then click or paint about {_ADVISED} objects, unclear ones too."
        wanted = max(_ADVISED_EACH, _ADVISED // len(names))
        if counts[rarest] < _NEAR_ENOUGH * wanted:
            which = f" of {rarest}" if len(names) > 1 else ""
            return f"About {wanted - counts[rarest]} more{which} would help most."
        if sum(bool(marked.parts) for marked in taught) == 1 < len(taught):
            return "A few marks on another image would help most."
        if self._session.runs.current is None:
            return "That is enough to train, if some are small or faint."
        return _CORRECTING

    def _follow_marks(self, item: Item) -> None:
        known = self._marked.get(item)
        if self._session.worker.busy(_LANE) or not (known and known.source is item.objects):
            self._refresh()

    def _refresh(self) -> None:
        session, known = self._session, self._marked
        items = [item for item in session.images.items if not item.missing]
        if session.settings.task != "objects":
            items = []

        def keep(result: tuple[dict[Item, _ImageTally], dict[str, float]]) -> None:
            self._marked, self._estimates = result
            self._classes.include(sorted({n for m in self._marked.values() for n in m.parts}))
            self.changed.emit()

        if items:  # a file that cannot be read is reported by training, not at every stroke
            work = self._survey(items, known)
            session.worker.run(_LANE, lambda: work, keep, delay=_PAUSE, notify=False)
        else:
            session.worker.cancel(_LANE)
            keep(({}, {}))

    def _survey(
        self, items: list[Item], known: dict[Item, _ImageTally]
    ) -> Steps[tuple[dict[Item, _ImageTally], dict[str, float]]]:
        marked, resolve = {}, self._classes.resolve
        for item in items:
            objects, old = item.objects, known.get(item)
            marked[item] = old if old and old.source is objects else _split(objects)
            yield Progress("Reading the marks")
        taught: dict[str, list[Example]] = {}
        for item, own in marked.items():
            for name, part in own.parts.items() if item.role == "train" else ():
                example = Example(_as_learned(item.image, self._session.settings), part)
                taught.setdefault(resolve(name), []).append(example)
        estimates = _sizes_in_training(taught, self._session.settings)
        for item, own in marked.items():
            centres = dict(own.centres)
            for name, part in own.parts.items():
                size = self.given_size(resolve(name)) or estimates.get(resolve(name))
                size = size or _STAND_IN_SIZE
                if name not in centres or centres[name][0] != size:
                    all_given = part.complete and len(part.points)
                    centres[name] = size, part.points if all_given else object_centres(part, size)
            marked[item] = own._replace(centres=centres)
            yield Progress("Counting the marks")
        return marked, estimates


def with_stand_in_sizes(settings: Settings, examples: list[Example]) -> Settings:
    """Where the marks tell no size, training uses the stand-in that is on show."""
    if getattr(settings, "size", True):
        return settings
    by_class = defaultdict(list)
    for example in examples:
        for name, part in _split(cast(ObjectAnnotation, example.annotation)).parts.items():
            by_class[name].append(Example(_as_learned(example.image, settings), part))
    is_unknown = by_class and not _sizes_in_training(by_class, settings)
    return settings.changed(size=_STAND_IN_SIZE) if is_unknown else settings


def _sizes_in_training(marks: dict[str, list[Example]], settings: Settings) -> dict[str, float]:
    """Of each marked class. Empty if neither the settings nor the marks tell any."""
    own = cast(ObjectSettings, settings)
    if len(marks) > 1:
        return class_sizes(marks, own).lengths
    sizes = {n: size_set_for(n, own) or own.size or estimate_size(e) for n, e in marks.items()}
    return {name: size for name, size in sizes.items() if size}


def _as_learned(image: Image, settings: Settings) -> Image:
    """With only the channels that training reads. Training reports an image that lacks them."""
    with suppress(BoostvizError):
        if choice := ChannelChoice.of(image, settings.channels):
            return choice.apply(image)
    return image


def _split(objects: ObjectAnnotation) -> _ImageTally:
    names = marked_classes([objects])
    parts = {name: objects if names == [""] else of_classes(objects, [name]) for name in names}
    return _ImageTally(objects, parts, {})
