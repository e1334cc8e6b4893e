"""Which ridge pixels are boundaries, and the pool of them that trees learn from."""

from collections.abc import Callable, Sequence

import numpy as np

from boostviz.boosting.loop import Steps
from boostviz.boosting.sampling import systematic
from boostviz.boundaries.matching import match_levels
from boostviz.boundaries.patches import Patch
from boostviz.boundaries.samples import Samples
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.features.reads import Field, ReadTable
from boostviz.learning.forest import gather_features
from boostviz.learning.progress import map_in_steps

_BOUNDARY_PREFERENCE = 3


def ridge_targets(
    ridges: np.ndarray, annotation: BoundaryAnnotation, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Weights as a positive and as a negative of each of the (n, 2) ridge pixels.

    Ridges are matched one to one with each annotator, as the benchmark will match them, so a
    stroke need not lie exactly on its edge. A pixel's weight as a positive is the root of the share
    of annotators who marked it. That is a compromise between recall, which counts every
    annotator, and precision, for which one is enough.
    """
    shown = np.ones((1, len(ridges)), bool)
    votes = match_levels(ridges, shown, annotation.boundaries, tolerance)[0][0]
    positive = np.sqrt(votes / np.float32(len(annotation.boundaries)))
    if annotation.labelled is None:
        return positive, 1 - positive
    return positive, (1 - positive) * (annotation.labelled[tuple(ridges.T)] | (votes > 0))


def gather_samples(
    patches: Sequence[Patch],
    field_of: Callable[[Patch], Field],
    table: ReadTable,
    points: int,
    seed: int,
    message: str,
) -> Steps[Samples]:
    """At most `points` weighted samples of the labelled ridge pixels and their mirror images."""
    quota = max(1, points // len(patches))

    def sample(index: int) -> Samples:
        patch, rng = patches[index], np.random.default_rng([seed, index])
        field = field_of(patch)
        ridges = np.argwhere(field.valid)
        positive, negative = ridge_targets(ridges, patch.annotation, patch.tolerance)
        sizes = np.where(positive > 0, _BOUNDARY_PREFERENCE, negative)
        drawn, weight = systematic(np.tile(sizes, 2), quota, rng)
        mirrored, drawn = np.divmod(drawn, max(1, len(ridges)))
        rows, columns = ridges[drawn].T
        poses = field.poses[rows, columns, 0] + table.turns * mirrored
        # Mirroring alone would put the darker side across, so the pose is also turned round.
        poses ^= table.turns // 2 * mirrored
        top, left = patch.window.origin
        return Samples(
            positive[drawn] * weight,
            negative[drawn] * weight,
            np.array([np.full_like(rows, patch.example), rows + top, columns + left], np.int32),
            np.full(len(drawn), patch.held_out),
            gather_features(table, field, field.positions(rows, columns), poses),
        )

    found = yield from map_in_steps(sample, range(len(patches)), message)
    joined = Samples(*(np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True)))
    return joined._replace(places=np.ascontiguousarray(joined.places.T))
