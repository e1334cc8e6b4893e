"""Boundaries and regions from image files to result files, beside the pixel classifier.

Each detector is warmed up, and then shares the images among the cores. Its accuracy is that of the
files that it wrote. What is trained is kept in the folder that you name.
"""

import argparse
import pickle
import tempfile
import time
from functools import partial
from pathlib import Path

import tifffile

import boostviz
from boostviz.boundaries.map_files import load_boundary_map, save_boundary_map
from boostviz.boundaries.scoring import evaluate_boundaries
from boostviz.threads import parallel_map
from tests.benchmarks import boundary_peer, region_peer, regions
from tests.benchmarks.boundaries import load_bsds
from tests.benchmarks.common import print_table, timed

PEERS = "every pixel", "lattice", "lattice and pyramid", "those and a chessboard"


def kept_peers(path, train):
    if not path.exists():
        path.write_bytes(pickle.dumps([train(), train(pyramid=True)]))
    plain, pyramid = pickle.loads(path.read_bytes())
    return plain, plain._replace(lattice=True), pyramid, pyramid._replace(chessboard=True)


def run_model(model, formats, files, out):
    list(boostviz.run_batch(model, files, out, boostviz.BatchOptions(formats=formats)))


def trace_with_peer(peer, files, out):
    def trace(file):
        thinned = boundary_peer.detect_with_peer(peer, boostviz.load_image(file), workers=1)
        save_boundary_map(out / "boundaries" / f"{file.stem}.png", thinned)

    parallel_map(trace, files)


def divide_with_peer(peer, threshold, files, out):
    """It writes only labels, where boostviz also writes a map and measures every region."""

    def divide(file):
        inside = peer.probability(boostviz.load_image(file), workers=1)
        labels = region_peer.grow_regions(inside, threshold)
        tifffile.imwrite(out / "labels" / f"{file.stem}.tif", labels.astype("uint16"))

    (out / "labels").mkdir(parents=True)
    parallel_map(divide, files)


def compare(runs, examples, score, score_names):
    """`runs` has a function of files and a folder for each detector, with the peers first."""
    files, rows, times = [example.image.path for example in examples], [], []
    for name, run in runs.items():
        with tempfile.TemporaryDirectory() as scratch:
            run(files[:8] if name not in PEERS else files[:1], Path(scratch, "warm"))
            start, out = time.process_time(), Path(scratch, "out")
            times.append([timed(run, files, out)[1], time.process_time() - start])
            each = [seconds / len(files) for seconds in times[-1]]
            rows.append([name, *score(out, [file.stem for file in files]), *each])
    for row, (wall, busy) in zip(rows, times, strict=True):
        row += [f"{own[0] / wall:.1f}× ({own[1] / busy:.1f}×)" for own in times[: len(PEERS)]]
    beside = [f"Speed beside {peer} (per core)" for peer in PEERS]
    print_table(["Detector", *score_names, "Seconds an image", "Core-seconds", *beside], rows)


def boundaries(folder):
    learned, scored = load_bsds("train")[:40], load_bsds("test")[::5]
    peers = kept_peers(folder / "bsds-peers.pickle", partial(boundary_peer.train_peer, learned))
    runs = {name: partial(trace_with_peer, own) for name, own in zip(PEERS, peers, strict=True)}
    fast = regions.kept_model(folder / "bsds-fast.boostviz", learned, "fast", points=200_000)
    for name, model in ("default", boostviz.load_model("berkeley")), ("fast", fast):
        runs[name] = partial(run_model, model, ())

    def score(out, names):
        maps = [load_boundary_map(out / "boundaries" / f"{name}.png") for name in names]
        return [evaluate_boundaries(maps, [example.annotation for example in scored], 24).ods]

    compare(runs, scored, score, ["ODS"])


def cells(folder):
    learned = regions.load("em-cells", "train")[0]
    scored, truth = regions.load("em-cells", "val")

    def train(pyramid=False):
        return region_peer.train_peer(learned, pyramid)

    peers = kept_peers(folder / "cell-peers.pickle", train)
    if not (path := folder / "cell-thresholds.pickle").exists():
        path.write_bytes(pickle.dumps([best_threshold(own, scored, truth) for own in peers]))
    chosen = zip(PEERS, peers, pickle.loads(path.read_bytes()), strict=True)
    runs = {name: partial(divide_with_peer, *own) for name, *own in chosen}
    model = regions.kept_model(folder / "cells.boostviz", learned)
    runs["default"] = partial(run_model, model, ("labels",))

    def score(out, names):
        return regions.scores([tifffile.imread(out / f"labels/{n}.tif") for n in names], truth)

    compare(runs, scored, score, ["Accuracy", "Rand F"])


def best_threshold(peer, examples, truth):
    """It is chosen on the scored images, which favours the peer."""
    maps = [peer.probability(example.image) for example in examples]
    return max(
        region_peer.THRESHOLDS,
        key=lambda own: regions.scores([region_peer.grow_regions(m, own) for m in maps], truth),
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (boundaries, cells)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for part in options.only:
        parts[part](options.folder)
