"""ImageJ's selections: one in a `.roi` file, or the ROI Manager's set of them in a `.zip`.

Areas count from the image's corner, but points and lines from the centre of its first pixel.
"""

import re
import zipfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from boostviz.data.annotation_files.imagej_stacks import StackPosition, marks_on_plane
from boostviz.data.files.decoded import until_changed
from boostviz.data.files.reading import UnknownFormatError, check_size, read_bytes
from boostviz.data.image import Image
from boostviz.data.marks import Mark, MarkList, from_corner, outline_mark, shape_mark

_LINES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE)
_CAPTIONS = (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.ARROW, ROI_SUBTYPE.IMAGE)
_FEW_NAMES, _MOSTLY_UNIQUE = 5, 0.8  # more names, that seldom recur, are not those of classes
_SPLINE_STEPS = 8  # between two of the user's corners


def named_images(path: Path) -> dict[str, str]:
    _parse(path)  # so that any other archive is named as such
    return {}


def read_marks(path: Path, image: Image) -> MarkList:
    placed, predicted = _parse(path)
    return MarkList(marks_on_plane(placed, image, path), predicted=predicted)


@until_changed
def _parse(path: Path) -> tuple[list[tuple[StackPosition, Mark]], bool]:
    """The marks, and whether a detector made them."""
    named = [
        (name, roi)
        for name, roi in _read_rois(path)
        if roi.subtype not in _CAPTIONS and roi.roitype != ROI_TYPE.ANGLE
    ]
    rois, placed = [roi for _, roi in named], []
    on_plane = Counter(map(_position, rois))
    for roi, by_name in zip(rois, _named_classes([name for name, _ in named]), strict=True):
        stated = re.search(r"^class: *(.+)", roi.props, re.MULTILINE)
        label = stated[1] if stated else f"group {roi.group}" if roi.group else by_name
        if roi.roitype == ROI_TYPE.POINT:
            placed += _points(label, roi)
        else:
            alone = on_plane[_position(roi)] == 1 and not roi.props
            placed += [(_position(roi), mark) for mark in _shapes(label, roi, alone)]
    return placed, any(isinstance(roi.properties.get("confidence"), float) for roi in rois)


def _read_rois(path: Path) -> list[tuple[str, ImagejRoi]]:
    """Each with its name in the set. A single file's name is its image's, and so is left out."""
    if path.suffix.lower() == ".roi":
        return [("", ImagejRoi.frombytes(read_bytes(path)))]
    with zipfile.ZipFile(path) as archive:
        # macOS adds a ._NAME.roi for each file of a folder that it packs.
        members = [m for m in archive.infolist() if re.search(r"(^|/)[^./][^/]*\.roi$", m.filename)]
        if archive.infolist() and not members:
            raise UnknownFormatError(
                f"{path}: is an archive of an unsupported format, with no ImageJ ROIs. Unpack it."
            )
        check_size(path, sum(member.file_size for member in members))
        return [(Path(m.filename).stem, ImagejRoi.frombytes(archive.read(m))) for m in members]


def _named_classes(names: Sequence[str]) -> list[str]:
    """The class in each name, if any. ImageJ's own are numbers, and it adds -1, -2 to namesakes."""
    words = [re.sub(r"(-\d+)+$", "", n) if re.search(r"[^\W\d_]", n) else "" for n in names]
    given = list(filter(None, words))
    if len(set(given)) == len(given):  # names that recur are classes, even "Type 1" and "Type 2"
        # Otherwise a last number counts the objects, though in just one or two it may be CD4's.
        serial = r"[ _#]*\d+$" if len(given) > 2 else r"[ _#]+\d+$"
        words = [re.sub(serial, "", word) for word in words]
    are_ids = len(set(filter(None, words))) > max(_FEW_NAMES, _MOSTLY_UNIQUE * len(given))
    return [""] * len(names) if are_ids else words


def _position(roi: ImagejRoi) -> StackPosition:
    return StackPosition(max(roi.position, 0), roi.z_position, roi.t_position)


def _points(label: str, roi: ImagejRoi) -> list[tuple[StackPosition, Mark]]:
    """The multi-point tool keeps a counter and a slice for each point."""
    unset = np.zeros(roi.n_coordinates, int)
    counters, slices = (
        unset if own is None else own for own in (roi.counters, roi.counter_positions)
    )
    rows = zip(np.asarray(roi.coordinates()).tolist(), counters, slices.tolist(), strict=True)
    return [
        (
            StackPosition(slice_) if slice_ else _position(roi),
            Mark(f"counter {counter}" if counter else label, (y, x)),
        )
        for (x, y), counter, slice_ in rows
    ]


def _shapes(label: str, roi: ImagejRoi, alone: bool) -> list[Mark]:
    if roi.composite:
        rings = [from_corner(ring) for ring in roi.coordinates(multi=True) if len(ring) > 3]
        # Rings inside rings are holes, and mending a shape treats them just so.
        mended = shapely.make_valid(shapely.MultiPolygon([(ring, []) for ring in rings]))
        parts = [part for part in shapely.get_parts(shapely.get_parts(mended)) if part.area]
        # Create Selection makes one ROI of all the objects in a mask.
        return [outline_mark(label, s) for s in (parts if alone else [shapely.MultiPolygon(parts)])]
    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):  # ImageJ fills these in whole pixels
        left, top, right, bottom = roi.left, roi.top, roi.right, roi.bottom
        corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)
        kind = "ellipse" if roi.roitype == ROI_TYPE.OVAL else "rectangle"
        return [shape_mark(label, kind, from_corner(corners))]
    corners = np.asarray(roi.coordinates(), float)
    if roi.roitype in _LINES:
        return [shape_mark(label, "path", corners[:, ::-1])]
    if roi.subtype == ROI_SUBTYPE.ROTATED_RECT:
        return [shape_mark(label, "rectangle", from_corner(corners[:4]))]
    if roi.options & ROI_OPTIONS.SPLINE_FIT:
        corners = _closed_spline(corners)
    return [shape_mark(label, "polygon", from_corner(corners))]


def _closed_spline(corners: np.ndarray) -> np.ndarray:
    """The curve that Fit Spline shows. The file keeps only the corners that it runs through."""
    from scipy.interpolate import CubicSpline

    ring = np.vstack([corners, corners[:1]])
    steps = np.sqrt(np.hypot(*np.diff(ring, axis=0).T)).clip(1e-3)
    along = np.concatenate([[0], steps.cumsum()])
    spline = CubicSpline(along, ring, bc_type="periodic")
    return np.asarray(spline(np.linspace(0, along[-1], _SPLINE_STEPS * len(ring))))
