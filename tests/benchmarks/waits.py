"""What a user waits for outside the dock, each in a process of its own. It needs Linux or macOS.

The parts are `fresh` (no kernel is compiled yet), `commands`, `folder`, `table` and `project`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import PIL.Image

import boostviz
from tests.benchmarks.common import print_table

CARS, NUCLEI, PHOTOGRAPHS = map(boostviz.sample_folder, ("cars", "nuclei", "boundaries"))
FIRST_DETECTIONS = """
import boostviz
examples = boostviz.load_dataset(boostviz.sample_folder("cars"))
training = boostviz.start_training(examples, boostviz.preset("objects"))
next(event for event in training if isinstance(event, boostviz.Round))
training.snapshot().detect(examples[0].image)
"""
TABLE = """
import sys, time, numpy as np, boostviz
def done(step):
    print(f"  {step}: {time.perf_counter() - done.last:.2f} s", file=sys.stderr)
    done.last = time.perf_counter()
side, rng = round(float(sys.argv[1]) ** 0.5), np.random.default_rng(0)
image = boostviz.as_image(rng.integers(0, 255, (10 * side, 10 * side), np.uint8))
points = 10 * np.indices((side, side)).reshape(2, -1).T + 4
shapes = [np.hypot(*np.ogrid[-3:4, -3:4]) < radius for radius in (3.1, 3.5, 4)]
outlines = [boostviz.Outline((y - 3, x - 3), shapes[(y + x) % 3]) for y, x in points.tolist()]
found = boostviz.Detections(points, rng.random(len(points)), {"outline": outlines})
done.last = time.perf_counter()
found = boostviz.measure(found, image); done("measure")
boostviz.filter_objects(found, ["area>30", "touches_edge=no"]); done("filter")
found.save("objects.csv"); done("write the table")
found.save("objects.tif", image); done("write the labels")
boostviz.load_annotation("objects.csv", image); done("read the table as marks")
from boostviz.results.readers import load_points
load_points("objects.csv"); done("read the table as results")
from boostviz.audit.search import Search, SearchedImage
boostviz.CountCheck().draw(Search([SearchedImage.of(image, 7, found)], 0.5), 30); done("audit")
"""


def python(label, *words, **environment):
    """A row of the table: the label, seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, words)], env=os.environ | environment)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"Failed: {label}")
    seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return label, *(f"{each:.2f}" for each in seconds), usage.ru_maxrss // 1024


def command(label, *words, **environment):
    return python(label, "-m", "boostviz", *words, **environment)


def fresh(_scale):
    yield python("First detections, fresh", "-c", FIRST_DETECTIONS, NUMBA_CACHE_DIR="a")
    yield python("First detections, again", "-c", FIRST_DETECTIONS, NUMBA_CACHE_DIR="a")
    for model, images in ("nuclei", NUCLEI), ("berkeley", PHOTOGRAPHS):
        for when in "fresh", "again":
            words = "detect", model, images / "detect", "-o", f"{model}-{when}"
            yield command(f"`detect {model}`, {when}", *words, NUMBA_CACHE_DIR=model + "-kernels")


def commands(_scale):
    yield python("`import boostviz`", "-c", "import boostviz")
    yield command("`--version`", "--version")
    yield command("`check` on the nuclei", "check", NUCLEI)
    yield command("`train objects` on the cars", "train", "objects", CARS, "-o", "cars")
    yield command("`train objects` on the nuclei", "train", "objects", NUCLEI, "-o", "outliner")
    yield command("`detect` on one image of cars", "detect", "cars", CARS / "detect", "-o", "found")
    yield command("`audit draw`", "audit", "draw", "found", "-o", "squares")
    words = "detect", "berkeley", PHOTOGRAPHS / "detect", "-o", "regions", "--format", "labels"
    yield command("`detect berkeley` with regions", *words)
    yield command("`export needles`", "export", "needles", "cars", "-o", "needles.png")
    yield command("`export report`", "export", "report", "cars", CARS, "-o", "report.html")
    yield command("`export animation`", "export", "animation", "cars", CARS, "-o", "rounds.gif")


@cache
def car_model():
    boostviz.train(boostviz.load_dataset(CARS)).save("car-model")
    return "car-model"


def write_crops(folder, count, side=128):
    """Small images, cut at random from a street that the car model has not learned from."""
    whole = np.asarray(PIL.Image.open(CARS / "detect/street-74.png"))
    corners = np.random.default_rng(0).integers(min(whole.shape[:2]) - side, size=(count, 2))
    folder.mkdir(parents=True)
    for number, (y, x) in enumerate(corners):
        PIL.Image.fromarray(whole[y : y + side, x : x + side]).save(folder / f"{number}.png")


def folder(scale):
    write_crops(Path("crops"), count := round(5_000 * scale))
    words = "detect", car_model(), "crops", "-o", "counted"
    yield command(f"`detect` on {count:,} images of 128×128", *words)
    yield command("The same again, with nothing left to do", *words)
    yield command("`audit draw` on its results", "audit", "draw", "counted", "-o", "drawn")


def table(scale):
    count = round(1_000_000 * scale)
    yield python(f"All steps on a table of {count:,} objects", "-c", TABLE, count)


def project(scale):
    write_crops(Path("set/images"), count := round(500 * scale))
    Path("set/points").mkdir()
    model = boostviz.load_model(car_model())
    for path in Path("set/images").iterdir():
        points = model.detect(path).points[:, ::-1]
        np.savetxt(f"set/points/{path.stem}.csv", points, "%.1f", ",", header="x,y", comments="")
    yield command(f"`project create` from {count} images", "project", "create", "study", "set")
    yield command("`project role`, which opens and saves it", "project", "role", "study", "test", 0)
    yield command("`train objects` on it", "train", "objects", "study", "-o", "model")
    yield command("`detect` on it", "detect", "model", "study", "-o", "results")
    yield command("`export report` on it", "export", "report", "model", "study", "-o", "study.html")


def main():
    parts = {part.__name__: part for part in (fresh, commands, folder, table, project)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--scale", type=float, default=1, help="of the folder, table and project")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        rows = [row for name in options.parts for row in parts[name](options.scale)]
    print_table(("Wait", "Seconds", "CPU seconds", "Peak MB"), rows)


if __name__ == "__main__":
    main()
