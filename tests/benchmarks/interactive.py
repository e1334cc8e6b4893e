"""A simulated user marks one half of a few images. F1 is measured on the other half.

They start with 10 objects and 10 background strokes, then correct five errors at a time: a click
on a missed object or a confuser dab on a false alarm. Usage: interactive.py [PLOT.png] [SEEDS]
"""

import sys

import cv2
import numpy as np
from matplotlib.figure import Figure

import boostviz
from boostviz import Example, Label, ObjectAnnotation, Window
from boostviz.learning.cache import FeatureCache
from tests.benchmarks import object_peer as peer
from tests.benchmarks import pixel_peer
from tests.benchmarks.common import print_table
from tests.benchmarks.first_marks import click, stroke, xy
from tests.benchmarks.object_sets import SETS, F1Curve, match_by_confidence

FIRST_OBJECTS = FIRST_STROKES = 10
CORRECTIONS, MOST_MARKS = 5, 100


def scenes(data):
    if data.name == "kit-cars":
        return [data.load(scene)[0] for scene in ("avenue", "crossing", "street")]
    return data.load("train")[::16]


class User:
    def __init__(self, data, examples, seed):
        self.data, self.rng = data, np.random.default_rng(seed)
        self.images = [example.image for example in examples]
        self.truths = [example.annotation.points for example in examples]
        self.worked = [Window(0, 0, image.shape[0], image.shape[1] // 2) for image in self.images]
        self.masks = [np.zeros(image.shape, np.uint8) for image in self.images]
        self.points = [[] for _ in self.images]
        self.marks = 0
        objects = [(k, p) for k, t in enumerate(self.truths) for p in t[self.worked[k].holds(t)]]
        for index in self.rng.permutation(len(objects))[:FIRST_OBJECTS]:
            self.click(*objects[index])
        for number in range(FIRST_STROKES):
            k = number % len(self.images)
            start = self.rng.random(2) * self.worked[k].shape
            self.paint(k, start, start + self.rng.normal(0, 3 * data.size, 2), Label.BACKGROUND)

    def click(self, k, point):
        self.points[k].append(click(point, self.images[k].shape, self.data.size, self.rng))
        self.marks += 1

    def paint(self, k, start, end, label):
        """A stroke that keeps off the objects and the untouched half, as a careful user's would."""
        clearance = 0.5 if label == Label.BACKGROUND else 0.25
        painted = stroke(self.masks[k].shape, start, end, self.data.size, self.truths[k], clearance)
        painted[:, self.worked[k].right :] = False
        self.masks[k][painted] = label
        self.marks += 1

    def examples(self):
        return [
            Example(image, ObjectAnnotation(mask.copy(), np.reshape(points, (-1, 2))))
            for image, mask, points in zip(self.images, self.masks, self.points, strict=True)
        ]

    def curve(self, found, worked):
        def part(k, points):
            return self.worked[k].holds(points) == worked

        detections = [d.select(part(k, d.points)) for k, d in enumerate(found)]
        truths = [truth[part(k, truth)] for k, truth in enumerate(self.truths)]
        return F1Curve(detections, truths, self.data.radius)

    def correct(self, found):
        """Mend up to five errors, picked at random among those not yet marked."""
        errors = []
        for k, (detections, truth) in enumerate(zip(found, self.truths, strict=True)):
            partners = match_by_confidence(detections.points, truth, self.data.radius)
            marked = np.reshape(self.points[k], (-1, 2))
            for point in np.delete(truth, partners[partners >= 0], axis=0):
                if not (np.hypot(*(marked - point).T) < 3).any():
                    errors.append((k, point, True))
            errors += [(k, point, False) for point in detections.points[partners < 0]]
        errors = [error for error in errors if self.worked[error[0]].holds(error[1][None])[0]]
        for index in self.rng.permutation(len(errors))[:CORRECTIONS]:
            k, point, missed = errors[index]
            self.click(k, point) if missed else self.paint(k, point, point, Label.CONFUSER)


def boostviz_learner(user):
    cache = FeatureCache()

    def learn():
        settings = boostviz.preset("objects", size=user.data.size)
        model = boostviz.start_training(user.examples(), settings, cache=cache).run()
        return [model.detect(image, threshold=0.003) for image in user.images], model.threshold

    return learn


def peer_learner(user):
    stacks, size = [pixel_peer.features(image.read()) for image in user.images], user.data.size

    def learn():
        samples, classes = [], []
        for stack, mask, points in zip(stacks, user.masks, user.points, strict=True):
            cores = np.zeros(stack.shape[:2], np.uint8)
            for point in points:
                cv2.circle(cores, xy(point), round(size / 6), 1, -1)
            for own, pixels in ((peer.CENTRE, cores), (peer.BACKGROUND, mask)):
                samples.append(stack[np.nonzero(pixels)])
                classes += [own] * len(samples[-1])
        booster = pixel_peer.boost(np.concatenate(samples), classes)
        maps = [booster.predict(np.concatenate(own)).reshape(own.shape[:2]) for own in stacks]
        options = [[peer.maxima(m, size, width) for m in maps] for width in peer.SMOOTHINGS]
        # It gets the read-out that is best by the truth of the worked half.
        curves = [user.curve(found, worked=True) for found in options]
        best = np.argmax([curve.best for curve in curves])
        return options[best], curves[best].best_threshold

    return learn


def simulate(data, examples, learner, seed, most=MOST_MARKS):
    """For each step, F1 on the untouched half at the learner's threshold and at the best one."""
    user = User(data, examples, seed)
    learn, scores = learner(user), []
    for _ in range(user.marks, most + 1, CORRECTIONS):
        found, threshold = learn()
        curve = user.curve(found, worked=False)
        scores.append((curve.at(threshold), curve.best))
        user.correct([detections.above(threshold) for detections in found])
    return scores


def main(plot=None, seeds=2):
    marks = np.arange(FIRST_OBJECTS + FIRST_STROKES, MOST_MARKS + 1, CORRECTIONS)
    figure, rows = Figure(figsize=(8, 3), layout="constrained"), []
    for axes, name in zip(figure.subplots(1, 2), ("kit-cars", "urban-trees"), strict=True):
        examples = scenes(SETS[name])
        for label, learner in (("boostviz", boostviz_learner), ("LightGBM peer", peer_learner)):
            runs = [simulate(SETS[name], examples, learner, seed) for seed in range(int(seeds))]
            own, best = np.mean(runs, axis=0).T
            (line,) = axes.plot(marks, own, label=label)
            axes.plot(marks, best, ":", color=line.get_color(), label="at the best threshold")
            shown = np.isin(marks, (20, 30, 50, 100))
            rows.append((name, label, *map("{:.2f} ({:.2f})".format, own[shown], best[shown])))
        axes.set(title=name, xlabel="Marks", ylabel="F1 on the untouched half", ylim=(0, 1))
    figure.axes[1].legend(fontsize=8, loc="lower right")
    print_table(("Set", "Learner", "20 marks", "30", "50", "100"), rows)
    if plot:
        figure.savefig(plot, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
