"""Outlines: accuracy and speed beside the peer, and how few outlines are enough.

Usage: outlines.py [nuclei] [peer] [few] [--model FILE]
"""

import argparse
import resource
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import label

import boostviz
from boostviz import Detections, Example, ObjectAnnotation
from boostviz.boosting.loop import complete
from boostviz.data.annotations.outline import outlines_of, paint_outlines
from boostviz.objects.fills import with_fills_outlined
from boostviz.objects.outlines.guess import GuessingOutliner
from boostviz.objects.outlines.training import learn_outliner
from tests.benchmarks.common import data_root, print_table
from tests.benchmarks.object_sets import NUCLEI

SCORES = "Accuracy at IoU 0.5", "Over 0.5 to 0.9"


def core_timed(function, *args):
    start = time.process_time()
    return function(*args), time.process_time() - start


def load(name, split, **options):
    return boostviz.load_dataset(data_root() / name / split, **options)


def painted(outlines, image):
    labels, outlines = np.zeros(image.shape, np.int32), list(filter(None, outlines))
    paint_outlines(labels, outlines, range(1, len(outlines) + 1))
    return labels


def truths(examples):
    return [painted(example.annotation.outlines, example.image) for example in examples]


def scores(labels, examples):
    figures = boostviz.evaluate_outlines(labels, truths(examples))
    return figures["accuracy"], figures["mean_accuracy"]


def detect_all(model, examples):
    """The label images, and the core-seconds that they took."""
    model.detect(examples[0].image)
    # Fresh images, so that settling their value range is timed too.
    images = [boostviz.as_image(example.image.read_stored()) for example in examples]
    return core_timed(lambda: [painted(model.detect(i).outlines, i) for i in images])


def nuclei(options):
    test = load("dsb-nuclei", "val")
    model, seconds = core_timed(lambda: boostviz.train(load("dsb-nuclei", "train")))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    labels, detecting = detect_all(model, test)
    header = *SCORES, "Threshold", "Training, core-s", "Peak, GB", "Detection, core-s"
    print_table(header, [(*scores(labels, test), model.threshold, seconds, peak, detecting)])


def nuclei_peers(test):
    """The plain peer and the fair one. It draws its pixels from every third image."""
    from tests.benchmarks.outline_peer import train_peers

    train = load("dsb-nuclei", "train")[::3]
    sides = ([example.image for example in train], truths(train))
    return train_peers(*sides, [example.image for example in test], truths(test), NUCLEI.size)


def peer(options):
    test, rows = load("dsb-nuclei", "val"), []
    plain, fair = nuclei_peers(test)
    model = boostviz.load_model(options.model)
    for name, own in (("peer", plain), (f"peer at {fair.cuts}", fair), (options.model, model)):
        labels, detecting = detect_all(own, test)
        rows.append((name, *scores(labels, test), detecting))
    print_table(("Learner", *SCORES, "Detection, core-s"), rows)


def filled(examples, count, seed):
    """Some objects that touch no other, as paint. Nothing else is marked."""
    apart = []
    for example, truth in zip(examples, truths(examples), strict=True):
        sizes = np.bincount((pieces := label(truth > 0, np.ones((3, 3)))[0]).ravel())
        for outline in filter(None, example.annotation.outlines):
            if sizes[pieces[outline.slices][outline.pixels][0]] == outline.pixels.sum():
                apart.append((example.image, outline))
    masks = {}
    for index in np.random.default_rng(seed).permutation(len(apart))[:count]:
        image, outline = apart[index]
        paint_outlines(masks.setdefault(image, np.zeros(image.shape, np.uint8)), [outline], [1])
    return [Example(image, ObjectAnnotation(mask)) for image, mask in masks.items()]


def at_true_centres(outliner, examples):
    labels = []
    for example in examples:
        known = example.annotation
        rows = np.flatnonzero(known.outlines)
        given = Detections(known.points[rows], np.ones(len(rows)))
        size = float(np.median(known.sizes[rows])) if len(rows) else 1
        labels.append(painted(outliner.outline(example.image, given, size).outlines, example.image))
    return scores(labels, examples)


def outlined_cars(split):
    """Their masks hardly ever touch, so each connected piece is a car."""
    examples = []
    for example in load("nwpu-cars", split, labels="masks"):
        outlines = np.array(list(outlines_of(label(example.annotation.mask == 1)[0]).values()))
        points, sizes = [o.centre for o in outlines], np.full(len(outlines), 28.0)
        known = ObjectAnnotation(points=points, sizes=sizes, outlines=outlines)
        examples += [replace(example, annotation=known)] * bool(len(outlines))
    return examples


def few(options):
    """Nuclei of one microscope, and cars: a guess against ten filled objects."""
    cars = [outlined_cars(split) for split in ("train", "val")]
    cells = [
        [e for e in load("dsb-nuclei", split) if e.image.shape == (520, 696)][:8]
        for split in ("train", "val")
    ]
    rows = []
    for name, (train, test) in (("nuclei", cells), ("cars", cars)):
        size = float(np.nanmedian(np.concatenate([e.annotation.sizes for e in train])))
        rows.append((name, "no outlines: the guess", *at_true_centres(GuessingOutliner(), test)))
        runs = []
        for seed in range(3):
            examples = complete(with_fills_outlined(filled(train, 10, seed), size))
            outliner = complete(learn_outliner(examples, seed)) or GuessingOutliner()
            runs.append(at_true_centres(outliner, test))
        rows.append((name, "ten filled objects", *np.mean(runs, axis=0).tolist()))
    print_table(("Objects", "Learned from", *SCORES), rows)


def main():
    parts = {part.__name__: part for part in (nuclei, peer, few)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model", type=Path, default="nuclei")
    options = parser.parse_args()
    boostviz.warm_up("objects")
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
