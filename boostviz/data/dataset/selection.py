"""Choosing among a data set's images and files: by split, by task and by kind of label."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from boostviz.data.annotation_files import (
    BOUNDARY_SUFFIXES,
    task_of,
)
from boostviz.data.annotation_files.mark_formats import MARK_FORMATS
from boostviz.data.annotation_files.names import split_role, split_word
from boostviz.data.dataset.layouts import Layout, Pairing
from boostviz.errors import BoostvizError
from boostviz.settings import Task

Labels = Literal["masks", "points"]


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
