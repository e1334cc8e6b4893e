"""The `default` and `fast` boundary presets on BSDS500, beside the LightGBM peer.

With `--on test` they learn from train and val; with `--on val`, from train. `--speed` only times
detection, with models that have learned from 40 images and are of the full size.
"""

import argparse
import resource
import time

import boostviz
from boostviz.boundaries.scoring import BoundaryScores, score_image
from boostviz.data.image import as_image
from boostviz.threads import parallel_map, thread_count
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


def seconds_an_image(detect, images):
    """Wall time, one image after another, and processor time."""
    detect(images[0])
    start = time.process_time()
    _, seconds = timed(lambda: [detect(image) for image in images])
    return seconds / len(images), (time.process_time() - start) / len(images)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on", choices=["test", "val"], default="test")
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--only", nargs="+", choices=DETECTORS, default=DETECTORS)
    options = parser.parse_args()
    learned = load_bsds("train", "val") if options.on == "test" else load_bsds("train")
    timing_images = parallel_map(lambda e: as_image(e.image.read_stored()), load_bsds("val")[::10])
    boostviz.warm_up("boundaries")

    accuracy, times = [], {}
    for name in options.only:
        detect, seconds = timed(train_detector, name, learned[:40] if options.speed else learned)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        times[name] = seconds_an_image(detect, timing_images)
        if not options.speed:
            scores = score(detect, load_bsds(options.on))
            accuracy.append(
                [name, scores.ods, scores.ois, scores.ap, round(seconds), f"{peak:.1f}"]
            )
    if accuracy:
        print_table(["Detector", "ODS", "OIS", "AP", "Training, s", "Peak so far, GB"], accuracy)
    rows = [[name, *pair] for name, pair in times.items()]
    for row in rows:
        row += [f"{times['peer'][k] / row[1 + k]:.1f}×" if "peer" in times else "" for k in (0, 1)]
    wall = f"Seconds an image, {thread_count()} thread(s)"
    print_table(["Detector", wall, "Core-seconds", "Speed", "Speed per core"], rows)


if __name__ == "__main__":
    main()
