"""Running many trees on a field's ridge pixels. Features share reads, and each is made once."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numba import uint64

from boostviz.boosting.loop import Round
from boostviz.boundaries.tree_sums import BLOCK, TreeArrays, add_trees
from boostviz.compiled import kernel
from boostviz.features.reads import MIX_TERMS, Field, ReadTable
from boostviz.threads import parallel_map, shares

_READS_AT_ONCE = 8  # their offsets stay in registers
_ROW = BLOCK + 64  # rows that are a power of two apart would compete for the cache


def ridge_response(table: ReadTable, rounds: Sequence[Round], field: Field) -> np.ndarray:
    """Float32: the sum of the trees at each valid pixel, row by row."""
    places = np.flatnonzero(field.valid)
    positions = field.positions(*np.divmod(places, field.valid.shape[1]))
    poses, margins = field.poses.take(places), np.empty(len(places), np.float32)
    (distinct, pairs), trees = _distinct_reads(table), _packed(tuple(rounds))
    offsets = table.offsets(field)[distinct // 2, :, distinct % 2]
    planes, terms = field.planes.ravel(), MIX_TERMS[table.mixes].astype(np.int16)

    def respond(part: slice) -> None:
        reads, features = (np.empty((len(rows), _ROW), np.uint8) for rows in (offsets, pairs))
        for start in range(part.start, part.stop, BLOCK):
            block = slice(start, min(start + BLOCK, part.stop))
            order = np.argsort(poses[block], kind="stable") + start
            _read(planes, positions[order], np.bincount(poses[block]).cumsum(), offsets, reads)
            _mix(reads, pairs, terms, features)
            sums = np.zeros(len(order), np.float32)
            add_trees(*trees, features, 0, sums)
            margins[order] = sums

    parallel_map(respond, shares(len(places), least=BLOCK))
    return margins


_packed = lru_cache(maxsize=4)(TreeArrays.of)


@lru_cache(maxsize=4)
def _distinct_reads(table: ReadTable) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the distinct reads, padded for `_read`, and each feature's two."""
    by_channel = table.reads[..., [2, 3, 0, 1]].reshape(-1, 4)
    _, distinct, pairs = np.unique(by_channel, return_index=True, return_inverse=True, axis=0)
    return np.pad(distinct, (0, -len(distinct) % _READS_AT_ONCE)), pairs.reshape(-1, 2)


@kernel
def _read(
    planes: np.ndarray,
    positions: np.ndarray,
    ends: np.ndarray,
    offsets: np.ndarray,
    reads: np.ndarray,
) -> None:
    """The positions are in order of pose, and `ends` tells where each pose's run stops."""
    for first in range(0, len(offsets), _READS_AT_ONCE):
        start, out = 0, reads[first:].ravel()
        for pose in range(len(ends)):
            away = offsets[first:, pose]
            fixed = away[0], away[1], away[2], away[3], away[4], away[5], away[6], away[7]
            for i in range(start, ends[pose]):
                here = positions[uint64(i)]
                for k in range(_READS_AT_ONCE):
                    out[uint64(i + k * _ROW)] = planes[uint64(here + fixed[k])]
            start = ends[pose]


@kernel
def _mix(reads: np.ndarray, pairs: np.ndarray, terms: np.ndarray, features: np.ndarray) -> None:
    for feature in range(len(pairs)):
        first, second, out = reads[pairs[feature, 0]], reads[pairs[feature, 1]], features[feature]
        of_a, of_b = terms[feature, 0], terms[feature, 1]
        of_gap, constant = terms[feature, 2], terms[feature, 3]
        for i in range(len(out)):
            a, b = first[i], second[i]
            # Numba widens sums to 64 bits. The casts fit four times as many in each vector.
            twice = np.int16(of_a * a + of_b * b + of_gap * (max(a, b) - min(a, b)) + constant)
            out[i] = min(max(twice, np.int16(0)), np.int16(511)) >> 1
