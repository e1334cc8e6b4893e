"""Two runs side by side."""

from functools import partial
from typing import NamedTuple

import numpy as np
from qtpy.QtWidgets import QComboBox, QHeaderView, QSizePolicy

from boostviz.data.image import Image
from boostviz.inspection.colours import RUN_COLOURS
from boostviz.inspection.comparison import Disagreement, compare_models, compare_results
from boostviz.inspection.judges import judge_of
from boostviz.inspection.rounds import fit_window
from boostviz.learning.model import Model
from boostviz.window import Window
from napari_boostviz.inspector.parts import PlainTable, caption
from napari_boostviz.inspector.tab import Pointer, Tab
from napari_boostviz.layers.drawings import show_symbols
from napari_boostviz.layers.legend import Swatch
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.state.run import Run
from napari_boostviz.state.session import Session
from napari_boostviz.widgets.common import choice, column, row
from napari_boostviz.widgets.pictures import Picture

DIFFERENCES = "run differences"

_SIDE = 420


class _Comparison(NamedTuple):
    rows: list[tuple[str, str, str]]
    parts: Disagreement
    pictures: list[np.ndarray]
    size: float | None  # of an object


class CompareTab(Tab):
    title = "Compare"
    tip = "Two runs side by side, such as two presets, or before and after a correction."
    layers = (DIFFERENCES,)
    of_whole_model = True
    legends = {
        DIFFERENCES: (
            Swatch("square", RUN_COLOURS[0], "only run A"),
            Swatch("ring", RUN_COLOURS[1], "only run B"),
        )
    }

    def __init__(self, session: Session, overlays: Overlays, pointer: Pointer) -> None:
        super().__init__(session, overlays, pointer)
        self._runs: list[Run] = []
        self.pickers: list[QComboBox] = []
        self.pictures = [Picture("White: found by both. Coloured: by this run only.") for _ in "AB"]
        self.counts = [caption(), caption()]
        self.table = PlainTable("", "A", "B")
        self.table.setToolTip("Runs with different marks are also scored on different ones.")
        for side in (1, 2):
            self.table.horizontalHeader().setSectionResizeMode(side, QHeaderView.ResizeMode.Stretch)
        views = row()
        views.addWidget(self.table, 5)
        for picture, count, colour in zip(self.pictures, self.counts, RUN_COLOURS, strict=True):
            picker = choice({}, "A finished run.", lambda _: self.invalidate())
            picker.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self.pickers.append(picker)
            count.setStyleSheet(f"color: {colour}")
            views.addLayout(column(picker, picture, count, grow=picture), 3)
        self.lay_out(views)
        self.follow(session.runs.finished, session.runs.tuned)
        self.follow(session.window_changed, session.images.current_changed)

    def refresh(self, model: Model) -> None:
        runs = [run for run in self.session.runs.all if run.final and run.final.task == model.task]
        item = self.session.images.current
        if len(runs) < 2 or item is None:
            self.say(f"{self.tip}\n\nThis needs an image and two finished runs. Train once more.")
            return
        if runs != self._runs:
            self._runs = runs
            for letter, picker, newest in zip("AB", self.pickers, (2, 1), strict=True):
                picker.clear()
                picker.addItems([f"{letter}: {run.name}" for run in runs])
                picker.setCurrentIndex(len(runs) - newest)
        first, second = (runs[picker.currentIndex()].model_at() for picker in self.pickers)
        assert first and second
        work = partial(_work, first, second, item.image, self.session.window)
        self.session.worker.run(self.lane, work, self._show)

    def _show(self, drawn: _Comparison) -> None:
        self.table.fill(drawn.rows)
        both, *own = drawn.parts
        unit = "px" if drawn.size is None else "found"
        for side, points in enumerate(own):
            self.pictures[side].display(drawn.pictures[side])
            total = len(both) + len(points)
            self.counts[side].setText(f"{total} {unit}, {len(points)} only here")
        if drawn.size is not None:
            groups = list(zip(own, "so", RUN_COLOURS, strict=True))
            show_symbols(self.overlays, DIFFERENCES, groups, 0.4 * drawn.size)


def _work(first: Model, second: Model, image: Image, window: Window | None) -> _Comparison:
    window = window or Window.whole(image.shape)
    window = fit_window(second, image, fit_window(first, image, window))
    parts = compare_results(first, second, image, window)
    size = judge_of(first, image).size
    pictures = parts.pictures(image, window, _SIDE, size)
    return _Comparison(compare_models(first, second), parts, pictures, size)
