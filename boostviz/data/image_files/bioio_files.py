"""The files of Zeiss and Nikon microscopes, through bioio's reader for each."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from boostviz.data.files.decoded import Version, file_version
from boostviz.data.files.reading import check_fits
from boostviz.data.image import Image
from boostviz.data.image.calibration import Calibration, stated_calibration
from boostviz.data.image.channel_tags import ChannelTag
from boostviz.data.image.pixels import BlockedPixels, split_planes, stack_axes
from boostviz.errors import import_extra


def open_planes(path: Path) -> list[Image]:
    """The planes of every scene. Tiles are stitched in a CZI file, and are planes in an ND2."""
    version, suffix = file_version(path.absolute()), path.suffix.lower()
    reader, planes, names = _open(path), [], list[str]()
    for scene in range(len(reader.scenes)):
        reader.set_scene(scene)
        order, shape = _layout(reader, suffix)
        axes = "".join(axis if axis in "TZCYX" else "Q" for axis in order.replace("S", "C"))
        pixels = split_planes(_ScenePixels(version, scene, order, shape), axes, path)
        block = reader.dims.Y, reader.dims.X  # a tile, or else the whole plane
        check_fits(path, math.prod(block) * pixels[0].shape[2])
        if not scene:  # they all have the same channels
            names = [] if "S" in order else reader.channel_names or []
        stack = stack_axes(shape, axes)
        stated: dict[str, Any] = {
            "calibration": _calibration(reader, suffix, "Z" in stack),
            "tags": [ChannelTag(str(name)) for name in names],
            "stack_axes": stack,
        }
        blocked = (BlockedPixels(own, block, (version, scene, k)) for k, own in enumerate(pixels))
        planes += [Image(own, path=path, alpha=False, **stated) for own in blocked]
    if not planes:
        raise ValueError("it holds no image")
    return planes


def _open(path: Path) -> Any:
    suffix = path.suffix.lower()
    module = import_extra(f"bioio_{suffix[1:]}", "bioio", path)
    return module.Reader(path.absolute(), **({} if suffix == ".nd2" else {"chunk_dims": "YX"}))


def _layout(reader: Any, suffix: str) -> tuple[str, tuple[int, ...]]:
    """The letter and the length of each of the current scene's axes."""
    if suffix == ".nd2":
        return reader.dims.order, tuple(reader.shape)
    array = _lazy_array(reader)
    return "".join(array.dims), array.shape


def _lazy_array(reader: Any) -> Any:
    """The current scene of a CZI file."""
    return reader.mosaic_xarray_dask_data if "M" in reader.dims.order else reader.xarray_dask_data


def _calibration(reader: Any, suffix: str, has_depth: bool) -> Calibration | None:
    spacing, height, width = (length or 0 for length in reader.physical_pixel_sizes)
    if suffix == ".nd2" and height == width == 1:  # which is what its reader says for none
        return None
    return stated_calibration((height, "µm"), (width, "µm"), (spacing * has_depth, "µm"))


@lru_cache(maxsize=8)
def _scene_reader(version: Version, scene: int) -> Any:
    """A reader has a current scene, so threads can share only one that keeps to it."""
    reader = _open(Path(version[0]))
    reader.set_scene(scene)
    return reader


@dataclass(frozen=True)
class _ScenePixels:
    """A scene as an array. `order` has bioio's letter for each axis, with S for colours."""

    version: Version
    number: int
    order: str
    shape: tuple[int, ...]

    def __getitem__(self, key: tuple[Any, ...]) -> np.ndarray:
        reader = _scene_reader(self.version, self.number)
        suffix = Path(self.version[0]).suffix.lower()
        chosen = dict(zip(self.order, key, strict=True))
        kept = "".join(axis for axis in self.order if isinstance(chosen[axis], slice))
        if suffix == ".nd2":  # its lazy array is slow to make, as all the metadata comes with it
            parts = {axis: part for axis, part in chosen.items() if part != slice(None)}
            block = np.asarray(reader.get_image_data(kept, **parts))
        else:
            block = _lazy_array(reader).data[key].compute(scheduler="synchronous")
        # Zeiss and Nikon keep colours as blue, green, red.
        return np.flip(block, kept.index("S")) if "S" in kept else block
