"""What a data set's annotations say of its stacks."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from boostviz.data.annotation_files.mask_files import StoredMask
from boostviz.data.annotation_files.mask_kinds import MaskStyle
from boostviz.data.annotation_files.points_csv import has_depth
from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.image.volume import StackKind
from boostviz.data.image_files import IMAGE_FORMATS, load_frame

_MOSTLY = 0.6


def stated_stack(files: Sequence[Path]) -> StackKind | None:
    """Marks that have a Z say that their image is a volume, even if it does not say so itself."""

    def has_z(file: Path) -> bool:
        if file.suffix.lower() in IMAGE_FORMATS:
            return bool((first := load_frame(file, 0)) and first.volume)
        return file.suffix.lower() in (".csv", ".tsv") and has_depth(file)

    return "volume" if any(map(has_z, files)) else None


def style_of_volumes(style: MaskStyle, planes: Iterable[StoredMask]) -> MaskStyle:
    """How to read 3-D masks, given what their planes have suggested one by one.

    A plane may cut an object into pieces, or may never show two objects at once.
    """
    if style.kind == "instances":
        return style._replace(certain=True)
    values = set[int]()
    for plane in () if style.kind else planes:
        values |= plane.counts.keys() - {0}
        if len(values) > 1:
            return style._replace(kind="instances")
    return style


def unmarked_planes(planes: Sequence[ObjectAnnotation]) -> list[int]:
    """The planes of a volume that nobody has marked, if its marks are in a few planes only.

    A file says only where marks are, so other planes would pass for empty. Marks in a few planes
    lie several to a plane, with none in the planes beside them.
    """
    marks = np.array([len(own.points) or bool(own.painted_windows(1024)) for own in planes], int)
    beside = np.convolve(marks, (1, 0, 1))[1:-1]
    are_painted = any(own.mask is not None for own in planes)
    is_alone = (beside == 0) & (marks >= (1 if are_painted else 2))
    few = marks[is_alone].sum() > _MOSTLY * marks.sum()
    return np.flatnonzero(marks == 0).tolist() if few else []
