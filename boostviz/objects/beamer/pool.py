"""One run's training pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from boostviz.boosting.pool import Draw, Pool
from boostviz.data.annotations import Label
from boostviz.errors import BoostvizError
from boostviz.objects.beamer.ground import Ground, turned
from boostviz.objects.beamer.scorer import ProgramScene
from boostviz.objects.beamer.sheet import Sheet
from boostviz.objects.beamer.stump import Stump
from boostviz.objects.beamer.targets import balanced_weights, pixel_labels
from boostviz.objects.method import Marked
from boostviz.threads import parallel_map


@dataclass(eq=False)
class PixelPool(Pool):
    atlas: dict[str, np.ndarray]
    in_atlas: np.ndarray  # each point's flat index
    scenes: list[tuple[ProgramScene, np.ndarray]]  # with the flat indices of their points

    @classmethod
    def of(cls, ground: Ground, marked: Sequence[Marked]) -> Self:
        width = next(iter(ground.atlas.values())).shape[1]
        scenes, parts = [], []
        for patch, (top, left) in zip(ground.patches, ground.corners, strict=True):
            example, _, marks = marked[patch.marked]
            labels = turned(pixel_labels(marks, patch.grid, patch.window), patch.turn)
            labels = labels * patch.scene.valid
            shares = np.full(labels.shape, patch.importance, np.float32)
            if marks.annotation.complete:
                # Neighbours in so much background are near copies, so one stands for four.
                thinned = np.zeros_like(shares)
                thinned[::2, ::2] = 4 * patch.importance
                shares = np.where(labels == Label.BACKGROUND, thinned, shares)
            rows, columns = np.nonzero(labels * shares)
            on_grid = np.indices(patch.window.shape) + np.reshape(patch.window.origin, (2, 1, 1))
            points = np.column_stack([turned(axis, patch.turn)[rows, columns] for axis in on_grid])
            places = np.insert(np.rint(patch.grid.to_image(points)), 0, example, axis=1)
            in_atlas = (rows + top) * width + columns + left
            parts.append(
                (labels[rows, columns], shares[rows, columns], places.astype(np.int32), in_atlas)
            )
            if len(rows):
                scenes.append((patch.scene, rows * labels.shape[1] + columns))
        labels, shares, places, in_atlas = map(np.concatenate, zip(*parts, strict=True))
        is_object = labels == Label.OBJECT
        if is_object.all() or not is_object.any():
            raise BoostvizError(
                "The marks on pixels that hold data are all of one class. Mark both objects and "
                "background where the image has data."
            )
        weights = shares * balanced_weights(np.bincount(labels, shares, len(Label)))[labels]
        margins = np.zeros((len(labels), 1), np.float32)
        positive, negative = weights * is_object, weights * ~is_object
        return cls(margins, positive, negative, places, ground.atlas, in_atlas, scenes)

    def votes(self, stump: Stump) -> np.ndarray:
        """Each point's `Vote`, exactly as detection gives it."""
        found = parallel_map(lambda part: part[0].votes(stump).take(part[1]), self.scenes)
        return np.concatenate(found)

    def sheet(self, draw: Draw) -> Sheet:
        weights = draw.gradient.astype(np.float64)
        weights /= np.abs(weights).sum()
        positive, negative = np.maximum(weights, 0), np.maximum(-weights, 0)
        return Sheet(self.atlas, self.in_atlas[draw.instances], positive, negative)
