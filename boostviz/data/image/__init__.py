"""Images and volumes, and how arrays become them. `image_files` opens files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from boostviz.data.image.calibration import Calibration
from boostviz.data.image.pixels import ArrayPixels, name_axes, split_planes, stack_axes
from boostviz.data.image.plane import Image
from boostviz.data.image.volume import Volume, form_volumes
from boostviz.errors import BoostvizError


def as_image(source: Any, *, channel_axis: int | None = None, name: str = "") -> Image:
    """Wrap a NumPy, Dask, zarr or similar array as an `Image`, without copying it.

    The array is (height, width), or has channels along `channel_axis`. Without that, the channels
    of a 3-D array are at its shorter end. `name` is used in messages and results.
    """
    if isinstance(source, Image):
        return source
    if isinstance(source, Volume):
        raise BoostvizError(
            f"{source}: is a volume, and this takes an image. Pick one of its planes."
        )
    if isinstance(source, str | Path):
        raise BoostvizError(f"{source}: as_image takes arrays. Open a file with load_image.")
    return Image(_plane(source, channel_axis, name), name)


def as_planes(array: Any, *, channel_axis: int | None = None, name: str = "") -> list[Image]:
    """Split the array of a stack or time series into an `Image` for each plane.

    They are numbered by `frame`. `channel_axis` says which axis holds the channels, if any does.
    """
    axes = _axes(array.shape, channel_axis, name)
    planes, stack = split_planes(array, axes, name or "The image"), stack_axes(array.shape, axes)
    return [
        Image(p, name, frame=k if stack else None, stack_axes=stack) for k, p in enumerate(planes)
    ]


def as_volume(
    array: Any,
    *,
    spacing: tuple[float, float, float] | None = None,
    channel_axis: int | None = None,
    name: str = "",
) -> Volume:
    """A volume from an array of (planes, rows, columns), with any channels on `channel_axis`.

    `spacing` is the distance between planes, rows and columns, in micrometres.
    """
    if len(array.shape) != 3 + (channel_axis is not None):
        raise BoostvizError(
            f"{name or 'The volume'}: shape {array.shape} is not (planes, rows, columns). "
            "Pick one time point, and give channel_axis if it has channels."
        )
    axes = "ZYX" if channel_axis is None else _axes(array.shape, channel_axis, name)
    calibration = None
    if spacing:
        deep, tall, wide = (length * 1e-6 for length in spacing)
        calibration = Calibration(tall, wide, deep, 1e-6)
    sources = split_planes(array, axes, name or "The volume")
    planes = [
        Image(
            p, name, frame=z, alpha=False, calibration=calibration, stack_axes={"Z": len(sources)}
        )
        for z, p in enumerate(sources)
    ]
    form_volumes(planes)
    return planes[0].volume or Volume((planes[0],))


def join_channels(sources: Sequence[Any], *, name: str = "") -> Image:
    """Make one `Image` whose channels are those of several images or arrays of one size."""
    first, *others = (Image(as_image(source).pixels, name) for source in sources)
    return first.joined(others)


def _axes(shape: tuple[int, ...], channel_axis: int | None, name: str) -> str:
    if channel_axis is None:
        return name_axes(shape)
    if not -len(shape) <= channel_axis < len(shape):
        raise BoostvizError(f"{name or 'The image'}: shape {shape} has no axis {channel_axis}.")
    others, place = "YX".rjust(len(shape) - 1, "T"), channel_axis % len(shape)
    return f"{others[:place]}C{others[place:]}"


def _plane(array: Any, channel_axis: int | None, name: str) -> ArrayPixels:
    array = array if hasattr(array, "shape") else np.asarray(array)
    shape = tuple(array.shape)
    if channel_axis is None and len(shape) == 3 and min(shape[0], shape[2]) > 4:
        channel_axis = 0 if shape[0] < shape[2] else 2
    planes = split_planes(array, _axes(shape, channel_axis, name), name or "The image")
    if len(planes) > 1:
        raise BoostvizError(
            f"{name or 'The image'}: shape {shape} holds {len(planes)} planes. "
            "Pick one, or split it with as_planes."
        )
    return planes[0]
