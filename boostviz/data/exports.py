"""Writing a mask or a confidence image as a GeoTIFF."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from boostviz.data.annotations.masks import aligned_windows
from boostviz.data.files.atomic import atomic_write
from boostviz.data.image import Image
from boostviz.window import Window

_RASTER_STEP = 2048  # a multiple of GDAL's tiles, which are 256 pixels each way


def save_raster(
    path: str | Path,
    values: np.ndarray | Callable[[Window], np.ndarray],
    image: Image,
    window: Window | None = None,
) -> None:
    """Write a mask or a confidence image as a TIFF that lies on the map where the image does.

    `values` covers `window` of the image, or all of it. It is (height, width) at any resolution,
    or a function that gives the values of any window. A function is asked for a piece at a time,
    so the raster may be of any size.
    """
    import rasterio
    from rasterio.transform import Affine

    window = window or Window.whole(image.shape)
    height, width = window.shape if callable(values) else values.shape

    def piece(part: Window) -> np.ndarray:
        shifted = part.moved(window.origin)
        block = np.asarray(values(shifted) if callable(values) else values[part.slices])
        return block.astype(np.uint8) if block.dtype == bool else block

    parts = aligned_windows((height, width), _RASTER_STEP)
    first = piece(parts[0])
    profile: dict[str, Any] = {"tiled": True, "compress": "deflate", "zlevel": 1}
    profile |= {"bigtiff": "if_safer", "nodata": np.nan if first.dtype.kind == "f" else None}
    if place := image.georeference:
        to_image = np.diag([window.shape[1] / width, window.shape[0] / height, 1])
        to_image[:2, 2] = window.left, window.top
        profile["transform"] = Affine(*(place.transform @ to_image)[:2].flat)
        profile["crs"] = place.crs
    with atomic_write(path) as temporary, warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        shape = {"width": width, "height": height, "count": 1, "dtype": first.dtype}
        with rasterio.open(temporary.absolute(), "w", "GTiff", **shape, **profile) as file:
            for part in parts:
                ranges = (part.top, part.bottom), (part.left, part.right)
                file.write(first if part == parts[0] else piece(part), 1, window=ranges)
