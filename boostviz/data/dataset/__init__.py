"""Folders of annotated images, as examples to learn from."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from boostviz.data.annotation_files import (
    ANNOTATION_SUFFIXES,
    BOUNDARY_SUFFIXES,
    Classes,
    class_names,
    load_boundaries,
    task_of,
)
from boostviz.data.annotation_files.mark_formats import MARK_FORMATS, UNREAD_ANNOTATIONS
from boostviz.data.annotation_files.mask_files import load_mask
from boostviz.data.annotation_files.mask_kinds import MaskKind, MaskStyle, shared_style
from boostviz.data.annotation_files.names import split_role, split_word
from boostviz.data.annotation_files.object_files import (
    check_classes,
    image_objects,
    read_object_file,
)
from boostviz.data.annotations import Annotation
from boostviz.data.annotations.masks import copy_mask
from boostviz.data.dataset.layouts import EXTRA, Layout, Pairing, read_layout, reason_of
from boostviz.data.dataset.stacks import stated_stack, style_of_volumes, unmarked_planes
from boostviz.data.files.listing import is_folder
from boostviz.data.files.reading import UnknownFormatError
from boostviz.data.image import Image
from boostviz.data.image.volume import StackKind, Volume, form_volumes, may_be_volume
from boostviz.data.image_files import IMAGE_FORMATS, load_planes
from boostviz.errors import BoostvizError, some_of
from boostviz.settings import Task
from boostviz.threads import parallel_map

DENSE_MASK_BYTES = 2**28  # past this in all, a data set's masks are held compressed
PREDICTED = (
    "holds a detector's results, which are not taken for the truth. "
    "If you have checked them, remove their scores, or import them in the dock."
)

Labels = Literal["masks", "points"]

_log = logging.getLogger(__name__)


class NoAnnotationError(BoostvizError):
    """The folder has images, but none with an annotation that can be used."""


@dataclass(frozen=True, eq=False)
class Example:
    """An image with its annotation: what `train` learns from. A stack has one for each plane.

    `split` names the part of its data set that it came from, such as "train", if there is one.
    """

    image: Image
    annotation: Annotation
    split: str = ""


@dataclass(eq=False)
class Dataset:
    """The examples in a folder, and what else was met there."""

    path: Path
    task: Task
    examples: list[Example] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)  # to choose from, if there are several
    unannotated: list[Pairing] = field(default_factory=list)
    passed_over: dict[Path, str] = field(default_factory=dict)  # each with the reason
    test_splits: list[str] = field(default_factory=list)  # that were left out
    partly_marked: list[str] = field(default_factory=list)  # volumes, marked in a few planes
    unnamed_stacks: list[str] = field(default_factory=list)  # that may be volumes

    def notes(self) -> list[str]:
        """A sentence for each kind of thing that the user may not expect."""
        bare = [pairing.image.name for pairing in self.unannotated]
        unused = [path.name for path in self.passed_over if not is_folder(path)]
        notes = {
            "The test split is left out ({}); name it to use it.": self.test_splits,
            "Left out for want of annotation: {}. To learn one as empty, give it a table with only "
            "the line x,y.": bare,
            "Passed over {}. 'boostviz check' says why.": unused,
            "Only a few planes of {} have marks, so the others are left out.": self.partly_marked,
            "The pages of {} are taken as separate images. If they are the planes of a volume, "
            "add --stack volume.": self.unnamed_stacks,
        }
        return [text.format(some_of(names)) for text, names in notes.items() if names]


def load_dataset(
    path: str | Path,
    task: Task | None = None,
    *,
    labels: Labels | None = None,
    splits: Sequence[str] = (),
    classes: Classes = None,
    mask_kind: MaskKind | None = None,
    pages_as_channels: bool = False,
    stack: StackKind | None = None,
) -> list[Example]:
    """Read a folder of images and their annotation files, as examples for `train`.

    Each plane of each annotated image gives one. What is left out is logged as a warning.
    `splits` picks splits by name; without it, all but `test` are used. `labels` picks "masks" or
    "points" where there are both. `task`, `classes` and `mask_kind` are as for `load_annotation`,
    and `pages_as_channels` and `stack` as for `load_planes`.

    ```python
    examples = boostviz.load_dataset(boostviz.sample_folder("nuclei"))
    print(examples[0].image.shape, len(examples[0].annotation.points))
    ```
    """
    layout = read_layout(path)
    choices = labels, splits, classes, mask_kind, pages_as_channels, stack
    dataset = read_dataset(layout, task, *choices)
    for note in dataset.notes():
        _log.warning("%s: %s", path, note)
    return dataset.examples


def read_dataset(
    layout: Layout,
    task: Task | None = None,
    labels: Labels | None = None,
    splits: Sequence[str] = (),
    classes: Classes = None,
    mask_kind: MaskKind | None = None,
    pages_as_channels: bool = False,
    stack: StackKind | None = None,
) -> Dataset:
    """As `load_dataset`, for a layout that has been found, and without the warnings."""
    pairings = in_splits(layout, [splits] if isinstance(splits, str) else splits)
    task = task or task_in(pairings) or "objects"
    dataset = Dataset(layout.folder, task, passed_over=dict(layout.passed_over))
    dataset.test_splits = [] if splits else sorted({*layout.splits} - {p.split for p in pairings})
    planes = []
    for pairing in pairings:
        files = usable_files(pairing.annotations, task, labels)
        if files or (pairing.empty and task == "objects"):
            own = load_planes(pairing.image, pages_as_channels=pages_as_channels, stack=stack)
            if task == "objects" and not stack and "Q" in own[0].stack_axes and not own[0].volume:
                form_volumes(own, stated_stack(files))
                dataset.unnamed_stacks += [pairing.image.name] * may_be_volume(own)
            planes += [(image, pairing._replace(annotations=files)) for image in own]
        else:
            dataset.unannotated.append(pairing)
    if layout.errors and (dataset.unannotated or any(pairing.empty for pairing in pairings)):
        raise layout.errors[0]  # that file may be the one that they lack
    if task == "boundaries":
        truths = parallel_map(lambda plane: load_boundaries(plane[1].annotations, plane[0]), planes)
        for (image, pairing), truth in zip(planes, truths, strict=True):
            dataset.examples.append(Example(image, truth, pairing.split))
    else:
        _add_objects(dataset, planes, class_names(classes), mask_kind)
        _leave_out_unmarked_planes(dataset)
    if not dataset.examples:
        raise _nothing_annotated(dataset, labels)
    return dataset


def task_in(pairings: Iterable[Pairing]) -> Task | None:
    """Objects, unless the first image that has annotation files has only boundaries."""
    files = next((pairing.annotations for pairing in pairings if pairing.annotations), ())
    return max(map(task_of, files), key=lambda task: task == "objects", default=None)


def in_splits(layout: Layout, names: Sequence[str]) -> list[Pairing]:
    """The images of these splits, or of all but those for testing. `val` also picks `val2017`."""
    if not layout.pairings:
        raise BoostvizError(
            f"{layout.folder}: has no images. Put them in images/, beside masks/, points/ or "
            "groundTruth/."
        )
    present = layout.splits
    chosen = set() if names else {split for split in present if split_role(split) != "test"}
    for name in names:
        alike = [
            s for s in present if name == split_word(name) and split_role(s) == split_role(name)
        ]
        if name not in present and not (name and alike):
            remedy = (
                f"Choose from {', '.join(filter(None, present))}" if any(present) else "Name none"
            )
            raise BoostvizError(f"{layout.folder}: has no split {name}. {remedy}.")
        chosen |= {name} if name in present else {*alike}
    if not chosen:
        raise BoostvizError(f"{layout.folder}: has only a test split. Name {present[0]} to use it.")
    return [pairing for pairing in layout.pairings if pairing.split in chosen]


def usable_files(
    files: Sequence[Path], task: Task, labels: Labels | None = None
) -> tuple[Path, ...]:
    """The files for this task. A mask serves either, unless there is one made for the task."""
    if task == "boundaries":
        files = [file for file in files if file.suffix.lower() not in MARK_FORMATS]
    else:
        files = [file for file in files if file.suffix.lower() not in BOUNDARY_SUFFIXES]
        files = [file for file in files if labels in (None, kind_of_labels(file))]
    return tuple([file for file in files if task_of(file) == task] or files)


def kind_of_labels(file: Path) -> Labels:
    filed_as_points = file.parent.name.casefold() in ("points", "dots")
    return "points" if filed_as_points or file.suffix.lower() in MARK_FORMATS else "masks"


def _add_objects(
    dataset: Dataset,
    planes: Sequence[tuple[Image, Pairing]],
    classes: tuple[str, ...],
    mask_kind: MaskKind | None,
) -> None:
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


def _leave_out_unmarked_planes(dataset: Dataset) -> None:
    volumes: dict[Volume, list[Any]] = {}
    for example in dataset.examples:
        if example.image.volume:
            volumes.setdefault(example.image.volume, []).append(example)
    unmarked = set()
    for volume, planes in volumes.items():
        if places := unmarked_planes([example.annotation for example in planes]):
            unmarked |= {planes[z] for z in places}
            dataset.partly_marked.append(volume.name)
    dataset.examples = [example for example in dataset.examples if example not in unmarked]


def _nothing_annotated(dataset: Dataset, labels: Labels | None) -> NoAnnotationError:
    """Blame the file that was likeliest meant as annotation, or else the first image."""
    meant = (*UNREAD_ANNOTATIONS, *ANNOTATION_SUFFIXES)
    unused = [
        p for p, why in dataset.passed_over.items() if p.suffix.lower() in meant and why != EXTRA
    ]
    image = dataset.unannotated[0].image
    for path in unused:
        if path.name.startswith(image.stem) and path.suffix.lower() not in IMAGE_FORMATS:
            return NoAnnotationError(f"{path}: {dataset.passed_over[path]}")
    wanted = {"masks": "masks/{}.png", "points": "points/{}.csv"}.get(labels or "")
    wanted = "groundTruth/{}.mat or .png" if dataset.task == "boundaries" else wanted
    wanted = (wanted or "masks/{0}.png or points/{0}.csv").format(image.stem)
    others = f", nor have {len(dataset.unannotated) - 1} more" * (len(dataset.unannotated) > 1)
    note = "".join(f" Note {path}: {dataset.passed_over[path]}" for path in unused[:1])
    return NoAnnotationError(f"{image}: has no annotation file{others}. Add {wanted}.{note}")
