"""Small images that are quick to learn."""

from dataclasses import replace

import numpy as np

SIZE = 12


def spots(shape=(96, 128), seed=0):
    """Uint8 pixels of bright spots on noise, and their centres."""
    rng = np.random.default_rng(seed)
    rows, columns = np.mgrid[16 : shape[0] - 8 : 32, 16 : shape[1] - 8 : 32]
    centres = np.column_stack([rows.ravel(), columns.ravel()]) + rng.integers(-4, 5, (rows.size, 2))
    pixels = rng.normal(60, 6, shape)
    offsets = np.hypot(*np.mgrid[-6:7, -6:7])
    for row, column in centres:
        pixels[row - 6 : row + 7, column - 6 : column + 7] += 140 * (offsets < SIZE / 2 - 1)
    return pixels.astype(np.uint8), centres.astype(float)


def train_on_spots(bench, centres, **changes):
    marks = replace(bench.item.objects, points=centres, complete=True)
    bench.session.images.annotate(bench.item, objects=marks)
    return bench.train(**{"rounds": 25, "size": SIZE, "draws": 500, **changes})


def distances(points, others):
    """From each of `others` to the nearest of `points`."""
    return np.linalg.norm(points[:, None] - others, axis=2).min(axis=0)
