"""`f3boost` on the Berkeley set.

python -m tests.benchmarks.f3boost train MODEL         train on `train`; time and memory
python -m tests.benchmarks.f3boost val MODEL           score `val`; time and memory of detection
python -m tests.benchmarks.f3boost test MODEL FIGURE   score `test`, and draw it over gPb-owt-ucm
python -m tests.benchmarks.f3boost tiles MODEL         how much a window changes the result
python -m tests.benchmarks.f3boost printed RESULTS     the paper's comparisons; see --help
"""

import resource
import sys
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from itertools import product
from typing import ClassVar

import numpy as np

import boostviz
from boostviz.boosting.losses import bag_logit
from boostviz.boundaries.f3boost.channels import bag_field, read_table
from boostviz.boundaries.f3boost.field_store import FieldStore
from boostviz.boundaries.f3boost.method import F3Method
from boostviz.boundaries.f3boost.scorer import F3Scene
from boostviz.boundaries.f3boost.settings import F3Settings
from boostviz.boundaries.patches import spread
from boostviz.boundaries.scoring import BoundaryCurve, BoundaryScores, score_image
from boostviz.boundaries.training import BoundaryTraining
from boostviz.features.descriptors import ORIENTATIONS
from boostviz.features.resample import Grid
from boostviz.inspection.figures import boundary_pr_figure, save_figure
from boostviz.window import Window
from tests.benchmarks.common import data_root, print_table, timed
from tests.benchmarks.comparisons import METHODS, over_seeds, paired, parse_options, recorded

VARIANTS = {
    "all": {},  # the paper's 0.717
    "exponential": {"loss": "exponential"},
    "short steps": {"longest_step": 1},
    "cues": {"projections": 0},  # 0.712
    "cues, fixed subset": {"projections": 0, "filtering": False},
    "cues, fixed subset, no bags": {"projections": 0, "filtering": False, "bags": False},  # 0.700
}
# Each names the variant that should win, and the other.
CLAIMS = {
    "F-measure over exponential loss": ("all", "exponential"),
    "The same, with steps of at most 1": ("short steps", "exponential"),
    "Descriptors": ("all", "cues"),
    "Filtering and bags": ("cues", "cues, fixed subset, no bags"),
    "Filtering": ("cues", "cues, fixed subset"),
    "Bags": ("cues, fixed subset", "cues, fixed subset, no bags"),
}
MOST_SHOWN, THRESHOLDS = 0.1, 29  # the lowest shows this share of the pixels, well past the best F


def berkeley(split):
    return boostviz.load_dataset(data_root() / "bsds500", "boundaries", splits=[split])


def peak_gigabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def train(path):
    examples = berkeley("train")
    model, seconds = timed(boostviz.train, examples, "f3boost")
    model.save(path)
    row = [len(model.rounds), model.held_out.score, seconds, time.process_time(), peak_gigabytes()]
    print_table(["Rounds", "Held-out F", "Seconds", "CPU seconds", "Peak GB"], [row])


def score(path, split):
    model, curves, wall, cpu = boostviz.load_model(path), [], [], []
    for example in berkeley(split):
        before = time.process_time()
        found, seconds = timed(model.detect, example.image)
        wall.append(seconds)
        cpu.append(time.process_time() - before)
        curves.append(score_image(found.thinned, example.annotation))
    scores = BoundaryScores(curves)
    own = np.interp(model.threshold, scores.curve.thresholds, scores.curve.f)
    accuracy = {"ODS": scores.ods, "OIS": scores.ois, "AP": scores.ap, "F, own threshold": own}
    cost = {"Seconds an image": np.median(wall), "CPU seconds": np.median(cpu)}
    row = {"Split": split, **accuracy, **cost, "Peak GB": peak_gigabytes()}
    print_table(list(row), [row.values()])
    return scores


def score_test(path, figure):
    curve = score(path, "test").curve
    official = data_root() / "bsds500-reference" / "gpb-ucm-test-official" / "eval_bdry_thr.txt"
    _, recall, precision, _ = np.loadtxt(official).T
    curves = {"f3boost": (curve.recall, curve.precision), "gPb-owt-ucm": (recall, precision)}
    save_figure(boundary_pr_figure(curves), figure)


def tiles(path):
    """Nine photographs as one image, detected whole and in windows that lie across its tiles."""
    model = boostviz.load_model(path)
    wide = [example.image for example in berkeley("val") if example.image.shape == (321, 481)]
    pixels = np.vstack([np.hstack([i.read() for i in wide[k : k + 3]]) for k in (0, 3, 6)])
    whole, gaps, flips = model.detect(pixels), [], []
    for window in Window.whole(pixels.shape).tiles(400):
        found, expected = (
            model.detect(pixels, window=window).strength,
            whole.strength[window.slices],
        )
        gaps.append(np.abs(found - expected).ravel())
        flips.append(((found > model.threshold) != (expected > model.threshold)).ravel())
    gaps = np.concatenate(gaps)
    row = [float(gaps.mean()), float(np.quantile(gaps, 0.99)), float(np.concatenate(flips).mean())]
    print_table(
        ["Mean change in strength", "99th percentile", "Share crossing the threshold"], [row]
    )


class SharedChannels(FieldStore):
    """Some of another store's channels: those of `maker`, which come first in it."""

    def __init__(self, maker, whole):
        self.maker, self.whole = maker, whole

    def field(self, image, window):
        field = self.whole.field(image, window)
        planes = field.planes[: len(self.maker.channels) * ORIENTATIONS]
        return bag_field(planes, field.pad, field.valid)


class Comparison(F3Method):
    """A method's runs share one set of projections, and so every image's channels."""

    held_patches = 0
    longest_step = None  # the paper gives its line search no range
    stores: ClassVar = {}

    def prepare(self, runs, cache):
        scorer, [parts] = yield from super().prepare(runs, cache)
        step = replace(parts.step, longest=self.longest_step or parts.step.longest)
        return scorer, [replace(parts, step=step)]

    def learn_channels(self, patches, weights):
        settings = self.settings
        if settings.as_printed not in self.stores:
            with_all = F3Method(settings.changed(seed=0, projections=F3Settings().projections))
            maker = yield from with_all.learn_channels(patches, weights)
            self.stores[settings.as_printed] = FieldStore(maker, read_table(maker).reach)
        maker = self.stores[settings.as_printed].maker
        return maker if settings.projections else replace(maker, projections=())

    def field_store(self, scorer):
        return SharedChannels(scorer.maker, self.stores[self.settings.as_printed])


def thinned_scores(model, image):
    """Minus infinity off the crests. As printed, probabilities round to 1, so it is log odds."""
    grid, store = Grid(image.shape), model.method.field_store(model.scorer)
    field = store.field(model.matched(image), grid.whole)
    scene = F3Scene(grid, grid.whole, field.valid, field, model.scorer.table)
    margins = model.scorer.bias + scene.respond(model.rounds)
    thinned = model.method.map_of(scene, margins).thinned
    return np.where(
        thinned > 0, bag_logit(margins) if model.settings.as_printed else thinned, -np.inf
    )


def match_counts(train, test, longest_step=None, **changes):
    """Each test image's counts, at thresholds that show evenly spaced numbers of pixels."""
    settings = boostviz.preset("boundaries", "f3boost", **changes)
    # Validation data that is never scored: every run keeps all its images and rounds.
    training = BoundaryTraining(Comparison, train, settings, train[:1])
    Comparison.longest_step = longest_step
    list(training)
    maps = [thinned_scores(training.snapshot(), entry.image) for entry in test]
    shown = int(MOST_SHOWN * sum(each.size for each in maps))
    best = np.sort(np.concatenate([each[np.isfinite(each)] for each in maps]))[-shown:]
    ranks = (np.searchsorted(best, each, "right") / len(best) for each in maps)
    pairs = zip(ranks, test, strict=True)
    return [score_image(own, entry.annotation, THRESHOLDS).counts.tolist() for own, entry in pairs]


def ods_by_seed(counts, images=slice(None)):
    """From (seeds, images, 4, thresholds)."""
    return [BoundaryCurve(np.arange(THRESHOLDS), own[images].sum(axis=0)).best.f for own in counts]


def gain(winner, loser):
    """By seed, and the 95% interval of its mean when the test images are drawn again."""
    count = len(winner[0])
    draws = np.random.default_rng(0).integers(count, size=(400, count))
    gains = [np.mean(ods_by_seed(winner, d)) - np.mean(ods_by_seed(loser, d)) for d in draws]
    low, high = np.quantile(gains, [0.025, 0.975])
    return paired(ods_by_seed(winner), ods_by_seed(loser)), f"{low:+.3f} to {high:+.3f}"


def printed(*arguments):
    """Sections 3.1 and 5.2, from `images` of `train` to `scored` images of `val`."""
    options, size = parse_options(arguments, images=40, scored=50, rounds=40, draws=100_000)
    train, test = spread(berkeley("train"), options.images), spread(berkeley("val"), options.scored)
    measure = partial(match_counts, train, test, rounds=options.rounds, draws=options.draws)
    found = defaultdict(list)
    for method, seed, name in product(options.methods, options.seeds, VARIANTS):
        if (method, name) != ("default", "short steps"):  # its steps are short already
            run = {"paper": "f3boost", "method": method, "variant": name, "seed": seed, **size}
            own = partial(measure, as_printed=method == "printed", seed=seed, **VARIANTS[name])
            found[method, name].append(np.array(recorded(options.results, run, own)))
    rows = []
    for name in VARIANTS:
        runs = (found[method, name] for method in options.methods)
        rows.append([name, *(over_seeds(ods_by_seed(own)) if own else "" for own in runs)])
    print_table(["ODS", *map(METHODS.get, options.methods)], rows)
    for method in options.methods:
        rows = [
            [claim, *gain(found[method, winner], found[method, loser])]
            for claim, (winner, loser) in CLAIMS.items()
            if found[method, winner]
        ]
        print_table([METHODS[method], "Gain in ODS", "95% interval"], rows)


if __name__ == "__main__":
    commands = {
        "train": train,
        "val": lambda path: score(path, "val"),
        "test": score_test,
        "tiles": tiles,
        "printed": printed,
    }
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
