"""Scenes of bright discs, and small models of both tasks trained on them once a session."""

from functools import cache

import cv2
import numpy as np
import PIL.Image

import boostviz
from boostviz import BoundaryAnnotation, Example, ObjectAnnotation, as_image

SIZE = 12
QUICK = {"rounds": 12, "draws": 2_000, "features_per_tree": 40, "learning_rate": 0.4}


def discs(seed, shape=(120, 160)):
    """Pixels, the discs' centres and their mask."""
    rng = np.random.default_rng(seed)
    places = np.mgrid[15 : shape[0] - 10 : 30, 15 : shape[1] - 10 : 30].reshape(2, -1).T
    centres = rng.permutation(places)[: 2 * len(places) // 3]
    centres += rng.integers(-4, 5, centres.shape)
    mask = np.zeros(shape, np.uint8)
    for row, column in centres.tolist():
        cv2.circle(mask, (column, row), SIZE // 2, 1, -1)
    pixels = cv2.GaussianBlur(70 + 120.0 * mask + rng.normal(0, 12, shape), (0, 0), 0.8)
    return pixels.clip(0, 255).astype(np.uint8), centres, mask


def write_picture(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels).save(path)
    return path


def write_scene(path, seed, shape=(120, 160)):
    return write_picture(path, discs(seed, shape)[0])


@cache
def quick_model(task):
    examples = []
    for pixels, centres, mask in map(discs, range(3)):
        objects = ObjectAnnotation(points=centres, complete=True, size=SIZE)
        annotation = objects if task == "objects" else BoundaryAnnotation.from_regions(mask)
        examples.append(Example(as_image(pixels), annotation))
    return boostviz.train(examples, "fast", **QUICK)
