"""Make the pictures in docs/images by working a real window.

From the top of the checkout, with a screen or under xvfb-run: python -m docs.make_screenshots
Name some of the SCENES after it to make only their pictures.
"""

import contextlib
import os
import shutil
import sys
import tempfile
import threading
from pathlib import Path
from unittest.mock import patch

os.environ["NAPARI_CONFIG"] = ""

import napari
from PIL import Image
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QDialog

from boostviz import Round
from boostviz.data.samples import sample_folder
from boostviz.learning.training import Training
from tests.plugin.driver import Driver, wait_until

IMAGES = Path(__file__).parent / "images"
FILMED_ROUNDS = (1, 2, 3, 5, 8, 12, 18, 27, 40, 60, 90)
FILM_WIDTH = 760
# (row, column) on street-74.
LIGHT_CARS = (118, 171), (333, 168), (114, 584), (101, 714), (171, 744), (107, 771), (118, 955)
DARK_CARS = (86, 458), (219, 369), (238, 448), (235, 566), (240, 657), (248, 806), (258, 933)
ROOF_WINDOWS = (297, 335), (290, 450), (300, 650), (312, 850), (318, 945)


def grab(driver, scratch):
    for notice in driver.window.findChildren(QDialog):
        notice.close()
    driver.screenshot(scratch / "grab.png")
    with Image.open(scratch / "grab.png") as picture:
        return picture.convert("RGB")


def save(picture, name):
    small = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE)
    small.save(IMAGES / name, optimize=True)


def without_napari_docks(driver, picture, panel_below=None):
    left = driver.canvas.mapTo(driver.window, driver.canvas.rect().topLeft())
    lowest = panel_below or driver.canvas
    bottom = lowest.mapTo(driver.window, lowest.rect().bottomLeft()).y() + 7
    return picture.crop((left.x(), left.y(), picture.width, bottom))


def take(driver, scratch, name, panel_below=None):
    driver.settle()
    driver.files.put_off_recovery()
    save(without_napari_docks(driver, grab(driver, scratch), panel_below), name)


def show_only(driver, *parts):
    for name, widget in driver.dock.study.parts.items():
        driver.reveal(widget)
        if widget.isChecked() != (name in parts):
            driver.press(widget)
    driver.settle()


def film_training(driver, scratch):
    """Press Train, and hold the real run at some rounds for as long as a picture takes."""
    go_on, iterate, frames = threading.Semaphore(0), Training.__iter__, []

    def held(training):
        for step in iterate(training):
            yield step
            if isinstance(step, Round) and step.number in FILMED_ROUNDS:
                go_on.acquire()

    def drawn(number):
        frame = driver.frame
        return frame and len(frame.model.rounds) == number and not driver.bench.results.drawing

    every_round = patch("napari_boostviz.state.runs._REPORT_SECONDS", -1)
    with patch.object(Training, "__iter__", held), every_round:
        driver.press(driver.dock.steps.next)
        for number in FILMED_ROUNDS:
            wait_until(lambda number=number: drawn(number))
            frames.append(grab(driver, scratch))
            go_on.release()
    driver.settle()
    frames = [without_napari_docks(driver, frame) for frame in (*frames, grab(driver, scratch))]
    size = FILM_WIDTH, round(FILM_WIDTH * frames[0].height / frames[0].width)
    frames = [frame.resize(size, Image.Resampling.LANCZOS) for frame in frames]
    # One palette and no dithering, so that each frame stores only what changed.
    palette = frames[-1].quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [450] * len(rest) + [2500]
    first.save(
        IMAGES / "training.gif", save_all=True, append_images=rest, duration=durations, loop=0
    )


def cars(driver, scratch):
    driver.open_sample("cars")
    take(driver, scratch, "cars-marks.png")
    driver.viewer.layers["paint"].visible = False
    film_training(driver, scratch)
    driver.viewer.layers["paint"].visible = True
    driver.viewer.layers.selection.active = driver.viewer.layers["detections"]
    save(grab(driver, scratch), "screenshot.png")

    driver.dock.study.round.setValue(5)
    show_only(driver, "weights")
    take(driver, scratch, "cars-round.png")
    show_only(driver, "confidence")
    driver.press(driver.dock.study.tabs["round"])
    inspector = driver.viewer.window.dock_widgets["Inspector (boostviz)"]
    driver.session.go_to(driver.item, driver.frame.points.points[0])
    wait_until(lambda: inspector.round.settled)
    take(driver, scratch, "inspector-round.png", inspector)
    driver.bench.hide_panels()
    driver.dock.study.round.setValue(len(driver.session.runs.current.final.rounds))

    driver.key("PageUp")
    driver.settle()
    driver.viewer.scene.camera.zoom *= 2
    driver.press(driver.dock.correct.region)
    driver.settle()
    driver.stroke((120, 420), (200, 600), (300, 860))
    take(driver, scratch, "cars-count.png")

    driver.press(driver.dock.check.start)
    for _ in range(8):  # the model's dots are taken as they are
        wait_until(lambda: driver.session.checking.square)
        driver.settle()
        driver.press(driver.dock.check.accept)
    wait_until(lambda: driver.session.checking.square)
    take(driver, scratch, "check-square.png")


def classes(driver, scratch):
    driver.open(sample_folder("cars") / "detect" / "street-74.png")
    driver.session.classes.rename("object", "light")
    driver.settle()
    driver.session.classes.add("dark")
    driver.press(driver.dock.annotate.clicking)
    for key, places in (("1", LIGHT_CARS), ("2", DARK_CARS)):
        driver.key(key)
        for place in places:
            driver.stroke(place)
    driver.press(driver.dock.annotate.clicking)
    driver.key("W")
    driver.stroke(*ROOF_WINDOWS)
    driver.key("T")
    driver.settle()
    driver.viewer.scene.camera.zoom *= 1.7
    take(driver, scratch, "classes.png")


def nuclei(driver, scratch):
    driver.open_sample("nuclei")
    driver.press(driver.dock.train.start)
    driver.settle()
    driver.key("PageUp")
    driver.settle()
    driver.press(driver.dock.outlines.tools["split"])
    take(driver, scratch, "nuclei-outlines.png")
    driver.press(driver.dock.outlines.tools["split"])

    driver.press(driver.dock.outlines.measurements)
    driver.settle()
    panel = driver.viewer.window.dock_widgets["Measurements (boostviz)"]
    driver.press(panel.away_from_edge)
    QTest.keyClicks(panel.low, "400\r")
    driver.settle()
    driver.stroke(driver.frame.points.points[2])
    take(driver, scratch, "nuclei-measurements.png", panel)
    driver.press(panel.clear)
    driver.bench.hide_panels()

    # Short names in the picture, which shows both folders.
    with contextlib.chdir(scratch):
        for image in sample_folder("nuclei").glob("*/*.png"):
            if image.parent.name in ("images", "detect"):
                Path("nuclei").mkdir(exist_ok=True)
                shutil.copy(image, "nuclei")
        batch = driver.dock.export.batch
        batch.folder.line_edit.value, batch.out.line_edit.value = "nuclei", "counted"
        driver.press(batch.start)
        driver.settle()
    take(
        driver, scratch, "folder-counts.png", driver.viewer.window.dock_widgets["Folder (boostviz)"]
    )


def volume(driver, scratch):
    driver.open_sample("embryo")
    driver.train(rounds=100)
    driver.key("PageDown")
    driver.settle()
    driver.reveal(driver.dock.outlines)
    take(driver, scratch, "volume.png")


def boundaries(driver, scratch):
    driver.open_sample("boundaries")
    driver.session.set_preset("fast")
    driver.train(rounds=60)
    driver.viewer.layers["annotators"].visible = False
    show_only(driver, "matches")
    take(driver, scratch, "boundaries-matches.png")
    show_only(driver, "boundaries")
    driver.key("PageUp")
    driver.settle()
    driver.press(driver.dock.outlines.shown)
    take(driver, scratch, "regions.png")

    driver.files.start_afresh()
    driver.open(sample_folder("boundaries") / "detect" / "coffee.jpg")
    driver.choose(driver.dock.images.open, "Ready-made boundary")
    driver.reveal(driver.dock.train)
    take(driver, scratch, "boundaries-ready.png")


SCENES = {scene.__name__: scene for scene in (cars, nuclei, volume, classes, boundaries)}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BOOSTVIZ_AUTOSAVE"] = str(Path(scratch) / "autosave")
        driver = Driver(napari.Viewer())
        for name in sys.argv[1:] or SCENES:
            driver.session.set_task("objects")
            driver.files.start_afresh()
            driver.settle()
            SCENES[name](driver, Path(scratch))
        driver.viewer.close()


if __name__ == "__main__":
    main()
