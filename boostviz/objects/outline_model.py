"""A model's outliner as a model of its own, so that its rounds can be stepped through."""

from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from boostviz.boosting.loop import complete
from boostviz.boosting.losses import sigmoid
from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.annotations.classes import merged_classes
from boostviz.data.annotations.outline import paint_outlines
from boostviz.data.dataset import Example
from boostviz.data.image import Image
from boostviz.errors import BoostvizError
from boostviz.features.reads import Field
from boostviz.features.resample import Grid
from boostviz.learning.forest_scorer import ForestScene, ForestScorer
from boostviz.learning.model_file import Stored
from boostviz.learning.tree_explainer import TreeExplainer
from boostviz.objects.fills import with_fills_outlined
from boostviz.objects.method import ObjectMethod
from boostviz.objects.model import ObjectModel
from boostviz.objects.outlines.boosted import (
    ASKED,
    FINE,
    LENIENCE,
    ROUGH,
    BoostedOutliner,
    rough_outlines,
)
from boostviz.objects.outlines.outliner import Outliner, sizes_of
from boostviz.objects.outlines.patches import Patches
from boostviz.results.table import Detections
from boostviz.window import Window

_OBJECTS_AT_ONCE = 64


def outline_model(model: ObjectModel) -> "OutlineModel | None":
    """The part of a model that draws outlines, as a model to inspect; None if it learned none.

    Its rounds are the outliner's, and its confidence says which pixels lie inside an object. Give
    it to `RoundViewer`, `explain` and the like. After any round it detects the same points.
    """
    if not isinstance(model.outliner, BoostedOutliner):
        return None
    fine = model.outliner.fine
    own: dict[str, Any] = {
        "method": _OutlineMethod(model.settings),
        "scorer": _OutlineScorer(fine.scorer.maker, fine.table, LENIENCE, model, model.outliner),
        "rounds": fine.rounds,
        "held_out": None,
    }
    return OutlineModel(**model.__getstate__() | own)


@dataclass(frozen=True, eq=False)
class _PatchField(Field):
    """Stacked patches, in which each pixel of a window is looked up."""

    lookup: np.ndarray  # (h, w): its position in the planes

    def positions(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.lookup[rows, columns]


@dataclass(frozen=True, eq=False)
class _OutlineScene(ForestScene):
    """Each pixel is scored for the object whose rough outline has the best claim on it."""

    image: Image
    found: Detections
    owners: np.ndarray  # (h, w): that object's row in `found`
    settled: np.ndarray  # bool (h, w): so far inside that the fine pass is not asked


@dataclass(frozen=True, eq=False)
class _OutlineScorer(ForestScorer):
    whole: ObjectModel
    outliner: BoostedOutliner

    @property
    def stages(self) -> int:
        return 2

    def scene(self, image: Image, grid: Grid, window: Window) -> _OutlineScene:
        size = self.whole.size_in(image)
        around = grid.source(window).grown(self.whole.outline_context(size))
        found = replace(self.whole, outliner=None).detect(image, window=around)
        sizes, fine = sizes_of(found, size), self.outliner.fine
        best = np.full(window.shape, -ASKED, np.float32)
        places = np.zeros(window.shape, np.int64)
        fields = []
        for start in range(0, len(found), _OBJECTS_AT_ONCE):
            rows = slice(start, start + _OBJECTS_AT_ONCE)
            seen = Patches(ROUGH, found.points[rows], sizes[rows])
            patches, rough = rough_outlines(self.outliner.rough, seen.read(image), seen)
            fields.append(fine.field(patches.read(image), patches.sizes, rough))
            _take_pixels(patches, rough, start, grid, window, best, places)
        if not fields:
            blank = np.zeros((1, FINE.side, FINE.side), np.float32)
            fields = [fine.field(blank[:, None].repeat(image.channels, axis=1), np.ones(1), blank)]
        stacked = replace(
            fields[0],
            planes=np.concatenate([field.planes for field in fields], axis=1),
            poses=np.concatenate([field.poses for field in fields]),
        )
        lookup, poses = fine.instances(stacked, places)
        valid = np.abs(best) < ASKED
        field = _PatchField(stacked.planes, stacked.pad, poses[..., None], valid, lookup)
        objects = image, found, places // FINE.side**2, best >= ASKED
        return _OutlineScene(grid, window, valid, field, self.table, *objects)


def _take_pixels(
    patches: Patches,
    rough: np.ndarray,
    first: int,
    grid: Grid,
    window: Window,
    best: np.ndarray,
    places: np.ndarray,
) -> None:
    """Where a patch's margin beats `best`, put it there, and its flat pixel in `places`."""
    for index, lines in enumerate(patches.places):
        part = grid.cover(Window.around(lines[:, [0, -1]].T)).overlap(window)
        pixels = np.moveaxis(np.indices(part.shape), 0, -1) + part.origin
        own = np.rint((grid.to_image(pixels) - lines[:, 0]) / patches.steps[index]).astype(int)
        flat = own.clip(0, FINE.side - 1) @ (FINE.side, 1)
        margins, there = rough[index].take(flat), part.within(window).slices
        wins = margins > best[there]
        best[there][wins] = margins[wins]
        places[there][wins] = flat[wins] + (first + index) * FINE.side**2


class _OutlineMethod(ObjectMethod):
    """Says how to read the rounds. They are learned and stored as part of the whole model."""

    explainer = TreeExplainer

    @property
    def scale(self) -> float:
        return FINE.length / self.size

    def confidence(self, scene: Any, margins: np.ndarray) -> np.ndarray:
        return sigmoid(margins[..., 0]) * scene.valid + scene.settled

    def prepare(self, *_: Any) -> Any:
        raise BoostvizError("Outlines are learned with their objects. Train the whole model.")

    def restore(self, stored: Stored, channels: int) -> Any:
        raise BoostvizError("Outlines are stored with their objects. Load the whole model.")


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class OutlineModel(ObjectModel):
    scorer: _OutlineScorer

    @property
    def subject(self) -> str:
        return "outlines"

    @property
    def whole(self) -> ObjectModel:
        """The model that finds the objects and outlines them with these rounds."""
        outliner = self.scorer.outliner
        fine = replace(outliner.fine, rounds=self.rounds)
        return replace(self.scorer.whole, outliner=replace(outliner, fine=fine))

    def prefix(self, rounds: int) -> Self:
        return replace(self, rounds=super().prefix(rounds).rounds)

    def found_in(self, scene: Any) -> Detections:
        """The objects in a scene's window, as these rounds outline them."""
        outliner, image = cast(Outliner, self.whole.outliner), scene.image
        found = outliner.outline(image, scene.found, self.size_in(image), detecting=True)
        return found.select(scene.grid.source(scene.window).holds(found.points))

    def detect(self, image: Any, **options: Any) -> Detections:
        return self.whole.detect(image, **options)

    def outlined(self, image: Any, found: Detections, detecting: bool = False) -> Detections:
        return self.whole.outlined(image, found, detecting)

    def targets(self, scene: Any, annotation: ObjectAnnotation) -> tuple[np.ndarray, np.ndarray]:
        """Only the pixels round a detection that lies in an outlined object have a label."""
        given = Example(scene.image, merged_classes(annotation))
        (example,) = complete(with_fills_outlined([given], self.size_in(scene.image)))
        outlines = list(filter(None, cast(ObjectAnnotation, example.annotation).outlines))
        source = scene.grid.source(scene.window)
        truth = np.zeros(source.shape, np.int32)
        paint_outlines(truth, outlines, range(1, len(outlines) + 1), source.origin)
        pixels = np.moveaxis(np.indices(scene.shape), 0, -1) + scene.window.origin

        def object_at(points: np.ndarray) -> np.ndarray:
            nearest = np.rint(points - source.origin).astype(int).clip(0, np.array(truth.shape) - 1)
            return truth[nearest[..., 0], nearest[..., 1]]

        wanted = np.append(object_at(scene.found.points), 0)[scene.owners]
        inside, known = object_at(scene.grid.to_image(pixels)) == wanted, scene.valid & (wanted > 0)
        return (known & inside).astype(np.float32), (known & ~inside).astype(np.float32)

    def store(self) -> Stored:
        return self.whole.store()
