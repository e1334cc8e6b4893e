"""What each further part does for the default object preset, one at a time, at a small budget.

Usage: object_ablation.py [SET]
"""

import sys
from dataclasses import dataclass, replace

import numpy as np

import boostviz
from boostviz import as_image, register_channel
from boostviz.boosting.losses import SoftFMeasure
from boostviz.boundaries.f3boost.spectral import spectral_cues
from boostviz.features import descriptors
from boostviz.features.filters import blur
from boostviz.features.grammar.drawing import draw_program
from boostviz.features.grammar.planes import PlaneSet
from boostviz.features.grammar.rules import FULL
from boostviz.features.resample import Grid
from boostviz.features.save import Moments, save
from boostviz.objects.forest.channels import ObjectChannels
from boostviz.objects.forest.method import ForestMethod
from boostviz.objects.training import ObjectTraining
from tests.benchmarks.common import print_table, timed
from tests.benchmarks.object_sets import SETS
from tests.benchmarks.objects import detect_all, megapixels, score

ROUNDS = 150


@dataclass(frozen=True)
class BaggedChannels(ObjectChannels):
    def field(self, *where):
        field = super().field(*where)
        mirrored, turn = np.divmod(field.poses, self.turns)
        across = mirrored * self.turns + (turn + self.turns // 4) % self.turns
        return replace(field, poses=np.dstack([field.poses, across]))


class Bagged(ForestMethod):
    def maker(self, bands):
        return BaggedChannels(bands, is_halved=super().maker(bands).is_halved)


class FMeasure(ForestMethod):
    loss = SoftFMeasure(kappa=1)


def registered(name, functions, reach):
    names = [f"{name} {index}" for index in range(len(functions))]
    for channel, function in zip(names, functions, strict=True):
        register_channel(channel, function, reach)
    return names


def grammar_channels(example):
    rng, grey = np.random.default_rng(0), example.image.read().mean(axis=2)

    def channel(program):
        low, high = np.percentile(program.evaluate_roughly({"I": grey}), [1, 99])
        return lambda pixels: (
            (program.evaluate_roughly({"I": pixels.mean(axis=0)}) - low) / (high - low)
        )

    programs = [draw_program(FULL, PlaneSet(1), rng) for _ in range(6)]
    return registered("program", list(map(channel, programs)), 16)


def save_channels(train, scale):
    """Each projection of the descriptor, at the orientation where it is largest."""
    rng, objects, others = np.random.default_rng(0), [], []

    def layers(pixels):
        return descriptors.gradient_layers([pixels.mean(axis=0)])

    for example in train:
        grid, maker = Grid(example.image.shape, scale), ObjectChannels(example.image.channels)
        stack = layers(grid.read(example.image, grid.whole))
        poses = maker.field(example.image, grid, grid.whole, 0).poses[..., 0]
        centres = np.clip(grid.to_grid(example.annotation.points), 0, np.subtract(grid.shape, 1))
        for points, kept in (
            (centres.astype(int), objects),
            (rng.integers(grid.shape, size=(99, 2)), others),
        ):
            turns = poses[tuple(points.T)] % maker.turns * descriptors.ANGLES // maker.turns
            kept += [descriptors.describe(stack, points, (turns + half) % 16) for half in (0, 8)]
    directions, mean = save([Moments.of(np.vstack(part)) for part in (objects, others)], 2, 0.1)

    def channel(direction):
        offset = direction @ mean
        return lambda pixels: (
            np.abs(descriptors.project(layers(pixels), direction[None])[0] - offset).max(axis=0) / 6
        )

    return registered("SAVE", [channel(direction) for direction in directions], 24)


def spectral_channels():
    def channel(pixels):
        contours = descriptors.oriented_contrast(list(pixels), 1.5).max(axis=0)
        return spectral_cues(np.tanh(10 * contours))[0].max(axis=0)

    return registered("spectral", [channel], 0)


def second_stage_channels(first):
    """A small first model's confidence, smoothed."""

    def channel(pixels):
        image = as_image(pixels, channel_axis=0)
        grid = Grid(image.shape)
        confidence = first.method.predictor(first.scorer, first.rounds)(
            first.scorer.scene(image, grid, grid.whole)
        )
        return np.sqrt(blur(confidence, 3))

    return registered("first stage", [channel], 32)


def main(name="nwpu-cars"):
    data = SETS[name]
    train, test, rows = data.load(data.train), data.load(data.test), []

    def run(label, method=ForestMethod, **changes):
        settings = boostviz.preset("objects", size=data.size, rounds=ROUNDS, **changes)
        # Given validation data, no validation run is trained. Nothing is tuned on it.
        training = ObjectTraining(method, train, settings, validation=train[:1])
        _, seconds = timed(list, training)
        found, detecting = detect_all(training.snapshot(), test, threshold=0.003)
        speed = megapixels(test) / detecting
        rows.append((label, score(data, test, found).best, f"{seconds:.0f}", f"{speed:.1f}"))
        print(rows[-1], file=sys.stderr, flush=True)
        return training.snapshot()

    boostviz.warm_up("objects")
    plain = run("The preset")
    run("The preset, another seed", seed=1)
    run("Bags of two orientations", Bagged)
    run("F-measure loss", FMeasure)
    run("Six grammar channels", extra_channels=grammar_channels(train[0]))
    run("Two SAVE projections", extra_channels=save_channels(train, plain.method.scale))
    run("Spectral cue", extra_channels=spectral_channels())
    run("Second stage", extra_channels=second_stage_channels(plain.prefix(20)))
    print_table(("Change", "Best F1", "Training, s", "Mpx/s"), rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
