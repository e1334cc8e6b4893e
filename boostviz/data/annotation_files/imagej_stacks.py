"""How ImageJ numbers the planes of a stack, and which frame of an image that is."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from boostviz.data.annotation_files.planes import rows_by_frame
from boostviz.data.files.decoded import until_changed
from boostviz.data.image import Image
from boostviz.data.image_files import IMAGE_FORMATS
from boostviz.data.marks import Mark
from boostviz.errors import BoostvizError


class StackPosition(NamedTuple):
    """Each number counts from 1, and is 0 where it is not given."""

    slice: int = 0  # runs through the channels, then depth, then time
    z: int = 0
    t: int = 0


def marks_on_plane(
    placed: Sequence[tuple[StackPosition, Mark]], image: Image, path: Path
) -> list[Mark]:
    """Those of a file's marks that lie on this plane of its image."""
    slices, z, t = np.array([position for position, _ in placed], int).reshape(-1, 3).T
    axes = image.stack_axes
    by_axes = (z > 0) & (t > 0) if {"Z", "T"} <= set(axes) else (z > 0) | (t > 0)
    if image.frame is not None and not (by_axes | (slices > 0)).all():
        raise BoostvizError(
            f"{path}: does not say which plane each mark is on, and {image.name} is a stack. "
            "Mark the stack itself, or use --pages-as-channels if its pages are channels."
        )
    times, depths = np.divmod((slices - 1).clip(0) // slices_per_plane(image), axes.get("Z", 1))
    positions = {
        "T": np.where(by_axes, (t - 1).clip(0), times),
        "Z": np.where(by_axes, (z - 1).clip(0), depths),
    }
    rows = rows_by_frame(positions, len(placed), image, path).get(image.frame, ())
    return [placed[row][1] for row in rows]


def slices_per_plane(image: Image) -> int:
    """The slices that ImageJ makes of one plane. It keeps 8-bit colour together in one."""
    is_tiff = image.path and IMAGE_FORMATS.get(image.path.suffix.lower()) == "tiff"
    if image.path and is_tiff and not image.pages_as_channels:
        return 1 if _is_one_slice(image.path) else image.pixels.shape[2]
    return image.pixels.shape[2]


@until_changed
def _is_one_slice(path: Path) -> bool:
    import tifffile

    with tifffile.TiffFile(path) as file:
        return "C" not in file.series[0].axes and file.series[0].dtype == np.uint8
