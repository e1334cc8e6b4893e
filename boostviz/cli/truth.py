"""Pairing a folder of results with the truth, by name."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boostviz.batch.jobs import distinct_names
from boostviz.cli.inputs import open_examples
from boostviz.cli.terminal import say
from boostviz.data.annotation_files import load_boundaries
from boostviz.data.annotation_files.points_csv import has_depth, is_predicted
from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.annotations.classes import class_key, is_object_paint
from boostviz.data.dataset import read_dataset
from boostviz.data.dataset.layouts import Layout, Pairing, boundary_files, read_layout
from boostviz.data.dataset.objects import PREDICTED
from boostviz.data.dataset.selection import in_splits, usable_files
from boostviz.data.image_files import IMAGE_FORMATS, list_files
from boostviz.data.marks import Mark
from boostviz.data.project.index import is_project
from boostviz.errors import BoostvizError, plural, some_of
from boostviz.results.readers import load_frames
from boostviz.results.table import Detections

_TABLES = (".csv", ".tsv")
_MAPS = (".png", ".bmp", ".tif", ".tiff", ".mat")

Frames = dict[int | None, Any]


class ObjectCase(NamedTuple):
    name: str
    found: Detections
    truth: np.ndarray
    classes: np.ndarray  # of the truth
    outline: np.ndarray | None = None


class BoundaryCase(NamedTuple):
    map: Path
    load_truth: Callable[[], Any]


def object_cases(
    results: Path, truth: Path, radius: float, outlined: bool, choices: dict[str, Any]
) -> list[ObjectCase]:
    """A case for each plane. An image without a file of points has had nothing found in it."""
    if not 0 < radius < np.inf:
        raise BoostvizError(f"--radius is {radius}. Give a positive number of pixels.")
    files = result_files(results, "points", _TABLES)
    known, unscored = object_truth(truth, files, **choices)
    files = scored_files(files, known, unscored, truth, "count as having no detections")
    cases, volumes = [], {name for name, path in files.items() if has_depth(path)}
    for name, planes in known.items():
        found = load_frames(files[name]) if name in files else {}
        if None not in planes and (name in volumes or (volumes and not found)):
            cases.append(_volume_case(name, found, planes))
            continue
        if None in planes and len(found) == 1:
            found = {None: found.popitem()[1]}
        elif found and planes and (None in found) != (None in planes):
            raise BoostvizError(f"{files[name]}: give it and its truth a frame column, or neither.")
        for frame in sorted({*planes, *found}, key=lambda frame: frame or 0) or [None]:
            title = name if frame is None else f"{name}, frame {frame}"
            marked = planes.get(frame, Detections())
            cases.append(_case(title, found.get(frame, Detections()), marked, radius, outlined))
    return _of_classes(cases, choices["classes"]) if choices["classes"] else cases


def _of_classes(cases: list[ObjectCase], asked: Sequence[str]) -> list[ObjectCase]:
    """Without the detections of other classes, if the results name classes as the truth does."""
    wanted = set(map(class_key, {*asked, *(name for case in cases for name in case.classes)}))
    named = {name for case in cases for name in case.found.columns.get("class", ())}
    kept = [name for name in named if Mark(name, None).class_names & wanted]
    if not kept:
        return cases
    rows = (
        np.isin(case.found.columns.get("class", [""] * len(case.found)), kept) for case in cases
    )
    return [c._replace(found=c.found.select(own)) for c, own in zip(cases, rows, strict=True)]


def object_truth(
    folder: Path, results: Collection[str], splits: Sequence[str] | None, **choices: Any
) -> tuple[dict[str, Frames], Collection[str]]:
    """The truth by the name of its result, and the names of the folder's other images."""
    known: dict[str, Frames] = {}
    if is_project(folder):
        for example in open_examples(folder, "objects", "test", splits=splits, **choices):
            frames = known.setdefault(example.image.name, {})
            if frames.setdefault(example.image.frame, example.annotation) is not example.annotation:
                raise BoostvizError(f"{example.image}: its name is there twice. Rename one.")
        return known, results  # its other images may well have been run too
    layout = read_layout(folder)
    if not layout.annotated:  # the annotation files alone
        inner = folder / "points" if (folder / "points").is_dir() else folder
        if tables := list_files(inner, _TABLES):
            if choices["classes"]:
                raise BoostvizError(f"{folder}: --class needs the images too. Give a data set.")
            if predicted := next(filter(is_predicted, tables), None):
                raise BoostvizError(f"{predicted}: {PREDICTED}")
            return _unique((table, load_frames(table)) for table in tables), ()
        layout = layout._replace(pairings=[Pairing(p.image, (p.image,)) for p in layout.pairings])
    chosen, others = _with_results(layout, results, splits)
    names = {pairing.image: name for name, pairing in chosen.items()}
    layout = layout._replace(pairings=[pairing._replace(split="") for pairing in chosen.values()])
    for example in read_dataset(layout, "objects", **choices).examples:
        name = names[Path(example.image.path or "")]
        known.setdefault(name, {})[example.image.frame] = example.annotation
    return known, others


def _with_results(
    layout: Layout, results: Collection[str], splits: Sequence[str] | None
) -> tuple[dict[str, Pairing], set[str]]:
    """The images of these splits, or of those that have results, by the names that `detect` gives.

    Those depend on whether it saw an image's namesakes in the other splits. Also gives all names.
    """
    whole = distinct_names([Path(os.path.abspath(p.image)) for p in layout.pairings])
    chosen: dict[str, Pairing] = {}
    for pairing in in_splits(layout, splits or layout.splits):
        name = whole[Path(os.path.abspath(pairing.image))]
        [alone] = distinct_names([pairing.image]).values()
        name = alone if alone in results and name not in results else name
        if chosen.setdefault(name, pairing) is not pairing:
            raise BoostvizError(f"{pairing.image}: its name is there twice. Give one --split.")
    run = {pairing.split for name, pairing in chosen.items() if name in results}
    if any(run) and len(layout.splits) > 1 and not splits:
        named = f"{plural(len(run), 'split')} ({', '.join(sorted(run))})"
        say(f"Note: scoring {named}. --split picks others.")
        chosen = {name: pairing for name, pairing in chosen.items() if pairing.split in run}
    return chosen, {*whole.values(), *chosen}


def _case(name: str, found: Detections, marked: Any, radius: float, outlined: bool) -> ObjectCase:
    if not isinstance(marked, ObjectAnnotation):
        return ObjectCase(name, found, marked.points, _classes_of(marked))
    from boostviz.objects.centres import outlined_size
    from boostviz.objects.classes.centres import classed_centres
    from boostviz.objects.labels import can_be_judged

    size = outlined_size([marked]) or 3 * radius
    # Points that were placed one to an object are surer than centres derived from paint.
    given = marked.complete and len(marked.points)
    centres, classes = (marked.points, marked.classes) if given else classed_centres(marked, size)
    if not marked.complete:
        found = found.select(can_be_judged(marked, size, found.points))
    # Only a complete mask is sure to fill its objects rather than dab them.
    filled = outlined and marked.complete and marked.mask is not None
    outline = is_object_paint(np.asarray(marked.mask)) if filled else None
    return ObjectCase(name, found, centres, classes, outline)


def _volume_case(name: str, found: Frames, planes: Frames) -> ObjectCase:
    """Both are by plane. The truth gets Z as a third column."""
    marked = [own for own in planes.values() if isinstance(own, ObjectAnnotation)]
    if not all(own.complete and own.mask is None for own in marked):
        raise BoostvizError(
            f"{name}: is a volume, whose points need one true point for each object. "
            "Score it against masks with 'boostviz evaluate outlines'."
        )
    truths = [np.insert(own.points, 2, z, axis=1) for z, own in planes.items()]  # type: ignore[arg-type]
    parts = (own.with_columns({"z": np.full(len(own), z)}) for z, own in found.items())
    truth = np.vstack([np.empty((0, 3)), *truths])
    classes = np.array([label for own in planes.values() for label in _classes_of(own)], object)
    return ObjectCase(name, Detections.concatenate(parts), truth, classes)


def _classes_of(marked: ObjectAnnotation | Detections) -> np.ndarray:
    if isinstance(marked, ObjectAnnotation):
        return marked.classes
    return marked.columns.get("class", np.full(len(marked), "", object))


def boundary_cases(results: Path, truth: Path, splits: Sequence[str] | None) -> list[BoundaryCase]:
    files = result_files(results, "boundaries", _MAPS)
    return _paired(files, truth, splits, load_boundaries, lambda marked, _: marked)


def region_cases(results: Path, truth: Path, splits: Sequence[str] | None) -> list[BoundaryCase]:
    from boostviz.boundaries.regions.truth import enclosed_regions, load_true_regions

    files = result_files(results, "labels", IMAGE_FORMATS)
    return _paired(files, truth, splits, load_true_regions, enclosed_regions)


def _paired(
    files: dict[str, Path],
    truth: Path,
    splits: Sequence[str] | None,
    from_files: Callable[[Sequence[Path]], Any],
    from_marks: Callable[[Any, object], Any],
) -> list[BoundaryCase]:
    """A case for each result. Truth without one is left out, as the other splits' must be."""
    known: dict[str, Callable[[], Any]]
    unscored: Collection[str] = ()
    if is_project(truth):
        examples = open_examples(truth, "boundaries", "test", splits=splits)
        known = {e.image.name: partial(from_marks, e.annotation, e.image) for e in examples}
        unscored = files
    else:
        named: Mapping[str, Sequence[Path]]
        if (layout := read_layout(truth)).annotated:
            chosen, unscored = _with_results(layout, files, splits)
            named = {name: usable_files(p.annotations, "boundaries") for name, p in chosen.items()}
        else:
            named = boundary_files(truth, files)
        known = {name: partial(from_files, paths) for name, paths in named.items() if paths}
    files = scored_files(files, known, unscored, truth, "are not scored")
    return [BoundaryCase(path, known[name]) for name, path in files.items()]


def result_files(folder: Path, inner: str, suffixes: Collection[str]) -> dict[str, Path]:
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


def scored_files(
    files: dict[str, Path], known: Collection[str], others: Collection[str], truth: Path, fate: str
) -> dict[str, Path]:
    """The results that have truth. The rest must be for `others` of its images."""
    scored = {name: path for name, path in files.items() if name in known}
    allowed = {*known, *others} if scored else ()
    if strays := [path for name, path in files.items() if name not in allowed]:
        raise BoostvizError(
            f"{strays[0]}: {truth} has no truth of that name. Add it, or move this."
        )
    if unscored := [name for name in files if name not in known]:
        say(f"Note: the results for {some_of(unscored)} are not scored against {truth}.")
    if bare := [name for name in known if name not in files]:
        images = plural(len(bare), "image", "has", "have")
        say(f"Note: {images} no result file, such as {bare[0]}. Such images {fate}.")
    return scored
