"""Running many trees on a field's ridge pixels. Features share reads, and each is made once.

Any order of pixels will do here, so those of one pose are read together. On plain planes that is
nearly twice as quick as `Forest.margins`, and it spares interleaving them.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numba import uint64

from boostviz.boosting.loop import Round
from boostviz.boundaries.tree_sums import BLOCK, packed_trees
from boostviz.compiled import kernel
from boostviz.features.gathering import mixed
from boostviz.features.reads import Field, ReadTable
from boostviz.lanes import LANES, aligned_bytes, load, store
from boostviz.lanes.pieces import copy_scattered
from boostviz.lanes.trees import PackedTrees, leaf_values
from boostviz.threads import parallel_map, shares

_GROUP = 8  # pixels of one pose that are read together; their positions stay in registers
_STRIP = 96  # pixels are taken down strips of this width, whose surroundings stay in the cache
_ROW = BLOCK + 64  # rows that are a power of two apart would compete for the cache


def ridge_response(
    table: ReadTable,
    rounds: Sequence[Round],
    field: Field,
    finish: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> np.ndarray:
    """Float32 (h, w): `finish` of the sum of the trees at each valid pixel, and 0 at the others."""
    valid, response = np.ascontiguousarray(field.valid), np.zeros(field.valid.shape, np.float32)
    room = np.count_nonzero(valid) + 2 * table.turns * _GROUP + LANES
    (places, positions), poses = np.zeros((2, room), np.int64), np.zeros(room // _GROUP, np.uint8)
    stride, pose_at = field.planes.shape[2], np.ascontiguousarray(field.poses[..., 0])
    count = _group_by_pose(valid, pose_at, stride, places, positions, poses)
    margins = np.zeros(count + -count % LANES, np.float32)
    (distinct, pairs), trees = _distinct_reads(table), packed_trees(tuple(rounds), _ROW)
    offsets = table.offsets(field)[distinct // 2, :, distinct % 2].T.copy()
    offsets += field.pad * (stride + 1)
    reading = field.planes.ravel(), offsets, pairs, table.mixes

    def respond(blocks: slice) -> None:
        reads, features = (aligned_bytes((len(rows), _ROW)) for rows in (distinct, pairs))
        start, stop = blocks.start * BLOCK, blocks.stop * BLOCK
        pixels = positions[start:], poses[start // _GROUP :], margins[start:stop]
        _respond(*pixels, *reading, trees, reads, features)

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
                slot, is_new = free[pose], free[pose] % _GROUP == 0
                slot = count if is_new else slot
                places[uint64(slot)], positions[uint64(slot)] = y * width + x, y * stride + x
                free[pose], poses[uint64(slot // _GROUP)] = slot + 1, pose
                count += _GROUP * is_new
    for slot in free:
        while slot % _GROUP:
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
    mixes: np.ndarray,
    trees: PackedTrees,
    reads: np.ndarray,
    features: np.ndarray,
) -> None:
    """For each block of pixels: make the reads, mix them into features, and add the trees."""
    for block in range(0, len(margins), BLOCK):
        sums = margins[block : block + BLOCK]
        for i in range(0, len(sums), _GROUP):
            at, turned = positions[block + i :], offsets[poses[(block + i) // _GROUP]]
            fixed = at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]
            for read in range(len(turned)):
                copy_scattered(planes, turned[read], fixed, reads, read * _ROW + i)
        for feature in range(len(pairs)):
            for i in range(0, BLOCK, LANES):
                a, b = (
                    load(reads, pairs[feature, 0] * _ROW + i),
                    load(reads, pairs[feature, 1] * _ROW + i),
                )
                store(features, feature * _ROW + i, mixed(mixes[feature], a, b))
        for tree in range(len(trees.leaves)):
            for i in range(0, len(sums), LANES):
                store(sums, i, load(sums, i) + leaf_values(trees, tree, features, i))
