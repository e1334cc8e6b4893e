"""True regions, from files of regions or from the lines that enclose them."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from skimage.measure import label

from boostviz.data.annotation_files import load_boundaries, mat, seg
from boostviz.data.annotation_files.boundary_masks import marked_lines
from boostviz.data.annotation_files.mask_files import load_mask
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.annotations.masks import shared_out
from boostviz.data.files.reading import check_shape, read_bytes, reading
from boostviz.errors import BoostvizError


def regions_between(lines: np.ndarray, bridge: bool = True) -> np.ndarray:
    """Int32 (h, w), from 1: the regions that thin lines enclose.

    `bridge` closes gaps of up to two pixels, at the cost of any region as thin as that.
    """
    walls = cv2.dilate(lines.astype(np.uint8), np.ones((1 + 2 * bridge,) * 2, np.uint8))
    return np.maximum(shared_out(cv2.connectedComponents(1 - walls, connectivity=4)[1]), 1)


def enclosed_regions(annotation: BoundaryAnnotation, source: object) -> np.ndarray:
    """(annotators, H, W): the regions between each annotator's lines."""
    if not annotation.complete:
        raise BoostvizError(
            f"{source}: only some of its boundaries are marked, so its regions are not known. "
            "Score against images in which everything is marked."
        )
    return np.array([regions_between(lines) for lines in annotation.boundaries])


def load_true_regions(paths: Sequence[Path]) -> np.ndarray:
    """(annotators, H, W) from `.mat` or `.seg` files, or from images of regions or of lines."""
    parts = [_read_regions(path) for path in paths]
    for path, part in zip(paths, parts, strict=True):
        check_shape(path, part.shape[1:], parts[0].shape[1:], paths[0].stem)
    return np.concatenate(parts)


def _read_regions(path: Path) -> np.ndarray:
    with reading(path, "true regions"):
        if path.suffix.lower() == ".seg":
            return seg.parse_regions(read_bytes(path))[None] + 1
        if path.suffix.lower() == ".mat":
            annotators = mat.annotators_in(mat.read_variables(path))
            if "Segmentation" in annotators[0]:
                return np.array([entry["Segmentation"] for entry in annotators], np.int32)
        elif not marked_lines(stored := load_mask(path)):
            # A mask of two values has a region for each connected piece.
            is_binary = len(stored.counts) == 2
            return (label(stored.values, background=-1) if is_binary else stored.values)[None]
    return enclosed_regions(load_boundaries(path), path)
