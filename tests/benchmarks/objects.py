"""The object presets beside the peer: accuracy, training time and detection speed.

Usage: objects.py [SET ...] [--presets default fast] [--no-peer] [--seeds N]
"""

import argparse
import time

import numpy as np

import boostviz
from boostviz import Round
from tests.benchmarks import object_peer
from tests.benchmarks.common import print_table, timed
from tests.benchmarks.object_sets import SETS, F1Curve

POINTS_ONLY = {"outlines": False, "merge_classes": True}
CHECKED_ROUNDS = (1, 2, 3, *range(5, 50, 5), 50, 100, 200)


def megapixels(examples):
    return sum(np.prod(example.image.shape) for example in examples) / 1e6


def score(data, test, detections):
    return F1Curve(detections, [example.annotation.points for example in test], data.radius)


def count_error(test, detections):
    pairs = zip(test, detections, strict=True)
    return float(np.mean([abs(len(e.annotation.points) - len(found)) for e, found in pairs]))


def run_peer(data, train, test):
    """Its best F1, its seconds of training, and its megapixels a second."""
    fair = object_peer.train_peers(data, train, test)[1]
    return fair.accuracy, fair.training_seconds, megapixels(test) / detect_all(fair, test)[1]


def train_timed(train, settings, clock=time.perf_counter):
    """The finished model, the seconds at which each round ended, and the seconds in all."""
    start, training = clock(), boostviz.start_training(train, settings)
    ended = [clock() - start for event in training if isinstance(event, Round)]
    return training.finish(), training.snapshot(), ended, clock() - start


def detect_all(model, test, **options):
    # Fresh images, so that settling their value range is timed too.
    arrays = [example.image.read_stored() for example in test]
    return timed(lambda: [model.detect(boostviz.as_image(a), **options) for a in arrays])


def seconds_to_pass(f1, data, test, snapshot, ended):
    for number in (*(n for n in CHECKED_ROUNDS if n < len(ended)), len(ended)):
        if (
            score(data, test, detect_all(snapshot.prefix(number), test, threshold=0.003)[0]).best
            > f1
        ):
            return ended[number - 1]
    return np.inf


def run_preset(data, train, test, name, seed, rival, **changes):
    settings = boostviz.preset("objects", name, size=data.size, seed=seed, **POINTS_ONLY, **changes)
    model, snapshot, ended, seconds = train_timed(train, settings)
    found, detecting = detect_all(model, test)
    curve = score(data, test, detect_all(model, test, threshold=0.003)[0])
    speed = megapixels(test) / detecting
    row = [curve.best, score(data, test, found).f1[-1], count_error(test, found), seconds, speed]
    if rival:
        row += [speed / rival[2], rival[1] / seconds_to_pass(rival[0], data, test, snapshot, ended)]
    print(f"  {data.name} {model} {model.locator} threshold={model.threshold}", flush=True)
    return row


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--presets", nargs="+", default=["default", "fast"])
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args(argv)
    boostviz.warm_up("objects")
    rows = []
    for data in map(SETS.get, options.sets):
        train, test = data.load(data.train), data.load(data.test)
        rival = None if options.no_peer else run_peer(data, train, test)
        if rival:
            rows.append((data.name, "LightGBM peer", rival[0], "", "", *_short(rival[1:]), "", ""))
        runs = [(name, name, train, {}) for name in options.presets]
        if data.name == "nwpu-cars":
            runs.insert(1, ("default, from masks", "default", data.load(data.train, "masks"), {}))
        if data.name == "vgg-cells":
            runs.insert(1, ("default, for counting", "default", train, {"goal": "counting"}))
        for label, name, examples, changes in runs:
            seeds = range(options.seeds * (3 if data.name == "kit-cars" else 1))
            found = [run_preset(data, examples, test, name, s, rival, **changes) for s in seeds]
            means = np.mean(found, axis=0).tolist()
            rows.append((data.name, label, *means[:2], *_short(means[2:])))
    header = ("Set", "Learner", "Best F1", "F1, own threshold", "Count error", "Training, s")
    print_table((*header, "Mpx/s", "× peer's speed", "× sooner to peer's F1"), rows)


def _short(numbers):
    return [f"{number:.3g}" for number in numbers]


if __name__ == "__main__":
    main()
