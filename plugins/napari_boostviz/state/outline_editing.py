"""What a stroke of each outline tool does to an image's corrections."""

from typing import Literal

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes
from skimage.morphology import ball, disk

from boostviz.data.annotations.corrections import Corrections
from boostviz.data.annotations.outline import Outline
from boostviz.data.annotations.outline_sets import covered, pixel_at
from boostviz.errors import BoostvizError
from boostviz.results import outline_edits as edits
from boostviz.results.redrawing import objects_under
from boostviz.results.table import Detections
from boostviz.window import Window

OutlineTool = Literal["repaint", "trim", "split", "merge", "delete"]

_WIDEST_GAP = 0.6  # of the loop's width

_CLICK = 3  # pixels that the mouse may slip
_OVERRUN = 3  # pixels
_BORDER_DISTANCES = (1, 2, 3, 5, 8, 12)  # how far off a border a click on it may be


def closed_if_near(path: np.ndarray) -> np.ndarray:
    """A loop that is drawn by hand seldom ends just where it began."""
    is_loop = np.linalg.norm(path[-1] - path[0]) < _WIDEST_GAP * np.ptp(path, axis=0).min()
    return np.vstack([path, path[:1]]) if is_loop else path


def stroke_outline(path: np.ndarray, width: float, shape: tuple[int, int]) -> Outline | None:
    """The image's pixels under a brush that follows (n, 2) places, or None if it met none."""
    places = np.rint(path).astype(np.int32)
    window = Window.around(places).grown(int(width)).overlap(Window.whole(shape))
    if not window.area:
        return None
    pixels = np.zeros(window.shape, np.uint8)
    line = (np.vstack([places[:1], places]) - window.origin)[:, ::-1].astype(np.int32, order="C")
    # OpenCV's thick lines come out a pixel wider than is asked.
    cv2.polylines(pixels, [line], False, 1, max(1, round(width) - 1))
    return Outline(window.origin, pixels.view(bool)) if pixels.any() else None


def edited(
    tool: OutlineTool,
    corrections: Corrections,
    shown: Detections,
    path: np.ndarray,
    stroke: Outline,
    class_name: str,
) -> Corrections:
    """`shown` is the table that the corrections give. `class_name` is for a new object.

    In a volume, the path and the stroke have their plane as a first axis.
    """
    is_click = np.ptp(path, axis=0).max() <= _CLICK
    if tool == "trim":
        return edits.erase_pixels(corrections, shown, stroke)
    if tool == "repaint":
        row = row_at(shown, path[0])
        flat = binary_fill_holes(stroke.pixels.reshape(stroke.pixels.shape[-2:]))
        filled = Outline(stroke.origin, flat.reshape(stroke.pixels.shape))
        name = class_name if row is None else None
        return edits.paint_object(corrections, shown, row, filled, name)
    rows = _rows_under(shown, stroke)
    if not rows:
        raise BoostvizError(f"There is no object there to {tool}. Draw over one.")
    if tool == "split":
        in_depth = is_click and path.shape[1] == 3
        return _split(corrections, shown, rows, path[:1] if in_depth else _prolonged(path))
    if tool == "merge" and len(rows) == 1 and is_click:
        rows += _neighbour_near(shown, rows[0], path[0])
    change = edits.merge_objects if tool == "merge" else edits.delete_objects
    return change(corrections, shown, rows)


def row_at(shown: Detections, place: np.ndarray) -> int | None:
    """The object that has this pixel; of objects that lie in each other, the innermost."""
    return next(iter(_rows_under(shown, pixel_at(place))), None)


def _rows_under(shown: Detections, stroke: Outline) -> list[int]:
    """Without an object that holds the whole stroke, if smaller ones lie in it there."""
    rows = [row for row, _ in objects_under(shown, [stroke])]
    outlines = shown.outlines
    if outlines is None or len(rows) < 2:
        return rows
    area = stroke.pixels.sum()
    around = [
        row for row in rows if outlines[row] and covered(stroke, [outlines[row]]).sum() == area
    ]
    inner = [row for row in rows if row not in around]
    return inner or [min(around, key=lambda row: outlines[row].pixels.sum())]


def _neighbour_near(shown: Detections, row: int, place: np.ndarray) -> list[int]:
    """The object across the border of `row` that was clicked on, if there is one."""
    around = disk if len(place) == 2 else ball
    for distance in _BORDER_DISTANCES:
        corner = np.subtract(pixel_at(place).origin, distance).tolist()
        near = objects_under(shown, [Outline(tuple(corner), around(distance, bool))])
        if others := [other for other, _ in near if other != row]:
            return others[:1]
    return []


def _prolonged(path: np.ndarray) -> np.ndarray:
    """People stop just short of a border, so each end goes on a little in its own direction."""
    for _ in range(2):
        offsets = path[0] - path
        distances = np.linalg.norm(offsets, axis=1)
        if (far := np.flatnonzero(distances >= _OVERRUN)).size:
            path = np.vstack([path[0] + _OVERRUN * offsets[far[0]] / distances[far[0]], path])
        path = path[::-1]
    return path


def _split(
    corrections: Corrections, shown: Detections, rows: list[int], path: np.ndarray
) -> Corrections:
    """Cut each object that the line crosses. One that it only grazes stays as it is."""
    before, problem = corrections, None
    for row in rows:
        try:
            corrections = edits.split_object(corrections, shown, row, path)
        except BoostvizError as error:
            problem = error
    if problem and corrections is before:
        raise problem
    return corrections
