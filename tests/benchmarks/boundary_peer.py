"""The peer for boundaries: a pixel classifier as ilastik, Weka and Labkit users get it."""

import numpy as np
from lightgbm import LGBMClassifier
from skimage.feature import multiscale_basic_features

from boostviz.boundaries.suppression import suppress
from boostviz.threads import thread_count

BOUNDARY_PIXELS, OTHER_PIXELS = 500, 1_000


def peer_features(image):
    features = multiscale_basic_features(
        image.read(), sigma_min=1, sigma_max=16, channel_axis=-1, workers=thread_count()
    )
    return features.reshape(-1, features.shape[-1])


def train_peer(examples, seed=0):
    rng = np.random.default_rng(seed)
    samples, labels = [], []
    for example in examples:
        features, marked = peer_features(example.image), example.annotation.boundaries.any(axis=0)
        for label, count in (True, BOUNDARY_PIXELS), (False, OTHER_PIXELS):
            pixels = rng.permutation(np.flatnonzero(marked == label))[:count]
            samples.append(features[pixels])
            labels.append(np.full(len(pixels), label))
    peer = LGBMClassifier(n_estimators=200, n_jobs=thread_count(), random_state=seed, verbose=-1)
    return peer.fit(np.concatenate(samples), np.concatenate(labels)).booster_


def detect_with_peer(peer, image):
    """The thinned boundary strength."""
    strength = peer.predict(peer_features(image), num_threads=thread_count())
    return suppress(strength.reshape(image.shape))
