"""Kernels that go through the pixels of `PackedOutlines`."""

import math

import numpy as np

from boostviz.compiled import kernel
from boostviz.results.packed import PackedOutlines


@kernel
def _box(packed: PackedOutlines, index: int) -> np.ndarray:
    start, end = packed.starts[index], packed.ends[index]
    depth, height, width = end[0] - start[0], end[1] - start[1], end[2] - start[2]
    first = packed.offsets[index]
    return packed.pixels[first : first + depth * height * width].reshape(depth, height, width)


@kernel
def add_moments(packed: PackedOutlines, sums: np.ndarray) -> None:
    """To the (n, 4, 4) `sums`, add the products of 1, z, y and x over each outline's pixels."""
    for index in range(len(sums)):
        box = _box(packed, index)
        for z in range(box.shape[0]):
            for y in range(box.shape[1]):
                count = across = squares = 0
                for x in range(box.shape[2]):
                    if box[z, y, x]:
                        count, across, squares = count + 1, across + x, squares + x * x
                terms = 1, z, y
                for i in range(3):
                    for j in range(3):
                        sums[index, i, j] += terms[i] * terms[j] * count
                    sums[index, i, 3] += terms[i] * across
                    sums[index, 3, i] += terms[i] * across
                sums[index, 3, 3] += squares


@kernel
def add_perimeters(packed: PackedOutlines, lengths: np.ndarray) -> None:
    """Benkrid and Crookes's estimate, along a line through the centres of the border pixels."""
    for index in range(len(lengths)):
        inside = _box(packed, index)[0]
        height, width = inside.shape
        border = np.zeros((height + 2, width + 2), np.uint8)
        for y in range(height):
            for x in range(width):
                inner = 0 < y < height - 1 and 0 < x < width - 1
                inner = inner and inside[y - 1, x] and inside[y + 1, x]
                inner = inner and inside[y, x - 1] and inside[y, x + 1]
                border[y + 1, x + 1] = inside[y, x] and not inner
        for y in range(1, height + 1):
            above, row, below = border[y - 1], border[y], border[y + 1]
            for x in range(1, width + 1):
                if row[x]:
                    sides = above[x] + below[x] + row[x - 1] + row[x + 1]
                    corners = above[x - 1] + above[x + 1] + below[x - 1] + below[x + 1]
                    lengths[index] += _border_length(sides, corners)


@kernel
def _border_length(sides: int, corners: int) -> float:
    """A border pixel's share, from how many others it meets at its sides and at its corners."""
    if 2 <= sides <= 3 and corners <= 2:
        return 1.0
    if sides <= 1 and corners == sides + 2:
        return math.sqrt(2)
    return (1 + math.sqrt(2)) / 2 if sides == 1 and 1 <= corners <= 2 else 0.0


@kernel
def add_convex_areas(packed: PackedOutlines, areas: np.ndarray) -> None:
    """How many pixel centres lie in the convex hull of the middles of an outline's pixel edges."""
    for index in range(len(areas)):
        inside = _box(packed, index)[0]
        for side in range(2):
            areas[index] += _right_of_hull_side(inside, side == 1)


@kernel
def _right_of_hull_side(inside: np.ndarray, mirrored: bool) -> float:
    """Over the hull's rows, the pixels from its left side to the middle of the box."""
    height, width = inside.shape
    ys, xs, count = np.empty(3 * height, np.int64), np.empty(3 * height, np.int64), 0
    for row in range(height):
        first = 0
        while first < width and not inside[row, width - 1 - first if mirrored else first]:
            first += 1
        # The top, left and bottom edges of the row's first pixel, in half pixels.
        for edge in range(-1, 2 if first < width else -1):
            y, x = 2 * row + edge, 2 * first - (edge == 0)
            if count and ys[count - 1] == y and xs[count - 1] <= x:
                continue
            while count > 1 and (x - xs[count - 2]) * (ys[count - 1] - ys[count - 2]) <= (
                xs[count - 1] - xs[count - 2]
            ) * (y - ys[count - 2]):
                count -= 1
            ys[count], xs[count], count = y, x, count + 1
    total = 0.0
    for k in range(count - 1):
        down, across = ys[k + 1] - ys[k], xs[k + 1] - xs[k]
        for y in range(ys[k] + ys[k] % 2, ys[k + 1], 2):
            total += width / 2 + -(xs[k] * down + across * (y - ys[k])) // (2 * down)
    return total


@kernel
def add_intensities(
    packed: PackedOutlines, chosen: np.ndarray, corner: tuple, values: np.ndarray, sums: np.ndarray
) -> None:
    """Bring each chosen outline's count, total and peak in `sums` up to date with one tile.

    `values` is the (h, w) tile, NaN where it has no data, and `corner` its (plane, row, column).
    """
    plane, top, left = corner
    for index in chosen:
        z, row, column = packed.starts[index]
        inside = _box(packed, index)[plane - z]
        count, total, peak = sums[index]
        for y in range(max(row, top), min(row + inside.shape[0], top + values.shape[0])):
            for x in range(
                max(column, left), min(column + inside.shape[1], left + values.shape[1])
            ):
                value = values[y - top, x - left]
                if inside[y - row, x - column] and not math.isnan(value):
                    count, total, peak = count + 1, total + value, max(peak, value)
        sums[index, 0], sums[index, 1], sums[index, 2] = count, total, peak


@kernel
def paint_owners(
    packed: PackedOutlines, chosen: np.ndarray, corner: tuple, rules: tuple, tile: tuple
) -> None:
    """Fill in a `tile`'s two (h, w) arrays: each pixel's row, at first -1, and its rank.

    `rules` has each outline's row in the table, its area, and whether it is only a disc round a
    point. Where they overlap, the smallest outline wins, and of discs the nearest. A disc always
    keeps its middle.
    """
    (plane, top, left), (rows, areas, is_disc), (owners, best) = corner, rules, tile
    for index in chosen:
        z, row, column = packed.starts[index]
        box = _box(packed, index)
        depth, height, width = box.shape
        for y in range(max(0, top - row), min(height, top + owners.shape[0] - row)):
            for x in range(max(0, left - column), min(width, left + owners.shape[1] - column)):
                if not box[plane - z, y, x]:
                    continue
                rank = areas[index]
                if is_disc[index]:
                    far = (plane - z - depth // 2) ** 2 + (y - height // 2) ** 2
                    far += (x - width // 2) ** 2
                    rank = 2.0**50 + far if far else 0.0
                i, j = row + y - top, column + x - left
                if owners[i, j] < 0 or rank < best[i, j]:
                    owners[i, j], best[i, j] = rows[index], rank
