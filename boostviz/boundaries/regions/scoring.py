"""Scoring regions: the Berkeley benchmark's measures (Arbeláez et al. 2011), and two for cells."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import coo_array
from scipy.stats import entropy

from boostviz.errors import BoostvizError
from boostviz.results.outline_scores import OutlineMatches, shared_pixels


class RegionMatch(NamedTuple):
    """How one image's regions agree with one annotator's."""

    covering: float
    pri: float
    vi: float
    accuracy: float
    rand_f: float
    pixels: float  # that the annotator put in a region

    @classmethod
    def of(cls, found: np.ndarray, truth: np.ndarray, shared: np.ndarray) -> Self:
        """From pairs of region numbers, and how many pixels each pair shares.

        Pixels whose true number is 0 count only towards the accuracy, as background.
        """
        rows, columns = (np.unique(n, return_inverse=True) for n in (found, truth))
        table = coo_array((shared, (rows[1], columns[1]))).tocsr().tocoo()  # adds up equal pairs
        numbers, true_numbers = rows[0][table.row], columns[0][table.col]
        accuracy = OutlineMatches.of_pairs(numbers, true_numbers, table.data).accuracy[0]
        mine, theirs, joint = (
            part[true_numbers != 0] for part in (table.row, table.col, table.data)
        )
        areas, true_areas, pixels = (
            np.bincount(mine, joint),
            np.bincount(theirs, joint),
            joint.sum(),
        )
        best_iou = np.zeros(len(true_areas))
        ious = joint / (areas[mine] + true_areas[theirs] - joint)
        np.maximum.at(best_iou, theirs, ious)
        # Ordered pairs of pixels that lie in one region: in both, in the result and in the truth.
        both, ours, true = (sizes @ (sizes - 1) for sizes in (joint, areas, true_areas))
        bits = [entropy(sizes, base=2) for sizes in (joint, areas, true_areas)]
        return cls(
            covering=best_iou @ true_areas / pixels,
            pri=1 - (ours + true - 2 * both) / max(pixels * (pixels - 1), 1),
            vi=max(2 * bits[0] - bits[1] - bits[2], 0),
            accuracy=accuracy,
            rand_f=2 * both / (ours + true) if ours + true else 1,
            pixels=pixels,
        )


def match_regions(
    found: np.ndarray, truth: np.ndarray, name: str = "The labels"
) -> list[RegionMatch]:
    """An (H, W) label image against the true one, or against each of (annotators, H, W)."""
    annotators = truth.reshape(-1, *truth.shape[-2:])
    if not annotators.any(axis=(1, 2)).all():
        raise BoostvizError(f"{name}: its truth is all 0. Number the true regions from 1.")
    return [RegionMatch.of(*shared_pixels(found, regions, name)) for regions in annotators]


def region_figures(images: Sequence[Sequence[RegionMatch]]) -> dict[str, float]:
    """Covering pools all true regions by area. The rest are means over annotators, then images."""
    means = RegionMatch(*np.mean([np.mean(matches, axis=0) for matches in images], axis=0))
    covering, pixels = np.array([(m.covering, m.pixels) for ms in images for m in ms]).T
    figures = means._replace(covering=np.average(covering, weights=pixels))._asdict()
    return {name: float(value) for name, value in figures.items() if name != "pixels"}


def evaluate_regions(found: Iterable[np.ndarray], truth: Iterable[np.ndarray]) -> dict[str, float]:
    """Score integer label images of regions against the true ones, image by image.

    The result has segmentation `covering`, the probabilistic Rand index `pri`, the variation of
    information `vi` in bits, `accuracy` as in `evaluate_outlines`, and the Rand F-score `rand_f`.
    """
    return region_figures([match_regions(*pair) for pair in zip(found, truth, strict=True)])
