"""The `beamer` preset.

python -m tests.benchmarks.beamer [speed|accuracy|strokes]...
python -m tests.benchmarks.beamer printed RESULTS   the paper's comparisons; see --help
"""

import resource
import sys
import time
from collections import defaultdict
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import product

import cv2
import numpy as np

import boostviz
from boostviz.boosting.loop import Round, complete
from boostviz.data.annotations import Label, ObjectAnnotation
from boostviz.data.dataset import Example
from boostviz.data.samples import SAMPLES, sample_folder
from boostviz.features.grammar.drawing import draw_program
from boostviz.features.grammar.rules import FULL
from boostviz.objects.beamer.fitting import post_filters_of
from boostviz.objects.beamer.method import BeamerMethod
from boostviz.objects.confidence_map import ConfidenceMap
from boostviz.objects.locators import Locator, locate
from boostviz.objects.scoring import evaluate_objects, score_curve
from boostviz.objects.training import ObjectTraining
from boostviz.results.table import Detections
from tests.benchmarks.common import print_table, timed
from tests.benchmarks.comparisons import METHODS, over_seeds, paired, parse_options, recorded
from tests.benchmarks.object_sets import SETS
from tests.objects.beamer import reference

FILTERS = ("region", "erosion", "dilation", "median")
VARIANTS = {
    "all": {},
    **{kind: {"post_filters": ["none", kind]} for kind in FILTERS},
    "none": {"post_filters": ["none"]},
    "haar": {"grammar": "haar", "post_filters": ["none"]},
}
# Each names the variant that should win and the other, with a kind of locator if only one may run.
CLAIMS = {
    "Grammar and post-filters over plain Haar": ("all", "haar"),
    "Grammar over Haar, both unfiltered": ("none", "haar"),
    "All four post-filters over none": ("all", "none"),
    **{f"{kind.capitalize()} over none": (kind, "none") for kind in FILTERS},
    "LLM over CC": ("all llm", "all cc"),
    "KDE over CC": ("all kde", "all cc"),
}
CRITERIA = ("cueing", "nearest")
STOPS = 4  # evenly spaced numbers of rounds that validation chooses among


def start(examples, validation=None, **changes):
    settings = boostviz.preset("objects", "beamer", **changes)
    return boostviz.start_training(examples, settings, validation)


def seconds_a_round(training):
    times = [time.perf_counter() for event in training if isinstance(event, Round)]
    return float(np.diff(times).mean())


def reference_round(model, examples, seed):
    """The seconds that SciPy takes over the sample, without the turned copies or validation."""
    scenes = [model.scene(entry.image) for entry in examples]
    targets = [model.targets(s, e.annotation) for s, e in zip(scenes, examples, strict=True)]
    weights = [np.concatenate([w.ravel() for w in side]) for side in zip(*targets, strict=True)]
    rng, settings = np.random.default_rng(seed), model.settings
    programs = [draw_program(FULL, model.scorer.planes, rng) for _ in range(settings.programs)]
    filters = post_filters_of(settings.post_filters, settings.working_size)
    return timed(reference.best_stump, programs, filters, [s.planes for s in scenes], *weights)[1]


def speed():
    examples, size = boostviz.load_dataset(sample_folder("cars")), SAMPLES["cars"].size
    training = start(examples, size=size, rounds=21)
    ours, model = seconds_a_round(training), training.snapshot()
    alone = seconds_a_round(start(examples, examples[:1], size=size, rounds=21))
    plain = reference_round(model, examples, 0)
    print_table(
        ["A round on the car sample", "Seconds", "Times faster"],
        [
            ["SciPy reference", plain, 1.0],
            ["One run", alone, plain / alone],
            ["As Train runs it, with any validation run", ours, plain / ours],
        ],
    )
    confidence = np.tile(model.confidence_map(examples[0].image).values, (4, 4))
    rows = []
    for kind in ("cc", "llm", "kde"):
        seconds = min(timed(locate, confidence, Locator(kind=kind), 14, 0.05)[1] for _ in range(3))
        rows.append([f"{kind.upper()}, ns a pixel", seconds / confidence.size * 1e9])
    rng = np.random.default_rng(0)
    found = Detections(rng.uniform(0, 5000, (100_000, 2)), np.linspace(1, 0, 100_000))
    truth = rng.uniform(0, 5000, (50_000, 2))
    seconds = min(timed(score_curve, [found], [truth], 10)[1] for _ in range(2))
    print_table(["Step", "Time"], [*rows, ["A curve over 100,000 detections, s", seconds]])


def f1_scores(model, examples, radius):
    """F1 at the model's own threshold, and at the best one."""
    truths = [entry.annotation.points for entry in examples]
    found = [model.detect(entry.image, threshold=0.01) for entry in examples]
    own = evaluate_objects([each.above(model.threshold) for each in found], truths, radius)
    return own["f1"], score_curve(found, truths, radius).best_f1


def accuracy(seed=0):
    cars = SETS["nwpu-cars"]
    model, seconds = timed(start(cars.load(cars.train, None), size=cars.size, seed=seed).run)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    scores = f1_scores(model, cars.load(cars.test), cars.radius)
    print_table(
        ["nwpu-cars", "F1", "Best F1", "Rounds", "Locator", "Threshold", "Seconds", "Peak GB"],
        [
            [
                f"seed {seed}",
                *scores,
                len(model.rounds),
                model.locator,
                model.threshold,
                seconds,
                gigabytes,
            ]
        ],
    )


def stroked(entry, size, rng):
    """A dab on each of a dozen objects, and twenty strokes that avoid every object."""
    mask, points = np.zeros(entry.image.shape, np.uint8), entry.annotation.points
    rows, columns = np.indices(mask.shape)
    for row, column in rng.uniform(0, mask.shape, (20, 2)):
        long, short = (abs(rows - row), abs(columns - column))[:: rng.choice([1, -1])]
        mask[(long < 3 * size) & (short < size / 4)] = Label.BACKGROUND
    for row, column in points:
        mask[np.hypot(rows - row, columns - column) < size / 2] = Label.UNLABELLED
    for row, column in rng.permutation(points)[:12]:
        mask[np.hypot(rows - row, columns - column) < size / 8] = Label.OBJECT
    return Example(entry.image, ObjectAnnotation(mask))


def strokes():
    cars, rows = SETS["kit-cars"], []
    avenue, street = cars.load(cars.train), cars.load(cars.test)
    sparse = [stroked(avenue[0], cars.size, np.random.default_rng(0))]
    for name, examples, test in (
        ("12 dabs and 20 strokes, to the scene's other frames", sparse, avenue[1:]),
        ("Every car of avenue, to street", avenue, street),
    ):
        model = start(examples, size=cars.size, rounds=150).run()
        rows.append([name, *f1_scores(model, test, cars.radius)])
    print_table(["kit-cars, 150 rounds", "F1", "Best F1"], rows)


def zoomed(entry, zoom):
    pixels = cv2.resize(entry.image.read(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    mask = cv2.resize(
        entry.annotation.mask, pixels.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
    points = (entry.annotation.points + 0.5) * zoom - 0.5
    return Example(boostviz.as_image(pixels), ObjectAnnotation(mask, points, complete=True))


class Comparison(BeamerMethod):
    """As printed, all runs share one pool of pixels, which remembers a round's programs' images."""

    draw_pool = None

    def assesses_at(self, number):
        return False

    def prepare(self, runs, cache):
        scorer, [parts] = yield from super().prepare(runs, cache)
        if not self.settings.as_printed:
            return scorer, [parts]
        if not Comparison.draw_pool:
            Comparison.draw_pool = parts.draw_pool
            for scene, _ in complete(parts.draw_pool([], None)).scenes:
                vars(scene)["feature"] = lru_cache(2 * self.settings.programs)(scene.feature)
        return scorer, [replace(parts, draw_pool=Comparison.draw_pool)]


def maps_by_stop(model, examples):
    """For each number of rounds that is compared, every image's confidence."""
    scenes = [model.scene(entry.image) for entry in examples]
    follow = model.method.follower(model.scorer, scenes)
    counts = (len(model.rounds) * stop // STOPS for stop in range(1, STOPS + 1))
    return [
        [
            ConfidenceMap(values, s.grid, s.window)
            for values, s in zip(follow(model.rounds[:count]), scenes, strict=True)
        ]
        for count in counts
    ]


def arocs(model, maps, locator, examples, radius):
    found = [each.locate(locator, model.method.working_size, 0.01) for each in maps]
    truths = [entry.annotation.points for entry in examples]
    outlines = [entry.annotation.mask == Label.OBJECT for entry in examples]
    return {c: score_curve(found, truths, radius, c, outlines).aroc for c in CRITERIA}


def validated_arocs(model, validation, test, radius):
    """For each criterion, the test AROC of the rounds and the locator that validation chooses.

    The choice is made among all locators, and among each kind alone.
    """
    maps, test_maps = maps_by_stop(model, validation), maps_by_stop(model, test)
    grid = {
        (stop, locator): arocs(model, maps[stop], locator, validation, radius)
        for stop, locator in product(range(STOPS), model.method.locators)
    }
    tested = cache(lambda stop, locator: arocs(model, test_maps[stop], locator, test, radius))
    figures = defaultdict(dict)
    for kind, criterion in product(("", "cc", "llm", "kde"), CRITERIA):
        own = {key: scores[criterion] for key, scores in grid.items() if kind in ("", key[1].kind)}
        figures[kind][criterion] = tested(*max(own, key=own.get))[criterion]
    return figures


def compare_variants(train, validation, test, radius, **changes):
    """Variants with one seed and grammar draw the same programs, so they are trained in step."""
    settings = boostviz.preset("objects", "beamer", outlines=False, **changes)
    # One validation image spares the validation run.
    trainings = {
        name: ObjectTraining(Comparison, train, settings.changed(**own), validation[:1])
        for name, own in VARIANTS.items()
    }
    rounds = [(event for event in each if isinstance(event, Round)) for each in trainings.values()]
    list(zip(*rounds, strict=True))
    return {
        f"{name} {kind}".strip(): scores
        for name, training in trainings.items()
        for kind, scores in validated_arocs(training.snapshot(), validation, test, radius).items()
    }


def printed(*arguments):
    """Figure 6: learn from three quarters of `train`, validate on the rest, and test on `val`."""
    options, size = parse_options(arguments, rounds=40, programs=15, zoom=0.5)
    cars, zoom = SETS["nwpu-cars"], options.zoom
    known, test = ([zoomed(e, zoom) for e in cars.load(s, None)] for s in (cars.train, cars.test))
    train = [entry for number, entry in enumerate(known) if number % 4]
    common = {"size": cars.size * zoom, "rounds": options.rounds, "programs": options.programs}
    compare = partial(compare_variants, train, known[::4], test, cars.radius * zoom, **common)
    columns = {}
    for method in options.methods:
        seeds = [
            recorded(
                options.results,
                {"paper": "beamer", "method": method, "seed": seed, **size},
                partial(compare, as_printed=method == "printed", seed=seed),
            )
            for seed in options.seeds
        ]
        for criterion in CRITERIA:
            by_name = {name: [own[name][criterion] for own in seeds] for name in seeds[0]}
            columns[f"{METHODS[method]}, {criterion}"] = by_name
    names = *VARIANTS, "all cc", "all llm", "all kde"
    rows = [[name, *(over_seeds(own[name]) for own in columns.values())] for name in names]
    print_table(["AROC", *columns], rows)
    rows = [
        [claim, *(paired(own[winner], own[loser]) for own in columns.values())]
        for claim, (winner, loser) in CLAIMS.items()
    ]
    print_table(["Gain in AROC", *columns], rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["printed"]:
        sys.exit(printed(*sys.argv[2:]))
    parts = {part.__name__: part for part in (speed, accuracy, strokes)}
    for name in sys.argv[1:] or ["speed", "accuracy"]:
        parts[name]()
