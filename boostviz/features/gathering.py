"""Computing many features of many pixels at once, with 64 pixels side by side as vector code.

In an interleaved field, one load brings 16 channels of a place. So a table whose reads share few
places is gathered several times faster there.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from boostviz.compiled import kernel
from boostviz.features.reads import Field, Mix, ReadTable
from boostviz.lanes import LANES, aligned_bytes, load, spread, store, where
from boostviz.lanes.pieces import PIECE, load_pieces
from boostviz.threads import parallel_map, shares

_GROUP = 16  # places; one pose's offsets for so many fill a cache line
_READS_PER_THREAD = 400_000


class ReadPlan(NamedTuple):
    """What `gather_lanes` is told. A kind of read is a channel and a direction."""

    offsets: np.ndarray  # int32 (groups, poses, _GROUP): from the pixel to each place
    places: np.ndarray  # int32 (places, 3): its first plane, and one past its last plane and read
    kinds: np.ndarray  # int32 (reads,), in the order of their places
    kind_planes: np.ndarray  # uint8 (kinds, 2 + poses): the first, one past the last, and by pose
    features: np.ndarray  # int32 (features, 4): its mix, its two reads and its row, mix by mix


@dataclass(frozen=True, eq=False)
class Gatherer:
    """Gathers the `chosen` features of a table. In plain planes, each read is a place."""

    table: ReadTable
    chosen: np.ndarray
    is_interleaved: bool

    @property
    def loads(self) -> int:
        """For each pixel."""
        first, end, _ = self._plan.places.T
        return int(np.ceil((end - first) / PIECE).sum())

    def plan(self, field: Field) -> ReadPlan:
        offsets = np.einsum(
            "k...,k", self._plan.offsets, np.array(self.table.strides(field), np.int32)
        )
        return self._plan._replace(offsets=offsets)

    def workspace(self) -> tuple[np.ndarray, ...]:
        """Room for one place's planes, the reads, and the features."""
        rows = self.table.first_planes[-1], len(self._plan.kinds), len(self.chosen)
        return tuple(aligned_bytes((count, LANES)) for count in rows)

    @cached_property
    def _plan(self) -> ReadPlan:
        """Its `offsets` have a first axis of plane, row and column."""
        table, mixes = self.table, self.table.mixes[self.chosen]
        place, kind = (numbers[self.chosen].ravel() for numbers in table.places_and_kinds)
        # Each distinct read once, in the order that keeps what they fetch in the cache.
        key = place << 16 | kind if self.is_interleaved else kind << 16 | place
        _, distinct, pairs = np.unique(key, return_index=True, return_inverse=True)
        placements = table.placements[self.chosen[distinct // 2], :, distinct % 2]
        _, examples, kinds = np.unique(kind[distinct], return_index=True, return_inverse=True)
        by_pose = placements[examples, :, 0]
        first, end = by_pose.min(axis=1), by_pose.max(axis=1) + 1
        starts = np.arange(len(distinct))  # of each place's reads
        if self.is_interleaved:
            starts = np.flatnonzero(np.diff(place[distinct], prepend=-1))
            placements[..., 0] = 0
        spans = np.minimum.reduceat(first[kinds], starts), np.maximum.reduceat(end[kinds], starts)
        padded = placements[np.pad(starts, (0, -len(starts) % _GROUP), "edge")]
        features = np.column_stack([mixes, pairs.reshape(-1, 2), np.arange(len(mixes))])
        return ReadPlan(
            offsets=padded.reshape(-1, _GROUP, *padded.shape[1:]).transpose(3, 0, 2, 1).copy(),
            places=np.column_stack([*spans, np.append(starts[1:], len(distinct))]).astype(np.int32),
            kinds=kinds.astype(np.int32),
            kind_planes=np.column_stack([first, end, by_pose]).astype(np.uint8),
            features=features[mixes.argsort(kind="stable")].astype(np.int32),
        )


def gather_features(
    table: ReadTable,
    field: Field,
    positions: np.ndarray,
    poses: np.ndarray,
    out: np.ndarray | None = None,
    start: int = 0,
) -> np.ndarray:
    """Every feature of the table at each of these positions and poses.

    Returns uint8 (features, instances), written from column `start` of `out` if that is given.
    """
    if out is None:
        out = np.empty((len(table), len(positions)), np.uint8)
    gatherer = _gatherer(table.shrunk(field.shrink), field.is_interleaved)
    plan, poses = gatherer.plan(field), np.array(poses, np.uint8)

    def gather(part: slice) -> None:
        where = field.flat, field.is_interleaved, positions[part], poses[part]
        _gather(*where, plan, gatherer.workspace(), start + part.start, out)

    parallel_map(gather, shares(len(positions), least=1 + _READS_PER_THREAD // len(table)))
    return out


@lru_cache(maxsize=16)
def _gatherer(table: ReadTable, is_interleaved: bool) -> Gatherer:
    return Gatherer(table, np.arange(len(table)), is_interleaved)


@kernel
def _gather(
    flat: np.ndarray,
    is_interleaved: bool,
    positions: np.ndarray,
    poses: np.ndarray,
    plan: ReadPlan,
    workspace: tuple[np.ndarray, ...],
    start: int,
    out: np.ndarray,
) -> None:
    features = workspace[2]
    for block in range(0, len(positions), LANES):
        gather_lanes(flat, is_interleaved, positions[block:], poses[block:], plan, workspace)
        for row in range(len(features)):
            if block + LANES <= len(positions):
                store(out, row * out.shape[1] + start + block, load(features, row * LANES))
            else:
                for lane in range(len(positions) - block):
                    out[row, start + block + lane] = features[row, lane]


@kernel
def gather_lanes(
    flat: np.ndarray,
    is_interleaved: bool,
    positions: np.ndarray,
    poses: np.ndarray,
    plan: ReadPlan,
    workspace: tuple[np.ndarray, ...],
) -> None:
    """Fill the workspace's features for the first 64 instances. Spare lanes repeat the last."""
    offsets, places, kinds, kind_planes, mixes = plan
    planes, reads, features = workspace
    last = len(positions) - 1
    starts = np.empty(LANES * _GROUP, np.int32)
    turned = np.empty((len(kind_planes), LANES), np.uint8)  # the plane that each lane's pose reads
    for kind in range(len(kind_planes) if is_interleaved else 0):
        for lane in range(LANES if kind_planes[kind, 1] > kind_planes[kind, 0] + 1 else 0):
            turned[kind, lane] = kind_planes[kind, 2 + uint64(poses[uint64(min(lane, last))])]
    read = 0
    for group in range(len(offsets)):
        count = min(_GROUP, len(places) - group * _GROUP)
        for lane in range(LANES):
            own = uint64(min(lane, last))
            here, pose = np.int32(positions[own]), uint64(poses[own])
            for index in range(_GROUP):
                starts[uint64(lane * _GROUP + index)] = here + offsets[group, pose, index]
        for index in range(count):
            if not is_interleaved:
                for lane in range(LANES):
                    at = uint64(np.uint32(starts[uint64(lane * _GROUP + index)]))
                    reads[uint64(read), lane] = flat[at]
                read += 1
                continue
            place = group * _GROUP + index
            for plane in range(places[place, 0], places[place, 1], PIECE):
                first = min(plane, len(planes) - PIECE)
                load_pieces(flat, first, starts[index:], _GROUP, planes, first)
            while read < places[place, 2]:
                kind = uint64(kinds[uint64(read)])
                wanted = load(turned, kind * LANES)
                value = load(planes, kind_planes[kind, 0] * LANES)
                for plane in range(kind_planes[kind, 0] + 1, kind_planes[kind, 1]):
                    value = where(wanted == plane, load(planes, plane * LANES), value)
                store(reads, read * LANES, value)
                read += 1
    for index in range(len(mixes)):
        a, b = load(reads, mixes[index, 1] * LANES), load(reads, mixes[index, 2] * LANES)
        store(features, mixes[index, 3] * LANES, mixed(mixes[index, 0], a, b))


@kernel(inline="always")
def mixed(mix: int, a: Any, b: Any) -> Any:
    """The feature that a `Mix` makes of two vectors of reads."""
    least, most = min(a, b), max(a, b)
    if mix == Mix.DIFFERENCE.value:
        return spread(np.uint8(128)) + min(a - least, 127) - min(b - least, 128)
    if mix == Mix.CONTRAST.value:
        return most - least
    if mix == Mix.MINIMUM.value:
        return least
    if mix == Mix.MAXIMUM.value:
        return most
    return least + (most - least >> 1) if mix == Mix.MEAN.value else a
