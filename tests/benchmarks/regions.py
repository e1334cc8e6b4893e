"""The accuracy of closed regions, and their memory. `boundary_speed` sets them beside the peer.

`few` trains on some traced cells of one em-cells image, and is scored on its val. `photographs`
scores the shipped model on BSDS500's test. `scorer` scores gPb-owt-ucm's maps there, whose figures
are published. `large` measures the memory of `boostviz detect --format labels`, on Linux.
"""

import argparse
import itertools
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import tifffile
from scipy.ndimage import binary_dilation, distance_transform_edt

import boostviz
from boostviz.boundaries.map_files import load_boundary_map
from boostviz.boundaries.regions.scoring import match_regions, region_figures
from boostviz.boundaries.regions.truth import load_true_regions, regions_between
from boostviz.boundaries.scoring import BoundaryScores, score_image
from boostviz.window import Window
from tests.benchmarks.common import data_root, print_table
from tests.benchmarks.huge_image import command

CELL_FIGURES, BERKELEY_FIGURES = ("accuracy", "rand_f"), ("covering", "pri", "vi")


def load(name, split):
    """The examples, and their true regions."""
    root = data_root() / name
    examples = boostviz.load_dataset(root, "boundaries", splits=[split])
    folder = root / "groundTruth" / split if name == "bsds500" else root / split / "groundTruth"
    paths = [list(folder.glob(f"{example.image.name}.*")) for example in examples]
    return examples, list(map(load_true_regions, paths))


def kept_model(path, examples, preset="default", **changes):
    if not path.exists():
        boostviz.train(examples, preset, **changes).save(path)
    return boostviz.load_model(path)


def scores(labels, truth, names=CELL_FIGURES):
    figures = boostviz.evaluate_regions(labels, truth)
    return [figures[name] for name in names]


def traced(example, regions, count, rng):
    """Random cells, each traced with a shaky hand and painted inside."""
    chosen = rng.choice(np.unique(regions), count, replace=False)
    shake = cv2.resize(rng.normal(size=(33, 33, 2)), regions.shape[::-1])
    places = np.rint(np.indices(regions.shape) + np.moveaxis(shake, -1, 0)).astype(int)
    regions = regions[tuple(places.clip(0, np.reshape(regions.shape, (2, 1, 1)) - 1))]
    cells = np.where(np.isin(regions, chosen), regions, 0)
    lines = boostviz.BoundaryAnnotation.from_regions(cells).boundaries[0]
    paint = np.where(
        binary_dilation(lines), 1, 2 * (cells > 0) * (distance_transform_edt(~lines) > 4)
    )
    return replace(example, annotation=boostviz.BoundaryAnnotation.from_paint(paint))


def few(counts=(5,), seeds=3):
    (learned, truth), scored = load("em-cells", "train"), load("em-cells", "val")
    rows = []
    for count in counts:
        tries = []
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            image = rng.integers(len(learned))
            marked = [traced(learned[image], truth[image][0], count, rng)]
            model = boostviz.train(marked)
            labels = [model.hierarchy(e.image).labels(model.level) for e in scored[0]]
            tries.append(scores(labels, scored[1]))
        rows.append([count, *np.mean(tries, axis=0).tolist(), *np.min(tries, axis=0).tolist()])
    print_table(["Cells", "Accuracy", "Rand F", "Worst accuracy", "Worst Rand F"], rows)


def level_rows(name, labels_at, levels, truth):
    """A row of the best of each figure over the levels, as the benchmark reports them."""
    matches = [
        [match_regions(labels_at(index, level), true) for index, true in enumerate(truth)]
        for level in levels
    ]
    table = np.array([[region_figures(m)[key] for key in BERKELEY_FIGURES] for m in matches])
    return [f"{name}, each at its best level", *table[:, :2].max(axis=0), table[:, 2].min()]


def photographs():
    model, (examples, truth) = boostviz.load_model(boostviz.SHIPPED_MODEL), load("bsds500", "test")
    hierarchies, curves = [], []
    for example in examples:
        whole, builder = Window.whole(example.image.shape), model.hierarchy_builder(example.image)
        tile = model.region_tile(example.image, whole)
        builder.add(whole, tile)
        hierarchies.append(builder.finish())
        curves.append(score_image(tile.thinned, example.annotation))
    own = scores([h.labels(model.level) for h in hierarchies], truth, BERKELEY_FIGURES)
    levels = (0.4, 0.5, 0.6)
    best = level_rows("shipped", lambda k, level: hierarchies[k].labels(level), levels, truth)
    print_table(["Regions", "Covering", "PRI", "VI"], [[f"at its own {model.level}", *own], best])
    print(f"Boundary ODS {BoundaryScores(curves).ods:.3f}", flush=True)


def scorer():
    examples, truth = load("bsds500", "test")
    folder = data_root() / "bsds500-reference" / "gpb-ucm-test"
    maps = [load_boundary_map(folder / f"{example.image.name}.png") for example in examples]

    def labels_at(index, level):
        return regions_between(maps[index] > level, bridge=False)

    row = level_rows("gPb-owt-ucm", labels_at, (0.12, 0.2, 0.28), truth)
    print_table(["Regions", "Covering", "PRI", "VI"], [row, ["published", 0.588, 0.827, 1.690]])


def large(sides=(3_072, 6_144, 12_288)):
    examples, rows = load("em-cells", "train")[0], []
    with tempfile.TemporaryDirectory() as scratch:
        model, image, out = (Path(scratch, name) for name in ("model", "cells.tif", "out"))
        kept_model(model, examples[:4], "fast", rounds=30, points=50_000, draws=10_000)
        mirrored = np.pad(examples[-1].image.read_stored()[..., 0], (0, 512), "symmetric")
        for side in (1_024, *sides):  # the first one compiles the kernels
            tiles = itertools.repeat(mirrored, (side // 1_024) ** 2)
            tifffile.imwrite(image, tiles, shape=(side, side), dtype="uint8", tile=mirrored.shape)
            usage = command("detect", model, image, "-o", out, "--format", "labels")
            count = len((out / "points/cells.csv").read_text().splitlines()) - 1
            seconds = round(usage.ru_utime + usage.ru_stime)
            rows.append([side, count, seconds, usage.ru_maxrss // 1024])
    print_table(["Side", "Regions", "Core-s", "Peak MB"], rows[1:])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (few, photographs, scorer, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for part in parser.parse_args().parts:
        parts[part]()
