"""The pixel classifier that ilastik, Weka and Labkit users get, with boostviz's short cuts.

It reads and resamples images as boostviz does, works in float32, and shares tiles among the
cores. `quickest` then gives it each further short cut that costs it no accuracy.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from skimage.feature import multiscale_basic_features

import boostviz
from boostviz import Detections
from boostviz.features.pyramid import add_doubled
from boostviz.features.resample import Grid
from boostviz.threads import parallel_map, thread_count

ROUNDS, WIDEST_BLUR, TILE = 200, 16, 1024
STAGES = (4, 12, 32, 80)  # rounds after which the cascade settles the clear pixels
SPARED = 0.99  # of the training pixels of each other class, by each stage
CLEAR = 0.9  # the probability of a settled class, between scouts, that needs no scoring
TOLERANCE = 0.01  # of accuracy, which is about the change from one seed to the next


class ShortCuts(NamedTuple):
    zoom: float = 1.0
    step: int = 1  # between the rows, and the columns, that are scored
    cascade: bool = False
    scouts: bool = False  # a quarter of the sites go first, and settle their clear surroundings

    def __str__(self):
        further = ", cascade" * self.cascade + ", scouts" * self.scouts
        return f"zoom {self.zoom:.2g}, step {self.step}{further}"


def short_cuts(size):
    """Quickest first. The coarsest zoom is that of boostviz's halved channels."""
    zoom = min(1, boostviz.preset("objects").working_size / size)
    return [
        ShortCuts(own, step, cascade, scouts)
        for own in (zoom / 2, zoom)
        for step, cascade in ((2, True), (1, True), (2, False))
        for scouts in (True, False)
    ]


def features(pixels, zoom=1, workers=None):
    """Float32 (h, w, features), at the same scales of the image whatever the zoom."""
    scales = {"sigma_min": zoom, "sigma_max": WIDEST_BLUR * zoom, "num_sigma": 5}
    workers = workers or thread_count()
    return multiscale_basic_features(pixels, **scales, channel_axis=-1, workers=workers)


def boost(samples, classes):
    from lightgbm import LGBMClassifier

    learner = LGBMClassifier(n_estimators=ROUNDS, n_jobs=thread_count(), random_state=0, verbose=-1)
    return learner.fit(samples, classes).booster_


def margins(booster, samples, start, end, workers=None):
    """(samples, classes): what these rounds add."""
    rounds = {"start_iteration": start, "num_iteration": end - start}
    added = booster.predict(
        samples, raw_score=True, num_threads=workers or thread_count(), **rounds
    )
    return added if added.ndim == 2 else np.column_stack([np.zeros(len(added)), added])


def lead(margins, own):
    return margins[:, own] - np.delete(margins, own, axis=1).max(axis=1)


class Maps(NamedTuple):
    """Each class's probability on a lattice over a window of an image."""

    values: np.ndarray  # float32 (classes, h, w)
    first: np.ndarray  # where the first site is in the image
    spacing: np.ndarray
    window: boostviz.Window


@dataclass(frozen=True)
class Peer:
    booster: Any
    bars: dict  # for each stage and class, the lead at which a pixel is settled as that class
    size: float
    training_seconds: float
    cuts: ShortCuts
    read_out: Callable[[Maps], Detections] | None = None
    accuracy: Any = None

    @classmethod
    def fit(cls, images, pixels, size, zoom, settled):
        """`pixels` has each image's flat indices and their classes. Some classes are `settled`."""
        start, samples = time.perf_counter(), []
        for image, (flat, _) in zip(images, pixels, strict=True):
            grid = Grid(image.shape, zoom)
            places = grid.to_grid(np.column_stack(np.divmod(flat, image.shape[1])))
            places = np.rint(places).astype(int).clip(0, np.subtract(grid.shape, 1))
            samples.append(features(_read(image, grid, grid.whole), zoom)[*places.T])
        samples, classes = np.concatenate(samples), np.concatenate([own for _, own in pixels])
        booster, bars = boost(samples, classes), {}
        seconds = time.perf_counter() - start
        for stage in STAGES:
            so_far = margins(booster, samples, 0, stage)
            bars[stage] = {own: _bar(lead(so_far, own), classes, own) for own in settled}
        return cls(booster, bars, size, seconds, ShortCuts(zoom))

    def probabilities(self, samples, workers):
        stages = {**(self.bars if self.cuts.cascade else {}), ROUNDS: {}}
        found = np.zeros((len(samples), max(2, self.booster.num_model_per_iteration())), np.float32)
        left, so_far, start = np.arange(len(samples)), found.copy(), 0
        for end, bars in stages.items():
            if len(left):
                so_far += margins(self.booster, samples, start, end, workers)
            for own, bar in bars.items():
                is_open = lead(so_far, own) <= bar
                found[left[~is_open], own] = 1
                left, so_far, samples = left[is_open], so_far[is_open], samples[is_open]
            start = end
        found[left] = softmax(so_far, axis=1) if len(left) else 0
        return found

    def _scored(self, stack, workers):
        found = self.probabilities(stack.reshape(-1, stack.shape[2]), workers)
        return np.ascontiguousarray(found.T).reshape(-1, *stack.shape[:2])

    def _scouted(self, stack, workers):
        scouts = self._scored(stack[::2, ::2], workers)
        values = np.zeros((len(scouts), *stack.shape[:2]), np.float32)
        add_doubled(scouts, values)
        is_open = values[list(self.bars[STAGES[0]])].max(axis=0) < CLEAR
        is_open[::2, ::2] = False
        values[:, is_open] = self.probabilities(stack[is_open], workers).T
        return values

    def maps(self, image, window=None, workers=None):
        grid, step = Grid(image.shape, self.cuts.zoom), self.cuts.step
        window = window or grid.whole
        stack = features(_read(image, grid, window), grid.scale, workers)[::step, ::step]
        values = (self._scouted if self.cuts.scouts else self._scored)(stack, workers)
        first = grid.to_image(np.array(window.origin))
        return Maps(values, first, step * grid.spacing, grid.source(window))

    def detect(self, image):
        grid = Grid(image.shape, self.cuts.zoom)
        context = math.ceil(max(2 * WIDEST_BLUR, self.size) * grid.scale)
        tiles = grid.whole.tiles(TILE)

        def find(tile):
            outer, workers = tile.grown(context).overlap(grid.whole), 1 if tiles[1:] else None
            found = self.read_out(self.maps(image, outer, workers))
            return found.select(tile.holds(grid.to_grid(found.points)))

        _ = image.levels  # settled once, before the threads need them
        return Detections.concatenate(parallel_map(find, tiles))


def quickest(fit, size, images, tuned):
    """The peer with no short cut, and the quickest one that is as accurate on these images.

    `fit(zoom)` trains one. `tuned(maps)` gives the best accuracy, and the read-out that has it.
    """
    fit = cache(fit)

    def tried(cuts):
        peer = replace(fit(cuts.zoom), cuts=cuts)
        accuracy, read_out = tuned([peer.maps(image) for image in images])
        print(f"  The peer at {cuts}: {accuracy:.3f}", flush=True)
        return replace(peer, read_out=read_out, accuracy=accuracy)

    plain = tried(ShortCuts())
    fair = map(tried, short_cuts(size))
    return plain, next((p for p in fair if p.accuracy > plain.accuracy - TOLERANCE), plain)


def _read(image, grid, window):
    return np.moveaxis(grid.read(image, window), 0, -1)


def _bar(leads, classes, own):
    return max(np.quantile(leads[classes == other], SPARED) for other in set(classes) - {own})
