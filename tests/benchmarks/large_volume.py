"""Memory for a large volume: `python -m tests.benchmarks.large_volume [PLANES...]`.

Three embryos lie side by side, enlarged so that most of the work is reading and writing. The
command line counts them in tiles, and its labels are compared with those of whole planes.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile
import zarr

import boostviz
from boostviz.results.labels import LabelPainter
from tests.benchmarks.common import print_table
from tests.benchmarks.volumes import SIZE, few_planes, volumes

ZOOM = 16


def write_volume(path, planes):
    embryo, _ = next(volumes("val"))
    _, height, width = embryo.shape
    group = zarr.open_group(path, mode="w")
    group.attrs["multiscales"] = [{"axes": list("zyx"), "datasets": [{"path": "0"}]}]
    shape = planes, ZOOM * height, 3 * ZOOM * width
    array = group.create_array("0", shape=shape, chunks=(1, 1024, 1024), dtype="f4")
    for z, plane in enumerate(embryo.planes[:planes]):
        # Shifted by half an embryo, so that the borders of tiles cut through nuclei.
        row = np.roll(np.tile(plane.read_stored()[..., 0], 3), width // 2, axis=1)
        array[z] = row.astype("f4").repeat(ZOOM, axis=0).repeat(ZOOM, axis=1)
    return array.nbytes


def row(model, planes, folder):
    source = folder / "large.zarr"
    model.save(folder / "model")
    stored, size = write_volume(source, planes), ZOOM * SIZE
    command = "import sys; from boostviz.cli.app import main; sys.exit(main(sys.argv[1:]))"
    options = "detect", folder / "model", source, "-o", folder / "out", "--size", str(size)
    child = subprocess.Popen([sys.executable, "-c", command, *options, "--format", "labels"])
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    [volume] = boostviz.load_volumes(source)
    whole = model.detect(volume, size=size)
    painter = LabelPainter(whole.as_arrays(), volume, size)
    plane = boostviz.Window.whole(volume.shape[1:])
    with tifffile.TiffFile(folder / "out/labels/large.tif") as file:
        pages = enumerate(file.pages)
        unlike = sum(np.count_nonzero(own.asarray() != painter.tile(z, plane)) for z, own in pages)
    costs = usage.ru_maxrss >> 10, round(usage.ru_utime + usage.ru_stime)
    return volume.shape, stored >> 20, len(whole), *costs, unlike


if __name__ == "__main__":
    model, rows = few_planes(), []
    for planes in map(int, sys.argv[1:] or (18, 36)):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(row(model, planes, Path(folder)))
    print_table(("Voxels", "Volume, MB", "Objects", "Peak MB", "Core-s", "Unlike voxels"), rows)
