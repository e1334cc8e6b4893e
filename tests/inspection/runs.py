"""Small made-up scenes, and models trained on them once for all tests."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

import boostviz
from boostviz import BoundaryAnnotation, Example, ObjectAnnotation

SIZE = 18
CHANGES = {
    "objects-fast": {"size": SIZE, "rounds": 20},
    "objects-beamer": {"size": SIZE, "rounds": 12, "programs": 12},
    "boundaries-fast": {"rounds": 20},
    "boundaries-f3boost": {"rounds": 12, "draws": 6_000, "projections": 2},
}


class Run(NamedTuple):
    example: Example
    training: object
    model: object  # of every round

    @property
    def image(self):
        return self.example.image


def bars(seed=0, name="bars"):
    """Bright bars at all angles on noise, and their centres."""
    rng = np.random.default_rng(seed)
    centres = (np.indices((6, 8)).reshape(2, -1).T * 32 + 22 + rng.uniform(-4, 4, (48, 2))).round()
    pixels = rng.normal(0.3, 0.04, (204, 268)).astype(np.float32)
    for row, column in centres.astype(int).tolist():
        cv2.ellipse(pixels, (column, row), (SIZE // 2, 4), rng.uniform(0, 180), 0, 360, 0.8, -1)
    return boostviz.as_image(pixels.clip(0, 1), name=name), centres


def cells(seed=0, name="cells"):
    """Flat coloured regions under noise, and their numbers."""
    rng = np.random.default_rng(seed)
    seeds = rng.uniform(0, (96, 128), (7, 2))
    places = np.moveaxis(np.indices((96, 128)), 0, -1)[:, :, None]
    regions = np.linalg.norm(places - seeds, axis=-1).argmin(axis=-1)
    pixels = rng.uniform(0.1, 0.9, (7, 3))[regions] + rng.normal(0, 0.03, (96, 128, 3))
    return boostviz.as_image(np.uint8(255 * pixels.clip(0, 1)), name=name), regions + 1


def example_of(task, seed=0):
    if task == "objects":
        image, centres = bars(seed)
        return Example(image, ObjectAnnotation(points=centres, complete=True))
    image, regions = cells(seed)
    return Example(image, BoundaryAnnotation.from_regions(regions))


def train_on(example, name, validation=None):
    settings = boostviz.preset(*name.split("-"), **CHANGES[name])
    training = boostviz.start_training([example], settings, validation)
    for _ in training:
        pass
    return Run(example, training, training.finish(settings.rounds))


@cache
def trained(name):
    task = name.split("-")[0]
    return train_on(example_of(task), name, [example_of(task, seed=1)])
