"""Reading the object annotations of a whole data set, whose masks are all read alike."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from boostviz.data.annotation_files.mask_files import load_mask
from boostviz.data.annotation_files.mask_kinds import MaskKind, MaskStyle, shared_style
from boostviz.data.annotation_files.object_files import (
    check_classes,
    image_objects,
    read_object_file,
)
from boostviz.data.annotations.masks import copy_mask
from boostviz.data.dataset.examples import Dataset, Example
from boostviz.data.dataset.layouts import Pairing, reason_of
from boostviz.data.dataset.stacks import style_of_volumes, unmarked_planes
from boostviz.data.files.reading import UnknownFormatError
from boostviz.data.image import Image
from boostviz.data.image.volume import Volume
from boostviz.data.image_files import IMAGE_FORMATS

DENSE_MASK_BYTES = 2**28  # past this in all, a data set's masks are held compressed
PREDICTED = (
    "holds a detector's results, which are not taken for the truth. "
    "If you have checked them, remove their scores, or import them in the dock."
)


def add_objects(
    dataset: Dataset,
    planes: Sequence[tuple[Image, Pairing]],
    classes: tuple[str, ...],
    mask_kind: MaskKind | None,
) -> None:
    """Add an example for each plane whose files can be read, and note the files that cannot."""
    masks = [(f, i) for i, p in planes for f in p.annotations if f.suffix.lower() in IMAGE_FORMATS]
    style = MaskStyle(mask_kind)
    if mask_kind is None and len(masks) > 1:
        style = shared_style(load_mask(file, image) for file, image in masks)
        if all(image.volume for _, image in masks):
            style = style_of_volumes(style, (load_mask(file, image) for file, image in masks))
    present, found, suffixes, dense = set[str](), set[str](), set[str](), 0
    unread: dict[Pairing, dict[str, UnknownFormatError]] = {}
    for image, pairing in planes:
        parts, errors = {}, {}
        for file in pairing.annotations:
            try:
                part = read_object_file(file, image)
            except UnknownFormatError as error:
                dataset.passed_over[file], errors[file.suffix] = reason_of(file, error), error
                continue
            if part.predicted:
                dataset.passed_over[file] = PREDICTED
            else:
                parts[file] = part
                suffixes.add(file.suffix)
        if not parts and not pairing.empty:
            unread[pairing] = errors
            continue
        objects = image_objects(parts, image, classes, style)
        present |= objects.present
        found |= objects.found
        annotation = objects.annotation
        if annotation.mask is not None:
            dense += image.shape[0] * image.shape[1]
            if dense > DENSE_MASK_BYTES:
                annotation = replace(annotation, mask=copy_mask(annotation.mask, sparse=True))
        dataset.examples.append(Example(image, annotation, pairing.split))
    # Where the others' files of that type are annotations, this one is no sidecar, but mistaken.
    for mistake in (own[suffix] for own in unread.values() for suffix in suffixes & own.keys()):
        raise mistake
    dataset.unannotated += unread
    if not suffixes:  # without any labels that were read, none are known to be missing
        dataset.examples.clear()
    if dataset.examples:
        check_classes(dataset.path, classes, found, present)
    dataset.classes = sorted(present) if not classes and len(present) > 1 else []


def as_partly_marked(example: Example) -> Example:
    """Its unmarked places may hold objects, and so are no longer background."""
    marks: Any = example.annotation
    return replace(example, annotation=replace(marks, complete=False))


def leave_out_unmarked_planes(dataset: Dataset) -> None:
    """Where a volume is marked in only a few planes, the others must not be learned as empty."""
    volumes: dict[Volume, list[Any]] = {}
    for example in dataset.examples:
        if example.image.volume:
            volumes.setdefault(example.image.volume, []).append(example)
    unmarked = set()
    for volume, planes in volumes.items():
        if places := unmarked_planes([example.annotation for example in planes]):
            unmarked |= {planes[z] for z in places}
            dataset.sparse_volumes.append(volume.name)
    dataset.examples = [example for example in dataset.examples if example not in unmarked]
