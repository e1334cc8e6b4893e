"""Filling the cache of kernels by running them on noise. `compiled.compile_ahead` starts this.

Each group holds the kernels that its work reaches last, so the two processes compile none twice.
"""

import gc
import sys
from typing import Any

import numpy as np

import boostviz
from boostviz.boosting.loop import Round, complete
from boostviz.boosting.trees import FeaturePool, TreeLearner
from boostviz.features.channels import interleave_planes
from boostviz.features.gathering import gather_features
from boostviz.features.reads import Field
from boostviz.learning.forest import Forest
from boostviz.objects.forest.channels import ObjectChannels
from boostviz.objects.forest.table import object_table
from boostviz.objects.locators import locate
from boostviz.window import Window


def training() -> None:
    """One round, in the order in which training needs its kernels."""
    rng = np.random.default_rng(0)
    noise = rng.random((32, 32), np.float32)
    found = locate(noise, boostviz.Locator(), size=8)

    table, whole = object_table(ObjectChannels(bands=1), seed=0), Window.whole(noise.shape)
    planes = rng.integers(0, 256, (table.first_planes[-1], *noise.shape), np.uint8)
    packed, poses = interleave_planes(planes, whole, whole, table.reach), np.zeros(32, np.uint8)
    field = Field(packed, table.reach, poses[None, :, None], noise > 0)
    positions = field.positions(np.arange(32), np.arange(32))
    features = gather_features(table, field, positions, poses)

    pool = FeaturePool(noise[0, :, None], noise[1], noise[2], np.zeros((32, 3)), features)
    learner = TreeLearner(depth=2, features_per_tree=4)
    tree = complete(learner.fit(pool, boostviz.Filtering(16)(noise[3], noise[4], rng), rng))
    learner.respond(tree, pool)
    Forest.of(table, [Round(1, tree, step=1, loss=0)]).margins(field, positions, poses)
    boostviz.evaluate_objects([found], [found.points], 1.0)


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
