"""Folders of annotated images, as examples to learn from."""

import logging
from collections.abc import Sequence
from pathlib import Path

from boostviz.data.annotation_files import (
    ANNOTATION_SUFFIXES,
    Classes,
    class_names,
    load_boundaries,
)
from boostviz.data.annotation_files.mark_formats import UNREAD_ANNOTATIONS
from boostviz.data.annotation_files.mask_kinds import MaskKind
from boostviz.data.dataset.examples import Dataset, Example
from boostviz.data.dataset.layouts import EXTRA, Layout, read_layout
from boostviz.data.dataset.objects import add_objects, as_partly_marked, leave_out_unmarked_planes
from boostviz.data.dataset.selection import Labels, in_splits, task_in, usable_files
from boostviz.data.dataset.stacks import stated_stack
from boostviz.data.image.volume import StackKind, form_volumes, may_be_volume
from boostviz.data.image_files import IMAGE_FORMATS, load_planes
from boostviz.errors import BoostvizError
from boostviz.settings import Task
from boostviz.threads import parallel_map

_log = logging.getLogger(__name__)


class NoAnnotationError(BoostvizError):
    """The folder has images, but none with an annotation that can be used."""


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
    partly_marked: bool = False,
) -> list[Example]:
    """Read a folder of images and their annotation files, as examples for `train`.

    Each plane of each annotated image gives one. What is left out is logged as a warning.
    `splits` picks splits by name; without it, all but `test` are used. `labels` picks "masks" or
    "points" where there are both. `task`, `classes` and `mask_kind` are as for `load_annotation`,
    and `pages_as_channels` and `stack` as for `load_planes`. Another program's files are taken to
    mark every object. If they mark only some, set `partly_marked`.

    ```python
    examples = boostviz.load_dataset(boostviz.sample_folder("nuclei"))
    print(examples[0].image.shape, len(examples[0].annotation.points))
    ```
    """
    layout = read_layout(path)
    choices = labels, splits, classes, mask_kind, pages_as_channels, stack, partly_marked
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
    partly_marked: bool = False,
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
                if may_be_volume(own):
                    dataset.unnamed_stacks.append(pairing.image.name)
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
        add_objects(dataset, planes, class_names(classes), mask_kind)
        leave_out_unmarked_planes(dataset)
        if partly_marked:
            dataset.examples = list(map(as_partly_marked, dataset.examples))
    if not dataset.examples:
        raise _nothing_annotated(dataset, labels)
    return dataset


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
    others = f", nor have {more} more" if (more := len(dataset.unannotated) - 1) else ""
    note = "".join(f" Note {path}: {dataset.passed_over[path]}" for path in unused[:1])
    return NoAnnotationError(f"{image}: has no annotation file{others}. Add {wanted}.{note}")
