"""One pass of outline trees over patches: is this pixel part of the object in the middle?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.compiled import kernel
from boostviz.features.reads import Field, Mix, Read, ReadTable
from boostviz.learning.forest import Forest
from boostviz.learning.forest_scorer import ForestScorer
from boostviz.learning.model import restore_rounds, store_rounds
from boostviz.learning.model_file import Stored
from boostviz.objects.outlines.channel_kernels import WHOLE_OBJECT
from boostviz.objects.outlines.channels import PatchChannels

# After so many trees, a pixel whose margin is this far from 0 is asked no more.
_CASCADE = ((8, 3.5), (90, 1.8))
DECIDED = 6.0  # the rough margin beyond which a pixel is neither learned from nor scored

_GEOMETRY = ("radius", "along the grain", "across the grain")
_READ_WIDELY = ("rough outline", "likeness", "likeness, smooth", "relief", "edges", "valley")


@dataclass(frozen=True, eq=False)
class Stage:
    maker: PatchChannels
    table: ReadTable
    rounds: tuple[Round, ...] = ()

    @property
    def scorer(self) -> ForestScorer:
        maker: Any = self.maker  # it makes its fields from patches rather than from windows
        return ForestScorer(maker, self.table, 0.0)

    def field(self, pixels: np.ndarray, sizes: np.ndarray, rough: np.ndarray) -> Field:
        return self.maker.stack(pixels, sizes, rough, self.table.reach)

    def instances(self, field: Field, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The field's positions and poses for some flat indices into (n, side, side) patches."""
        side = self.maker.shape.side
        rows, columns = np.divmod(places, side)
        rows += rows // side * 2 * field.pad
        return field.positions(rows, columns), field.poses[rows, columns, 0]

    def margins(
        self,
        pixels: np.ndarray,
        sizes: np.ndarray,
        rough: np.ndarray,
        asked: float = DECIDED,
        steep: float = np.inf,
    ) -> np.ndarray:
        """Float32 (n, side, side): the trees' margins, or `rough` where that is beyond `asked`.

        The trees score every second row and column, and then the middles of the squares that the
        outline crosses. They score another pixel only if its neighbours span ±`steep`.
        """
        field, margins = self.field(pixels, sizes, rough), rough.reshape(len(rough), -1).copy()
        is_open = np.abs(margins) < asked
        lattice, sides, middles, around = _lattice(self.maker.shape.side)
        self._score(field, margins, is_open & lattice)
        for between, clear in ((middles, 0.0), (sides, steep)):
            _interpolate(margins, chosen := is_open & between, around, clear)
            self._score(field, margins, chosen)
        return margins.reshape(rough.shape)

    def _score(self, field: Field, margins: np.ndarray, chosen: np.ndarray) -> None:
        places, flat = np.flatnonzero(chosen), margins.ravel()
        positions, poses = self.instances(field, places)
        running = np.zeros(len(places), np.float32)
        for forest, sure in self._cascade:
            if not len(places):
                break
            flat[places] = running = forest.margins(field, positions, poses, running)
            left = np.flatnonzero(np.abs(running) < sure)
            places, running = places[left], running[left]
            positions, poses = positions[left], poses[left]

    def store(self) -> Stored:
        return store_rounds(self.scorer, self.rounds)

    @classmethod
    def restore(cls, stored: Stored, maker: Any) -> Self:
        scorer, trees = ForestScorer.restore(stored["scorer"], maker)
        return cls(maker, scorer.table, restore_rounds(stored, trees))

    @cached_property
    def _cascade(self) -> Sequence[tuple[Forest, float]]:
        steps = [*(step for step in _CASCADE if step[0] < len(self.rounds)), (len(self.rounds), 0)]
        starts = [0, *(end for end, _ in steps)]
        return [
            (Forest.of(self.table, self.rounds[start:end]), sure)
            for start, (end, sure) in zip(starts, steps, strict=False)
        ]


@cache
def _lattice(side: int) -> tuple[np.ndarray, ...]:
    """Masks of a patch's flat pixels that are odd in none, one and both of row and column.

    Last come the four pixels that each is interpolated from: at its corners if it is odd in both,
    and else at its sides.
    """
    odd = (np.indices((side, side)) % 2).sum(axis=0).ravel()
    flat = np.pad(np.arange(side**2, dtype=np.uint32).reshape(side, side), 1, "reflect")
    near = np.lib.stride_tricks.sliding_window_view(flat, (3, 3)).reshape(-1, 9)
    around = np.where(odd[:, None] == 2, near[:, [0, 2, 6, 8]], near[:, 1::2])
    return odd == 0, odd == 1, odd == 2, np.ascontiguousarray(around)


@kernel
def _interpolate(margins: np.ndarray, chosen: np.ndarray, around: np.ndarray, clear: float) -> None:
    """Give each chosen pixel the mean of those around it.

    It stays chosen if one of them is inside and one outside, each by a margin over `clear`.
    """
    for index in range(len(margins)):
        for pixel in range(len(around)):
            if chosen[index, pixel]:
                total, low, high = np.float32(0), np.float32(np.inf), np.float32(-np.inf)
                for corner in range(4):
                    margin = margins[index, around[pixel, corner]]
                    total, low, high = total + margin, min(low, margin), max(high, margin)
                margins[index, pixel] = total * np.float32(0.25)
                chosen[index, pixel] = low < -clear and high > clear


@cache
def read_table(maker: PatchChannels, by_kind: bool) -> ReadTable:
    """Every feature gives the same answer for a patch and for its mirror image.

    With `by_kind`, trees may also ask what kind of object it is as a whole.
    """
    features = [
        feature
        for index, channel in enumerate(maker.channels)
        if by_kind or channel.name not in WHOLE_OBJECT
        for feature in _features(index, channel.name)
    ]
    return ReadTable.of(maker.channels, maker.turns, features)


def _features(channel: int, name: str) -> Iterator[tuple[Mix, Read, Read]]:
    def at(along: float, across: float = 0) -> Read:
        return Read(along, across, channel)

    yield Mix.VALUE, at(0), at(0)
    if name in (*_GEOMETRY, *WHOLE_OBJECT):
        return
    for step in (1.2, 3):
        yield Mix.VALUE, at(step), at(step)
        yield Mix.VALUE, at(-step), at(-step)
        yield Mix.DIFFERENCE, at(step), at(-step)
    yield Mix.MEAN, at(0, 3), at(0, -3)
    if name not in _READ_WIDELY:
        return
    for step in (-5, -2, 2, 5):
        yield Mix.DIFFERENCE, at(0), at(step)
    for along, across in ((0, 2), (0, 5), (-2, 4), (2, 4), (-4, 3)):
        yield Mix.MINIMUM, at(along, across), at(along, -across)
        yield Mix.MAXIMUM, at(along, across), at(along, -across)
