"""One-to-one matching of predicted boundary pixels with an annotator's.

The Berkeley benchmark solves a randomly sparsified least-cost assignment at each threshold. This
solves the assignment exactly, and once: from one threshold to the next few pixels come or go,
and each is mended by one short search of the Hungarian method.
"""

from heapq import heappop, heappush

import numpy as np

from boostviz.compiled import kernel

# The benchmark counts distances in hundredths of a pixel, and charges an unmatched pixel a
# hundred times the tolerance.
_UNITS_PER_PIXEL = 100
_UNMATCHED_TOLERANCES = 100
_FAR = 1 << 60


def match_levels(
    pixels: np.ndarray, shown: np.ndarray, boundaries: np.ndarray, radius: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Match the `shown` (levels, n) of `pixels` (n, 2) with each annotator, within `radius`.

    `boundaries` is bool (annotators, H, W). Returns how many annotators match each pixel, uint8
    (levels, n); how many marks are matched at each level; and those matched at level 0, shaped
    like `boundaries`.
    """
    reach = int(radius)
    height, width = boundaries.shape[1] + 2 * reach, boundaries.shape[2] + 2 * reach
    down, right = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
    distance = np.hypot(down, right)
    steps = (down * width + right)[distance <= radius]
    worth = 2 * _UNMATCHED_TOLERANCES * max(radius, 1) - distance[distance <= radius]
    gains = np.rint(worth * _UNITS_PER_PIXEL).astype(np.int64)
    index = np.full(height * width, -1, np.int32)
    index[(pixels[:, 0] + reach) * width + pixels[:, 1] + reach] = np.arange(len(pixels))

    votes = np.zeros(shown.shape, np.uint8)
    recalled = np.zeros(len(shown), np.int64)
    found = np.zeros(boundaries.shape, bool)
    for marked, matched in zip(boundaries, found, strict=True):
        rows, columns = np.divmod(np.flatnonzero(marked), marked.shape[1])
        marks = (rows + reach) * width + columns + reach
        starts, ends, weights = _link(index, len(pixels), marks, steps, gains)
        partners = _follow(shown, starts, ends, weights, votes, recalled)
        matched[rows, columns] = partners[len(pixels) :] >= 0
    return votes, recalled, found


@kernel
def _link(
    index: np.ndarray, pixels: int, marks: np.ndarray, steps: np.ndarray, gains: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The graph of pairs within reach, as compressed rows: the pixels first, then the marks."""
    starts = np.zeros(pixels + len(marks) + 1, np.int64)
    for mark in range(len(marks)):
        for step in steps:
            pixel = index[marks[mark] + step]
            if pixel >= 0:
                starts[pixel] += 1
                starts[pixels + mark] += 1
    for node in range(1, len(starts)):
        starts[node] += starts[node - 1]
    ends = np.empty(starts[-1], np.int32)
    weights = np.empty(starts[-1], np.int32)
    for mark in range(len(marks)):
        for slot in range(len(steps)):
            pixel = index[marks[mark] + steps[slot]] + 0  # widened, as `mark` is
            if pixel >= 0:
                for node, other in ((pixel, pixels + mark), (pixels + mark, pixel)):
                    starts[node] -= 1
                    ends[starts[node]] = other
                    weights[starts[node]] = gains[slot]
    return starts, ends, weights


@kernel
def _follow(
    shown: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    votes: np.ndarray,
    recalled: np.ndarray,
) -> np.ndarray:
    """Keep a matching of greatest weight from the last level to the first.

    It is optimal while every pair's two prices cover its weight, exactly so if it is matched,
    and every unmatched node's price is zero. A pixel that is not shown has a prohibitive price.
    """
    nodes, pixels = len(starts) - 1, shown.shape[1]
    partner = np.full(nodes, -1, np.int32)
    price = np.zeros(nodes, np.int64)
    cost = np.full(nodes, _FAR, np.int64)
    previous = np.empty(nodes, np.int32)
    seen = np.empty(nodes, np.int32)
    near = np.empty(pixels, np.int32)
    count = 0
    for pixel in range(pixels):
        price[pixel] = _FAR
        if starts[pixel + 1] > starts[pixel]:
            near[count] = pixel
            count += 1
    heap = [0]
    for level in range(len(shown) - 1, -1, -1):
        for pixel in near[:count]:
            if shown[level, pixel] == (price[pixel] != _FAR):
                continue
            if shown[level, pixel]:
                root, best = pixel, 0
                for edge in range(starts[pixel], starts[pixel + 1]):
                    best = max(best, weights[edge] - price[ends[edge]])
                price[pixel] = best
            else:
                root, price[pixel] = partner[pixel], _FAR
                if root < 0:
                    continue
                partner[root] = partner[pixel] = -1
            if price[root] > 0:
                _mend(root, starts, ends, weights, partner, price, cost, previous, seen, heap)
        for pixel in near[:count]:
            matched = partner[pixel] >= 0
            votes[level, pixel] += matched
            recalled[level] += matched
    return partner


@kernel
def _mend(
    root: int,
    starts: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    partner: np.ndarray,
    price: np.ndarray,
    cost: np.ndarray,
    previous: np.ndarray,
    seen: np.ndarray,
    heap: list[int],
) -> None:
    """Dijkstra's search from an unmatched node, to a free node or to one that can be let go."""
    heap.clear()
    limit, last, count = price[root], -1, 0
    node, spent = root, 0
    while node >= 0:
        for edge in range(starts[node], starts[node + 1]):
            other = ends[edge]
            total = spent + price[node] + price[other] - weights[edge]
            if total < limit and total < cost[other]:
                if cost[other] == _FAR:
                    seen[count] = other
                    count += 1
                cost[other], previous[other] = total, node
                holder = partner[other]
                finish = total if holder < 0 else total + price[holder]
                if finish < limit:
                    limit, last = finish, other
                if total < limit:
                    heappush(heap, total << 32 | other)
        node = -1
        while node < 0 and heap and heap[0] >> 32 < limit:
            entry = heappop(heap)
            spent, reached = entry >> 32, entry & 0xFFFFFFFF
            if spent == cost[reached]:
                node = partner[reached]
    price[root] -= limit
    for other in seen[:count]:
        if cost[other] < limit:
            price[other] += limit - cost[other]
            price[partner[other]] -= limit - cost[other]
        cost[other] = _FAR
    if last >= 0 and partner[last] >= 0:
        partner[partner[last]] = -1
    while last >= 0:
        node = previous[last]
        partner[last] = node
        partner[node], last = last, partner[node]
