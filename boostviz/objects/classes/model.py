"""A model of several classes."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from boostviz.data.annotations.classes import MAX_CLASSES, class_key, distinct_classes
from boostviz.data.image.volume import Volume
from boostviz.learning.method import Method
from boostviz.learning.model import checked_threshold
from boostviz.learning.model_file import Stored, require
from boostviz.objects.classes.group import ClassGroup
from boostviz.objects.classes.grouping import NESTING
from boostviz.objects.classes.one_class import NamedClass, fields_of
from boostviz.objects.confidence_map import ConfidenceMap
from boostviz.objects.locators import Locator
from boostviz.objects.method import ObjectMethod
from boostviz.objects.model import ObjectModel
from boostviz.objects.outlines.claims import context_for
from boostviz.objects.settings import ObjectSettings
from boostviz.objects.size_levels import STEP
from boostviz.results.table import Detections
from boostviz.settings import BrightnessRule
from boostviz.volumes.detection import detect_in_volume
from boostviz.window import Window

_SAME_OBJECT = 1 / 3  # of a class's size
_ROUGH_NESTING = 4.5  # the ratio of two guessed sizes that shows that the objects really differ


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ClassModel(ObjectModel):
    """Groups of classes, each with a finder. Its detections have a `class` column.

    Its own `rounds`, `scorer`, `size` and `locator` are those of the first finder, which has the
    smallest objects, and its `threshold` is the lowest of the classes'. `of_class` gives the rest.
    """

    groups: tuple[ClassGroup, ...]

    @classmethod
    def of(cls, groups: Sequence[ClassGroup], settings: ObjectSettings) -> Self:
        members = [member for group in groups for member in group.members]
        sizes = {member.settings.class_name: member.size for member in members}
        own: dict[str, Any] = {
            "settings": settings.changed(size=groups[0].finder.size, class_sizes=sizes),
            "threshold": min(member.threshold for member in members),
            "held_out": None,
            "mark_confidences": (),
            "outliner": next(filter(None, (group.finder.outliner for group in groups)), None),
        }
        return cls(**fields_of(groups[0].finder) | own, groups=tuple(groups))

    @property
    def class_names(self) -> list[str]:
        return distinct_classes(name for group in self.groups for name in group.names)

    @property
    def thresholds(self) -> dict[str, float]:
        return {name: self.of_class(name).threshold for name in self.class_names}

    @property
    def marks_found(self) -> tuple[int, int]:
        found, marked = np.sum([group.finder.marks_found for group in self.groups], axis=0)
        return int(found), int(marked)

    def of_class(self, name: str) -> ObjectModel:
        return self._by_class[self.known_class(name)]

    def finder_of(self, name: str) -> ObjectModel:
        group = next(group for group in self.groups if self.known_class(name) in group.names)
        return replace(group.finder, sought=tuple(group.names))

    def detect(
        self,
        image: Any,
        *,
        threshold: float | None = None,
        window: Window | None = None,
        size: float | None = None,
        weakest: float | None = None,
    ) -> Detections:
        """The objects of all classes, best first. Without a `threshold`, each class has its own.

        `size` is the length in this image of what is `self.size` long in the training images.
        """
        image = self.as_subject(image)
        if isinstance(image, Volume):
            return detect_in_volume(self, image, threshold, window, size, weakest)
        zoom = size / self.size_in(image) if size else 1.0
        counting = self if threshold is None else self.with_readout(threshold=threshold)
        # Objects outside the window may be rivals of those in it, or take pixels from them.
        stretch = zoom * self.size_in(image) / self.size
        outlined = [window and window.grown(self._outline_reach(g, stretch)) for g in self.groups]
        reach = math.ceil(_SAME_OBJECT * stretch * max(self.settings.class_sizes.values())) + 1
        widest = window and max(filter(None, outlined), key=lambda own: own.area).grown(reach)
        peaks = [group.find(image, widest, zoom) for group in self.groups]
        parts = []
        for group, found, near in zip(
            self.groups, self._without_rivals(peaks, stretch), outlined, strict=True
        ):
            found = found if near is None else found.select(near.holds(found.points))
            found = self._sized(found, stretch)
            is_counted = counting.is_accepted(found)
            counted, finder = found.select(is_counted), group.finder
            if finder.outliner:
                matched, usual = finder.matched(image), stretch * finder.size
                counted = finder.outliner.outline(matched, counted, usual, detecting=True)
            weak = found.select(~is_counted).above(np.inf if weakest is None else weakest)
            parts += [counted, weak]
        found = Detections.concatenate(parts)
        return found if window is None else found.select(window.holds(found.points))

    def outlined(self, image: Any, found: Detections, detecting: bool = False) -> Detections:
        classes = found.columns.get("class", np.full(len(found), ""))
        numbers = {name: k for k, group in enumerate(self.groups) for name in group.names}
        group_of = np.array([numbers.get(name, 0) for name in classes], int)
        numbered = found.with_columns({"row": np.arange(len(found))})
        outlines = np.full(len(found), None)
        kept = np.zeros(len(found), bool)
        for number, group in enumerate(self.groups):
            own = group.finder.outlined(image, numbered.select(group_of == number), detecting)
            outlines[own.columns["row"]], kept[own.columns["row"]] = own.columns["outline"], True
        return found.with_columns({"outline": outlines}).select(kept)

    def confidence_map(self, image: Any, window: Window | None = None) -> ConfidenceMap:
        """How likely an object of any class is: the greatest of the finders' confidences."""
        maps = [group.finder.confidence_map(image, window) for group in self.groups]
        return ConfidenceMap.of_levels(maps, maps[0].grid, maps[0].window)._replace(levels=())

    def mask(self, image: Any, window: Window | None = None) -> np.ndarray:
        return np.any([part.mask(image, window) for part in self._by_class.values()], axis=0)

    def prefix(self, rounds: int) -> Self:
        if rounds >= len(self.rounds):
            return self
        return self._with_parts(lambda part: part.prefix(rounds))

    def with_readout(self, locator: Locator | None = None, threshold: float | None = None) -> Self:
        """With this locator in every finder, or this threshold for every class."""
        model = self
        if locator not in (None, self.locator):
            model = self._with_parts(lambda part: part.with_readout(locator))
        if threshold is None:
            return model
        return model.with_thresholds(dict.fromkeys(self.class_names, threshold))

    def with_thresholds(self, thresholds: Mapping[str, float]) -> Self:
        chosen = {self.known_class(name): checked_threshold(t) for name, t in thresholds.items()}
        return self._with_members(
            lambda member: member.with_readout(threshold=chosen.get(member.settings.class_name))
        )

    def with_class_names(self, renamed: Mapping[str, str]) -> Self:
        """A class keeps its name if the new one is another class's, as two cannot be joined."""
        names = dict(zip(self.class_names, self.class_names, strict=True)) | dict(renamed)
        if len(distinct_classes(names[name] for name in self.class_names)) < len(self.class_names):
            taken = set(map(class_key, self.class_names))
            free = {new: old for old, new in renamed.items() if class_key(new) not in taken}
            names = {old: new for new, old in free.items()}
        return self._with_members(lambda member: member.with_class_names(names))

    def with_brightness(self, rule: BrightnessRule) -> Self:
        groups = [group.with_parts(lambda p: p.with_brightness(rule)) for group in self.groups]
        return self.of(groups, self.settings.changed(brightness=rule))

    def with_outlines(self) -> Self:
        groups = [replace(group, finder=group.finder.with_outlines()) for group in self.groups]
        return self.of(groups, self.settings)

    def store(self) -> Stored:
        settings = self.settings.model_dump(mode="json")
        groups = [group.store() for group in self.groups]
        return {"task": self.task, "settings": settings, "groups": groups}

    @classmethod
    def restore(cls, stored: Stored, method: Method) -> Self:
        like, count = cast(ObjectMethod, method), 0
        for group in stored["groups"]:
            count += len(group["namers"]) or 1
        require(0 < count <= MAX_CLASSES, "the number of classes is out of range")
        model = cls.of([ClassGroup.restore(own, like) for own in stored["groups"]], like.settings)
        require(len(model.class_names) == count, "two classes have one name")
        return model

    def _with_parts(self, change: Callable[[ObjectModel], ObjectModel]) -> Self:
        return self.of([group.with_parts(change) for group in self.groups], self.settings)

    def _with_members(self, change: Callable[[ObjectModel], ObjectModel]) -> Self:
        return self.of([group.with_members(change) for group in self.groups], self.settings)

    @cached_property
    def _by_class(self) -> dict[str, ObjectModel]:
        return {
            name: NamedClass.of(group, member) if group.namers else replace(member, sought=(name,))
            for group in self.groups
            for name, member in zip(group.names, group.members, strict=True)
        }

    def _outline_reach(self, group: ClassGroup, stretch: float) -> int:
        largest = (
            stretch * STEP * max(group.finder.method.sizes[-1], *(m.size for m in group.members))
        )
        return context_for(largest) if group.finder.outliner else 0

    def _class_sizes(self, found: Detections, stretch: float) -> np.ndarray:
        sizes = self.settings.class_sizes
        return stretch * np.array([sizes[name] for name in found.columns["class"]], float)

    def _sized(self, found: Detections, stretch: float) -> Detections:
        """Where sizes vary at all, an object that was not measured has its class's."""
        varying = len(set(self.settings.class_sizes.values())) > 1
        if "size" in found.columns or not varying:
            return found
        return found.with_columns({"size": self._class_sizes(found, stretch).round(1)})

    def _without_rivals(self, peaks: list[Detections], stretch: float) -> list[Detections]:
        """Of two finders' peaks on one object the stronger stays, unless one may hold the other.

        Where both sizes are rough guesses, the smaller may be that of a part of the same object.
        """
        from scipy.spatial import KDTree

        sizes = [self._class_sizes(found, stretch) for found in peaks]
        kept = [np.ones(len(found), bool) for found in peaks]
        for a, b in zip(*np.triu_indices(len(peaks), 1), strict=True):
            reach = _SAME_OBJECT * max(sizes[a].max(initial=0), sizes[b].max(initial=0))
            trees = (KDTree(peaks[k].points.round(3)) for k in (a, b))
            pairs = KDTree.sparse_distance_matrix(*trees, reach, output_type="ndarray")
            small, large = np.sort([sizes[a][pairs["i"]], sizes[b][pairs["j"]]], axis=0)
            is_rough = self.groups[a].is_size_rough and self.groups[b].is_size_rough
            nesting, extent = (_ROUGH_NESTING, large) if is_rough else (NESTING, small)
            rivals = pairs[(large < nesting * small) & (pairs["v"] <= _SAME_OBJECT * extent)]
            first_wins = peaks[a].confidence[rivals["i"]] >= peaks[b].confidence[rivals["j"]]
            kept[b][rivals["j"][first_wins]] = kept[a][rivals["i"][~first_wins]] = False
        return [found.select(own) for found, own in zip(peaks, kept, strict=True)]
