"""Linear filters whose result at a pixel does not depend, even in the last bit, on the tiling.

OpenCV rounds differently in the tail of a row and switches to the DFT for large kernels. A
threshold or a test for a local maximum turns such a bit into a different detection.
"""

import numpy as np

from boostviz.compiled import kernel

_BLOCK = 2048  # outputs that stay in the first-level cache while the taps go by


def correlate(image: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Correlate (h, w) with a kernel of odd sides. Zeros in the kernel cost nothing.

    The result has the image's shape, and is meaningless where the kernel overhangs the edge.
    """
    image = np.ascontiguousarray(image, np.float32)
    rows, columns = np.nonzero(kernel)
    offsets = np.zeros(-(-len(rows) // 4) * 4, np.int64)
    weights = np.zeros(len(offsets), np.float32)
    offsets[: len(rows)] = (rows - kernel.shape[0] // 2) * image.shape[1]
    offsets[: len(rows)] += columns - kernel.shape[1] // 2
    weights[: len(rows)] = kernel[rows, columns]
    result = np.zeros(image.shape, np.float32)
    first, last = -offsets.min(initial=0), image.size - offsets.max(initial=0)
    _add_taps(image.ravel(), offsets, weights, first, last, result.ravel())
    return result


def separable(image: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    """`correlate` with the outer product of two vectors."""
    return correlate(correlate(image, down[:, None]), across[None, :])


@kernel
def _add_taps(
    pixels: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    first: int,
    last: int,
    result: np.ndarray,
) -> None:
    for start in range(first, last, _BLOCK):
        sums = result[start : min(start + _BLOCK, last)]
        for tap in range(0, len(offsets), 4):
            a, b = pixels[start + offsets[tap] :], pixels[start + offsets[tap + 1] :]
            c, d = pixels[start + offsets[tap + 2] :], pixels[start + offsets[tap + 3] :]
            wa, wb, wc, wd = weights[tap], weights[tap + 1], weights[tap + 2], weights[tap + 3]
            for i in range(len(sums)):
                sums[i] += (wa * a[i] + wb * b[i]) + (wc * c[i] + wd * d[i])
