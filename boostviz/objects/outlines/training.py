"""Learning an outliner from the outlined objects of the training images."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boostviz.boosting.loop import Parts, Progress, Steps, boost_rounds, fixed_pool
from boostviz.boosting.losses import logistic_loss, sigmoid
from boostviz.boosting.sampling import Filtering, systematic
from boostviz.boosting.trees import FeaturePool, TreeLearner
from boostviz.data.dataset import Example
from boostviz.features.filters import blur
from boostviz.features.gathering import gather_features
from boostviz.objects.outlines.boosted import FINE, ROUGH, BoostedOutliner, discs, rough_outlines
from boostviz.objects.outlines.channels import PatchChannels
from boostviz.objects.outlines.lessons import Lessons, OutlinedImage, Syllabus
from boostviz.objects.outlines.patches import Patches, PatchShape
from boostviz.objects.outlines.stage import DECIDED, Stage, read_table
from boostviz.threads import parallel_map

FEWEST_OUTLINES = 5

_LESSONS_OF_EACH, _MOST_LESSONS = 15, 16_000
_PIXELS_OF_EACH = 60  # lesson
_DOING = "Learning the outlines"

# The patches that a stage sees of some lessons, and the margins that it starts from.
_View = Callable[[Lessons], tuple[Patches, np.ndarray]]


def learn_outliner(
    examples: Sequence[Example],
    seed: int,
    effort: float = 1.0,
    sized: bool = False,
    known: BoostedOutliner | None = None,
) -> Steps[BoostedOutliner | None]:
    """None if too few objects are outlined.

    `effort`, up to 1, is the share of the usual lessons and rounds that it spends. `sized` says
    that detections will have sizes of their own. The rough pass of a `known` outliner is kept.
    """
    images = list(map(OutlinedImage.of, examples))
    objects = sum(len(entry.outlines) for entry in images)
    if objects < FEWEST_OUTLINES:
        return None

    def by_objects(with_ten: float, with_thousands: float) -> float:
        return float(np.interp(np.log10(objects), (1, 3.3), (with_ten, with_thousands)))

    # Deep trees learn a few objects by heart, and a few lessons lack the variety of many.
    count = 100 + round(effort * min(_MOST_LESSONS, 300 + _LESSONS_OF_EACH * objects))
    depth, bands = round(by_objects(4.2, 6.4)), images[0].image.channels
    syllabus = Syllabus(images, count, np.random.default_rng(seed), sized, by_objects(1, 0.15))

    def learned(shape: PatchShape, view: _View, rounds: int) -> Steps[Stage]:
        maker = PatchChannels(bands, shape)
        stage = Stage(maker, read_table(maker, by_kind=objects >= 1_000))
        parts = _parts((yield from _pool(stage, list(syllabus.lessons()), view)), depth)
        rounds = max(10, round(rounds * effort * by_objects(0.4, 1)))
        return replace(stage, rounds=tuple((yield from boost_rounds(parts, seed, rounds, _DOING))))

    def as_found(lessons: Lessons) -> tuple[Patches, np.ndarray]:
        return lessons.patches, discs(len(lessons.patches))

    def after_rough(lessons: Lessons) -> tuple[Patches, np.ndarray]:
        return rough_outlines(rough, lessons.read(lessons.patches), lessons.patches)

    rough = known.rough if known else (yield from learned(ROUGH, as_found, 110))
    return BoostedOutliner(rough, (yield from learned(FINE, after_rough, 260)))


def _pool(stage: Stage, plan: Sequence[Lessons], view: _View) -> Steps[FeaturePool]:
    def draw(lessons: Lessons) -> tuple[np.ndarray, ...]:
        rng = np.random.default_rng(lessons.seed)
        patches, rough = view(lessons)
        inside = patches.covered(lessons.outlines).astype(np.float32)
        field = stage.field(lessons.read(patches), patches.sizes, rough)
        # Most is learned near the outline, and where the rough one is wrong.
        soft = blur(inside, 1.5)
        interest = 0.06 + 4 * soft * (1 - soft) + np.abs(inside - sigmoid(rough))
        interest *= _on_image(patches, lessons.image.shape) & (np.abs(rough) < DECIDED)
        places, weights = systematic(interest.ravel(), _PIXELS_OF_EACH * len(patches), rng)
        features = gather_features(stage.table, field, *stage.instances(field, places))
        patch, row, column = np.unravel_index(places, rough.shape)
        where = patches.places[patch, 0, row], patches.places[patch, 1, column]
        origins = np.column_stack([np.full(len(places), lessons.example), *np.rint(where)])
        return features, inside.ravel()[places], weights, origins.T.astype(np.int32)

    drawn = []
    for start in range(0, len(plan), 16):
        yield Progress(_DOING, start / len(plan))
        drawn += parallel_map(draw, plan[start : start + 16])
    features, inside, weights, origins = (np.hstack(part) for part in zip(*drawn, strict=True))
    margins = np.zeros((len(inside), 1), np.float32)
    return FeaturePool(margins, weights * inside, weights * (1 - inside), origins.T, features)


def _on_image(patches: Patches, shape: tuple[int, int]) -> np.ndarray:
    lines = (patches.places > -0.5) & (patches.places < np.array(shape)[:, None] - 0.5)
    return lines[:, 0, :, None] & lines[:, 1, None, :]


def _parts(pool: FeaturePool, depth: int) -> Parts:
    def step(_loss: Any, _pool: Any, _response: Any, _rng: Any, number: int) -> float:
        # Long first steps let the cascade settle the clear pixels after a few trees.
        return float(0.12 + 0.5 * 0.88**number)

    draws = min(25_000, 2_000 + len(pool.margins) // 10)
    learner = TreeLearner(depth, features_per_tree=80, damping=20, longest=2)
    return Parts(fixed_pool(pool), logistic_loss, Filtering(draws), learner, step)
