"""The peer for points: the peaks of a pixel classifier of objects' centres.

Its short cuts, smoothing and threshold are chosen on the scored images, which favours it.
"""

from functools import partial

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt

from boostviz import Detections
from tests.benchmarks.object_sets import F1Curve
from tests.benchmarks.pixel_peer import Peer, quickest

POSITIVES, NEGATIVES = 25_000, 100_000
SMOOTHINGS = (1 / 16, 1 / 8, 1 / 6, 1 / 4)  # in object lengths
BACKGROUND, CENTRE = range(2)


def distances(shape, points):
    elsewhere = np.ones(shape, bool)
    elsewhere[*np.rint(points).astype(int).clip(0, np.subtract(shape, 1)).T] = False
    return distance_transform_edt(elsewhere).ravel() if len(points) else elsewhere.ravel() * np.inf


def training_pixels(examples, size):
    """For each image, the flat indices of some of its pixels, and their classes."""
    rng = np.random.default_rng(0)
    near = [distances(e.image.shape, e.annotation.points) for e in examples]
    centres = POSITIVES / sum(np.sum(d <= size / 6) for d in near)
    background = NEGATIVES / sum(np.sum(d > size / 3) for d in near)
    shares = (centres * (d <= size / 6) + background * (d > size / 3) for d in near)
    drawn = (np.flatnonzero(rng.random(len(share)) < share) for share in shares)
    return [(flat, (d[flat] <= size / 6) * CENTRE) for flat, d in zip(drawn, near, strict=True)]


def maxima(probabilities, size, smoothing):
    smooth = cv2.GaussianBlur(probabilities, (0, 0), smoothing * size)
    around = np.ones((2 * max(1, round(size / 6)) + 1,) * 2, np.uint8)
    peaks = (smooth == cv2.dilate(smooth, around)) & (smooth > 0.02)
    order = np.argsort(-smooth[peaks], kind="stable")
    return Detections(np.argwhere(peaks)[order].astype(float), smooth[peaks][order])


def points(maps, size, smoothing, threshold=0):
    found = maxima(maps.values[CENTRE], size / maps.spacing.mean(), smoothing).above(threshold)
    return Detections(maps.first + found.points * maps.spacing, found.confidence)


def train_peers(data, train, test):
    """The plain peer and the fair one, whose accuracy is their best F1."""
    images, pixels = [e.image for e in train], training_pixels(train, data.size)
    truths = [example.annotation.points for example in test]

    def tuned(maps):
        found = {width: [points(m, data.size, width) for m in maps] for width in SMOOTHINGS}
        curves = {width: F1Curve(own, truths, data.radius) for width, own in found.items()}
        width = max(curves, key=lambda width: curves[width].best)
        chosen = {"size": data.size, "smoothing": width, "threshold": curves[width].best_threshold}
        return curves[width].best, partial(points, **chosen)

    fit = partial(Peer.fit, images, pixels, data.size, settled=[BACKGROUND])
    return quickest(fit, data.size, [example.image for example in test], tuned)
