"""Small synthetic car parks."""

import cv2
import numpy as np

from boostviz.data.annotations import Label, ObjectAnnotation
from boostviz.data.dataset import Example
from boostviz.data.image import as_image

SIZE = 14


def car_park(seed, shape=(130, 150), colours=((0.85,),)):
    """Pixels, centres and a mask. Cars of the first colour are the objects; others are decoys."""
    rng = np.random.default_rng(seed)
    pixels = np.full((*shape, len(colours[0])), 0.35, np.float32)
    mask, centres = np.zeros(shape, np.uint8), []
    places = [(y, x) for y in range(16, shape[0] - 12, 24) for x in range(16, shape[1] - 12, 24)]
    for place in rng.permutation(places)[: len(places) * 2 // 3]:
        (row, column), kind = place + rng.integers(-3, 4, 2), rng.integers(len(colours))
        outline = (float(column), float(row)), (SIZE, 6), rng.uniform(0, 180)
        cv2.ellipse(pixels, outline, colours[kind], -1)
        if kind == 0:
            cv2.ellipse(mask, outline, int(Label.OBJECT), -1)
            centres.append((row, column))
    pixels += rng.normal(0, 0.06, pixels.shape).astype(np.float32)
    return pixels.clip(0, 1), np.array(centres, float), mask


def example(seed, **options):
    pixels, centres, _ = car_park(seed, **options)
    image = as_image(pixels, channel_axis=-1)
    return Example(image, ObjectAnnotation(points=centres, complete=True))
