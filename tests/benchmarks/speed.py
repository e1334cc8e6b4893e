"""Detection from a large image file to a table file, beside the pixel classifier.

Each image is a mosaic of a set's scored images. Accuracy is measured on those images themselves.
"""

import argparse
import itertools
import pickle
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

import boostviz
from boostviz.batch.run import run_batch
from tests.benchmarks import object_peer, outlines
from tests.benchmarks.common import print_table, timed
from tests.benchmarks.object_sets import NUCLEI, SETS
from tests.benchmarks.objects import POINTS_ONLY, detect_all, score

JOBS = ("nwpu-cars", "kit-cars", "dsb-nuclei", "urban-trees", "consep-cells", "outlines")
PATIENCE = 40  # seconds; a peer that would take longer is timed on a part of the mosaic


def write_mosaics(folder, pieces, side):
    """Uncompressed TIFFs: a sample to warm up on, a sixteenth of the mosaic, and all of it."""
    mosaic = np.empty((side, side, pieces[0].shape[2]), np.uint8)
    height, endless = min(map(len, pieces)), itertools.cycle(pieces)
    for top in range(0, side, height):
        left = 0
        while left < side:
            piece = next(endless)[: min(height, side - top), : side - left]
            mosaic[top : top + height, left : left + piece.shape[1]] = piece
            left += piece.shape[1]
    paths = [folder / f"{name}.tif" for name in ("sample", "part", "whole")]
    for path, own in zip(paths, (700, side // 4, side), strict=True):
        bands = {"photometric": "rgb", "extrasamples": [0] * (mosaic.shape[2] - 3)}
        tifffile.imwrite(path, mosaic[:own, :own].squeeze(), **bands if mosaic.shape[2] > 1 else {})
    return paths


def model_of(data, preset, folder):
    if data is NUCLEI and preset == "default":
        return boostviz.load_model("nuclei")
    if not (path := folder / f"{data.name}-{preset}.boostviz").exists():
        changes = {} if data is NUCLEI else {"size": data.size, **POINTS_ONLY}
        boostviz.train(examples_of(data, data.train), preset=preset, **changes).save(path)
    return boostviz.load_model(path)


def peers_of(job, data, test, folder):
    """The peer that only skips every second row and column, and the fair one."""
    if not (path := folder / f"{job}-peers.pickle").exists():
        if job == "outlines":
            peers = outlines.nuclei_peers(test)
        else:
            train = examples_of(data, data.train)[:: 3 if data is NUCLEI else 1]
            peers = object_peer.train_peers(data, train, test)
        path.write_bytes(pickle.dumps(peers))
    plain, fair = pickle.loads(path.read_bytes())
    return replace(plain, cuts=plain.cuts._replace(step=2)), fair


def examples_of(data, split):
    return outlines.load(data.name, split) if data is NUCLEI else data.load(split)


def accuracy(job, data, model, test):
    if job == "outlines":
        return outlines.scores(outlines.detect_all(model, test)[0], test)[1]
    return score(data, test, detect_all(model, test, threshold=0.003)[0]).best


def run_model(model_file, path):
    """How many objects it wrote."""
    events = run_batch(boostviz.load_model(model_file), [path], tempfile.mkdtemp(dir=path.parent))
    return sum(event.count for event in events if hasattr(event, "error"))


def run_peer(peer, path):
    image = boostviz.load_image(path)
    found = peer.detect(image)
    found = found if found.outlines is None else boostviz.measure(found, image)
    found.save(path.with_suffix(".csv"))


def peer_seconds(peer, sample, part, whole):
    """Its seconds for the mosaic, and a star if they are scaled from a part."""
    run_peer(peer, sample)
    scaled = 16 * timed(run_peer, peer, part)[1]
    return (scaled, "*") if scaled > PATIENCE else (timed(run_peer, peer, whole)[1], "")


def run_job(job, options, scratch):
    data = SETS.get(job, NUCLEI)
    test = examples_of(data, data.test)
    peers = peers_of(job, data, test, options.models or scratch)
    pieces = [example.image.read_stored() for example in test]
    if data is NUCLEI:  # they come from many microscopes, so each gets its own black and white
        pieces = [np.uint8(np.rint(255 * example.image.read().clip(0, 1))) for example in test]
    sample, _, whole = paths = write_mosaics(scratch, pieces, options.side)
    rivals = [peer_seconds(peer, *paths) for peer in peers]
    seconds, star = rivals[1]
    yield job, f"peer: {peers[1].cuts}", peers[1].accuracy, "", f"{seconds:.1f}{star}", "", "", ""
    for preset in options.presets:
        model, file = model_of(data, preset, options.models or scratch), scratch / "model.boostviz"
        model = model if job == "outlines" else replace(model, outliner=None)
        model.save(file)
        run_model(file, sample)
        count, seconds = timed(run_model, file, whole)
        words = "-m", "boostviz", "detect", file, whole, "-o", tempfile.mkdtemp(dir=scratch)
        command = timed(subprocess.run, [sys.executable, *words], check=True, capture_output=True)
        times = f"{seconds:.1f}", f"{command[1]:.1f}"
        ratios = (f"{rival / seconds:.1f}×{star}" for rival, star in reversed(rivals))
        yield job, preset, accuracy(job, data, model, test), count, *times, *ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS, help=", ".join(JOBS))
    parser.add_argument("--side", type=int, default=7_000)
    parser.add_argument("--presets", nargs="*", default=["default"])
    parser.add_argument("--models", type=Path, help="a folder that keeps what is trained")
    options, rows = parser.parse_args(), []
    if options.models:
        options.models.mkdir(parents=True, exist_ok=True)
    for job in options.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            for row in run_job(job, options, Path(scratch)):
                rows.append(row)
                print(" ", *row, flush=True)
    header = "Job", "Learner", "Accuracy", "Objects", "Seconds", "As a command"
    print_table((*header, "Speed", "Beside step 2 alone"), rows)
    print("* The peer's time is scaled from a sixteenth of the mosaic.")


if __name__ == "__main__":
    main()
