"""What a user of the dock waits for. Needs a screen: on Linux, run it under xvfb-run.

To time a fresh install, set NUMBA_CACHE_DIR to an empty folder, and add `--sample-only`.
"""

import gc
import os
import sys
import tempfile
import time
from contextlib import contextmanager

import napari
import numpy as np
import psutil
from qtpy.QtCore import QTimer

from tests.benchmarks.common import print_table, timed

SIDE, ROUNDS = 2048, 300


class Holds:
    """Times every call that the plugin makes on the GUI thread, and napari's share of each."""

    def __init__(self, driver):
        self.calls, self.gaps, self._napari = [], [], 0.0
        relay, overlays = driver.bench.relay, driver.overlays
        overlays._show, overlays.remove = map(self._in_napari, (overlays._show, overlays.remove))
        relay._timer.timeout.disconnect()
        relay._timer.timeout.connect(lambda: self._time(relay._call_next))
        self._pulse = QTimer(interval=1, timeout=self._beat)

    @contextmanager
    def watching(self):
        self.calls, self.gaps, self._last = [], [], time.perf_counter()
        self._pulse.start()
        yield
        self._pulse.stop()

    def rows(self):
        total, napari_share = np.array(self.calls).T
        return [
            ("Longest hold of the GUI thread, the plugin's own", (total - napari_share).max()),
            ("Longest hold, with napari's making or updating of a layer", total.max()),
            ("The same, 99th percentile", np.percentile(total, 99)),
            ("Longest wait of the event loop, with OpenGL drawing", max(self.gaps)),
        ]

    def _in_napari(self, function):
        def counted(*args, **kwargs):
            result, seconds = timed(function, *args, **kwargs)
            self._napari += seconds
            return result

        return counted

    def _time(self, call):
        self._napari = 0.0
        seconds = timed(call)[1]
        self.calls.append((seconds, min(seconds, self._napari)))

    def _beat(self):
        now = time.perf_counter()
        self.gaps.append(now - self._last)
        self._last = now


def first_detections(driver, wait_until):
    """Seconds from pressing Train to the first detections on screen."""
    before = driver.session.runs.model

    def shown():
        frame, layer = driver.frame, driver.overlays.get("detections")
        fresh = frame and (before is None or frame.model.scorer is not before.scorer)
        return fresh and len(frame.points) and layer and len(layer.data) == len(frame.points)

    start = time.perf_counter()
    driver.press(driver.dock.train.start)
    wait_until(shown)
    return time.perf_counter() - start


def train_at_once(driver, wait_until):
    """Open the sample and press Train as soon as the dock lets us, while kernels still compile."""
    start = time.perf_counter()
    driver.files.open_sample("cars")
    wait_until(lambda: driver.item)
    rows = [("Opening the car sample", time.perf_counter() - start)]
    rows.append(("Train at once, to first detections", first_detections(driver, wait_until)))
    driver.settle()
    driver.files.start_afresh()
    return rows


def train(driver, wait_until):
    """Seconds from pressing Train to the first detections on screen, and to the tuned model."""
    start = time.perf_counter()
    first = first_detections(driver, wait_until)
    wait_until(lambda: driver.session.runs.state == "idle")
    driver.settle()
    return first, time.perf_counter() - start


def go(driver, wait_until, number):
    """Seconds until the round's layers hold its arrays. OpenGL's drawing is left out."""
    driver.canvas.setUpdatesEnabled(False)
    start = time.perf_counter()
    driver.dock.study.round.setValue(number)
    wait_until(lambda: len(driver.frame.model.rounds) == number)
    wait_until(lambda: not driver.bench.results.drawing)
    seconds = time.perf_counter() - start
    driver.canvas.setUpdatesEnabled(True)
    return seconds


def browse(driver, wait_until, layers):
    """Rows of the times to step back from the last round, and to jump about."""
    last, rows = len(driver.session.runs.current.rounds), []
    jumps = np.random.default_rng(0).permutation(last)[:20] + 1
    for name, numbers in (("step", range(last - 1, last - 21, -1)), ("jump", jumps.tolist())):
        times = [go(driver, wait_until, number) for number in numbers]
        rows += [(f"{layers}: {name}, median", np.median(times))]
        rows += [(f"{layers}: {name}, slowest", max(times))]
    go(driver, wait_until, last)
    driver.settle()
    return rows


def open_large_image(driver):
    from boostviz import ObjectAnnotation

    item = driver.item
    pixels, mask = (
        np.tile(part, (4, 4, 1)[: part.ndim])[:SIDE, :SIDE]
        for part in (item.image.read_stored(), item.objects.mask)
    )
    driver.files.start_afresh()
    driver.viewer.add_image(pixels, name="large")
    driver.settle()
    driver.session.images.annotate(driver.item, objects=ObjectAnnotation(mask))
    driver.session.change_settings(size=34, rounds=ROUNDS)
    driver.settle()


def main():
    viewer = napari.Viewer()
    start = time.perf_counter()
    from tests.plugin.driver import Driver, wait_until

    driver = Driver(viewer)
    rows = [("Importing the plugin and opening the dock", time.perf_counter() - start)]
    gc.freeze()  # as `boostviz gui` does
    rows += train_at_once(driver, wait_until)
    holds = Holds(driver)
    driver.open_sample()
    names = "to first detections", "to the tuned model"
    rows += zip((f"Kernels ready, {n}" for n in names), train(driver, wait_until), strict=True)
    driver.key("R")
    driver.stroke((300, 300), (300, 330))
    rows += zip((f"After a stroke, {n}" for n in names), train(driver, wait_until), strict=True)
    start = time.perf_counter()
    driver.key("PageDown")
    driver.settle()
    rows.append(("The next image, with its detections", time.perf_counter() - start))
    driver.key("PageUp")
    driver.settle()
    print_table(("Car sample", "Seconds"), rows)
    if "--sample-only" in sys.argv:
        return

    open_large_image(driver)
    with holds.watching():
        train(driver, wait_until)
    rows = holds.rows()
    last = len(driver.session.runs.current.rounds)
    driver.reveal(driver.dock.study.round)
    rows += browse(driver, wait_until, "Confidence and detections")
    start = time.perf_counter()
    for name in ("weights", "weak hypothesis"):
        driver.press(driver.dock.study.parts[name])
    driver.settle()
    rows.append(("Adding the weights and the votes, the first time", time.perf_counter() - start))
    rows += browse(driver, wait_until, "All four layers")
    title = f"{SIDE}×{SIDE}, {last} rounds, zoomed out"
    print_table((title, "ms"), [(name, round(1000 * seconds)) for name, seconds in rows])

    memory = []
    for first in (1, 2, 3):
        for number in range(first, last, 8):
            go(driver, wait_until, number)
        viewed = 80 + first * len(range(1, last, 8))
        memory.append((viewed, psutil.Process().memory_info().rss // 2**20))
    print_table(("Rounds viewed", "Memory of the process, MB"), memory)
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as autosaves:
        os.environ["BOOSTVIZ_AUTOSAVE"] = autosaves
        main()
