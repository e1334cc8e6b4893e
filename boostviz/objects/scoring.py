"""The cueing and nearest-neighbour criteria (Eads, Rosten and Helmbold, section 4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from boostviz.compiled import kernel
from boostviz.errors import BoostvizError
from boostviz.results.table import Detections

Criterion = Literal["nearest", "cueing"]

MOST_FALSE_PER_IMAGE = 30.0  # the paper's U


@dataclass(frozen=True, eq=False)
class Curve:
    """The figures of the detections at or above each threshold, the highest threshold first."""

    thresholds: np.ndarray
    precision: np.ndarray
    recall: np.ndarray
    false_per_image: np.ndarray
    count_error: np.ndarray  # mean over images of |detections - objects|

    @property
    def f1(self) -> np.ndarray:
        return 2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-12)

    @property
    def best_f1(self) -> float:
        return float(self.f1.max(initial=0))

    @property
    def ap(self) -> float:
        """Average precision: each gain in recall times the precision there, not interpolated."""
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    @property
    def aroc(self) -> float:
        """The area under recall against false positives per image, up to U and divided by U."""
        false, recall = np.append(0, self.false_per_image), np.append(0, self.recall)
        within = false <= MOST_FALSE_PER_IMAGE
        at_cut = np.interp(MOST_FALSE_PER_IMAGE, false, recall)
        false = np.append(false[within], MOST_FALSE_PER_IMAGE)
        recall = np.append(recall[within], at_cut)
        return float(np.diff(false) @ (recall[1:] + recall[:-1]) / (2 * MOST_FALSE_PER_IMAGE))


def match_nearest(points: np.ndarray, truth: np.ndarray, radius: float) -> np.ndarray:
    """The index in `truth` of each point's partner, or -1. The closest pair is matched first."""
    return _match(points, truth, radius, exclusive=True)[0]


def match_cueing(
    points: np.ndarray, truth: np.ndarray, radius: float, delineation: np.ndarray | None = None
) -> np.ndarray:
    """The index in `truth` of the object that each point lies on, or -1. Points may share one.

    `delineation` is true on the objects' pixels. Where objects touch, a pixel belongs to the
    nearest centre. An object that is not delineated is a disc of the radius.
    """
    if delineation is None:
        return _match(points, truth, radius, exclusive=False)[0]
    bare = np.flatnonzero(~_lies_on(delineation, truth))
    objects = np.append(bare, -1)[_match(points, truth[bare], radius, exclusive=False)[0]]
    waiting = np.flatnonzero(_lies_on(delineation, points))
    while len(waiting) and len(truth):  # widening the search keeps it near linear in time
        objects[waiting] = _match(points[waiting], truth, radius, exclusive=False)[0]
        waiting, radius = waiting[objects[waiting] < 0], 2 * radius + 1
    return objects


def score_curve(
    detections: Sequence[Detections],
    truths: Sequence[np.ndarray],
    radius: float,
    criterion: Criterion = "nearest",
    delineations: Sequence[np.ndarray | None] | None = None,
) -> Curve:
    """Score each image's detections against its (n, 2) object centres, at every threshold.

    Centres in a volume have Z as a third column, and one plane counts as one pixel.
    Under `cueing`, further points on an object already found count neither for nor against.
    """
    if criterion not in get_args(Criterion):
        raise BoostvizError(f"The criterion {criterion!r} is unknown; give nearest or cueing.")
    if not 0 < radius < np.inf:
        raise BoostvizError(f"The match radius is {radius}; give a positive number of pixels.")
    if not detections or len(detections) != len(truths):
        raise BoostvizError(
            f"There are detections for {len(detections)} images and truth for {len(truths)}; "
            "give both for each image, and at least one image."
        )
    outlines = delineations or [None] * len(truths)
    changes = np.concatenate(
        [
            _changes(places_like(found, truth), truth, radius, criterion, outline)
            for found, truth, outline in zip(detections, truths, outlines, strict=True)
        ]
    )
    confidence = np.concatenate([found.confidence for found in detections]).astype(np.float64)
    order = np.argsort(-confidence, kind="stable")
    last_of_ties = np.diff(confidence[order], append=-np.inf) != 0
    hits, false, miscount = np.cumsum(changes[order], axis=0)[last_of_ties].T
    objects = sum(map(len, truths))
    return Curve(
        thresholds=confidence[order][last_of_ties],
        precision=hits / np.maximum(hits + false, 1),
        recall=hits / max(objects, 1),
        false_per_image=false / len(truths),
        count_error=(objects + miscount) / len(truths),
    )


def evaluate_objects(
    detections: Sequence[Detections],
    truths: Sequence[np.ndarray],
    radius: float,
    criterion: Criterion = "nearest",
    delineations: Sequence[np.ndarray | None] | None = None,
) -> dict[str, float]:
    """Score each image's detections against its true centres, which are (n, 2) as (row, column).

    A detection within `radius` pixels of an object is a hit. Under "nearest", a second one on
    that object is a false alarm. Under "cueing" it is ignored, and `delineations` may give each
    image a mask of the objects' extent. The result has `f1`, `precision`, `recall` and the mean
    `count_error` of the points as given, and `best_f1`, `ap` and `aroc` over all thresholds.
    """
    curve = score_curve(detections, truths, radius, criterion, delineations)

    def as_given(values: np.ndarray, if_none: float = 0.0) -> float:
        return float(values[-1]) if len(values) else if_none

    return {
        "f1": as_given(curve.f1),
        "precision": as_given(curve.precision),
        "recall": as_given(curve.recall),
        "count_error": as_given(curve.count_error, sum(map(len, truths)) / len(truths)),
        "best_f1": curve.best_f1,
        "ap": curve.ap,
        "aroc": curve.aroc,
    }


def places_like(found: Detections, truth: np.ndarray) -> np.ndarray:
    """The detections' points, with Z as a third column if the truth has one."""
    if np.shape(truth)[1:] != (3,):
        return found.points
    return np.column_stack([found.points, found.columns.get("z", np.zeros(len(found)))])


def _changes(
    points: np.ndarray,
    truth: np.ndarray,
    radius: float,
    criterion: Criterion,
    delineation: np.ndarray | None,
) -> np.ndarray:
    """What each point, taken best first, adds to the hits, false positives and count error."""
    if criterion == "nearest":
        hit = _match(points, truth, radius, exclusive=True)[1]
        false = ~hit
    else:
        objects = match_cueing(points, truth, radius, delineation)
        false = objects < 0
        hit = np.zeros(len(points), bool)
        hit[np.unique(objects, return_index=True)[1]] = True
        hit &= ~false
    return np.column_stack([hit, false, np.where(np.arange(len(points)) < len(truth), -1, 1)])


def _lies_on(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    pixels = np.floor(np.reshape(points, (-1, 2)) + 0.5).astype(np.intp)
    inside = np.all((pixels >= 0) & (pixels < mask.shape), axis=1)
    inside[inside] = mask[pixels[inside, 0], pixels[inside, 1]]
    return inside


def _match(
    points: np.ndarray, truth: np.ndarray, radius: float, *, exclusive: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's object or -1, and whether adding that point made one more pair."""
    axes = 3 if np.shape(truth)[1:] == (3,) else 2
    points = np.array(points, np.float64, order="C").reshape(-1, axes)
    truth = np.asarray(truth, np.float64).reshape(-1, axes)
    by_row = np.lexsort((truth[:, 1], truth[:, 0]))
    truth = np.ascontiguousarray(truth[by_row])
    firsts = np.searchsorted(truth[:, 0], points[:, 0] - radius - 1)
    partners, gained = np.full(len(points), -1), np.zeros(len(points), bool)
    holders, held_at = np.full(len(truth), -1), np.full(len(truth), np.inf)
    _add_points(points, truth, firsts, float(radius), exclusive, holders, held_at, partners, gained)
    return np.append(by_row, -1)[partners], gained


@kernel
def _add_points(
    points: np.ndarray,
    truth: np.ndarray,
    firsts: np.ndarray,
    radius: float,
    exclusive: bool,
    holders: np.ndarray,
    held_at: np.ndarray,
    partners: np.ndarray,
    gained: np.ndarray,
) -> None:
    # Closest-pair-first is the one stable matching, so deferred acceptance keeps it up to date:
    # a new point takes the nearest object that prefers it, and the point it ousts tries again.
    for new in range(len(points)):
        point = new
        while point >= 0:
            row, column = points[point, 0], points[point, 1]
            best, best_at = -1, np.inf
            for target in range(firsts[point], len(truth)):
                down, across = truth[target, 0] - row, truth[target, 1] - column
                if down > radius:
                    break
                squared = down * down + across * across
                if truth.shape[1] == 3:
                    squared += (truth[target, 2] - points[point, 2]) ** 2
                if squared <= radius * radius and squared < best_at:
                    wins_tie = squared == held_at[target] and point < holders[target]
                    if squared < held_at[target] or wins_tie:
                        best, best_at = target, squared
            partners[point] = best
            if best < 0 or not exclusive:
                break
            ousted = holders[best]
            holders[best], held_at[best] = point, best_at
            gained[new] = ousted < 0
            point = ousted
