"""How fast the engine shows any of 300 rounds on a 2048x2048 image, and in how much memory."""

import sys
import time
import tracemalloc

import numpy as np

import boostviz
from boostviz.boosting.loop import complete
from boostviz.data.samples import SAMPLES, sample_folder
from boostviz.inspection.details import class_histograms, round_details
from boostviz.inspection.explanation import explain_click
from boostviz.inspection.rounds import RoundViewer
from tests.benchmarks.common import print_table

SIDE, ROUNDS = 2048, 300
CASES = {
    "cars": ("cars", "default", {}),
    "trees": ("trees", "default", {}),
    "beamer": ("cars", "beamer", {"programs": 3}),
    "boundaries": ("boundaries", "default", {"draws": 2_000}),
    "f3boost": ("boundaries", "f3boost", {"draws": 2_000}),
}


def tiled(values):
    """Repeat the first two axes up to the benchmark's size."""
    rest = [(0, 0)] * (values.ndim - 2)
    return np.pad(values, [(0, SIDE), (0, SIDE), *rest], "wrap")[:SIDE, :SIDE]


def large_example(example):
    image, annotation = boostviz.as_image(tiled(example.image.read())), example.annotation
    if isinstance(annotation, boostviz.BoundaryAnnotation):
        return image, boostviz.BoundaryAnnotation(tiled(annotation.boundaries[0])[None])
    mask = None if annotation.mask is None else tiled(annotation.mask)
    return image, boostviz.ObjectAnnotation(mask, annotation.points, complete=annotation.complete)


def trained(sample, preset, changes):
    examples, facts = boostviz.load_dataset(sample_folder(sample))[:1], SAMPLES[sample]
    size = {"size": facts.size} if facts.task == "objects" else {}
    settings = boostviz.preset(facts.task, preset, rounds=ROUNDS, **size, **changes)
    training = boostviz.start_training(examples, settings)
    for _ in training:
        pass
    return training.snapshot(), examples[0]


def milliseconds(function, arguments, clock):
    times = []
    for argument in arguments:
        start = clock()
        function(argument)
        times.append(1000 * (clock() - start))
    return f"{np.median(times):.0f} / {max(times):.0f}"


def measure(name, clock):
    model, example = trained(*CASES[name])
    image, annotation = large_example(example)
    viewer = RoundViewer(image, annotation=annotation)

    def show(number):
        view = viewer.at(model, number)
        return view.detections if model.task == "objects" else view.thinned

    def show_all(number):
        view = viewer.at(model, number)
        found = view.detections if model.task == "objects" else view.thinned
        return found, view.weights, view.weak

    def take_apart(view):
        details = round_details(view)
        return class_histograms(view), explain_click(view, details.point)

    def show_quickly(number):
        view = complete(viewer.prepare(model, number, quick=True))
        return view.detections if model.task == "objects" else view.thinned

    tracemalloc.start()
    first = milliseconds(show_quickly, [ROUNDS], clock).split()[0]
    walk = milliseconds(show, [ROUNDS], clock).split()[0]
    held = tracemalloc.get_traced_memory()[0]
    jumps = np.random.default_rng(0).integers(1, ROUNDS, 15).tolist()
    for number in jumps:
        show(number)
    later = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    show_all(150)
    return (
        name,
        "{1}×{0}".format(*viewer.window.shape),
        first,
        walk,
        milliseconds(show, [*range(151, 160), *range(158, 149, -1)], clock),
        milliseconds(show_all, range(151, 160), clock),
        milliseconds(show, jumps, clock),
        milliseconds(take_apart, [viewer.at(model)], clock).split()[0],
        f"{held / 2**20:.0f}, {later / 2**20:.0f}",
    )


def main(names, clock=time.perf_counter):
    header = (
        "Model",
        "Window shown",
        "First view of round 300, ms",
        "Then all checkpoints, ms",
        "Step, ms (median / worst)",
        "Step with weights and votes",
        "Jump",
        "Details and explanation",
        "MB before, after 15 jumps",
    )
    print_table(header, [measure(name, clock) for name in names])


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
