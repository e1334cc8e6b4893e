"""The two compiled ways to run trees on a field's flattened planes."""

import numpy as np
from numba import int64, uint64

from boostviz.compiled import kernel
from boostviz.features.gathering import ReadPlan, gather_lanes
from boostviz.lanes import LANES, load, spread, store, where
from boostviz.lanes.trees import PackedTrees, leaf_values

REJECTED = -30.0

_BLOCK = 2048  # instances that walk down a tree together


def pack_tests(terms: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Each question as one integer: three bits for each of its three terms, then its limit."""
    of_a, of_b, of_gap = np.moveaxis(terms + 2, -1, 0)
    return of_a | of_b << 3 | of_gap << 6 | limits << 9


@kernel
def walk_trees(
    planes: np.ndarray,
    positions: np.ndarray,
    poses: np.ndarray,
    offsets: np.ndarray,
    nodes: np.ndarray,
    leaves: np.ndarray,
    floors: np.ndarray,
    margins: np.ndarray,
) -> None:
    """Add the trees to `margins`, dropping an instance once it falls below a tree's floor.

    A block of instances goes down each level together, so their loads overlap, and only the
    features on an instance's path are ever read. `nodes` is as `Forest.nodes`, trees flattened.
    """
    inner = leaves.shape[1] - 1
    first, second = np.empty(_BLOCK, np.uint8), np.empty(_BLOCK, np.uint8)
    tests = np.empty(_BLOCK, np.int32)
    alive = np.empty(_BLOCK, np.uint32)
    position = np.empty(_BLOCK, np.int64)
    pose = np.empty(_BLOCK, np.int32)
    node = np.empty(_BLOCK, np.uint32)
    margin = np.empty(_BLOCK, np.float32)
    for block in range(0, len(positions), _BLOCK):
        count = min(_BLOCK, len(positions) - block)
        for index in range(count):
            alive[index], margin[index] = block + index, margins[block + index]
            position[index], pose[index] = positions[block + index], 2 * poses[block + index]
            margins[block + index], node[index] = REJECTED, 0
        for tree in range(len(leaves)):
            questions, values, floor = nodes[tree], leaves[tree], floors[tree]
            reached = 1
            while reached <= inner:
                for index in range(count):
                    at, here = uint64(2 * node[index]), position[index]
                    read = uint64(questions[at] + pose[index])
                    first[index] = planes[uint64(here + offsets[read])]
                    second[index] = planes[uint64(here + offsets[read + uint64(1)])]
                    tests[index] = questions[at + uint64(1)]
                for index in range(count):
                    a, b, test = np.int32(first[index]), np.int32(second[index]), tests[index]
                    of_a, of_b, of_gap = (test & 7) - 2, (test >> 3 & 7) - 2, (test >> 6 & 7) - 2
                    # Numba widens sums to 64 bits. The casts fit twice as many in each vector.
                    gap, limit = np.int32(max(a, b) - min(a, b)), np.int32(test >> 9)
                    twice = np.int32(of_a * a + of_b * b + of_gap * gap)
                    node[index] = np.uint32(2 * node[index] + 1 + (twice > limit))
                reached *= 2
            kept = uint64(0)
            for index in range(count):
                total = margin[index] + values[uint64(node[index] - inner)]
                alive[kept], margin[kept], node[kept] = alive[index], total, 0
                position[kept], pose[kept] = position[index], pose[index]
                kept += uint64(total >= floor)
            count = int(int64(kept))
            if count == 0:
                break
        for index in range(count):
            margins[alive[index]] = margin[index]


@kernel
def sweep_trees(
    flat: np.ndarray,
    is_interleaved: bool,
    positions: np.ndarray,
    poses: np.ndarray,
    plan: ReadPlan,
    workspace: tuple[np.ndarray, ...],
    trees: PackedTrees,
    floors: np.ndarray,
    margins: np.ndarray,
) -> None:
    """`walk_trees` for 64 instances at a time, once all their features are gathered.

    Every node is asked of every instance. As vector code on bytes, that is many times quicker
    than looking up the few nodes that matter. `margins` has room for a whole last vector.
    """
    for block in range(0, len(positions), LANES):
        gather_lanes(flat, is_interleaved, positions[block:], poses[block:], plan, workspace)
        total, lost = load(margins, block), spread(np.float32(-np.inf))
        for tree in range(len(floors)):
            total = total + leaf_values(trees, tree, workspace[2], 0)
            total = where(spread(floors[tree]) > total, lost, total)
        store(margins, block, where(total > lost, total, REJECTED))
