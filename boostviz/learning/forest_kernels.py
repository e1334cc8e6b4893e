"""The compiled loops that read features from a field's flattened planes.

Each reads in one loop and mixes in another, so that the mixing runs as vector code.
"""

import numpy as np
from numba import int64, uint64

from boostviz.compiled import kernel
from boostviz.features.reads import READS_AT_ONCE

REJECTED = -30.0
LANES = 256  # instances whose features are held side by side

_BLOCK = 2048  # instances that walk down a tree together


def pack_tests(terms: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Each question as one integer: three bits for each of its three terms, then its limit."""
    of_a, of_b, of_gap = np.moveaxis(terms + 2, -1, 0)
    return of_a | of_b << 3 | of_gap << 6 | limits << 9


@kernel
def gather(
    planes: np.ndarray,
    positions: np.ndarray,
    poses: np.ndarray,
    offsets: np.ndarray,
    pairs: np.ndarray,
    terms: np.ndarray,
    start: int,
    features: np.ndarray,
) -> None:
    """Write every feature of each instance into `features[:, start:]`.

    `offsets` is as `ReadTable.distinct_offsets`, and `pairs` says which two each feature mixes.
    """
    reads = np.empty(len(offsets) * READS_AT_ONCE * LANES, np.uint8)
    for block in range(0, len(positions), LANES):
        count = min(LANES, len(positions) - block)
        for group in range(len(offsets)):
            turned, out = offsets[group], reads[group * READS_AT_ONCE * LANES :]
            for index in range(count):
                here = planes[uint64(positions[uint64(block + index)]) :]
                first = uint64(poses[uint64(block + index)] * READS_AT_ONCE)
                for read in range(READS_AT_ONCE):
                    out[uint64(read * LANES + index)] = here[uint64(turned[first + uint64(read)])]
        for feature in range(len(terms)):
            one, other = reads[pairs[feature, 0] * LANES :], reads[pairs[feature, 1] * LANES :]
            of_a, of_b = terms[feature, 0], terms[feature, 1]
            of_gap, constant = terms[feature, 2], terms[feature, 3]
            out = features[feature, start + block :]
            for index in range(count):
                a, b = one[index], other[index]
                gap = np.uint8(max(a, b) - min(a, b))
                twice = np.int16(of_a * a + of_b * b + of_gap * gap + constant)
                out[index] = np.uint16(min(max(twice, np.int16(0)), np.int16(511))) >> 1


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
    features: np.ndarray,
    asked: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    floors: np.ndarray,
    margins: np.ndarray,
) -> None:
    """`walk_trees` for at most LANES instances, whose (features, LANES) are all at hand.

    Every node is asked of every instance. As vector code on bytes, that is several times quicker
    than looking up the few nodes that matter.
    """
    node, answer = np.empty(LANES, np.uint8), np.empty(LANES, np.uint8)
    slack = np.empty(LANES, np.float32)  # the least height above a floor so far
    for index in range(LANES):
        answer[index], slack[index] = 0, 0
    for tree in range(len(leaves)):
        for index in range(LANES):
            node[index] = 0
        width = 1  # of the level, from whose first node the others are counted
        while width < leaves.shape[1]:
            for place in range(width):
                at, own = uint64(width - 1 + place), np.uint8(place)
                feature, threshold = uint64(asked[tree, at]), thresholds[tree, at]
                for index in range(LANES):
                    answer[index] |= (node[index] == own) & (features[feature, index] > threshold)
            for index in range(LANES):
                node[index], answer[index] = 2 * node[index] + answer[index], 0
            width *= 2
        values, floor = leaves[tree], floors[tree]
        for index in range(len(margins)):
            margins[index] += values[node[index]]
        for index in range(len(margins)):
            slack[index] = min(slack[index], margins[index] - floor)
    for index in range(len(margins)):
        if slack[index] < 0:
            margins[index] = REJECTED
