"""The peer for objects: the pixel classifier that ilastik, Weka and Labkit users get.

Its smoothing and threshold are chosen on the test images, which favours it.
"""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.feature import multiscale_basic_features

from boostviz.results.table import Detections
from boostviz.threads import thread_count

POSITIVES, NEGATIVES = 25_000, 100_000
SMOOTHINGS = (1 / 16, 1 / 8, 1 / 6, 1 / 4)  # in object lengths


def features(image):
    stack = multiscale_basic_features(
        image.read(), sigma_min=1, sigma_max=16, channel_axis=-1, workers=thread_count()
    )
    return stack.reshape(-1, stack.shape[-1])


def distances(shape, points):
    pixels = np.indices(shape).reshape(2, -1).T
    return KDTree(points).query(pixels)[0] if len(points) else np.full(len(pixels), np.inf)


def training_pixels(examples, size):
    """For each image, the indices of its positive and its negative pixels."""
    rng = np.random.default_rng(0)
    near = [distances(e.image.shape, e.annotation.points) for e in examples]
    classes = []
    for masks, wanted in (
        ([d <= size / 6 for d in near], POSITIVES),
        ([d > size / 3 for d in near], NEGATIVES),
    ):
        share = wanted / sum(mask.sum() for mask in masks)
        classes.append([np.flatnonzero(mask & (rng.random(len(mask)) < share)) for mask in masks])
    return list(zip(*classes, strict=True))


def fit(stacks, pixels, forest=False):
    rows = [stack[np.concatenate(both)] for stack, both in zip(stacks, pixels, strict=True)]
    labels = [np.repeat([1, 0], list(map(len, both))) for both in pixels]
    if forest:
        from sklearn.ensemble import RandomForestClassifier

        classifier = RandomForestClassifier(100, n_jobs=thread_count(), random_state=0)
    else:
        from lightgbm import LGBMClassifier

        classifier = LGBMClassifier(n_estimators=200, n_jobs=thread_count(), verbose=-1)
    return classifier.fit(np.concatenate(rows), np.concatenate(labels))


def probability(classifier, stack, shape):
    return classifier.predict_proba(stack)[:, 1].reshape(shape).astype(np.float32)


def maxima(probabilities, size, smoothing):
    smooth = ndimage.gaussian_filter(probabilities, smoothing * size)
    peaks = (smooth == ndimage.maximum_filter(smooth, 2 * round(size / 6) + 1)) & (smooth > 0.02)
    order = np.argsort(-smooth[peaks], kind="stable")
    return Detections(np.argwhere(peaks)[order].astype(float), smooth[peaks][order])
