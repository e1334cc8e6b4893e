"""BSDS500 ground truth: a MATLAB cell `groundTruth` with one struct for each annotator."""

import io
from pathlib import Path

import numpy as np
from scipy.io import loadmat, savemat

from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.atomic import atomic_write
from boostviz.data.reading import read_bytes


def read_boundaries(path: Path) -> BoundaryAnnotation:
    stored = loadmat(io.BytesIO(read_bytes(path)), variable_names=["groundTruth", "labelled"])
    annotators = [np.ravel(entry)[0] for entry in stored["groundTruth"].ravel()]
    if not annotators:
        raise ValueError("it has no annotators")
    if "Boundaries" not in annotators[0].dtype.names:
        return BoundaryAnnotation.from_regions(np.stack([a["Segmentation"] for a in annotators]))
    boundaries = np.ascontiguousarray([entry["Boundaries"] != 0 for entry in annotators])
    labelled = np.ascontiguousarray(stored["labelled"] != 0) if "labelled" in stored else None
    if boundaries.ndim != 3 or (labelled is not None and labelled.shape != boundaries.shape[1:]):
        raise ValueError("its maps are not images of one size")
    return BoundaryAnnotation(boundaries, labelled)


def write_boundaries(path: Path, annotation: BoundaryAnnotation) -> None:
    """A file with a `labelled` map is incomplete."""
    cell = np.empty((1, len(annotation.boundaries)), object)
    cell[0] = [{"Boundaries": plane.astype(np.uint8)} for plane in annotation.boundaries]
    labelled = {} if annotation.labelled is None else {"labelled": annotation.labelled}
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        savemat(file, {"groundTruth": cell, **labelled}, do_compression=True)
