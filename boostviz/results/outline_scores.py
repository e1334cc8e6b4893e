"""Scoring outlines as the 2018 Data Science Bowl does, in planes and volumes."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from boostviz.errors import BoostvizError

IOUS = np.arange(50, 95, 5) / 100
_PIXELS_AT_ONCE = 2**24


class OutlineMatches(NamedTuple):
    """How the objects of one label image meet those of the truth."""

    objects: int
    detections: int
    ious: np.ndarray  # of the one-to-one matches, which are all at least 0.5

    @classmethod
    def of(cls, found: np.ndarray, truth: np.ndarray, name: str = "The labels") -> Self:
        """From two label images of one shape, in which 0 is background."""
        return cls.of_pairs(*shared_pixels(found, truth, name))

    @classmethod
    def of_pairs(cls, found: np.ndarray, truth: np.ndarray, shared: np.ndarray) -> Self:
        """From what `shared_pixels` gives."""
        pairs = found, truth
        (numbers, mine), (true_numbers, theirs) = (np.unique(p, return_inverse=True) for p in pairs)
        union = np.bincount(mine, shared)[mine] + np.bincount(theirs, shared)[theirs] - shared
        matched = np.flatnonzero((pairs[0] != 0) & (pairs[1] != 0) & (2 * shared >= union))
        # Only an object cut into exact halves has two matches. It keeps one.
        for side in (mine, theirs):
            matched = matched[np.unique(side[matched], return_index=True)[1]]
        counts = (int(np.count_nonzero(values)) for values in (true_numbers, numbers))
        return cls(next(counts), next(counts), shared[matched] / union[matched])

    @property
    def accuracy(self) -> np.ndarray:
        """TP / (TP + FP + FN) at each of `IOUS`. An empty result for an empty image scores 1."""
        hits = (self.ious >= IOUS[:, None]).sum(axis=1)
        total = self.objects + self.detections
        return hits / (total - hits) if total else np.ones(len(IOUS))


def evaluate_outlines(found: Iterable[np.ndarray], truth: Iterable[np.ndarray]) -> dict[str, float]:
    """Score integer label images of objects against the true ones. 0 is the background.

    Objects match if their intersection over union (IoU) reaches 0.5. `accuracy` is the matches
    over the sum of matches, misses and false alarms, and `mean_accuracy` its mean for IoUs from
    0.5 to 0.9. There are also `precision`, `recall`, `matched_iou` and the mean `count_error`.
    """
    return outline_figures([OutlineMatches.of(*pair) for pair in zip(found, truth, strict=True)])


def outline_figures(images: list[OutlineMatches]) -> dict[str, float]:
    """Accuracy and the count's error are means over the images. The rest pool their objects."""
    accuracy = np.mean([image.accuracy for image in images], axis=0)
    objects, detections = np.array([image[:2] for image in images]).T
    ious = np.concatenate([image.ious for image in images])
    return {
        "accuracy": float(accuracy[0]),
        "mean_accuracy": float(accuracy.mean()),
        **{f"accuracy_{IOUS[k]}": float(accuracy[k]) for k in range(2, len(IOUS), 2)},
        "precision": len(ious) / max(int(detections.sum()), 1),
        "recall": len(ious) / max(int(objects.sum()), 1),
        "matched_iou": float(ious.sum() / max(len(ious), 1)),
        "count_error": float(np.abs(detections - objects).mean()),
        "objects": int(objects.sum()),
        "detections": int(detections.sum()),
    }


def shared_pixels(
    found: np.ndarray, truth: np.ndarray, name: str = "The labels"
) -> tuple[np.ndarray, ...]:
    """Each pair of numbers that meet, and on how many pixels."""
    if found.shape != truth.shape:
        raise BoostvizError(
            f"{name}: its shape is {found.shape}, but that of the truth is {truth.shape}. "
            "Score labels that were made from the same image."
        )
    found, truth, runs = np.ravel(found), np.ravel(truth), []
    for start in range(0, len(found), _PIXELS_AT_ONCE):
        mine, theirs = (labels[start : start + _PIXELS_AT_ONCE] for labels in (found, truth))
        firsts = np.flatnonzero(np.r_[True, (mine[1:] != mine[:-1]) | (theirs[1:] != theirs[:-1])])
        runs.append([mine[firsts], theirs[firsts], np.diff(firsts, append=len(mine))])
    table = np.hstack([np.array(part, np.int64) for part in runs])
    pairs, pair_of_run = np.unique(table[:2], axis=1, return_inverse=True)
    return *pairs, np.bincount(pair_of_run.ravel(), table[2])
