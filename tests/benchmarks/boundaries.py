"""The `default` and `fast` boundary presets on BSDS500, beside the LightGBM peer.

With `--on test` they learn from train and val; with `--on val`, from train. The peer scores
every pixel. `boundary_speed` times them all.
"""

import argparse
import resource

import boostviz
from boostviz.boundaries.scoring import BoundaryScores, score_image
from tests.benchmarks.common import data_root, print_table, timed

DETECTORS = ("fast", "default", "peer")


def load_bsds(*splits):
    return boostviz.load_dataset(data_root() / "bsds500", "boundaries", splits=splits)


def train_detector(name, examples):
    """A function from an image to its thinned boundaries."""
    if name == "peer":
        from tests.benchmarks.boundary_peer import detect_with_peer, train_peer

        peer = train_peer(examples)
        return lambda image: detect_with_peer(peer, image)
    model = boostviz.train(examples, name)
    return lambda image: model.detect(image).thinned


def score(detect, examples):
    return BoundaryScores([score_image(detect(e.image), e.annotation) for e in examples])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on", choices=["test", "val"], default="test")
    parser.add_argument("--only", nargs="+", choices=DETECTORS, default=DETECTORS)
    options = parser.parse_args()
    learned = load_bsds("train", "val") if options.on == "test" else load_bsds("train")
    boostviz.warm_up("boundaries")

    rows = []
    for name in options.only:
        detect, seconds = timed(train_detector, name, learned)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        scores = score(detect, load_bsds(options.on))
        rows.append([name, scores.ods, scores.ois, scores.ap, round(seconds), f"{peak:.1f}"])
    print_table(["Detector", "ODS", "OIS", "AP", "Training, s", "Peak so far, GB"], rows)


if __name__ == "__main__":
    main()
