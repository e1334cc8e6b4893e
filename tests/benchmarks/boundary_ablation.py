"""Which parts earn a place in the `default` boundary preset: one change at a time.

Every variant learns from the same points of half of BSDS500's train, and is scored on val.
"""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from boostviz.boosting.loop import Round, boost, fixed_pool
from boostviz.boosting.losses import SoftFMeasure, bag_logit, sigmoid
from boostviz.boosting.trees import FeaturePool
from boostviz.boundaries.f3boost.appearance import Appearance, descriptor_cues
from boostviz.boundaries.f3boost.descriptor_samples import fit_projections
from boostviz.boundaries.f3boost.projections import response_planes
from boostviz.boundaries.f3boost.spectral import spectral_cues
from boostviz.boundaries.model import BoundaryModel
from boostviz.boundaries.patches import cut_patches
from boostviz.boundaries.ridges.cues import Cue
from boostviz.boundaries.ridges.first_stage import LocalChannels
from boostviz.boundaries.ridges.method import RidgeMethod, ridge_parts
from boostviz.boundaries.ridges.samples import gather_samples
from boostviz.boundaries.ridges.second_stage import ContextChannels
from boostviz.boundaries.ridges.table import read_table
from boostviz.boundaries.scoring import BoundaryScores, score_image
from boostviz.boundaries.settings import DEFAULT
from boostviz.boundaries.tree_sums import sum_of_trees
from boostviz.features.channels import to_bytes
from boostviz.features.gathering import gather_features
from boostviz.features.grammar.drawing import draw_program
from boostviz.features.grammar.planes import PlaneSet
from boostviz.features.grammar.rules import FULL
from boostviz.features.resample import Grid
from boostviz.learning.cache import FeatureCache
from tests.benchmarks.boundaries import load_bsds
from tests.benchmarks.common import print_table

SETTINGS = DEFAULT.changed(rounds=150, learning_rate=0.1, draws=15_000, points=300_000)
BAG = 4  # the ridge's own orientation, and that turned by 45°, 90° and 135°
THRESHOLDS = 24


def finished(steps):
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            return stop.value


@dataclass(frozen=True, eq=False)
class EveryChannel(ContextChannels):
    """The second stage's channels, then grammar programs, SAVE projections and spectral cues."""

    programs: list
    projections: tuple

    @property
    def cues(self):
        return [
            *super().cues,
            *(Cue(f"grammar {index}", 1) for index in range(len(self.programs))),
            *(Cue(f"SAVE {part.name}", 0, 8, "summary") for part in self.projections),
            *(Cue(f"spectral {index}", 0, 8, "summary") for index in range(2)),
        ]

    def field(self, image, grid, window, pad):
        # A second stage fills a plane for each of its cues, so it must not see the added ones.
        second_stage = ContextChannels(self.bands, self.first, self.first_rounds)
        field = second_stage.field(image, grid, window, pad)
        inputs = PlaneSet(3).compute(grid.read(image, window))
        planes = []
        for program in self.programs:
            response = program.evaluate_roughly(inputs)
            planes.append(to_bytes(response - response.mean(), 32 / (response.std() + 1e-9), 128))
        appearance = Appearance.around(image, window, True)
        for cue in descriptor_cues(True):
            own = [part for part in self.projections if part.cue == cue]
            planes += response_planes(appearance.layers(cue), own)
        cues = self.cues
        first = sum(cue.directions for cue in cues[: cues.index(Cue("first stage", 1))])
        strength = (field.planes[first, pad:-pad, pad:-pad] / np.float32(255)) ** 2
        planes += [to_bytes(plane) for cue in spectral_cues(strength / 2) for plane in cue]
        padded = np.pad(planes, ((0, 0), (pad, pad), (pad, pad)), "edge")
        return replace(field, planes=np.concatenate([field.planes, padded]))


def with_turned_copies(table, count):
    """The table, then its first `count` features in each further pose of the bag."""
    mixes, reads = [table.mixes], [table.reads]
    for turn in range(1, BAG):
        turned = table.reads[:count].copy()
        place = (turned[..., 0] + 1j * turned[..., 1]) * np.exp(1j * turn * np.pi / BAG)
        turned[..., 0], turned[..., 1] = place.real, place.imag
        turned[..., 3] += turn
        mixes.append(table.mixes[:count])
        reads.append(turned)
    return replace(table, mixes=np.concatenate(mixes), reads=np.concatenate(reads))


def variants(table, own):
    """For each variant, its rows of the table as (features, bag)."""
    names = [table.channels[int(channel)].name for channel in table.reads[:, 0, 2]]
    base = np.arange(own)

    def having(word):
        return [row for row, name in enumerate(names) if word in name]

    turned = len(table) + np.arange(own * (BAG - 1)).reshape(-1, own)
    return {
        "default": base[:, None],
        "without pooling along contours": np.setdiff1d(base, having("contour"))[:, None],
        "with bags of 4 orientations": np.vstack([base, turned]).T,
        "with the F-measure loss": base[:, None],
        "with 8 grammar channels": np.r_[base, having("grammar")][:, None],
        "with 12 SAVE projections": np.r_[base, having("SAVE")][:, None],
        "with spectral cues": np.r_[base, having("spectral")][:, None],
    }


def instances(features, rows):
    return np.stack([features[column] for column in rows.T], axis=-1).reshape(len(rows), -1)


def fit(name, samples, rows):
    parts = ridge_parts(samples, SETTINGS)
    bias = -2 - np.log(rows.shape[1])
    margins = np.full((len(samples.positive), rows.shape[1]), bias, np.float32)
    pool = FeaturePool(margins, *samples[:3], instances(samples.features, rows))

    parts = replace(parts, draw_pool=fixed_pool(pool))
    if "F-measure" in name:
        # The ridges are thin already, so every false alarm counts.
        parts = replace(parts, loss=SoftFMeasure(kappa=1))
    rounds = (event for event in boost(parts, SETTINGS.seed) if isinstance(event, Round))
    return list(islice(rounds, SETTINGS.rounds)), bias


def main():
    examples, rng = load_bsds("train")[::2], np.random.default_rng(0)
    patches = cut_patches(examples)
    method = RidgeMethod(SETTINGS)
    second = finished(method.learn_scorer(LocalChannels(3), patches, FeatureCache()))
    first, first_rounds = second.maker.first, second.maker.first_rounds
    programs = [draw_program(FULL, PlaneSet(3), rng) for _ in range(8)]
    projections = finished(fit_projections(patches[::4], True, 4, 0))
    maker = EveryChannel(3, first, first_rounds, programs, projections)
    table = read_table(maker.cues)
    rows_of = variants(table, len(second.table))
    table = with_turned_copies(table, len(second.table))

    def field_of(patch):
        return maker.field(patch.image, Grid(patch.image.shape), patch.window, table.reach)

    samples = finished(gather_samples(patches, field_of, table, SETTINGS.points, 0, ""))
    models = {name: fit(name, samples, rows) for name, rows in rows_of.items()}
    one_stage = BoundaryModel(
        settings=SETTINGS,
        method=method,
        channels=3,
        scorer=first,
        rounds=first_rounds,
        threshold=0.5,
    )
    curves = {name: [] for name in [*models, "without the second stage"]}
    for patch in cut_patches(load_bsds("val")):
        field = field_of(patch)
        positions = field.positions(*np.nonzero(field.valid))
        features = gather_features(table, field, positions, field.poses[field.valid, 0])
        maps = {"without the second stage": one_stage.detect(patch.image).thinned}
        for name, (rounds, bias) in models.items():
            margins = sum_of_trees(rounds, instances(features, rows_of[name]), bias)
            maps[name] = np.zeros(patch.window.shape)
            maps[name][field.valid] = sigmoid(bag_logit(margins.reshape(len(positions), -1)))
        for name, thinned in maps.items():
            curves[name].append(score_image(thinned, patch.annotation, THRESHOLDS))
    scores = {name: BoundaryScores(images) for name, images in curves.items()}
    rows = [
        [name, score.ods, f"{score.ods - scores['default'].ods:+.4f}", score.ois, score.ap]
        for name, score in scores.items()
    ]
    print_table(["Variant", "ODS", "Change", "OIS", "AP"], rows)


if __name__ == "__main__":
    main()
