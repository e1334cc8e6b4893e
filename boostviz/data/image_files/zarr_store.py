"""Zarr arrays, and the finest level of OME-Zarr images."""

import math
from pathlib import Path
from typing import Any

import zarr

from boostviz.data.files.reading import check_fits
from boostviz.data.image import Image
from boostviz.data.image.pixels import name_axes, split_planes

_BAND_NAMES = {"c", "channel", "channels", "band", "bands", "rgb"}


def _finest(node: Any) -> tuple[Any, list[Any]]:
    """The array, and the names of its axes where the store has them."""
    if isinstance(node, zarr.Array):
        names = getattr(node.metadata, "dimension_names", None)
        return node, list(names or node.attrs.get("_ARRAY_DIMENSIONS") or ())  # type: ignore[arg-type]
    scales = node.attrs.get("ome", node.attrs).get("multiscales")
    if scales:
        array = node[scales[0]["datasets"][0]["path"]]
        axes = scales[0].get("axes", "tczyx" if array.ndim == 5 else "")
        return array, [axis["name"] if isinstance(axis, dict) else axis for axis in axes]
    arrays = [array for _, array in node.arrays() if array.ndim > 1]
    return _finest(max(arrays, key=lambda array: array.size) if arrays else node["0"])


def open_planes(path: Path) -> list[Image]:
    array, names = _finest(zarr.open(path.absolute(), mode="r"))
    check_fits(path, math.prod(array.chunks), "Save it with smaller chunks.")
    names = [str(name).lower() for name in names]
    axes = "".join("C" if n in _BAND_NAMES else {"y": "Y", "x": "X"}.get(n, "T") for n in names)
    planes = split_planes(array, axes if "X" in axes else name_axes(array.shape), path)
    return [
        Image(plane, path.stem.removesuffix(".ome"), path, frame=k if len(planes) > 1 else None)
        for k, plane in enumerate(planes)
    ]
