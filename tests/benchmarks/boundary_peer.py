"""The peer for boundaries: a pixel classifier as ilastik, Weka and Labkit users get it.

It can take the short cuts that boostviz takes for boundaries: scoring only some of the pixels,
and making the coarse features on a pyramid.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from lightgbm import LGBMClassifier
from skimage.feature import multiscale_basic_features

from boostviz.boundaries.suppression import suppress
from boostviz.features.pyramid import enlarged, reduced
from boostviz.threads import thread_count

BOUNDARY_PIXELS, OTHER_PIXELS = 500, 1_000
BETWEEN = np.array([[0, 1, 0], [1, 4, 1], [0, 1, 0]]) / 4


def peer_features(image, pyramid=False, workers=None):
    """(h, w, features), at scales of 1 to 16. From a pyramid, they are of every second pixel."""
    options = {"sigma_min": 1, "channel_axis": -1, "workers": workers or thread_count()}
    if not pyramid:
        return multiscale_basic_features(image.read(), sigma_max=16, **options)
    finest, *others = (
        multiscale_basic_features(np.atleast_3d(level), sigma_max=1, **options)
        for level in reduced(image.read(), 4)
    )
    coarse = (enlarged(own, others[0].shape[:2], times) for times, own in enumerate(others))
    return np.dstack([finest[::2, ::2], *coarse])


class PixelPeer(NamedTuple):
    booster: Any
    pyramid: bool = False
    lattice: bool = False  # whether it scores only every second row and column
    chessboard: bool = False  # whether it scores only half of those, and interpolates the others

    @classmethod
    def fit(cls, examples, choose, pyramid=False):
        """`choose(annotation, step, rng)` gives flat indices into a lattice, and their classes."""
        rng, samples, classes = np.random.default_rng(0), [], []
        for example in examples:
            features = peer_features(example.image, pyramid)
            pixels, own = choose(example.annotation, 1 + pyramid, rng)
            samples.append(features.reshape(-1, features.shape[2])[pixels])
            classes.append(own)
        peer = LGBMClassifier(n_estimators=200, n_jobs=thread_count(), random_state=0, verbose=-1)
        return cls(peer.fit(*map(np.concatenate, (samples, classes))).booster_, pyramid, pyramid)

    def probability(self, image, workers=None):
        features = peer_features(image, self.pyramid, workers)
        features = features[::2, ::2] if self.lattice and not self.pyramid else features
        found = np.zeros(features.shape[:2], np.float32)
        scored = np.indices(found.shape).sum(axis=0) % (1 + self.chessboard) == 0
        rows = features[scored] if self.chessboard else features.reshape(found.size, -1)
        found[scored] = self.booster.predict(rows, num_threads=workers or thread_count())
        found = cv2.filter2D(found, -1, BETWEEN) if self.chessboard else found
        return enlarged(found, image.shape, self.lattice)


def train_peer(examples, pyramid=False):
    def choose(annotation, step, rng):
        marked = annotation.boundaries.any(axis=0)[::step, ::step].ravel()
        wanted = (marked, BOUNDARY_PIXELS), (~marked, OTHER_PIXELS)
        pixels = np.hstack([rng.permutation(np.flatnonzero(own))[:count] for own, count in wanted])
        return pixels, marked[pixels]

    return PixelPeer.fit(examples, choose, pyramid)


def detect_with_peer(peer, image, workers=None):
    """The thinned boundary strength."""
    return suppress(peer.probability(image, workers))
