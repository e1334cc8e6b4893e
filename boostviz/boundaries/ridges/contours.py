"""Strength pooled along contours, which are followed round their bends."""

import numpy as np
from numba import float32, uint64

from boostviz.compiled import kernel

STEPS = (3, 8, 20)
_STRIDE = 4
REACH = _STRIDE * STEPS[-1]

_DOWN, _RIGHT = np.mgrid[-_STRIDE : _STRIDE + 1, -_STRIDE : _STRIDE + 1].reshape(2, -1)
_RING = np.column_stack([_DOWN, _RIGHT])[np.abs(_DOWN**2 + _RIGHT**2 - 14) <= 6]
_RING = _RING[len(_RING) // 2 :]  # one look at a pair of pixels serves both
_HEADINGS = (_RING / np.hypot(*_RING.T)[:, None]).astype(np.float32)
# How closely a stride must follow the tangents at its two ends, as cosines.
_LEAST_LEAVING, _LEAST_ARRIVING = np.float32(0.63), np.float32(0.55)


def pool_along(ridges: np.ndarray, angles: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Means of `values` over the next `STEPS` strides, each way: float32 (steps, values, n, 2).

    `angles` (n,) and `values` (values, n) belong to the n true pixels of `ridges`. A contour goes
    on to the ridge pixel that is best aligned and highest in the first value; past its end, the
    values count as 0.
    """
    padded = np.zeros((len(ridges) + _STRIDE, ridges.shape[1] + _STRIDE), bool)
    padded[:-_STRIDE, :-_STRIDE] = ridges  # the end of each row pads the start of the next too
    places, index = np.flatnonzero(padded), np.empty(padded.size, np.uint32)
    index[places] = np.arange(len(places))
    # State 2i + 1 is pixel i heading backwards. One more state, with no value, is the end.
    following = np.full(2 * len(places) + 1, 2 * len(places), np.uint32)
    offsets, tangents = _RING @ (padded.shape[1], 1), (np.sin(angles), np.cos(angles))
    merits = np.zeros(len(following), np.float32)
    _link(places, padded.ravel(), index, offsets, *tangents, values[0], merits, following)
    means = np.empty((len(STEPS), len(values), 2 * len(places)), np.float32)
    _follow(following, values, np.zeros((len(values), 2, len(following)), np.float32), means)
    return means.reshape(len(STEPS), len(values), -1, 2)


@kernel
def _link(
    places: np.ndarray,
    is_ridge: np.ndarray,
    index: np.ndarray,
    offsets: np.ndarray,
    downs: np.ndarray,
    rights: np.ndarray,
    strengths: np.ndarray,
    merits: np.ndarray,
    following: np.ndarray,
) -> None:
    """Stride by stride, so that the pairs can be listed without a branch that is hard to guess."""
    paired = np.empty(len(places) + 1, np.uint32)
    for slot in range(len(offsets)):
        count, away = 0, offsets[slot]
        for pixel in range(len(places)):
            paired[uint64(count)] = pixel
            count += is_ridge[uint64(places[pixel] + away)]
        down, right = _HEADINGS[slot, 0], _HEADINGS[slot, 1]
        for pair in range(count):
            a = paired[pair]
            b = index[uint64(places[a] + away)]
            at_a, at_b = down * downs[a] + right * rights[a], down * downs[b] + right * rights[b]
            fit = at_a * at_b * at_a * at_b
            for _ in range(2):
                fits = (abs(at_a) > _LEAST_LEAVING) & (abs(at_b) > _LEAST_ARRIVING)
                state, merit = uint64(2 * a + (at_a < 0)), strengths[b] * fit * fit * float32(fits)
                best, known = merits[state], following[state]
                following[state] = known + (merit > best) * (2 * b + (at_b < 0) - known)
                merits[state] = max(best, merit)
                a, b, at_a, at_b = b, a, -at_b, -at_a


@kernel
def _follow(following: np.ndarray, values: np.ndarray, sums: np.ndarray, means: np.ndarray) -> None:
    """A state's sum over k strides is its successor's value, plus that one's sum over k - 1."""
    states = len(following) - 1
    for kind in range(len(values)):
        done = 0
        for step in range(STEPS[-1] + 1):
            before, after = sums[kind, step % 2], sums[kind, 1 - step % 2]
            if step == STEPS[done]:
                for state in range(states):
                    means[done, kind, state] = before[following[state]] * float32(1 / step)
                done += 1
            for state in range(states):
                after[state] = values[kind, state >> 1] + before[following[state]]
