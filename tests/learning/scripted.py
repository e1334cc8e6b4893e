"""A learner whose confidence is whatever a test says, so that the right read-out is known."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

import boostviz
from boostviz.boundaries.training import BoundaryTraining
from boostviz.objects.training import ObjectTraining


@dataclass(frozen=True, eq=False)
class ScriptedScene(boostviz.Scene):
    script: object

    def respond(self, rounds):
        def margins(number, labels):
            confidence = self.script(number, labels)[self.window.slices] if number else 0.5
            return logit(np.clip(confidence, 1e-4, 1 - 1e-4))

        total = np.zeros(self.shape, np.float32)
        for entry in rounds:
            total += margins(entry.number, entry.weak) - margins(entry.number - 1, entry.weak)
        return total[..., None]


@dataclass
class ScriptedScorer(boostviz.Scorer):
    script: object
    bias = 0.0
    describe = store = None

    def scene(self, image, grid, window):
        return ScriptedScene(grid, window, np.ones(window.shape, bool), self.script)


@dataclass
class Memory:
    """A weak learner whose every hypothesis is the labels that its run was given."""

    labels: object

    def fit(self, pool, draw, rng):
        yield from ()
        return self.labels

    def respond(self, weak, pool):
        return np.zeros_like(pool.margins)


def scripted_training(script, examples, validation=None, **changes):
    """A finished run. `script(number, labels)` is the confidence on any image after that round."""
    is_objects = isinstance(examples[0].annotation, boostviz.ObjectAnnotation)

    class Scripted(boostviz.ObjectMethod if is_objects else boostviz.BoundaryMethod):
        restore = None

        def prepare(self, runs, cache):
            yield from ()
            one = np.ones(1, np.float32)
            pool = boostviz.fixed_pool(boostviz.Pool(one[:, None], one, one, np.zeros((1, 3), int)))
            draw, step = boostviz.Filtering(1), boostviz.FixedStep()
            parts = [boostviz.Parts(pool, self.loss, draw, Memory(run), step) for run in runs]
            return ScriptedScorer(script), parts

    settings = (boostviz.ObjectSettings if is_objects else boostviz.BoundarySettings)(**changes)
    kind = ObjectTraining if is_objects else BoundaryTraining
    training = kind(Scripted, examples, settings, validation)
    list(training)
    return training
