"""What reading costs: a small tile, a huge GeoTIFF in windows, and paint on a huge image.

python -m tests.benchmarks.image_reading [SIDE]
"""

import resource
import sys
import tempfile
import timeit
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile

from boostviz.data.annotation_files.mask_files import load_mask, save_mask
from boostviz.data.annotations.masks import new_mask
from boostviz.data.image import as_image
from boostviz.data.image_files import load_image
from boostviz.window import Window
from tests.benchmarks.common import print_table, timed


def tile_costs(pixels):
    image = as_image(pixels)
    levels = min(timeit.repeat(lambda: as_image(pixels).value_range, number=1, repeat=200))
    read = min(timeit.repeat(image.read, number=1, repeat=200))
    return levels * 1e3, read * 1e9 / pixels.size


def write_tiff(path, side, tiled):
    rows = 256 if tiled else 8
    piece = np.random.default_rng(0).integers(90, 110, (rows, 256 if tiled else side, 3), np.uint8)
    count = (-(-side // rows)) ** (2 if tiled else 1)
    tifffile.imwrite(
        path,
        iter([imagecodecs.zlib_encode(piece)] * count),
        shape=(side, side, 3),
        dtype=np.uint8,
        compression="zlib",
        **({"tile": (rows, rows)} if tiled else {"rowsperstrip": rows}),
    )


def read_in_windows(path):
    image = load_image(path)
    for window in Window.whole(image.shape).tiles(1024):
        image.read(window.grown(64))


def save_and_load_paint(path, side):
    mask = new_mask((side, side))
    for row, column in np.random.default_rng(0).integers(0, side - 30, (20, 2)).tolist():
        mask[row : row + 30, column : column + 30] = 1
    save_mask(path, mask, complete=False)
    load_mask(path)


def measured(job, *args):
    seconds = timed(job, *args)[1]
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def in_new_process(job, *args):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measured, job, *args).result()


def main(side=20_000):
    tile = np.random.default_rng(0).integers(0, 200, (256, 256, 4), np.uint8)
    tiles = {
        "8 bit": tile,
        "16 bit": tile * np.uint16(16),
        "float": tile / np.float32(255),
        "8 bit, the fourth band alpha": np.dstack([tile[..., :3], tile[..., 3] | 255]),
    }
    rows = [(name, *tile_costs(pixels)) for name, pixels in tiles.items()]
    print_table(["256x256x4 tile", "Finding its levels, ms", "Reading, ns a value"], rows)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name in ("tiled", "striped"):
            write_tiff(path := Path(folder, "a.tif"), side, name == "tiled")
            rows.append((f"Read a {name} RGB TIFF", *in_new_process(read_in_windows, path)))
        paint = in_new_process(save_and_load_paint, Path(folder, "a.png"), side)
    print_table([f"{side}x{side}", "Seconds", "Peak MB"], [*rows, ("Save and load paint", *paint)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
