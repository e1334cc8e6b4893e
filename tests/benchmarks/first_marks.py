"""What a simulated user marks before pressing Train for the first time."""

import cv2
import numpy as np

from boostviz import Example, Label, ObjectAnnotation, Window

IMAGES, CLICKS, STROKES = 3, 25, 8
PATCH = 5  # object lengths


def first_marks(data, examples, seed, strokes=STROKES):
    """Three of the examples, with 25 clicks on random objects and some background strokes."""
    rng = np.random.default_rng(seed)
    chosen = choose_images(examples, rng)
    objects = [(k, point) for k, entry in enumerate(chosen) for point in entry.annotation.points]
    clicks = [[] for _ in chosen]
    for index in rng.permutation(len(objects))[:CLICKS]:
        k, point = objects[index]
        clicks[k].append(click(point, chosen[k].image.shape, data.size, rng))
    masks = [np.zeros(entry.image.shape, np.uint8) for entry in chosen]
    for number in range(strokes):
        k = number % len(chosen)
        start = rng.random(2) * masks[k].shape
        end = start + rng.normal(0, 3 * data.size, 2)
        painted = stroke(masks[k].shape, start, end, data.size, chosen[k].annotation.points)
        masks[k][painted] = Label.BACKGROUND
    return [
        Example(entry.image, ObjectAnnotation(mask, np.reshape(points, (-1, 2))))
        for entry, mask, points in zip(chosen, masks, clicks, strict=True)
    ]


def first_patches(data, examples, seed):
    """Three of the examples, with small squares in which all of about 25 objects are clicked."""
    rng = np.random.default_rng(seed)
    chosen = choose_images(examples, rng)
    objects = [(k, point) for k, entry in enumerate(chosen) for point in entry.annotation.points]
    regions = [[] for _ in chosen]
    inside = [np.zeros(len(entry.annotation.points), bool) for entry in chosen]
    for index in rng.permutation(len(objects)):
        k, point = objects[index]
        middle = point + rng.uniform(-2, 2, 2) * data.size
        square = Window.around(middle[None]).grown(round(PATCH * data.size / 2))
        regions[k].append(square.overlap(Window.whole(chosen[k].image.shape)).outline)
        inside[k] |= square.holds(chosen[k].annotation.points)
        if sum(map(np.count_nonzero, inside)) >= CLICKS:
            break
    marked = []
    for entry, squares, clicked in zip(chosen, regions, inside, strict=True):
        points = [
            click(p, entry.image.shape, data.size, rng) for p in entry.annotation.points[clicked]
        ]
        marked.append(
            Example(entry.image, ObjectAnnotation(points=points, complete_regions=squares))
        )
    return marked


def choose_images(examples, rng):
    """Three random examples that each show objects, and enough of them together."""
    counts = np.array([len(entry.annotation.points) for entry in examples])
    while True:
        chosen = rng.permutation(np.flatnonzero(counts))[:IMAGES]
        if counts[chosen].sum() >= CLICKS:
            return [examples[index] for index in chosen]


def click(point, shape, size, rng):
    """Where a hand lands when it aims at the point."""
    return np.clip(point + rng.normal(0, size / 25, 2).clip(-2, 2), 0, np.subtract(shape, 1))


def stroke(shape, start, end, size, objects, clearance=0.5):
    """The pixels of a brush stroke that keeps off the objects, as a careful user's would."""
    painted = np.zeros(shape, np.uint8)
    cv2.line(painted, xy(start), xy(end), 1, round(size / 2))
    for point in objects:
        cv2.circle(painted, xy(point), round(size * clearance), 0, -1)
    return painted > 0


def xy(point):
    return round(point[1]), round(point[0])
