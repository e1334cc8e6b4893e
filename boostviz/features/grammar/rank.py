"""A percentile filter over any structuring element."""

import numpy as np

from boostviz.compiled import kernel

_BLOCK = 2048
_MANTISSA_BITS = 9
_LOWEST_EXPONENT = 127 - 17  # with five bits of exponent, keys span 2^-17 to 2^15
_SHIFT = 23 - _MANTISSA_BITS
_ZERO = _LOWEST_EXPONENT << _MANTISSA_BITS
_MIDDLE = 1 << 14


def percentile_filter(image: np.ndarray, element: np.ndarray, percent: float) -> np.ndarray:
    """As SciPy's, to three significant digits, and meaningless where the element overhangs."""
    keys, result = np.empty(image.shape, np.int16), np.empty(image.shape, np.float32)
    _to_keys(np.ascontiguousarray(image, np.float32).view(np.int32).ravel(), keys.ravel())
    _from_keys(rank_filter(keys, element, percent).ravel(), result.view(np.int32).ravel())
    return result


def rank_filter(keys: np.ndarray, element: np.ndarray, percent: float) -> np.ndarray:
    """The same for integers from 0, whose type can also hold the element's area. It is exact.

    The answer is found bit by bit for thousands of pixels at once, which vectorises where
    sorting or a sliding histogram does not.
    """
    rows, columns = np.nonzero(element)
    offsets = (rows - len(element) // 2) * keys.shape[1] + columns - element.shape[1] // 2
    rank = keys.dtype.type(min(int(len(offsets) * percent / 100), len(offsets) - 1))
    result = np.full(keys.shape, np.iinfo(keys.dtype).max // 2 + 1, keys.dtype)
    _select(keys.ravel(), offsets, rank, np.iinfo(keys.dtype).max.bit_length(), result.ravel())
    return result


@kernel
def _select(
    keys: np.ndarray, offsets: np.ndarray, rank: int, bits: int, result: np.ndarray
) -> None:
    """`result` starts in the middle of its range, and halves its way to the key of this rank."""
    below = np.zeros(_BLOCK, keys.dtype)
    last, in_fours = len(keys) - offsets[-1], len(offsets) // 4 * 4
    for start in range(-offsets[0], last, _BLOCK):
        trial = result[start : min(start + _BLOCK, last)]
        for power in range(bits - 1, -1, -1):
            for tap in range(0, in_fours, 4):
                a, b = keys[start + offsets[tap] :], keys[start + offsets[tap + 1] :]
                c, d = keys[start + offsets[tap + 2] :], keys[start + offsets[tap + 3] :]
                for i in range(len(trial)):
                    t = trial[i]
                    below[i] += (a[i] < t) + (b[i] < t) + (c[i] < t) + (d[i] < t)
            for tap in range(in_fours, len(offsets)):
                a = keys[start + offsets[tap] :]
                for i in range(len(trial)):
                    below[i] += a[i] < trial[i]
            bit = 1 << power
            for i in range(len(trial)):
                trial[i] += (bit >> 1) - (bit if below[i] > rank else 0)
                below[i] = 0


@kernel
def _to_keys(floats: np.ndarray, keys: np.ndarray) -> None:
    """From the bits of float32 to 15 bits in the same order."""
    for i in range(len(floats)):
        size = min(max(((floats[i] & 0x7FFFFFFF) >> _SHIFT) - _ZERO, 0), _MIDDLE - 1)
        keys[i] = _MIDDLE - size if floats[i] < 0 else _MIDDLE + size


@kernel
def _from_keys(keys: np.ndarray, floats: np.ndarray) -> None:
    for i in range(len(keys)):
        size = abs(keys[i] - _MIDDLE)
        value = (size + _ZERO) << _SHIFT if size else 0
        floats[i] = value | 0x80000000 if keys[i] < _MIDDLE else value
