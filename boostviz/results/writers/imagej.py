"""A zip of ImageJ ROIs, which the ROI Manager opens."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiwrite

from boostviz.data.annotation_files.imagej_stacks import slices_per_plane
from boostviz.results.columns import (
    Columns,
    Subject,
    Tables,
    classes_in,
    ids_in,
    pixels_in,
    planes_of,
)
from boostviz.results.polygons import geometries_of, rings_of

_MOVE, _LINE, _CLOSE = 0, 1, 4  # the steps of a path, as Java numbers them
_MOST_GROUPS = 255


def write(path: Path, tables: Tables, _size: float, class_names: Sequence[str]) -> None:
    rois = (roi for image, table in tables for roi in _rois(image, table, class_names))
    roiwrite(path, rois, mode="w")


def _rois(image: Subject, table: Columns, class_names: Sequence[str]) -> Iterator[ImagejRoi]:
    several = class_names[:_MOST_GROUPS] if len(class_names) > 1 else ()
    groups = {name: number for number, name in enumerate(several, 1)}  # ImageJ colours by group
    points, planes = np.column_stack([table["x"], table["y"]]), pixels_in(table)[:, 0].tolist()
    has_channels = slices_per_plane(planes_of(image)[0]) > 1
    labels, ids = classes_in(table, class_names), ids_in(table)
    for row, parts in enumerate(rings_of(geometries_of(table))):
        # The name is also that of a file in the zip.
        words = re.sub(r"[^\w]+", "_", labels[row])[:40], f"{ids[row]:04}"
        name = "-".join(words if image.frame is None else (words[0], f"t{image.frame}", words[1]))
        roi = _roi([ring[:-1] for part in parts for ring in part], points[row], name)
        roi.group = groups.get(labels[row], 0)
        label = " ".join(labels[row].split())  # a property is one line
        roi.props = f"class: {label}\nconfidence: {table['confidence'][row]:.7g}\n"
        _place(roi, image, planes[row], has_channels)
        yield roi


def _roi(rings: list[np.ndarray], point: np.ndarray, name: str) -> ImagejRoi:
    """ImageJ counts an outline from the image's corner, and a point from a pixel's centre."""
    roi = ImagejRoi.frompoints(np.vstack(rings).astype(int) if rings else point[None], name=name)
    roi.options &= ROI_OPTIONS.SUB_PIXEL_RESOLUTION
    roi.roitype = ROI_TYPE.TRACED if rings else ROI_TYPE.POINT
    if rings:
        roi.right, roi.bottom = roi.right - 1, roi.bottom - 1
    if len(rings) > 1:  # a composite, which is a path through every ring
        roi.roitype, roi.options, roi.n_coordinates = ROI_TYPE.RECT, ROI_OPTIONS.NONE, 0
        roi.multi_coordinates = np.concatenate(list(map(_path, rings))).astype(np.float32)
        roi.shape_roi_size = len(roi.multi_coordinates)
    return roi


def _path(ring: np.ndarray) -> np.ndarray:
    steps = np.where(np.arange(len(ring)), _LINE, _MOVE)
    return np.append(np.column_stack([steps, ring]), _CLOSE)


def _place(roi: ImagejRoi, image: Subject, plane: int, has_channels: bool) -> None:
    """Positions count from 1. Those on two axes, or beside channels, are a hyperstack's."""
    z = plane + 1 if len(image.shape) == 3 else 0
    t = 0 if image.frame is None else image.frame + 1
    if (z and t) or has_channels:
        roi.z_position, roi.t_position = z, t
    else:
        roi.position = z or t
