"""Filling the cache of kernels by running them on noise. `compiled.compile_ahead` starts this.

Each group holds the kernels that its work reaches last, so the two processes compile none twice.
"""

import gc
import sys

import numpy as np

import boostviz
from boostviz.boosting.loop import complete
from boostviz.boosting.trees import FeaturePool, TreeLearner
from boostviz.objects.locators import locate


def training() -> None:
    rng = np.random.default_rng(0)
    noise = rng.random((32, 32), np.float32)
    locate(noise, boostviz.Locator(), size=8)
    boostviz.evaluate_objects([boostviz.Detections([(1, 1)], [1])], [np.ones((1, 2))], 1.0)
    features = np.uint8(255 * noise)
    pool = FeaturePool(noise[0, :, None], noise[1], noise[2], np.zeros((32, 3)), features)
    learner = TreeLearner(depth=2, features_per_tree=4)
    draw = boostviz.Filtering(16)(noise[3], noise[4], rng)
    learner.respond(complete(learner.fit(pool, draw, rng)), pool)


def outlines() -> None:
    noise = np.random.default_rng(0).random((32, 32), np.float32)
    found = boostviz.Detections([(16, 16)], [1])
    square = boostviz.Outline((14, 14), np.ones((5, 5), bool))
    boostviz.measure(found.with_columns({"outline": [square]}), noise)
    boostviz.load_model("nuclei").outlined(noise, found)


if __name__ == "__main__":
    gc.disable()  # it would take a tenth of the time
    for group in sys.argv[1:]:
        {"training": training, "outlines": outlines}[group]()
