"""Folders of annotated images, as examples to learn from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Literal

from boostviz.data.annotation_files import (
    BOUNDARY_SUFFIXES,
    MARK_FORMATS,
    Classes,
    check_classes,
    class_names,
    load_boundaries,
    read_objects,
    task_of,
)
from boostviz.data.annotation_files.mask_files import load_mask
from boostviz.data.annotation_files.object_masks import MaskKind, shared_kind, suits
from boostviz.data.annotations import Annotation, ObjectAnnotation
from boostviz.data.annotations.masks import copy_mask
from boostviz.data.dataset.layouts import Pairing, read_layout
from boostviz.data.image import Image
from boostviz.data.image_files import IMAGE_FORMATS, load_planes
from boostviz.errors import BoostvizError
from boostviz.settings import Task
from boostviz.threads import parallel_map

DENSE_MASK_BYTES = 2**28  # past this in all, a data set's masks are held compressed

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Example:
    image: Image
    annotation: Annotation


def load_dataset(
    path: str | Path,
    task: Task | None = None,
    *,
    labels: Literal["masks", "points"] | None = None,
    splits: Sequence[str] = (),
    classes: Classes = None,
    mask_kind: MaskKind | None = None,
) -> list[Example]:
    """Every plane of every image in a folder, with its annotation. No image is decoded yet.

    `splits` picks subfolders; without it, all but `test` are used. `labels` picks one kind of file
    where there are both. `classes` and `mask_kind` are as for `load_annotation`.
    """
    layout = read_layout(path)
    pairings = _in_splits(layout.pairings, [splits] if isinstance(splits, str) else splits, path)
    files = [file for pairing in pairings for file in pairing.annotations]
    task = task or (task_of(files[0]) if files else "objects")
    pairings = [p._replace(annotations=_usable(p.annotations, task, labels)) for p in pairings]
    if bare := [pairing.image for pairing in pairings if not pairing.annotations]:
        wanted = {"masks": "masks/{}.png", "points": "points/{}.csv"}.get(labels or "")
        wanted = "groundTruth/{}.mat or .png" if task == "boundaries" else wanted
        wanted = (wanted or "masks/{0}.png or points/{0}.csv").format(bare[0].stem)
        others = f", nor have {len(bare) - 1} more" * (len(bare) > 1)
        raise BoostvizError(
            f"{bare[0]}: has no annotation file{others}. Add {wanted}, or move the image away."
            + "".join(f" Note {error}" for error in layout.unreadable[:1])
        )
    planes = [(image, p.annotations) for p in pairings for image in load_planes(p.image)]
    if task == "boundaries":
        return parallel_map(
            lambda item: Example(item[0], load_boundaries(item[1], item[0])), planes
        )
    return object_examples(planes, class_names(classes), mask_kind, path)


def kinds_of_labels(path: str | Path) -> set[str]:
    """Which of "masks" and "points" a folder has."""
    return {_kind_of_labels(file) for p in read_layout(path).pairings for file in p.annotations}


def _in_splits(pairings: list[Pairing], splits: Sequence[str], path: str | Path) -> list[Pairing]:
    if not pairings:
        raise BoostvizError(
            f"{path}: has no images. Put them in images/, beside masks/, points/ or groundTruth/."
        )
    present = {pairing.split for pairing in pairings}
    if unknown := [name for name in splits if name not in present]:
        remedy = f"Choose from {', '.join(sorted(present))}" if any(present) else "Name none"
        raise BoostvizError(f"{path}: has no split {unknown[0]}. {remedy}.")
    if not splits and "test" in present and len(present) > 1:
        _log.warning("%s: the test split is left out; name it to use it.", path)
        present.remove("test")
    return [pairing for pairing in pairings if pairing.split in (splits or present)]


def _usable(files: Sequence[Path], task: Task, labels: str | None) -> tuple[Path, ...]:
    """The files for this task. A mask serves either, unless there is one made for the task."""
    if task == "boundaries":
        files = [file for file in files if file.suffix.lower() not in MARK_FORMATS]
    else:
        files = [file for file in files if file.suffix.lower() not in BOUNDARY_SUFFIXES]
        files = [file for file in files if labels in (None, _kind_of_labels(file))]
    return tuple([file for file in files if task_of(file) == task] or files)


def _kind_of_labels(file: Path) -> str:
    filed_as_points = file.parent.name.casefold() in ("points", "dots")
    return "points" if filed_as_points or file.suffix.lower() in MARK_FORMATS else "masks"


def object_examples(
    planes: Sequence[tuple[Image, Sequence[Path]]],
    classes: tuple[str, ...],
    mask_kind: MaskKind | None,
    path: str | Path,
) -> list[Example]:
    """Each plane with what its files say. The masks help to tell one another's meaning."""
    masks = [
        (f, image) for image, files in planes for f in files if f.suffix.lower() in IMAGE_FORMATS
    ]
    usual = None
    if mask_kind is None and len(masks) > 1:
        usual = shared_kind(load_mask(file, image) for file, image in masks)
    examples, present, dense = [], set(), 0
    for image, files in planes:
        parts = []
        for file in files:
            kind = mask_kind
            if usual and file.suffix.lower() in IMAGE_FORMATS:
                kind = usual if suits(usual, load_mask(file, image)) else None
            part, names = read_objects(file, image, classes, kind)
            parts.append(part)
            present |= names
        annotation = reduce(ObjectAnnotation.joined, parts)
        if annotation.mask is not None:
            dense += image.shape[0] * image.shape[1]
            if dense > DENSE_MASK_BYTES:
                annotation = replace(annotation, mask=copy_mask(annotation.mask, sparse=True))
        examples.append(Example(image, annotation))
    for name in classes:
        check_classes(path, [name], present)
    if not classes and len(present) > 1:
        shown = ", ".join(sorted(present)[:10])
        _log.warning("%s: every class counts as the object (%s); name those you want.", path, shown)
    return examples
