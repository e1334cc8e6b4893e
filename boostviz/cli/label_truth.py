"""Pairing a folder of label images with the true ones, by name."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boostviz.cli.truth import Frames, object_truth, result_files, scored_files
from boostviz.data.annotation_files.mask_files import load_mask
from boostviz.data.annotation_files.names import name_key
from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.annotations.masks import DENSE_AREA
from boostviz.data.annotations.outline import paint_outlines
from boostviz.data.dataset.layouts import read_layout
from boostviz.data.dataset.matching import image_keys
from boostviz.data.files.reading import check_fits
from boostviz.data.image_files import IMAGE_FORMATS, list_files, load_planes
from boostviz.data.project.index import is_project
from boostviz.errors import BoostvizError, plural


class LabelCase(NamedTuple):
    name: str
    found: np.ndarray
    truth: np.ndarray


def load_labels(path: Path) -> np.ndarray:
    """A label image as (time points, h, w), or (time points, d, h, w) if it is a volume."""
    planes = load_planes(path)
    (height, width), times = planes[0].shape, planes[0].stack_axes.get("T", 1)
    if height * width > DENSE_AREA:
        raise BoostvizError(
            f"{path}: has over {DENSE_AREA:,} pixels in a plane. Score a part of the image."
        )
    check_fits(path, len(planes) * height * width, "Score a part of the stack.")
    labels = np.stack([load_mask(path, plane).values for plane in planes])
    lengths = planes[0].stack_axes
    if times == len(planes):
        return labels
    labels = labels.reshape(*lengths.values(), height, width)
    labels = np.moveaxis(labels, list(lengths).index("T"), 0) if "T" in lengths else labels
    return labels.reshape(times, -1, height, width)


def label_cases(
    results: Path, truth: Path, splits: Sequence[str] | None, **choices: Any
) -> Iterator[LabelCase]:
    """A case for each image or time point, read when it is asked for.

    An image without a result has had nothing found in it.
    """
    files = result_files(results, "labels", IMAGE_FORMATS)
    known: dict[str, Callable[[tuple[int, ...]], np.ndarray]]
    if not (splits or choices["classes"]) and (masks := _true_files(truth, files)):
        is_binary = all(len(np.unique(load_labels(path))) <= 2 for path in masks.values())
        known = {name: partial(_stored, path, is_binary) for name, path in masks.items()}
        others: Any = ()
    else:
        marked, others = object_truth(truth, files, splits, **choices)
        known = {name: partial(_painted, truth / name, frames) for name, frames in marked.items()}
    files = scored_files(files, known, others, truth, "count as having no detections")
    for name, load in known.items():
        found = load_labels(files[name]) if name in files else None
        true = load(() if found is None else found.shape)
        found = np.zeros_like(true) if found is None else found
        if found.shape != true.shape and np.squeeze(found).shape == np.squeeze(true).shape:
            found = found.reshape(true.shape)  # only one of the two files names its axis
        if len(found) != len(true):
            raise BoostvizError(
                f"{files[name]}: has {plural(len(found), 'time point')}, and its truth "
                f"{len(true)}. Score labels that were made from the same image."
            )
        for frame, pair in enumerate(zip(found, true, strict=True)):
            yield LabelCase(name if len(true) == 1 else f"{name}, frame {frame}", *pair)


def _true_files(folder: Path, results: dict[str, Path]) -> dict[str, Path]:
    """The truth by its result's name, if it is one folder of label images."""
    if is_project(folder):
        return {}
    paths = list_files(folder, IMAGE_FORMATS)
    if not paths and (folder / "masks").is_dir():
        paths = list_files(folder / "masks", IMAGE_FORMATS)
    elif not paths or read_layout(folder).annotated:
        return {}
    names = {name_key(name): name for name in results}
    return {
        next((names[key] for key in image_keys(path) if key in names), path.stem): path
        for path in paths
    }


def _stored(path: Path, is_binary: bool, _shape: tuple[int, ...]) -> np.ndarray:
    """Masks that only tell objects from background have an object for each connected piece."""
    from skimage.measure import label

    labels = load_labels(path)
    return np.stack([label(frame) for frame in labels]) if is_binary else labels


def _painted(source: Path, frames: Frames, shape: tuple[int, ...]) -> np.ndarray:
    """The outlines of a data set or project as a label image, of the result's shape if given."""
    planes: list[Any] = []
    for _, marked in sorted(frames.items(), key=lambda pair: pair[0] or 0):
        is_complete = isinstance(marked, ObjectAnnotation) and marked.complete
        outlines = marked.outlines if is_complete else [None]
        if not all(outlines):
            raise BoostvizError(
                f"{source}: not every object in it is outlined. Give complete instance masks or "
                "polygons, or score the points with 'boostviz evaluate objects'."
            )
        planes.append(outlines)
    ends = np.array([(1, 1), *(outline.end for outlines in planes for outline in outlines)])
    labels = np.zeros((len(planes), *np.max([ends.max(axis=0), shape[-2:] or (1, 1)], 0)), np.int32)
    for plane, outlines in zip(labels, planes, strict=True):
        # The small are painted last, so that one which lies inside another stays.
        ordered = sorted(outlines, key=lambda outline: -np.count_nonzero(outline.pixels))
        paint_outlines(plane, ordered, range(1, len(ordered) + 1))
    return labels
