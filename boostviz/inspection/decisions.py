"""Accepting and rejecting what a review finds, in a way that can be undone after later strokes."""

from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple

import cv2
import numpy as np

from boostviz.data.annotations import Label, ObjectAnnotation
from boostviz.data.annotations.classes import PAINT_VALUES, of_classes
from boostviz.data.annotations.corrections import Corrections
from boostviz.data.annotations.masks import copy_mask, new_mask
from boostviz.data.project import Marks
from boostviz.inspection.findings import Finding
from boostviz.inspection.pictures import around
from boostviz.learning.model import Model

_NONE = np.empty((0, 2))


class _Points(NamedTuple):
    """Points, or pairs of them, that are put into a list, and those that are taken out."""

    added: np.ndarray
    removed: np.ndarray

    def apply(self, points: np.ndarray) -> np.ndarray:
        for point in self.removed:
            same = (points == point).all(axis=tuple(range(1, points.ndim)))
            points = np.delete(points, np.flatnonzero(same)[-1:], axis=0)
        return np.vstack([points, self.added])

    def inverse(self) -> "_Points":
        return _Points(self.removed, self.added)


class _Repaint(NamedTuple):
    """Elements of an array that change. One that has been painted over since is left alone."""

    where: tuple[np.ndarray, ...]
    old: np.ndarray
    new: np.ndarray

    def apply(self, array: Any) -> Any:
        array = array.copy() if isinstance(array, np.ndarray) else copy_mask(array, sparse=True)
        now = np.asarray(array[self.where])
        array[self.where] = np.where(now == self.old, self.new, now)
        return array

    def inverse(self) -> "_Repaint":
        return _Repaint(self.where, self.new, self.old)


class _Reclass(NamedTuple):
    """The class of the point at one place, before and after."""

    point: np.ndarray
    old: str
    new: str

    def apply(self, part: ObjectAnnotation | Corrections) -> ObjectAnnotation | Corrections:
        if isinstance(part, Corrections):
            return part.set_class(self.point, self.new)
        here = (part.points == self.point).all(axis=1) & (part.classes == self.old)
        return part.changed(classes=np.where(here, self.new, part.classes))


Edit = dict[str, _Points | _Repaint]  # by field of an annotation, or of corrections


@dataclass(frozen=True, eq=False)
class Decision:
    """What a verdict changes in one image's `Marks`."""

    accepted: bool
    shape: tuple[int, int]  # of the image
    edits: dict[str, Edit]  # by field of `Marks`
    classes: dict[str, _Reclass] = field(default_factory=dict)  # likewise

    def apply(self, marks: Marks) -> Marks:
        parts: dict[str, Any] = {}
        for part_name, edit in self.edits.items():
            part = getattr(marks, part_name)
            part = ObjectAnnotation() if part is None else part
            if "mask" in edit and part.mask is None:
                part = replace(part, mask=new_mask(self.shape))
            fields = {name: change.apply(getattr(part, name)) for name, change in edit.items()}
            is_marks = isinstance(part, ObjectAnnotation)
            parts[part_name] = part.changed(**fields) if is_marks else replace(part, **fields)
        for part_name, reclass in self.classes.items():
            parts[part_name] = reclass.apply(parts.get(part_name, getattr(marks, part_name)))
        return replace(marks, **parts)

    def undo(self, marks: Marks) -> Marks:
        """Take the verdict back, and keep whatever else has been marked since."""
        edits = {
            part: {name: change.inverse() for name, change in edit.items()}
            for part, edit in self.edits.items()
        }
        classes = {part: _Reclass(c.point, c.new, c.old) for part, c in self.classes.items()}
        return replace(self, edits=edits, classes=classes).apply(marks)


def decide(
    model: Model, marks: Marks, finding: Finding, accept: bool, class_name: str = ""
) -> Decision:
    """Accept or reject a finding of `review_queue` or `likely_mistakes`.

    The result can `apply` itself to the image's `Marks`, and `undo` that later. Accepting marks
    an object or a boundary; rejecting marks a confuser, or no boundary. For objects, the image's
    count follows at once, through its corrections. An accepted object has the finding's class,
    unless `class_name` gives it another.
    """
    classes = {}
    if model.task == "boundaries":
        edits = {"boundary_paint": _paint_stretch(marks.boundary_paint, finding, accept)}
    else:
        marked, name = marks.objects or ObjectAnnotation(), class_name or finding.class_name
        edits = {
            "objects": _mark_object(marked, finding, accept),
            "corrections": _correct_count(marks.corrections, finding, accept),
        }
        if accept and finding.kind == "miss" and name != finding.class_name:
            edits["objects"] = _mark_as(marked, finding, name)
        if name:
            classes = _class_changes(marked, marks.corrections, finding, name if accept else "")
    edits = {part: edit for part, edit in edits.items() if edit}
    return Decision(accept, finding.image.shape, edits, classes)


def _class_changes(
    marked: ObjectAnnotation, corrections: Corrections, finding: Finding, name: str
) -> dict[str, _Reclass]:
    """The class of the object's mark and of its correction, and what undoing must put back."""
    own = _own_point(marked, finding) if finding.kind == "miss" else _NONE
    point = own[0] if len(own) else finding.point
    there = marked.classes[(marked.points == point).all(axis=1)]
    was = finding.class_name if len(own) and finding.class_name in there else ""
    said = compress(corrections.names, (corrections.named == finding.point).all(axis=1))
    return {
        "objects": _Reclass(point, was, name),
        "corrections": _Reclass(finding.point, next(said, ""), name),
    }


def _mark_as(annotation: ObjectAnnotation, finding: Finding, name: str) -> Edit:
    """Give a marked object's paint another class. If that has no paint yet, a point stands in."""
    value = next((v for v, own in annotation.paint_classes.items() if own == name), 0)
    repainted = _repaint(annotation, finding, _own_paint(annotation, finding), value)
    if value or len(_own_point(annotation, finding)):
        return repainted
    return {"points": _Points(finding.point[None], _NONE), **repainted}


def _own_point(annotation: ObjectAnnotation, finding: Finding) -> np.ndarray:
    """The point that marks the finding's object, and not one of another class inside it."""
    own = of_classes(annotation, [finding.class_name]) if finding.class_name else annotation
    return _near(own.points, finding)


def _own_paint(annotation: ObjectAnnotation, finding: Finding) -> list[int]:
    """The values that the finding's object may be painted with."""
    own = [v for v, name in annotation.paint_classes.items() if name == finding.class_name]
    return own or list(PAINT_VALUES)


def is_counted(finding: Finding, corrections: Corrections, found_at: float, now: float) -> bool:
    """Whether a place is in the count, given the threshold of the search and the present one."""
    if len(_near(np.vstack([corrections.added, corrections.moved[:, 1]]), finding)):
        return True
    taken_away = _near(np.vstack([corrections.deleted, corrections.moved[:, 0]]), finding)
    # A miss that was sure enough all along has lost its peak to a neighbour.
    has_no_peak = (
        finding.kind == "miss" and not finding.taken_for and finding.confidence >= found_at
    )
    return finding.confidence >= now and not (len(taken_away) or has_no_peak)


def _mark_object(annotation: ObjectAnnotation, finding: Finding, accept: bool) -> Edit:
    here = _Points(finding.point[None], _NONE)
    if finding.kind == "miss":
        if accept:
            return {}
        repainted = _repaint(annotation, finding, _own_paint(annotation, finding), Label.CONFUSER)
        unmarked = _Points(_NONE, _own_point(annotation, finding))
        return {"points": unmarked, "confuser_points": here, **repainted}
    if not accept:
        return {"confuser_points": here}
    # Marks that say otherwise would go on teaching the opposite.
    cleared = _repaint(annotation, finding, [Label.BACKGROUND, Label.CONFUSER], Label.UNLABELLED)
    confusers = _Points(_NONE, _near(annotation.confuser_points, finding))
    return {"points": here, "confuser_points": confusers, **cleared}


def _correct_count(corrections: Corrections, finding: Finding, accept: bool) -> Edit:
    """The verdict replaces any earlier correction there, and so holds at any threshold."""
    here, moved = finding.point[None], corrections.moved
    moved_here = moved[_nearest(moved[:, 1], finding)]
    was_added, was_deleted = _near(corrections.added, finding), _near(corrections.deleted, finding)
    if accept:  # a point that was moved here is counted already
        added = _NONE if len(moved_here) else here
        return {"added": _Points(added, was_added), "deleted": _Points(_NONE, was_deleted)}
    # A detection that was moved here from elsewhere must not reappear where it was.
    origins = np.delete(moved_here[:, 0], _nearest(moved_here[:, 0], finding), axis=0)
    return {
        "added": _Points(_NONE, was_added),
        "deleted": _Points(np.vstack([here, origins]), was_deleted),
        "moved": _Points(moved[:0], moved_here),
    }


def _paint_stretch(paint: ObjectAnnotation | None, finding: Finding, accept: bool) -> Edit:
    if accept and finding.kind == "miss":
        return {}
    # The next model's crest may lie a pixel to one side, and must be rejected there too.
    where = tuple((finding.pixels if accept else _widened(finding)).T)
    new = np.full(len(where[0]), Label.OBJECT if accept else Label.BACKGROUND, np.uint8)
    old = np.zeros_like(new) if paint is None or paint.mask is None else paint.mask[where]
    return {"mask": _Repaint(where, old, new)}


def _nearest(points: np.ndarray, finding: Finding) -> np.ndarray:
    """The index of the nearest point if it lies on the finding's object, and otherwise none."""
    distances = np.linalg.norm(points - finding.point, axis=1)
    nearest = np.argsort(distances)[:1]
    return nearest[distances[nearest] <= finding.size / 3]


def _near(points: np.ndarray, finding: Finding) -> np.ndarray:
    return points[_nearest(points, finding)]


def _repaint(annotation: ObjectAnnotation, finding: Finding, labels: list[int], new: int) -> Edit:
    """Change such paint on the object: of object paint, only the blob that it belongs to."""
    if annotation.mask is None:
        return {}
    window = around(finding.point, 1.3 * finding.size, annotation.mask.shape)
    paint = np.asarray(annotation.mask[window.slices])
    offsets = np.moveaxis(np.indices(paint.shape), 0, -1) + window.origin - finding.point
    distances, chosen = np.linalg.norm(offsets, axis=-1), np.isin(paint, labels)
    if labels[0] in PAINT_VALUES:
        blobs = cv2.connectedComponents(chosen.astype(np.uint8))[1]
        nearest = np.where(chosen, distances, np.inf).argmin()
        chosen &= (blobs == blobs.flat[nearest]) & (distances.flat[nearest] <= finding.size / 4)
    else:
        chosen &= distances <= finding.size / 3
    if not chosen.any():
        return {}
    where = tuple((np.argwhere(chosen) + window.origin).T)
    return {"mask": _Repaint(where, paint[chosen], np.full(chosen.sum(), new, np.uint8))}


def _widened(finding: Finding) -> np.ndarray:
    band = (finding.pixels[:, None] + np.argwhere(np.ones((3, 3))) - 1).reshape(-1, 2)
    return np.unique(np.clip(band, 0, np.subtract(finding.image.shape, 1)), axis=0)
