"""Strength pooled along contours, which are followed round their bends."""

import numpy as np

from boostviz.compiled import kernel

STEPS = (3, 8, 20)
_STRIDE = 4
REACH = _STRIDE * STEPS[-1]

_DOWN, _RIGHT = np.mgrid[-_STRIDE : _STRIDE + 1, -_STRIDE : _STRIDE + 1].reshape(2, -1)
_RING = np.column_stack([_DOWN, _RIGHT])[np.abs(_DOWN**2 + _RIGHT**2 - 14) <= 6]


def pool_along(ridges: np.ndarray, angles: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Means of `values` over the next `STEPS` strides, each way: float32 (steps, 2, values, n).

    `angles` (n,) and `values` (values, n) belong to the n true pixels of `ridges`. A contour goes
    on to the ridge pixel that is best aligned and highest in the first value; past its end, the
    values count as 0.
    """
    padded = np.pad(ridges, _STRIDE)
    places = np.flatnonzero(padded)
    index = np.full(padded.size, -1, np.int32)
    index[places] = np.arange(len(places))
    headings = (_RING / np.hypot(*_RING.T)[:, None]).astype(np.float32)
    tangents = np.column_stack([np.sin(angles), np.cos(angles)])
    # State 2i + 1 is pixel i heading backwards. One more state, with no value, is the end.
    following = np.full(2 * len(places) + 1, 2 * len(places), np.int32)
    _link(places, index, _RING @ (padded.shape[1], 1), headings, tangents, values[0], following)
    per_state = np.pad(np.repeat(values, 2, axis=1), ((0, 0), (0, 1)))
    state, total, means = following[:-1], np.zeros_like(per_state[:, :-1]), []
    for step in range(1, STEPS[-1] + 1):
        total += per_state.take(state, axis=1)
        state = following.take(state)
        if step in STEPS:
            means.append(total / step)
    return np.array(means).reshape(len(STEPS), len(values), -1, 2).transpose(0, 3, 1, 2)


@kernel
def _link(
    places: np.ndarray,
    index: np.ndarray,
    offsets: np.ndarray,
    headings: np.ndarray,
    tangents: np.ndarray,
    strengths: np.ndarray,
    following: np.ndarray,
) -> None:
    best = np.zeros(len(following), np.float32)
    slots = np.empty(len(offsets), np.int64)
    for pixel in range(len(places)):
        count = 0
        for slot in range(len(offsets)):  # listing them first spares a branch that is hard to guess
            slots[count] = slot
            count += index[places[pixel] + offsets[slot]] >= 0
        for slot in slots[:count]:
            other = index[places[pixel] + offsets[slot]]
            down, right = headings[slot, 0], headings[slot, 1]
            leaving = down * tangents[pixel, 0] + right * tangents[pixel, 1]
            arriving = down * tangents[other, 0] + right * tangents[other, 1]
            state, merit = 2 * pixel + (leaving < 0), strengths[other] * (leaving * arriving) ** 4
            if abs(leaving) > 0.63 and abs(arriving) > 0.55 and merit > best[state]:
                best[state], following[state] = merit, 2 * other + (arriving < 0)
