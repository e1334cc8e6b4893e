"""Held-out curves with an operating point to drag, and hits, misses and false alarms."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QLabel, QWidget

from boostviz.inspection.colours import NEUTRAL, OUTCOME_COLOURS, OUTCOME_SYMBOLS, SERIES
from boostviz.inspection.comparison import marks_found_in_words
from boostviz.inspection.curves import ISO_F_LEVELS, iso_f, operating_point
from boostviz.inspection.placed import rasterised
from boostviz.learning.model import HeldOut, Model
from boostviz.objects.scoring import MOST_FALSE_PER_IMAGE
from boostviz.results.matches import Judged, Match
from napari_boostviz.inspector.parts import plot
from napari_boostviz.inspector.tab import Pointer, Tab
from napari_boostviz.layers.drawings import show_symbols
from napari_boostviz.layers.legend import Swatch, Symbol
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.layers.style import label_colours
from napari_boostviz.state.session import Session
from napari_boostviz.widgets.common import column, label, row, switch

OUTCOMES, OUTCOME_LINES = "hits and errors", "boundary hits and errors"

_SYMBOLS: dict[Match, Symbol] = {Match.HIT: "ring", Match.MISS: "square", Match.FALSE_ALARM: "x"}
_GLYPHS = {Match.HIT: "○", Match.MISS: "□", Match.FALSE_ALARM: "×"}


class OperatingCurve(QWidget):
    """A curve with a handle. Pressing or dragging picks the threshold of the nearest point."""

    picked = Signal(float)

    def __init__(self, bottom: str, left: str) -> None:
        super().__init__()
        self.setToolTip("Measured on held-out marks. Drag the dot to set the threshold.")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.plot = plot(bottom, left, "")
        self.plot.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.plot.setRange(xRange=(0, 1), yRange=(0, 1), padding=0.04)
        self.curve = self.plot.plot(pen=pg.mkPen(SERIES[0], width=2))
        self.handle = self.plot.plot(symbol="o", symbolSize=13, symbolBrush=SERIES[1], pen=None)
        self.setLayout(column(self.plot))
        self._thresholds = np.empty(0)

    def display(
        self, x: np.ndarray, y: np.ndarray, thresholds: np.ndarray, at: tuple[float, float]
    ) -> None:
        self._thresholds = thresholds
        self.curve.setData(x, y)
        self.handle.setData([at[0]], [at[1]])

    def mousePressEvent(self, event: Any) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: Any) -> None:
        if len(self._thresholds):
            view = self.plot.getViewBox()
            place = view.mapSceneToView(self.plot.mapToScene(event.pos()))
            (x, y), (wide, tall) = self.curve.getOriginalDataset(), view.viewPixelSize()
            nearest = np.hypot((x - place.x()) / wide, (y - place.y()) / tall).argmin()
            self.picked.emit(float(self._thresholds[nearest]))


class AccuracyTab(Tab):
    title = "Accuracy"
    tip = "Precision, recall and false alarms on held-out marks, and the errors on this image."
    layers = (OUTCOMES, OUTCOME_LINES)
    legends = {
        OUTCOMES: tuple(Swatch(_SYMBOLS[m], c, m.title) for m, c in OUTCOME_COLOURS.items()),
        OUTCOME_LINES: tuple(Swatch("line", c, m.title) for m, c in OUTCOME_COLOURS.items()),
    }

    def __init__(self, session: Session, overlays: Overlays, pointer: Pointer) -> None:
        super().__init__(session, overlays, pointer)
        self.pr = OperatingCurve("recall", "precision")
        self.roc = OperatingCurve("false alarms / image", "recall")
        for level in ISO_F_LEVELS:
            self.pr.plot.plot(*iso_f(level), pen=f"{NEUTRAL}50").setZValue(-1)
        for curve in (self.pr, self.roc):
            curve.picked.connect(self._set_threshold)
        self.figures, self.tally = label(wrap=True), QLabel()
        self.figures.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.tally.setWordWrap(True)
        self.errors = switch(
            "Show hits and errors",
            "Judge the results on this image against its marks.",
            lambda _: self.invalidate(),
        )
        views = row()
        views.addWidget(self.pr, 5)
        views.addWidget(self.roc, 5)
        views.addLayout(column(self.figures, self.errors, self.tally, grow=self.figures), 5)
        self.lay_out(views)
        self.follow(session.study.changed, session.preview.drawn)

    def refresh(self, model: Model) -> None:
        run = self.session.runs.current
        kept = self.session.study.part_of(run and run.final)
        held_out = kept.held_out if kept else None
        self.pr.setVisible(held_out is not None)
        self.roc.setVisible(held_out is not None and held_out.false_per_image is not None)
        if kept is None:
            self.figures.setText("The curves come when training ends, or when you keep a round.")
        elif held_out is None and (
            found := marks_found_in_words(kept.with_readout(threshold=model.threshold))
        ):
            self.figures.setText(
                f"The model {found}. A volume's planes are too alike to hold any out."
                if kept.thickness
                else f"The model {found}. Too little is completely marked to give an accuracy. "
                "Press Check the count to measure precision and recall."
            )
        elif held_out is None:
            self.figures.setText(
                "No accuracy: too little is completely marked. Mark an image completely, or give "
                "one the validation role, and train again."
            )
        else:
            self._show_curves(model, kept, held_out)
        self.tally.setVisible(self.errors.isChecked())
        if self.errors.isChecked():
            self.ask(lambda view: view.outcomes, self._show_outcomes)
        else:
            self.session.worker.cancel(self.lane)
            self.overlays.remove(*self.layers)

    def _set_threshold(self, threshold: float) -> None:
        part = self.session.study.part
        self.session.runs.set_threshold(threshold, part.class_name if part else "")

    def _show_curves(self, model: Model, kept: Model, held_out: HeldOut) -> None:
        point, thresholds = operating_point(held_out, model.threshold), held_out.thresholds
        self.pr.display(
            held_out.recall, held_out.precision, thresholds, (point.recall, point.precision)
        )
        tuned = f"round {len(kept.rounds)}"
        if locator := kept.readout.in_words().get("locator"):
            tuned += f", {locator}"
        lines = [
            f"Held-out {held_out.name} {held_out.score:.3f} ({tuned})",
            f"At threshold {point.threshold:.2f}: F {point.f:.3f}",
            f"precision {point.precision:.3f}, recall {point.recall:.3f}",
        ]
        if held_out.false_per_image is not None and point.false_per_image is not None:
            false = held_out.false_per_image
            self.roc.display(
                false, held_out.recall, thresholds, (point.false_per_image, point.recall)
            )
            widest = np.clip(false.max(initial=0), 1, MOST_FALSE_PER_IMAGE)
            self.roc.plot.setXRange(0, max(widest, point.false_per_image), padding=0.04)
            lines.append(f"{point.false_per_image:.1f} false alarms per image")
        self.figures.setText("\n".join(lines))

    def _show_outcomes(self, judged: Judged) -> None:
        if judged.size is None:
            colours = label_colours(*OUTCOME_COLOURS.values())
            lines = rasterised(judged.points, judged.outcome)
            self.overlays.show_labels(OUTCOME_LINES, lines, colormap=colours, opacity=1.0)
        else:
            groups = [(judged.of(m), OUTCOME_SYMBOLS[m], OUTCOME_COLOURS[m]) for m in Match]
            show_symbols(self.overlays, OUTCOMES, groups, 0.6 * judged.size)
        counts = {match: len(judged.of(match)) for match in Match}
        keys = (
            f"<nobr style='color: {colour}'>{_GLYPHS[outcome]} {outcome.title} {counts[outcome]}"
            "</nobr>"
            for outcome, colour in OUTCOME_COLOURS.items()
        )
        item = self.session.images.current
        unit = "Pixels in view" if judged.size is None else "In view"
        warning = ", on training marks: not accuracy" if item and item.role == "train" else ""
        self.tally.setText(f"{' &nbsp; '.join(keys)}<br>{unit}{warning}.")
