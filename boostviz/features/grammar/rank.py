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
    """As SciPy's, to three significant digits, and meaningless where the element overhangs.

    The answer is found bit by bit for thousands of pixels at once, which vectorises where
    sorting or a sliding histogram does not.
    """
    rows, columns = np.nonzero(element)
    offsets = (rows - len(element) // 2) * image.shape[1] + columns - element.shape[1] // 2
    rank = min(int(len(offsets) * percent / 100), len(offsets) - 1)
    bits = np.ascontiguousarray(image, np.float32).view(np.int32).ravel()
    result = np.zeros(image.shape, np.float32)
    _select(bits, offsets, rank, result.view(np.int32).ravel())
    return result


@kernel
def _select(bits: np.ndarray, offsets: np.ndarray, rank: int, result: np.ndarray) -> None:
    keys = np.empty(len(bits), np.int16)  # 15 bits, in the order of the floats
    for i in range(len(bits)):
        size = min(max(((bits[i] & 0x7FFFFFFF) >> _SHIFT) - _ZERO, 0), _MIDDLE - 1)
        keys[i] = _MIDDLE - size if bits[i] < 0 else _MIDDLE + size
    trial, below = np.empty(_BLOCK, np.int16), np.empty(_BLOCK, np.int16)
    last, in_fours = len(bits) - offsets[-1], len(offsets) // 4 * 4
    for start in range(-offsets[0], last, _BLOCK):
        count = min(_BLOCK, last - start)
        for i in range(count):
            trial[i], below[i] = _MIDDLE, 0
        for power in range(14, -1, -1):
            for tap in range(0, in_fours, 4):
                a, b = keys[start + offsets[tap] :], keys[start + offsets[tap + 1] :]
                c, d = keys[start + offsets[tap + 2] :], keys[start + offsets[tap + 3] :]
                for i in range(count):
                    t = trial[i]
                    below[i] += (a[i] < t) + (b[i] < t) + (c[i] < t) + (d[i] < t)
            for tap in range(in_fours, len(offsets)):
                a = keys[start + offsets[tap] :]
                for i in range(count):
                    below[i] += a[i] < trial[i]
            bit = 1 << power
            for i in range(count):
                trial[i] += (bit >> 1) - (bit if below[i] > np.int16(rank) else 0)
                below[i] = 0
        out = result[start:]
        for i in range(count):
            size = abs(trial[i] - _MIDDLE)
            value = (size + _ZERO) << _SHIFT if size else 0
            out[i] = value | 0x80000000 if trial[i] < _MIDDLE else value
