"""Dividing images into squares of about ten objects at most, and drawing some at random."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, Field

from boostviz.audit.search import Search, SearchedImage
from boostviz.window import Window

SQUARES_PER_DRAW = 10
_MOST_DETECTIONS = 12  # in a square. Halving leaves about 7 on average
LONGEST_SIDE = 14  # object lengths, so that the eye takes in even an empty square at once
_NEARLY_EMPTY = 0.25  # the strength of one detection at the threshold

Predictors = tuple[float, float, float, float]  # of a square's count; see `_predictors`


class _Predicted(BaseModel, frozen=True):
    predictors: Predictors
    by_class: dict[str, Predictors] = {}

    def of_class(self, name: str) -> Self:
        """As if only this class were counted."""
        unseen = 0, 0, 0, self.predictors[3]
        return self.model_copy(update={"predictors": self.by_class.get(name, unseen)})

    def with_class_names(self, rename: Callable[[str], str | None]) -> Self:
        by_class: dict[str, Predictors] = {}
        whole = self.predictors
        for old, own in self.by_class.items():
            if new := rename(old):
                by_class[new] = _added(by_class[new], own, 1) if new in by_class else own
            else:
                whole = _added(whole, own, -1)
        return self.model_copy(update={"predictors": whole, "by_class": by_class})


def _added(first: Predictors, second: Predictors, sign: int) -> Predictors:
    """The area is the same for every class."""
    count, strength, cube, _ = (a + sign * b for a, b in zip(first, second, strict=True))
    return count, strength, cube, first[3]


class Square(_Predicted, frozen=True):
    """A window to check. It is up to twice as long as it is wide."""

    image: int = Field(ge=0)  # its place among the check's images
    window: Window
    chance: float = Field(gt=0, le=1)  # that its draw would include it


class SquareDraw(_Predicted, frozen=True):
    """Squares that were drawn together, in random order, from all that were left."""

    squares: tuple[Square, ...] = Field(min_length=1)
    left: int = Field(ge=1)  # how many there were to draw from, over which `predictors` are summed

    def with_each(self, change: Callable[[Any], Any]) -> Self:
        """With its own predictors and those of its squares changed alike."""
        squares = tuple(map(change, self.squares))
        changed: Self = change(self.model_copy(update={"squares": squares}))
        return changed


def draw_squares(
    search: Search, taken: Sequence[Square], rng: np.random.Generator
) -> SquareDraw | None:
    """Draw from what the `taken` squares leave of the images; None if they leave nothing."""
    images, windows, owners = _divide(search, taken)
    if not len(windows):
        return None
    predictors = _predictors(search, images, windows, owners)
    by_class = {
        name: _predictors(search, images, windows, np.where(rows, owners, -1))
        for name, rows in search.table.rows_by_class(search.class_names).items()
    }
    expected = [own[:, 1] for own in by_class.values()] or [predictors[:, 1]]
    weights = _weights(np.array(expected), area=predictors[:, 3])
    chances = inclusion_chances(weights, min(SQUARES_PER_DRAW, len(weights)))
    squares = tuple(
        Square(
            image=images[k],
            window=windows[k].tolist(),
            chance=chances[k],
            predictors=predictors[k],
            by_class={name: own[k] for name, own in by_class.items()},
        )
        for k in rng.permutation(pivotal_sample(chances, rng))
    )
    sums = {name: own.sum(axis=0) for name, own in by_class.items()}
    return SquareDraw(
        squares=squares, left=len(windows), predictors=predictors.sum(axis=0), by_class=sums
    )


def _weights(expected: np.ndarray, area: np.ndarray) -> np.ndarray:
    """How much each square is worth checking, given its expected (classes, squares) objects."""
    # The model may be blind to some objects, so its word counts for no more than area does. The
    # error of a count grows as its square root (Neyman allocation).
    # Each class has the same say, so that a rare one is checked too.
    shares = (expected / np.maximum(expected.sum(axis=1, keepdims=True), 1)).mean(axis=0)
    weights = np.sqrt(shares + area / area.sum())
    # Where objects are rare, the many empty squares must not crowd out the others.
    empty = expected.sum(axis=0) < _NEARLY_EMPTY
    if 0 < weights[~empty].sum() < weights[empty].sum():
        weights[empty] *= weights[~empty].sum() / weights[empty].sum()
    return np.asarray(weights)


def inclusion_chances(weights: np.ndarray, count: int) -> np.ndarray:
    """Chances that sum to `count`, in proportion to the weights except that none exceeds 1."""
    chances = weights * count / weights.sum()
    while chances.max() > 1:
        certain = chances >= 1
        chances[certain] = 1
        if not certain.all():
            chances[~certain] *= (count - certain.sum()) / chances[~certain].sum()
    return chances


def pivotal_sample(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Indices drawn with these chances and spread evenly along them (Deville and Tillé, 1998).

    Neighbours meet in pairs. The winner takes the loser's chance, and is drawn once it has 1.
    """
    indices, drawn = np.arange(len(chances)), []
    while len(indices) > 1:
        if len(indices) % 2:
            indices, chances = np.append(indices, -1), np.append(chances, 0)
        first, both = chances[::2], chances[::2] + chances[1::2]
        full = both >= 1
        luck = rng.random(len(both))
        first_wins = np.where(full, luck * (2 - both) < 1 - chances[1::2], luck * both < first)
        first_wins |= indices[1::2] < 0
        winners, losers = np.where(
            first_wins, indices.reshape(-1, 2).T, indices.reshape(-1, 2).T[::-1]
        )
        drawn.append(winners[full])
        indices, chances = np.where(full, losers, winners), both - full
    return np.concatenate([*drawn, indices[chances > 0.5]])


def _divide(search: Search, taken: Sequence[Square]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The squares that are left, neighbours together: their images and their (n, 4) windows.

    The third array has the square of each of the search's detections, or -1. An image is halved
    again and again across its longer side. The cuts depend only on its shape, so the squares of a
    new model fit round those that an earlier one drew.
    """
    table, count = search.table, len(search.images)
    images, place, depth = np.arange(count), np.zeros(count), np.zeros(count)
    windows = np.array([Window.whole(image.shape) for image in search.images])
    longest = np.array([LONGEST_SIDE * image.size for image in search.images])
    strong = np.flatnonzero(table.confidence >= np.minimum(search.thresholds_of(table), 0.5))
    # Where the model sees nothing, objects may yet be as dense as they are on average.
    largest = 1.5 * _MOST_DETECTIONS * windows[:, 2:].prod(axis=1).sum() / max(len(strong), 1)
    # A taken square is followed through the cuts by its first pixel, as if that were a detection.
    points = np.vstack([table.points, *(square.window.origin for square in taken)])
    owners = np.append(table.columns["image"], [square.image for square in taken]).astype(int)
    taken_areas = np.array([square.window.area for square in taken])
    while True:
        sides = windows[:, 2:] - windows[:, :2]
        areas, holders = sides.prod(axis=1), owners[len(table) :]
        cut = np.bincount(owners[strong], minlength=len(windows)) > _MOST_DETECTIONS
        cut |= (areas > largest) | (sides.max(axis=1) > longest[images])
        cut &= areas > 1
        cut[holders] = areas[holders] > taken_areas
        if not cut.any():
            break
        axes = sides.argmax(axis=1)
        middles = (windows[:, :2] + sides // 2)[np.arange(len(axes)), axes]
        beyond = points[np.arange(len(points)), axes[owners]] + 0.5 >= middles[owners]
        owners = np.where(cut[owners] & beyond, (len(cut) + cut.cumsum() - 1)[owners], owners)
        seconds = windows[cut]
        seconds[np.arange(len(seconds)), axes[cut]] = windows[cut, axes[cut] + 2] = middles[cut]
        depth[cut] += 1
        windows, images = np.vstack([windows, seconds]), np.append(images, images[cut])
        place, depth = np.append(place, (place + 0.5**depth)[cut]), np.append(depth, depth[cut])
    order = np.lexsort((place, images))
    by_image = np.split(windows[order], np.bincount(images).cumsum()[:-1])
    wanted = np.concatenate(list(map(SearchedImage.may_hold_objects, search.images, by_image)))
    order = order[wanted & ~np.isin(order, holders)]
    ranks = np.full(len(windows), -1)
    ranks[order] = np.arange(len(order))
    return images[order], windows[order], ranks[owners[: len(table)]]


def _predictors(
    search: Search, images: np.ndarray, windows: np.ndarray, owners: np.ndarray
) -> np.ndarray:
    """(n, 4): each square's detections, their summed strength, its summed cube, and its area.

    Strength is the square of the confidence, once its odds are scaled to put the threshold at a
    half. The area is in squared object lengths.
    """
    used = (owners >= 0) & search.table.columns["counts"]
    confidence, stated = search.table.confidence[used], search.thresholds_of(search.table)[used]
    threshold = np.clip(stated, 0.01, 0.99)
    above, below = confidence * (1 - threshold), (1 - confidence) * threshold
    strength = (above / (above + below)) ** 2
    values = confidence >= stated, strength, strength**3
    sums = [np.bincount(owners[used], value, len(windows)) for value in values]
    sizes = np.array([image.size for image in search.images])[images]
    return np.column_stack([*sums, (windows[:, 2:] - windows[:, :2]).prod(axis=1) / sizes**2])
