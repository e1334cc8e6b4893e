"""The first model: trained on a few marks in three images, and scored on all the scored images.

Usage: first_model.py [SET ...] [--seeds N]
"""

import argparse
import time
from functools import partial

import numpy as np

import boostviz
from tests.benchmarks.common import print_table
from tests.benchmarks.first_marks import first_marks, first_patches
from tests.benchmarks.object_sets import SETS, F1Curve

# The marks, and whether the size is given.
PROTOCOLS = {
    "25 clicks, 8 strokes": (first_marks, True),
    "25 clicks, no size": (partial(first_marks, strokes=0), False),
    "complete patches": (first_patches, True),
}
EDGE = 1.5  # pixels


def edge_share(points, examples):
    distances = [
        np.minimum(part, np.subtract(example.image.shape, 1) - part).min(axis=1, initial=np.inf)
        for part, example in zip(points, examples, strict=True)
    ]
    return np.mean(np.concatenate(distances) <= EDGE)


def measure(data, marked, test, size, seed):
    start = time.perf_counter()
    training = boostviz.start_training(marked, boostviz.preset("objects", size=size, seed=seed))
    next(event for event in training if isinstance(event, boostviz.Round))
    training.snapshot().detect(marked[0].image)
    first = time.perf_counter() - start
    model = training.run()
    seconds = time.perf_counter() - start
    truth = [example.annotation.points for example in test]
    weak = [model.detect(example.image, threshold=0.01) for example in test]
    curve, found = F1Curve(weak, truth, data.radius), [d.above(model.threshold) for d in weak]
    error = abs(sum(map(len, found)) / sum(map(len, truth)) - 1)
    edges = edge_share([d.points for d in found], test), edge_share(truth, test)
    return curve.at(model.threshold), curve.best, error, *edges, first, seconds


def cells(figures):
    own, best, error, edge, true_edge, first, seconds = figures
    shares = f"{error:.0%}", f"{edge:.1%} ({true_edge:.1%})"
    return own, best, *shares, f"{first:.1f}", f"{seconds:.1f}"


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args(argv)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    boostviz.warm_up("objects")
    rows = []
    for label, (mark, has_size) in PROTOCOLS.items():
        means = {}
        for data in map(SETS.get, options.sets):
            train, test, size = data.load(data.train), data.load(data.test), has_size * data.size
            runs = [measure(data, mark(data, train, s), test, size or None, s) for s in seeds]
            means[data.name] = np.mean(runs, axis=0).tolist()
        real = [figures for name, figures in means.items() if name != "vgg-cells"]
        means["mean, without vgg-cells"] = np.mean(real or [[np.nan] * 7], axis=0).tolist()
        rows += [(label, name, *cells(figures)) for name, figures in means.items()]
    header = ("Marks", "Set", "F1", "Best F1", "Error of the total", "At the edge (truth)")
    print_table((*header, "First detections, s", "Training, s"), rows)


if __name__ == "__main__":
    main()
