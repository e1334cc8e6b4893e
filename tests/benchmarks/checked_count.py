"""The total after 30 checked squares: `python -m tests.benchmarks.checked_count [--learning N]`.

A simulated user trains a first model and answers each square from the set's own points.
"""

import argparse
from dataclasses import replace

import numpy as np

import boostviz
from boostviz import CountCheck, Example, ObjectAnnotation, search_images, with_checked_square
from boostviz.results.table import Detections
from tests.benchmarks.common import print_table
from tests.benchmarks.first_marks import first_marks
from tests.benchmarks.object_sets import SETS

SQUARES, SEEDS = 30, 3


def spoiled(search, change):
    images = [replace(i, detections=change(k, i)) for k, i in enumerate(search.images)]
    return replace(search, images=images)


def variations(search, truths, rng):
    """The model's search and its truth: as they are, in a larger survey, and with worse models."""

    def scattered(_, image):
        return replace(
            image.detections, points=rng.random((len(image.detections), 2)) * image.shape - 0.5
        )

    def partly_blind(index, image):
        return image.detections if index % 3 else Detections()

    def nearly_right(index, _):
        kept = truths[index][rng.random(len(truths[index])) > 0.03]
        return Detections(kept, np.ones(len(kept)))

    return {
        "first model": (search, truths),
        "first model, images repeated 10 times": (
            replace(search, images=search.images * 10),
            truths * 10,
        ),
        "misses 3%, otherwise right": (spoiled(search, nearly_right), truths),
        "blind on every third image": (spoiled(search, partly_blind), truths),
        "detects at random": (spoiled(search, scattered), truths),
        "detects nothing": (spoiled(search, lambda *_: Detections()), truths),
    }


def run_check(search, truths, seed, learn=None):
    """`learn` gives a new search from the check so far. It is called after every ten squares."""
    check = CountCheck(seed=seed)
    for done in range(SQUARES):
        if learn and done and done % 10 == 0:
            search = learn(check)
        if not (check := check.draw(search)).waiting:
            break
        check = check.record_points(search, truths[check.waiting[0].image])
    return check


def learner(marks, examples, size):
    def learn(check):
        taught = {}
        for square in check.squares[: len(check.answers)]:
            known = taught.get(square.image, ObjectAnnotation())
            truth = examples[square.image].annotation.points
            taught[square.image] = with_checked_square(known, square.window, truth)
        squares = [Example(examples[index].image, known) for index, known in taught.items()]
        model = boostviz.train(marks + squares, size=size)
        return search_images(model, [example.image for example in examples])

    return learn


def figures(check, search, truths):
    truth, estimate = sum(map(len, truths)), check.estimate()
    counts = [answer.count for answer in check.answers]
    area = sum(square.window.area for square in check.squares[: len(counts)])
    return (
        abs(estimate.total / truth - 1),
        estimate.total / truth - 1,
        round(estimate.low) <= truth <= round(estimate.high),
        (estimate.high - estimate.low) / 2 / truth,
        area / sum(np.prod(image.shape) for image in search.images),
        np.mean(counts),
        max(counts),
    )


def report(results):
    header = "Model", "Set", "Checks", "Mean error", "Bias", "Interval holds", "Half width"
    rows = []
    for (model, name), values in results.items():
        *shares, mean, most = np.mean(values, axis=0)
        rows.append(
            [model, name, len(values), *(f"{s:.1%}" for s in shares), f"{mean:.1f}; {most:.0f}"]
        )
    print_table([*header, "Area seen", "Objects a square: mean; most"], rows)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--checks", type=int, default=60, help="for each model")
    parser.add_argument("--learning", type=int, default=0, help="checks that retrain, a model")
    options, results = parser.parse_args(), {}
    for name in options.sets:
        data = SETS[name]
        training, examples = data.load(data.train), data.load(data.test)
        truths = [example.annotation.points for example in examples]
        for seed in range(SEEDS):
            marks = first_marks(data, training, seed)
            model = boostviz.train(marks, size=data.size, seed=seed)
            search = search_images(model, [example.image for example in examples])
            for title, (varied, truth) in variations(
                search, truths, np.random.default_rng(seed)
            ).items():
                for trial in range(options.checks):
                    check = run_check(varied, truth, trial * SEEDS + seed)
                    results.setdefault((title, name), []).append(figures(check, varied, truth))
            for trial in range(options.learning):
                learn = learner(marks, examples, data.size)
                check = run_check(search, truths, trial * SEEDS + seed, learn)
                results.setdefault(("learns from the squares", name), []).append(
                    figures(check, search, truths)
                )
    report(dict(sorted(results.items())))


if __name__ == "__main__":
    main()
