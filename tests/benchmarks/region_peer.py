"""The peer for regions: a pixel classifier whose map of insides seeds a watershed."""

import numpy as np
from scipy.ndimage import binary_dilation, label
from skimage.segmentation import watershed

from tests.benchmarks.boundary_peer import PixelPeer

PIXELS = 300_000
THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
LEAST_SEED = 20  # pixels


def train_peer(examples, pyramid=False):
    """Regions fill the image, so its classes are the edge and the inside."""

    def choose(annotation, step, rng):
        edge = binary_dilation(annotation.boundaries.any(axis=0), iterations=2)[::step, ::step]
        pixels = rng.permutation(edge.size)[: PIXELS // len(examples)]
        return pixels, ~edge.ravel()[pixels]

    return PixelPeer.fit(examples, choose, pyramid)


def grow_regions(inside, threshold):
    seeds = label(inside > threshold)[0]
    seeds[np.bincount(seeds.ravel())[seeds] < LEAST_SEED] = 0
    return watershed(-inside, seeds)
