"""From each object's claim on the pixels round it to outlines that do not overlap.

Every decision is between two objects whose claims meet. So an outline depends only on the objects
within twice `REACH` of it, and a window gives the whole image's result.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from boostviz.compiled import kernel
from boostviz.data.annotations.outline import Outline
from boostviz.data.image import Image
from boostviz.objects.outlines.patches import Patches, neighbours
from boostviz.window import Window

REACH = 1.25  # object lengths from its point, along either axis, that a claim can extend

# Past this margin a claim is no stronger, and the nearer object wins the pixel.
_SURE, _NEARNESS = 3.0, 2.0
_SAME_OBJECT = 0.6  # of the smaller claim's pixels, that the other claims too


class Claims(NamedTuple):
    """How strongly each object claims the pixels of a box round it."""

    strengths: np.ndarray  # float32: every box's pixels, end to end; 0 where one is not claimed
    starts: np.ndarray  # (n,) where each box begins in `strengths`
    boxes: np.ndarray  # (n, 4): top, left, bottom and right
    points: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[Self], rows: Sequence[np.ndarray]) -> Self:
        """The claims of all the parts, in the order of the `rows` that are given for each."""
        firsts = np.cumsum([0, *(len(part.strengths) for part in parts[:-1])])
        moved = (p._replace(starts=p.starts + at) for p, at in zip(parts, firsts, strict=True))
        strengths, *others = map(np.concatenate, zip(*moved, strict=True))
        order = np.concatenate(rows).argsort()
        return cls(strengths, *(values[order] for values in others))


def context_for(largest: float) -> int:
    """How many pixels away an object can affect another's outline, if none is any longer."""
    return 2 * int(REACH * largest) + 2


def bearing_on(wanted: np.ndarray, points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Which objects are `wanted`, or may claim a pixel that a wanted one claims."""
    reach = REACH * sizes[:, None] + 1
    pairs = _meeting(np.hstack([points - reach, points + reach + 1]))
    bearing = wanted.copy()
    bearing[pairs[wanted[pairs].any(axis=1)]] = True
    return bearing


def claims_of(
    margins: np.ndarray,
    patches: Patches,
    points: np.ndarray,
    sizes: np.ndarray,
    image_shape: tuple[int, int],
) -> Claims:
    """The image pixels at which each patch's (side, side) margins are positive.

    `points` and `sizes` are the objects as they were found. Each claims the pixel under its point.
    """
    last = np.subtract(image_shape, 1)
    own = np.floor(points + 0.5).clip(0, last).astype(int)
    positive, steps = margins > 0, patches.steps[:, None]
    spans = np.stack([positive.any(axis=2), positive.any(axis=1)], axis=1)
    low = np.where(spans, patches.places, np.inf).min(axis=2) - steps
    high = np.where(spans, patches.places, -np.inf).max(axis=2) + steps
    reach = np.floor(REACH * sizes)[:, None]
    first = np.ceil(low).clip(np.maximum(own - reach, 0), own).astype(int)
    end = np.floor(high).clip(own, np.minimum(own + reach, last)).astype(int) + 1
    areas = (end - first).prod(axis=1)
    strengths, starts = np.empty(areas.sum(), np.float32), areas.cumsum() - areas
    claims = Claims(strengths, starts, np.hstack([first, end]), points)
    _enlarge(margins, patches.centres, patches.steps, float(patches.shape.length), claims)
    rows, columns = (own - first).T
    strengths[starts + rows * (end - first)[:, 1] + columns] = 2 * _SURE
    return claims


def give_up_gaps(claims: Claims, image: Image) -> None:
    """Withdraw the claims on pixels that have no data, except the one under an object's point."""
    first, end = claims.boxes[:, :2].min(axis=0), claims.boxes[:, 2:].max(axis=0)
    gaps = np.isnan(image.read(Window(*first.tolist(), *end.tolist()))[..., 0])
    if not gaps.any():
        return
    boxes = (claims.boxes - np.tile(first, 2)).tolist()
    missing = np.concatenate([gaps[y:below, x:right].ravel() for y, x, below, right in boxes])
    claims.strengths[missing & (claims.strengths <= _SURE)] = 0


def share_out(claims: Claims, drop_repeats: bool) -> list[Outline | None]:
    """Give each pixel to its strongest claim, and among equals to the earliest.

    With `drop_repeats`, a claim on much the same pixels as an earlier one gives None.
    """
    won, order = claims.strengths > 0, claims.starts.argsort()
    areas, is_repeat = np.empty_like(order), np.zeros(len(order), bool)
    areas[order] = np.add.reduceat(won, claims.starts[order], dtype=int)
    _contest(claims, _meeting(claims.boxes), areas, drop_repeats, won, is_repeat)
    shapes = claims.boxes[:, 2:] - claims.boxes[:, :2]
    pieces, queue = claims.boxes.copy(), np.empty(shapes.prod(axis=1).max(), np.int64)
    _keep_largest_pieces(claims, won, queue, pieces)
    return [
        None
        if repeats
        else Outline((y, x), won[at : at + (end - y) * (right - x)].reshape(end - y, -1).copy())
        for repeats, at, (y, x, end, right) in zip(
            is_repeat.tolist(), claims.starts.tolist(), pieces.tolist(), strict=True
        )
    ]


def _meeting(boxes: np.ndarray) -> np.ndarray:
    """The pairs of boxes that share a pixel, each with its lower index first."""
    import shapely

    shapes = shapely.box(*(boxes - (0, 0, 0.5, 0.5)).T)
    pairs = shapely.STRtree(shapes).query(shapes).T
    return np.ascontiguousarray(pairs[pairs[:, 0] < pairs[:, 1]])


@kernel(error_model="numpy")
def _enlarge(
    margins: np.ndarray, centres: np.ndarray, steps: np.ndarray, length: float, claims: Claims
) -> None:
    side, strengths = margins.shape[1], claims.strengths
    for index in range(len(margins)):
        patch, box, at = margins[index], claims.boxes[index], claims.starts[index]
        for y in range(box[0], box[2]):
            down = (y - centres[index, 0]) / steps[index]
            above, below, share = neighbours(down + (side - 1) / 2, 0, side)
            for x in range(box[1], box[3]):
                across = (x - centres[index, 1]) / steps[index]
                before, after, part = neighbours(across + (side - 1) / 2, 0, side)
                upper = patch[above, before] + part * (patch[above, after] - patch[above, before])
                lower = patch[below, before] + part * (patch[below, after] - patch[below, before])
                margin = min(upper + share * (lower - upper), _SURE)
                distance = np.sqrt(down * down + across * across) / length
                strengths[at] = max(margin, 0.0) / (1 + _NEARNESS * distance)
                at += 1


@kernel
def _contest(
    claims: Claims,
    pairs: np.ndarray,
    areas: np.ndarray,
    drop_repeats: bool,
    won: np.ndarray,
    is_repeat: np.ndarray,
) -> None:
    """Of each pair, take the shared pixels from the loser, or else mark the later as a repeat."""
    strengths, starts, boxes, points = claims
    for pair in range(len(pairs)):
        earlier, later = pairs[pair, 0], pairs[pair, 1]
        one, other = boxes[earlier], boxes[later]
        rows = range(max(one[0], other[0]), min(one[2], other[2]))
        columns = range(max(one[1], other[1]), min(one[3], other[3]))
        shared = 0
        for y in rows:
            i, j = _row_start(starts[earlier], one, y), _row_start(starts[later], other, y)
            for x in columns:
                shared += strengths[i + x] > 0 and strengths[j + x] > 0
        if drop_repeats and shared > _SAME_OBJECT * min(areas[earlier], areas[later]):
            is_repeat[later] = True
            continue
        # Two points on one object are equally sure of it, so the nearer one gets each pixel.
        halved = shared > _SAME_OBJECT * max(areas[earlier], areas[later])
        down, across = points[later, 0] - points[earlier, 0], points[later, 1] - points[earlier, 1]
        row, column = points[earlier, 0] + down / 2, points[earlier, 1] + across / 2
        across = across if down or across else 1.0
        for y in rows:
            i, j = _row_start(starts[earlier], one, y), _row_start(starts[later], other, y)
            for x in columns:
                first, second = strengths[i + x], strengths[j + x]
                if first > 0 and second > 0:
                    is_nearer = (y - row) * down + (x - column) * across <= 0
                    earlier_wins = is_nearer if halved else first >= second
                    won[j + x if earlier_wins else i + x] = False


@kernel
def _row_start(start: int, box: np.ndarray, row: int) -> int:
    """Where the image's column 0 would be among the packed pixels, in a row of a box."""
    return start + (row - box[0]) * (box[3] - box[1]) - box[1]


@kernel
def _keep_largest_pieces(
    claims: Claims, won: np.ndarray, queue: np.ndarray, pieces: np.ndarray
) -> None:
    """Shrink each box in `pieces` to its largest connected piece, and pack that where it began."""
    for index in range(len(pieces)):
        box, start = claims.boxes[index], claims.starts[index]
        width = box[3] - box[1]
        own = won[start : start + (box[2] - box[0]) * width]
        # Others may have taken even the pixel under its point, which is its strongest.
        queue[0], end, first, last = 0, 0, 0, 1
        for pixel in range(len(own)):
            if end == 0 and claims.strengths[start + pixel] > claims.strengths[start + queue[0]]:
                queue[0] = pixel
            if not own[pixel]:
                continue
            begun = done = end
            own[pixel], queue[end], end = False, pixel, end + 1
            while done < end:
                at, done = queue[done], done + 1
                x = at % width
                for near in (at - width, at + width, at - (x > 0), at + (x < width - 1)):
                    if 0 <= near < len(own) and own[near]:
                        own[near], queue[end], end = False, near, end + 1
            if begun == 0 or end - begun > last - first:
                first, last = begun, end
        top, left, bottom, right = len(own), width, 0, 0
        for at in queue[first:last]:
            y, x = at // width, at % width
            top, left, bottom, right = min(top, y), min(left, x), max(bottom, y), max(right, x)
        for at in queue[first:last]:
            own[(at // width - top) * (right + 1 - left) + at % width - left] = True
        pieces[index, 0], pieces[index, 1] = box[0] + top, box[1] + left
        pieces[index, 2], pieces[index, 3] = box[0] + bottom + 1, box[1] + right + 1
