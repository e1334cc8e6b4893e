"""The pool of labelled pixels that trees learn from."""

from collections.abc import Callable, Sequence

import numpy as np

from boostviz.boosting.loop import Steps
from boostviz.boosting.sampling import systematic
from boostviz.boundaries.patches import Patch
from boostviz.boundaries.ridges.first_stage import RidgeField
from boostviz.boundaries.samples import Samples
from boostviz.features.gathering import gather_features
from boostviz.features.reads import ReadTable
from boostviz.learning.progress import map_in_steps

_BOUNDARY_PREFERENCE = 3


def gather_samples(
    patches: Sequence[Patch],
    field_of: Callable[[Patch], RidgeField],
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
        positive, negative = field.targets(patch.annotation, patch.tolerance)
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
