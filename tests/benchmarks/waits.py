"""What a user waits for outside the dock, each in a process of its own. It needs Linux.

The parts are `fresh` (no kernel is compiled yet), `commands`, `folder`, `project` and `table`.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import PIL.Image

import boostviz
from boostviz.audit.search import Search, SearchedImage
from boostviz.results.readers import load_frames
from tests.benchmarks.common import print_table

CARS, NUCLEI, PHOTOGRAPHS = map(boostviz.sample_folder, ("cars", "nuclei", "boundaries"))
FIRST_DETECTIONS = """
import boostviz
examples = boostviz.load_dataset(boostviz.sample_folder("cars"))
training = boostviz.start_training(examples, boostviz.preset("objects"))
next(event for event in training if isinstance(event, boostviz.Round))
training.snapshot().detect(examples[0].image)
"""


def row(label, seconds, cpu_seconds, usage):
    return label, f"{seconds:.1f}", f"{cpu_seconds:.1f}", f"{usage.ru_maxrss / 2**20:.2f}"


def python(label, *words, **environment):
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, words)], env=os.environ | environment)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"Failed: {label}")
    return row(label, time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage)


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


def car_model():
    if not Path("cars").exists():
        command("", "train", "objects", CARS, "-o", "cars")
    return "cars"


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
    """In this process. A child's peak memory starts from its parent's, so this part comes last."""

    def step(label, function, *arguments):
        start, busy = time.perf_counter(), time.process_time()
        result = function(*arguments)
        seconds = time.perf_counter() - start, time.process_time() - busy
        rows.append(row(label, *seconds, resource.getrusage(resource.RUSAGE_SELF)))
        return result

    side, rng, rows = round(1000 * scale**0.5), np.random.default_rng(0), []
    image = boostviz.as_image(rng.integers(0, 255, (10 * side, 10 * side), np.uint8))
    points = 10 * np.indices((side, side)).reshape(2, -1).T + 4
    discs = [np.hypot(*np.ogrid[-3:4, -3:4]) < radius for radius in (3.1, 3.5, 4)]
    outlines = [boostviz.Outline((y - 3, x - 3), discs[(y + x) % 3]) for y, x in points.tolist()]
    found = boostviz.Detections(points, rng.random(len(points)), {"outline": outlines})
    found = step(f"`measure` {len(found):,} objects", boostviz.measure, found, image)
    step("Filter them", boostviz.filter_objects, found, ["area>30", "touches_edge=no"])
    search = Search([SearchedImage.of(image, 7, found)], 0.5)
    step("Draw 30 squares to check", boostviz.CountCheck().draw, search, 30)
    step("Write their table", found.save, "objects.csv")
    step("Write their label image", found.save, "objects.tif", image)
    step("Read their table back", load_frames, "objects.csv")
    return rows


def project(scale):
    write_crops(Path("set/images"), count := round(500 * scale))
    command("", "detect", car_model(), "set/images", "-o", "marked")  # the marks are the model's
    for path in Path("marked/points").glob("*.csv"):
        points = load_frames(path).get(None, boostviz.Detections()).points
        marks = boostviz.ObjectAnnotation(points=points, complete=True, size=34)
        boostviz.save_annotation(Path("set/points", path.name), marks)
    yield command(f"`project create` from {count} images", "project", "create", "study", "set")
    yield command("`project role`, which opens and saves it", "project", "role", "study", "test", 0)
    yield command("`train objects` on it", "train", "objects", "study", "-o", "model")
    yield command("`detect` on it", "detect", "model", "study", "-o", "results")
    yield command("`export report` on it", "export", "report", "model", "study", "-o", "study.html")


def main():
    parts = {part.__name__: part for part in (fresh, commands, folder, project, table)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--scale", type=float, default=1, help="of the folder, table and project")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        rows = [row for name in options.parts for row in parts[name](options.scale)]
    print_table(("Wait", "Seconds", "CPU seconds", "Peak GB"), rows)


if __name__ == "__main__":
    main()
