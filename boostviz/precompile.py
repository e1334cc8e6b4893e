"""Filling the cache of kernels by running them on noise. `compiled.compile_ahead` starts this.

Each group holds the kernels that its work reaches last, so the two processes compile none twice.
"""

import gc
import sys
from typing import Any

import numpy as np

import boostviz
from boostviz.boosting.loop import complete
from boostviz.boosting.trees import FeaturePool, TreeLearner
from boostviz.objects.locators import locate


def training() -> None:
    rng = np.random.default_rng(0)
    noise = rng.random((32, 32), np.float32)
    found = locate(noise, boostviz.Locator(), size=8)
    boostviz.evaluate_objects([found], [found.points], 1.0)
    features = (255 * noise).astype(np.uint8)
    pool = FeaturePool(noise[0, :, None], noise[1], noise[2], np.zeros((32, 3)), features)
    learner = TreeLearner(depth=2, features_per_tree=4)
    draw = boostviz.Filtering(16)(noise[3], noise[4], rng)
    learner.respond(complete(learner.fit(pool, draw, rng)), pool)


def outlines() -> None:
    noise = np.random.default_rng(0).random((32, 32), np.float32)
    found = boostviz.Detections(np.full((1, 2), 16), np.ones(1))
    square = boostviz.Outline((14, 14), np.ones((5, 5), bool))
    boostviz.measure(found.with_columns({"outline": np.array([square])}), noise)
    # These come second, as they share kernels with the first process, which has those by then.
    model: Any = boostviz.load_model("nuclei")
    model.outlined(noise, found)


if __name__ == "__main__":
    gc.disable()  # it would take a tenth of the time
    for group in sys.argv[1:]:
        {"training": training, "outlines": outlines}[group]()
