"""Volumes: the planes of one time point, taken together along their file's Z axis."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import cv2
import numpy as np

from boostviz.data.image.calibration import Calibration
from boostviz.window import Window

if TYPE_CHECKING:
    from boostviz.data.image import Image

# What the user says of a stack: that its unnamed axis is depth, or that every plane stands alone.
StackKind = Literal["volume", "planes"]

_FEWEST_PLANES = 5  # of a stack that could be a volume
_COMPARED_SIDE = 512
_ALIKE = 0.4  # the correlation of neighbouring planes that show the same objects


@dataclass(frozen=True, eq=False)
class Volume:
    """Planes of one size, in order of depth. They share one black and one white."""

    planes: tuple["Image", ...]
    frame: int | None = None  # its time point, if its file has several

    georeference = None  # no volume lies on a map

    def __str__(self) -> str:
        source = str(self.path or self.name or "The volume")
        return source if self.frame is None else f"{source} (frame {self.frame})"

    def __repr__(self) -> str:
        return f"<Volume {self.name!r}, {'x'.join(map(str, self.shape[::-1]))}>"

    @property
    def name(self) -> str:
        return self.planes[0].name

    @property
    def path(self) -> Path | None:
        return self.planes[0].path

    @property
    def shape(self) -> tuple[int, int, int]:
        """Planes, rows and columns."""
        return len(self.planes), *self.planes[0].shape

    @property
    def channels(self) -> int:
        return self.planes[0].channels

    @property
    def channel_names(self) -> tuple[str, ...]:
        return self.planes[0].channel_names

    @property
    def calibration(self) -> Calibration | None:
        return self.planes[0].calibration

    @property
    def plane_spacing(self) -> float | None:
        """The distance between planes in metres, if the file states it."""
        return self.calibration.plane_spacing if self.calibration else None

    @property
    def plane_step(self) -> float:
        """The distance between planes in pixels; 1 if the file does not say."""
        spacing, pixel = self.plane_spacing, self.planes[0].pixel_size
        return spacing / pixel if spacing and pixel else 1.0


def form_volumes(planes: Sequence["Image"], stack: StackKind | None = None) -> None:
    """Give each of a file's planes its `volume` and `z`, or none if it has no axis of depth."""
    groups = [] if stack == "planes" else list(_depth_groups(planes, stack == "volume"))
    for plane in planes:
        plane.join(None, 0, stack)
    for frame, group in enumerate(groups if any(len(group) > 1 for group in groups) else ()):
        volume = Volume(group, frame if len(groups) > 1 else None)
        for z, plane in enumerate(group):
            plane.join(volume, z, stack)


def _depth_groups(
    planes: Sequence["Image"], unnamed_is_depth: bool
) -> Iterator[tuple["Image", ...]]:
    """Each series of the file in turn, cut into its runs of planes along the axis of depth."""
    start = 0
    while start < len(planes):
        axes = planes[start].stack_axes
        order = np.arange(math.prod(axes.values())).reshape(*axes.values(), 1) + start
        depth = "Q" if unnamed_is_depth and "Z" not in axes else "Z"
        runs = np.moveaxis(order, list(axes).index(depth) if depth in axes else -1, -1)
        for run in runs.reshape(-1, runs.shape[-1]):
            group = tuple(planes[index] for index in run)
            yield from [group] if _of_one_size(group) else ((plane,) for plane in group)
        start += order.size


def _of_one_size(planes: Sequence["Image"]) -> bool:
    return len({plane.pixels.shape for plane in planes}) == 1


def gather_volumes(planes: Sequence["Image"]) -> list["Image | Volume"]:
    """What is counted as one: each volume once, and each plane that is part of none."""
    return list(dict.fromkeys(plane.volume or plane for plane in planes))


def may_be_volume(planes: Sequence["Image"]) -> bool:
    """Whether nothing says what a stack's axis is, and its planes show the same things.

    A stack of unrelated pictures, of copies of one picture, or of very few is no volume.
    """
    first, depth = planes[0], planes[0].stack_axes.get("Q", 0)
    if first.volume or first.stack or depth < _FEWEST_PLANES or not _of_one_size(planes):
        return False
    middle = Window.around(np.array([first.shape]) // 2).grown(_COMPARED_SIDE // 2)
    for z in np.unique(np.linspace(0, depth - 2, 9, dtype=int)):
        upper, lower = (np.nan_to_num(p.read(middle)).mean(axis=2) for p in planes[z : z + 2])
        if upper.std() and lower.std() and not np.array_equal(upper, lower):
            smooth = [cv2.GaussianBlur(values, (0, 0), 1.5).ravel() for values in (upper, lower)]
            if np.corrcoef(smooth)[0, 1] > _ALIKE:
                return True
    return False
