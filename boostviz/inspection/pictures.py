"""Small colour pictures of an image, with results drawn on them."""

from collections.abc import Collection

import cv2
import numpy as np
from numpy.typing import ArrayLike

from boostviz.data.image import Image
from boostviz.features.resample import Grid
from boostviz.inspection.channel_views import channel_views
from boostviz.inspection.colours import (
    FOUND,
    NEGATIVE,
    OUTCOME_COLOURS,
    OUTCOME_SYMBOLS,
    POSITIVE,
    rgb,
)
from boostviz.inspection.placed import Placed, rasterised
from boostviz.results.matches import Judged, Match
from boostviz.window import Window

_FRACTION_BITS = 4  # OpenCV draws at sixteenths of a pixel
_SYMBOLS = {
    "o": [[(np.sin(turn), np.cos(turn)) for turn in np.linspace(0, 2 * np.pi, 17)]],
    "s": [[(-1, -1), (-1, 1), (1, 1), (1, -1), (-1, -1)]],
    "d": [[(-1.2, 0), (0, 1.2), (1.2, 0), (0, -1.2), (-1.2, 0)]],
    "x": [[(-0.8, -0.8), (0.8, 0.8)], [(-0.8, 0.8), (0.8, -0.8)]],
}


def around(point: ArrayLike, side: float, shape: tuple[int, ...]) -> Window:
    """A square window on a point, moved and cut as needed to lie within `shape`."""
    sides = np.minimum(max(1, round(side)), shape[:2])
    corner = np.clip(np.rint(np.add(point, 0.5) - sides / 2), 0, shape[:2] - sides).astype(int)
    return Window(*corner.tolist(), *(corner + sides).tolist())


def picture(image: Image, window: Window, side: int) -> Placed:
    """Uint8 (h, w, 3): the window in its channels' colours, with a longer side of about `side`."""
    grid = Grid(image.shape, side / max(window.shape))
    covered = grid.cover(window)
    light = np.zeros((3, *covered.shape), np.float32)
    for view in (view for view in channel_views(image) if view.shown):
        # Each has its own contrast, as in the viewer, or a bright stain would hide a dim one.
        bands = np.nan_to_num(grid.read(image.only_channels(view.bands), covered)).clip(0, 1)
        light += bands * (np.array(rgb(view.colour), np.float32) / 255)[:, None, None]
    corner = grid.to_image(np.array(covered.origin))
    return Placed(
        np.dstack(list(_bytes(light))), tuple(grid.spacing.tolist()), tuple(corner.tolist())
    )


def stretched(values: np.ndarray) -> np.ndarray:
    """Uint8 (h, w, 3): grey, from the least value to the greatest."""
    values = np.nan_to_num(values.astype(np.float32))
    grey = _bytes((values - values.min()) / (np.ptp(values) or 1))
    return np.repeat(grey[..., None], 3, axis=2)


def value_limits(values: np.ndarray, tail: float) -> tuple[float, float]:
    """Contrast limits that leave out about this share of the values at each end."""
    sample = values[:: 1 + len(values) // 400, :: 1 + values.shape[1] // 400]
    low, high = np.quantile(np.nan_to_num(sample), [tail, 1 - tail])
    return float(low), max(float(high), float(low) + 1e-6 * (1 + abs(float(low))))


def excerpt(placed: Placed, point: np.ndarray, side: float) -> np.ndarray:
    """A grey picture of the `side` by `side` elements around an image point."""
    window = around((point - placed.offset) / placed.scale, side, placed.values.shape)
    return stretched(placed.values[window.slices])


def tint(canvas: Placed, cover: Placed, colour: str) -> None:
    """Lay a colour over the canvas, as opaque at each place as `cover` says, from 0 to 1."""
    down, across = np.divide(canvas.scale, cover.scale)
    top, left = np.subtract(canvas.offset, cover.offset) / cover.scale
    values: np.ndarray = cover.values.astype(np.float32)
    if down >= 1.5:  # thin lines would fall between the samples
        values = cv2.dilate(values, np.ones((round(down), round(across)), np.uint8))
    to_cover, size = np.array([[across, 0, left], [0, down, top]]), canvas.values.shape[1::-1]
    alpha = cv2.warpAffine(values, to_cover, size, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST)
    rows, columns = np.nonzero(alpha > 1 / 255)
    under = canvas.values[rows, columns].astype(np.float32)
    canvas.values[rows, columns] = under + alpha[rows, columns, None] * (rgb(colour) - under)


def tint_pixels(canvas: Placed, pixels: np.ndarray, colour: str) -> None:
    """Colour these (n, 2) pixels of the image."""
    tint(canvas, rasterised(pixels, np.full(len(pixels), 0.9, np.float32)), colour)


def tint_signed(canvas: Placed, signed: Placed) -> None:
    """Red where values are positive and blue where negative, fully so at 1 and -1."""
    for sign, colour in ((1, POSITIVE), (-1, NEGATIVE)):
        tint(canvas, signed._replace(values=np.clip(sign * signed.values, 0, 1)), colour)


def draw_results(
    canvas: Placed, points: np.ndarray, size: float | None, colour: str, symbol: str = "o"
) -> None:
    """Draw (n, 2) objects of this size or, if it is None, the pixels of lines."""
    if size is None:
        tint_pixels(canvas, points, colour)
    else:
        mark_points(canvas, points, size / 2, colour, symbol)


def result_picture(image: Image, window: Window, side: int, judged: Judged) -> np.ndarray:
    """Uint8 (h, w, 3): results on their image, in the colours of hits, misses and false alarms."""
    canvas = picture(image, window, side)
    if judged.size is None:
        canvas.values[:] = canvas.values * 0.55  # or thin lines would be lost
    draw_results(canvas, judged.of(0), judged.size, FOUND, "d")
    for match in (Match.MISS, Match.FALSE_ALARM, Match.HIT):
        style = OUTCOME_COLOURS[match], OUTCOME_SYMBOLS[match]
        draw_results(canvas, judged.of(match), judged.size, *style)
    return canvas.values


def mark_points(
    canvas: Placed, points: np.ndarray, radius: float, colour: str, symbol: str = "o"
) -> None:
    """Draw a symbol round each (n, 2) point. The radius is in image pixels."""
    lines = symbol_lines(points, max(radius, 3 * canvas.scale[0]), symbol)
    draw_lines(canvas, lines, colour, 2 if radius > 7 * canvas.scale[0] else 1)


def symbol_lines(points: np.ndarray, radius: float, symbol: str) -> np.ndarray:
    """(lines, corners, 2) polylines: a circle "o", square "s", diamond "d" or "x" on each point."""
    strokes = radius * np.array(_SYMBOLS[symbol])
    return (points[:, None, None] + strokes).reshape(-1, *strokes.shape[1:])


def draw_lines(canvas: Placed, lines: Collection[np.ndarray], colour: str, width: int = 1) -> None:
    """Draw polylines, each (corners, 2) in image pixels."""
    places = np.concatenate([np.empty((0, 2)), *lines])
    corners = ((places - canvas.offset) / canvas.scale)[:, ::-1] * 2**_FRACTION_BITS
    ends = np.cumsum([len(line) for line in lines], dtype=int)
    fixed = np.split(np.ascontiguousarray(np.rint(corners), np.int32), ends)[:-1]
    cv2.polylines(canvas.values, fixed, False, rgb(colour), width, cv2.LINE_AA, _FRACTION_BITS)


def _bytes(values: np.ndarray) -> np.ndarray:
    return (np.clip(values, 0, 1) * 255 + 0.5).astype(np.uint8)
