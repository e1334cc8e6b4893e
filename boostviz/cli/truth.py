"""Pairing a folder of results with the truth, by name."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boostviz.cli.inputs import open_examples
from boostviz.cli.terminal import say
from boostviz.data.annotation_files import class_names, load_boundaries
from boostviz.data.annotations import Label, ObjectAnnotation
from boostviz.data.dataset import object_examples
from boostviz.data.dataset.layouts import boundary_files, find_annotations, find_images
from boostviz.data.files.reading import read_text, reading
from boostviz.data.image_files import list_files, list_images, load_planes
from boostviz.data.project.index import is_project
from boostviz.errors import BoostvizError
from boostviz.results.readers import load_frames
from boostviz.results.table import Detections

_TABLES = (".csv", ".tsv")
_MAPS = (".png", ".bmp", ".tif", ".tiff", ".mat")

Frames = dict[int | None, Any]


class ObjectCase(NamedTuple):
    name: str
    found: Detections
    truth: np.ndarray
    outline: np.ndarray | None = None


class BoundaryCase(NamedTuple):
    map: Path
    load_truth: Callable[[], Any]


def object_cases(
    results: Path, truth: Path, radius: float, classes: list[str] | None, outlined: bool
) -> list[ObjectCase]:
    """A case for each plane. An image without a file of points has had nothing found in it."""
    if not 0 < radius < np.inf:
        raise BoostvizError(f"--radius is {radius}. Give a positive number of pixels.")
    files = _result_files(results, "points", _TABLES)
    known = _object_truth(truth, classes)
    if is_project(truth):  # its other images may well have been run too
        files = {name: path for name, path in files.items() if name in known} or files
    _check_names(files, known, truth, "count as having no detections")
    cases = []
    for name, planes in known.items():
        found = load_frames(files[name]) if name in files else {}
        if None in planes and len(found) == 1:
            found = {None: found.popitem()[1]}
        elif found and planes and (None in found) != (None in planes):
            raise BoostvizError(f"{files[name]}: give it and its truth a frame column, or neither.")
        for frame in sorted({*planes, *found}, key=lambda frame: frame or 0) or [None]:
            title = name if frame is None else f"{name}, frame {frame}"
            marked = planes.get(frame, Detections())
            cases.append(_case(title, found.get(frame, Detections()), marked, radius, outlined))
    return cases


def _object_truth(folder: Path, classes: list[str] | None) -> dict[str, Frames]:
    if is_project(folder):
        examples = open_examples(folder, "objects", "test", classes=classes)
    elif (folder / "images").is_dir():
        examples = open_examples(folder, "objects", classes=classes)
    elif (folder / "points").is_dir():
        return _object_truth(folder / "points", classes)
    elif tables := list_files(folder, _TABLES):
        if not (classes or any(map(_states_completeness, tables))) or not find_images(tables[0]):
            if classes:
                raise BoostvizError(f"{folder}: --class needs the images too. Give a data set.")
            return _unique((table, load_frames(table)) for table in tables)
        examples = open_examples(folder, "objects", classes=classes)
    elif (masks := list_images(folder)) and not find_annotations(masks[0]):
        planes = [(plane, (path,)) for path in masks for plane in load_planes(path)]
        examples = object_examples(planes, class_names(classes), None, folder)
    else:
        examples = open_examples(folder, "objects", classes=classes)
    known: dict[str, Frames] = {}
    for example in examples:
        frames = known.setdefault(example.image.name, {})
        if frames.setdefault(example.image.frame, example.annotation) is not example.annotation:
            raise BoostvizError(f"{example.image}: its name is there twice. Give one split.")
    return known


def _states_completeness(table: Path) -> bool:
    """boostviz's own tables may be incomplete, and then only labelled ground is scored."""
    with reading(table, "a table of points"):
        return "complete" in read_text(table).partition("\n")[0]


def _case(name: str, found: Detections, marked: Any, radius: float, outlined: bool) -> ObjectCase:
    if not isinstance(marked, ObjectAnnotation):
        return ObjectCase(name, found, marked.points)
    from boostviz.objects.centres import estimate_size, object_centres
    from boostviz.objects.labels import labelled_ground

    size = estimate_size([marked]) or 3 * radius
    # Points that were placed one to an object are surer than centres derived from paint.
    given = marked.complete and len(marked.points)
    centres = marked.points if given else object_centres(marked, size)
    if not marked.complete:
        found = found.select(labelled_ground(marked, size, found.points))
    # Only a complete mask is sure to fill its objects rather than dab them.
    filled = outlined and marked.complete and marked.mask is not None
    outline = np.asarray(marked.mask) == Label.OBJECT if filled else None
    return ObjectCase(name, found, centres, outline)


def boundary_cases(results: Path, truth: Path) -> list[BoundaryCase]:
    """A case for each map. Truth without a map is left out, as the other splits' must be."""
    files = _result_files(results, "boundaries", _MAPS)
    known: dict[str, Callable[[], Any]]
    if is_project(truth):
        examples = open_examples(truth, "boundaries", "test")
        known = {
            example.image.name: partial(getattr, example, "annotation") for example in examples
        }
        files = {name: path for name, path in files.items() if name in known} or files
    else:
        named = boundary_files(truth, files)
        known = {name: partial(load_boundaries, paths) for name, paths in named.items()}
    _check_names(files, known, truth, "are not scored")
    return [BoundaryCase(path, known[name]) for name, path in files.items()]


def _result_files(folder: Path, inner: str, suffixes: Collection[str]) -> dict[str, Path]:
    folder = folder / inner if (folder / inner).is_dir() else folder
    if files := _unique((path, path) for path in list_files(folder, suffixes)):
        return files
    raise BoostvizError(f"{folder}: holds no {' or '.join(suffixes)} files. Check the path.")


def _unique(pairs: Iterable[tuple[Path, Any]]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for path, value in pairs:
        if named.setdefault(path.stem, value) is not value:
            raise BoostvizError(f"{path}: another file there has the same name. Keep one.")
    return named


def _check_names(files: dict[str, Path], known: Collection[str], truth: Path, fate: str) -> None:
    if strays := [path for name, path in files.items() if name not in known]:
        raise BoostvizError(
            f"{strays[0]}: {truth} has no truth of that name. Add it, or move this."
        )
    if bare := [name for name in known if name not in files]:
        say(f"Note: {len(bare)} image(s), such as {bare[0]}, have no result file and {fate}.")
