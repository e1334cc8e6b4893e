"""Running many trees on a field's ridge pixels. Features share reads, and each is made once."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numba import uint64

from boostviz.boosting.loop import Round
from boostviz.boundaries.tree_sums import BLOCK, packed_trees
from boostviz.boundaries.vector_code import GROUP, LANES, add_tree, aligned_bytes, read_group
from boostviz.compiled import kernel
from boostviz.features.reads import MIX_TERMS, Field, ReadTable
from boostviz.threads import parallel_map, shares

# Pixels are taken down strips of this width, and reads a few planes at a time, to suit the cache.
_STRIP, _READS_AT_ONCE = 96, 64
_ROW = BLOCK + 64  # rows that are a power of two apart would compete for the cache


def ridge_response(
    table: ReadTable,
    rounds: Sequence[Round],
    field: Field,
    finish: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> np.ndarray:
    """Float32 (h, w): `finish` of the sum of the trees at each valid pixel, and 0 at the others."""
    valid, response = np.ascontiguousarray(field.valid), np.zeros(field.valid.shape, np.float32)
    room = np.count_nonzero(valid) + 2 * table.turns * GROUP + LANES
    (places, positions), poses = np.zeros((2, room), np.int64), np.zeros(room // GROUP, np.uint8)
    stride, pose_at = field.planes.shape[2], np.ascontiguousarray(field.poses[..., 0])
    count = _group_by_pose(valid, pose_at, stride, places, positions, poses)
    margins = np.zeros(count + -count % LANES, np.float32)
    (distinct, pairs), trees = _distinct_reads(table), packed_trees(tuple(rounds), _ROW)
    offsets = table.offsets(field)[distinct // 2, :, distinct % 2].T.copy()
    offsets += field.pad * (stride + 1)
    reading = field.planes.ravel(), offsets, pairs, MIX_TERMS[table.mixes]

    def respond(blocks: slice) -> None:
        reads, features = (aligned_bytes((len(rows), _ROW)) for rows in (distinct, pairs))
        start, stop = blocks.start * BLOCK, blocks.stop * BLOCK
        pixels = positions[start:], poses[start // GROUP :], margins[start:stop]
        _respond(*pixels, *reading, *trees, reads, features)

    parallel_map(respond, shares(-(-count // BLOCK), least=4))
    response.put(places[:count], finish(margins[:count]))
    return response


@lru_cache(maxsize=4)
def _distinct_reads(table: ReadTable) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the distinct reads, channel by channel, and each feature's two."""
    by_channel = table.reads[..., [2, 3, 0, 1]].reshape(-1, 4)
    _, distinct, pairs = np.unique(by_channel, return_index=True, return_inverse=True, axis=0)
    return distinct, pairs.reshape(-1, 2)


@kernel
def _group_by_pose(
    valid: np.ndarray,
    pose_at: np.ndarray,
    stride: int,
    places: np.ndarray,
    positions: np.ndarray,
    poses: np.ndarray,
) -> int:
    """List the valid pixels in groups that share a pose, and return the length of the list.

    `places` index the window, and `positions` rows of `stride`. Repeats fill up a short group.
    """
    height, width = valid.shape
    free, columns, count = np.empty(256, np.int64), np.empty(_STRIP, np.uint32), 0
    for pose in range(len(free)):
        free[pose] = 0
    for left in range(0, width, _STRIP):
        for y in range(height):
            found = 0
            for x in range(uint64(left), uint64(min(left + _STRIP, width))):
                columns[uint64(found)] = x  # listing them first spares a branch
                found += valid[y, x]
            for index in range(found):
                x = columns[index]
                pose = pose_at[y, x]
                slot, is_new = free[pose], free[pose] % GROUP == 0
                slot = count if is_new else slot
                places[uint64(slot)], positions[uint64(slot)] = y * width + x, y * stride + x
                free[pose], poses[uint64(slot // GROUP)] = slot + 1, pose
                count += GROUP * is_new
    for slot in free:
        while slot % GROUP:
            places[slot], positions[slot] = places[slot - 1], positions[slot - 1]
            slot += 1
    return count


@kernel
def _respond(
    positions: np.ndarray,
    poses: np.ndarray,
    margins: np.ndarray,
    planes: np.ndarray,
    offsets: np.ndarray,
    pairs: np.ndarray,
    terms: np.ndarray,
    starts: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    levels: tuple[int, ...],
    reads: np.ndarray,
    features: np.ndarray,
) -> None:
    """For each block of pixels: make the reads, mix them into features, and add the trees."""
    for block in range(0, len(margins), BLOCK):
        sums = margins[block : block + BLOCK]
        for first in range(0, len(reads), _READS_AT_ONCE):
            for i in range(0, len(sums), GROUP):
                at, pose = positions[block + i :], poses[(block + i) // GROUP]
                fixed = at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]
                for read in range(first, min(first + _READS_AT_ONCE, len(reads))):
                    read_group(planes, fixed, offsets[pose, uint64(read)], reads, read * _ROW + i)
        for feature in range(len(pairs)):
            one, other = uint64(pairs[feature, 0]), uint64(pairs[feature, 1])
            of_a, of_b = terms[feature, 0], terms[feature, 1]
            of_gap, constant = terms[feature, 2], terms[feature, 3]
            for i in range(BLOCK):
                a, b = reads[one, i], reads[other, i]
                # Numba widens sums to 64 bits. The casts fit four times as many in each vector.
                twice = np.int16(of_a * a + of_b * b + of_gap * (max(a, b) - min(a, b)) + constant)
                features[feature, i] = min(max(twice, np.int16(0)), np.int16(511)) >> 1
        for tree in range(len(leaves)):
            for i in range(0, len(sums), LANES):
                add_tree(starts, thresholds, leaves, levels, tree, features, sums, i)
