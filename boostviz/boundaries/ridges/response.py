"""Running many trees on a field's ridge pixels. Features share reads, and each is made once."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numba import uint64

from boostviz.boosting.loop import Round
from boostviz.boundaries.tree_sums import BLOCK, ROW, TreeArrays, add_trees
from boostviz.boundaries.vector_code import GROUP, LANES, aligned_bytes, read_group
from boostviz.compiled import kernel
from boostviz.features.reads import MIX_TERMS, Field, ReadTable
from boostviz.threads import parallel_map, shares

_READS_AT_ONCE = 16


def ridge_response(table: ReadTable, rounds: Sequence[Round], field: Field, finish: Callable[[np.ndarray], np.ndarray] = np.asarray) -> np.ndarray:
    """Float32 (h, w): the sum of the trees at each valid pixel, and 0 at the others."""
    response = np.zeros(field.valid.shape, np.float32)
    places = np.flatnonzero(field.valid)
    room = len(places) + 2 * table.turns * GROUP + LANES
    order, poses = np.zeros(room, np.int64), np.zeros(room // GROUP, np.uint8)
    count = _group_by_pose(places, field.poses.ravel(), order, poses)
    order = order[: count + -count % LANES]
    positions = order + order // response.shape[1] * (2 * field.pad) + field.pad*(field.planes.shape[2]+1)
    margins = np.zeros(len(order), np.float32)
    (distinct, pairs), trees = _distinct_reads(table), _packed(tuple(rounds))
    offsets = np.ascontiguousarray(table.offsets(field)[distinct // 2, :, distinct % 2].T)
    planes, terms = field.planes.ravel(), MIX_TERMS[table.mixes].astype(np.int16)

    def respond(part: slice) -> None:
        reads, features = (aligned_bytes((len(rows), ROW)) for rows in (distinct, pairs))
        for start in range(part.start * BLOCK, part.stop * BLOCK, BLOCK):
            block = slice(start, start + BLOCK)
            _read(planes, positions[block], poses[start // GROUP :], offsets, reads)
            _mix(reads, pairs, terms, features)
            add_trees(*trees, features, margins[block])

    parallel_map(respond, shares(-(-len(order) // BLOCK), least=2))
    response.put(order[:count], finish(margins[:count]))
    return response


_packed = lru_cache(maxsize=4)(TreeArrays.of)


@lru_cache(maxsize=4)
def _distinct_reads(table: ReadTable) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the distinct reads, padded for `_read`, and each feature's two."""
    by_channel = table.reads[..., [2, 3, 0, 1]].reshape(-1, 4)
    _, distinct, pairs = np.unique(by_channel, return_index=True, return_inverse=True, axis=0)
    return np.pad(distinct, (0, -len(distinct) % _READS_AT_ONCE)), pairs.reshape(-1, 2)


@kernel
def _group_by_pose(places, pose_at, order, poses):
    free, count = np.zeros(256, np.int64), 0
    for place in places:
        pose = pose_at[place]
        if free[pose] % GROUP == 0:
            free[pose], poses[count // GROUP] = count, pose
            for slot in range(count, count + GROUP):
                order[slot] = place
            count += GROUP
        order[free[pose]] = place
        free[pose] += 1
    return count


@kernel
def _read(planes, positions, poses, offsets, reads):
    for first in range(0, len(reads), _READS_AT_ONCE):
        for group in range(len(positions) // GROUP):
            i, pose = uint64(group * GROUP), poses[group]
            at = positions[i:]
            fixed = at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]
            for read in range(first, first + _READS_AT_ONCE):
                read_group(planes, fixed, offsets[pose, uint64(read)], reads, read * ROW + group * GROUP)


@kernel
def _mix(reads: np.ndarray, pairs: np.ndarray, terms: np.ndarray, features: np.ndarray) -> None:
    for feature in range(len(pairs)):
        first, second, out = reads[pairs[feature, 0]], reads[pairs[feature, 1]], features[feature]
        of_a, of_b = terms[feature, 0], terms[feature, 1]
        of_gap, constant = terms[feature, 2], terms[feature, 3]
        for i in range(BLOCK):
            a, b = first[i], second[i]
            # Numba widens sums to 64 bits. The casts fit four times as many in each vector.
            twice = np.int16(of_a * a + of_b * b + of_gap * (max(a, b) - min(a, b)) + constant)
            out[i] = min(max(twice, np.int16(0)), np.int16(511)) >> 1
