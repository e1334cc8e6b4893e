"""Time and peak memory of `boostviz detect` on ever larger GeoTIFFs, on Linux.

Each image repeats the car sample's street, in deflated tiles.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio
from rasterio.transform import from_origin

from boostviz import load_image
from boostviz.data.samples import sample_folder
from tests.benchmarks.common import print_table, timed


def write_mosaic(path, side):
    street = load_image(sample_folder("cars") / "detect/street-74.png").read_stored()
    wide = np.moveaxis(street, -1, 0).take(np.arange(side), axis=2, mode="wrap")
    profile = {"crs": "EPSG:32632", "transform": from_origin(690_000, 5_335_000, 0.13, 0.13)}
    profile |= {"dtype": "uint8", "tiled": True, "compress": "deflate", "zlevel": 1}
    # A small cache, since a child's peak memory starts from that of this process.
    with (
        rasterio.Env(GDAL_CACHEMAX=32 * 2**20),
        rasterio.open(path, "w", "GTiff", side, side, 3, num_threads="all_cpus", **profile) as file,
    ):
        for top in range(0, side, 256):
            rows = np.arange(top, min(top + 256, side))
            file.write(
                wide.take(rows, axis=1, mode="wrap"), window=((top, rows[-1] + 1), (0, side))
            )


def command(*words):
    """Run boostviz, and return what it used."""
    child = subprocess.Popen([sys.executable, "-m", "boostviz", *map(str, words)])
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"boostviz {words[0]} failed")
    return usage


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sides", nargs="*", type=int, default=[5_000, 10_000, 20_000])
    parser.add_argument("--model", help="by default, one trained on the car sample")
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        model, image = arguments.model or Path(scratch, "model"), Path(scratch, "mosaic.tif")
        if not arguments.model:
            command("train", "objects", sample_folder("cars"), "-o", model)
        for side in (512, *arguments.sides):  # the first one compiles the kernels
            write_mosaic(image, side)
            usage, seconds = timed(command, "detect", model, image, "-o", Path(scratch, "out"))
            busy = usage.ru_utime + usage.ru_stime
            rows.append([side, seconds, busy, side**2 / 1e6 / seconds, usage.ru_maxrss // 1024])
    print_table(["Side", "Seconds", "CPU seconds", "Mpx/s", "Peak MB"], rows[1:])


if __name__ == "__main__":
    main()
