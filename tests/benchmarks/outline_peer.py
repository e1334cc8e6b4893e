"""The peer for outlines: a pixel classifier of inside, edge and outside, and a watershed.

Its short cuts and threshold are chosen on the scored images, which favours it.
"""

from functools import partial

import cv2
import numpy as np
from scipy.ndimage import label
from skimage.segmentation import find_boundaries, watershed

import boostviz
from boostviz.data.annotations.outline import outlines_of
from tests.benchmarks.pixel_peer import Peer, quickest

PIXELS = 300_000
THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
LEAST_SEED = 4  # pixels
OUTSIDE, INSIDE, EDGE = range(3)


def grow(maps, threshold):
    """A label image of the maps' window, at the image's own resolution."""
    (down, across), (top, left) = maps.spacing, maps.first - maps.window.origin
    to_image, shape = np.array([[across, 0, left], [0, down, top]]), maps.window.shape[::-1]
    outside, inside = (
        cv2.warpAffine(maps.values[own], to_image, shape, borderMode=cv2.BORDER_REPLICATE)
        for own in (OUTSIDE, INSIDE)
    )
    seeds = label(inside > threshold)[0]
    seeds[np.bincount(seeds.ravel())[seeds] < LEAST_SEED] = 0
    return watershed(-inside, seeds, mask=outside < 0.5)


def objects(maps, threshold):
    outlines = list(outlines_of(grow(maps, threshold), maps.window.origin).values())
    found = boostviz.Detections([outline.centre for outline in outlines], np.ones(len(outlines)))
    return found.with_columns({"outline": np.array(outlines, object)})


def train_peers(images, truths, scored_images, scored_truths, size):
    """The plain peer and the fair one, whose accuracy is the mean over IoUs of 0.5 to 0.9."""
    rng, pixels = np.random.default_rng(0), []
    for truth in truths:
        kinds = np.where(find_boundaries(truth, mode="inner"), EDGE, truth > 0).ravel()
        flat = rng.permutation(len(kinds))[: PIXELS // len(images)]
        pixels.append((flat, kinds[flat]))

    def tuned(maps):
        grown = (([grow(own, threshold) for own in maps], threshold) for threshold in THRESHOLDS)
        accuracy, threshold = max(
            (boostviz.evaluate_outlines(labels, scored_truths)["mean_accuracy"], threshold)
            for labels, threshold in grown
        )
        return accuracy, partial(objects, threshold=threshold)

    fit = partial(Peer.fit, images, pixels, size, settled=[OUTSIDE, INSIDE])
    return quickest(fit, size, scored_images, tuned)
