"""`f3boost` on the Berkeley set.

python -m tests.benchmarks.f3boost train MODEL         train on `train`; time and memory
python -m tests.benchmarks.f3boost val MODEL           score `val`; time and memory of detection
python -m tests.benchmarks.f3boost test MODEL FIGURE   score `test`, and draw it over gPb-owt-ucm
python -m tests.benchmarks.f3boost tiles MODEL         how much a window changes the result
python -m tests.benchmarks.f3boost compare             the paper's comparisons, at a small budget
"""

import resource
import sys
import time

import numpy as np

import boostviz
from boostviz.boundaries.f3boost.method import F3Method
from boostviz.boundaries.scoring import BoundaryScores, score_image
from boostviz.boundaries.training import BoundaryTraining
from boostviz.inspection.figures import boundary_pr_figure, save_figure
from boostviz.window import Window
from tests.benchmarks.common import data_root, print_table, timed

SMALL_BUDGET = {"rounds": 120, "draws": 100_000}
COMPARISONS = {
    "all four ideas": {},
    "exponential loss": {"loss": "exponential"},
    "annotated orientation, no bags": {"bags": False},
    "fixed subset, no filtering": {"filtering": False},
    "no descriptors": {"projections": 0},
}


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


def compare():
    examples, stores, models = berkeley("train"), {}, {}

    class Comparison(F3Method):
        """Runs with one seed learn the same projections, so they can share their channels."""

        held_patches = 0

        def field_store(self, scorer):
            if self.settings.projections not in stores:
                stores.clear()
                stores[self.settings.projections] = super().field_store(scorer)
            return stores[self.settings.projections]

    for name, change in COMPARISONS.items():
        settings = boostviz.preset("boundaries", "f3boost", **SMALL_BUDGET, **change)
        # Validation data that is never scored: every run keeps all its images and rounds.
        models[name] = BoundaryTraining(Comparison, examples, settings, examples[:1]).run()

    curves = {name: [] for name in models}
    for example in berkeley("val"):
        scenes = {}
        for name, model in models.items():
            if (kind := model.settings.projections) not in scenes:
                scenes[kind] = model.scene(example.image)
            margins = np.float32(model.scorer.bias) + scenes[kind].respond(model.rounds)
            thinned = model.map_of(scenes[kind], margins).thinned
            curves[name].append(score_image(thinned, example.annotation))
    scores = {name: BoundaryScores(found) for name, found in curves.items()}
    print_table(["Run", "ODS", "OIS", "AP"], [[n, s.ods, s.ois, s.ap] for n, s in scores.items()])


if __name__ == "__main__":
    commands = {
        "train": train,
        "val": lambda path: score(path, "val"),
        "test": score_test,
        "tiles": tiles,
        "compare": compare,
    }
    if len(sys.argv) < 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    commands[sys.argv[1]](*sys.argv[2:])
