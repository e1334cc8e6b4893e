"""Why the model gave a pixel its score."""

import numpy as np
import pyqtgraph as pg
from qtpy.QtGui import QBrush, QColor

from boostviz.inspection.colours import NEGATIVE, NEUTRAL, POSITIVE, SERIES
from boostviz.inspection.details import lens
from boostviz.inspection.explanation import Explanation, explain_click
from boostviz.inspection.placed import Placed
from boostviz.inspection.round_views import RoundView
from boostviz.learning.explainer import Influence
from boostviz.learning.model import Model
from napari_boostviz.inspector.parts import PlainTable, caption, plot
from napari_boostviz.inspector.tab import Pointer, Tab
from napari_boostviz.layers.drawings import ASKED_PIXEL, LENS, show_lens, show_outlines
from napari_boostviz.layers.legend import Swatch
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.state.session import Session
from napari_boostviz.widgets.common import column, row

FEATURES = "explained features"

_LISTED_EACH_WAY = 4


class ExplainTab(Tab):
    title = "Explain"
    tip = "Click any pixel or detection to see how its score came about."
    layers = (FEATURES, LENS)
    legends = {
        FEATURES: (
            ASKED_PIXEL,
            Swatch("square", POSITIVE, "speaks for"),
            Swatch("square", NEGATIVE, "speaks against"),
        )
    }
    takes_clicks = True

    def __init__(self, session: Session, overlays: Overlays, pointer: Pointer) -> None:
        super().__init__(session, overlays, pointer)
        self.explanation: Explanation | None = None
        self._listed: list[Influence] = []
        self._spacing = 1.0
        self.heading = caption()
        self.plot = plot("round", "margin", "The pixel's raw margin as the rounds add up.")
        self.plot.addLine(y=0, pen=NEUTRAL)
        self.curve = self.plot.plot(pen=pg.mkPen(SERIES[0], width=2))
        self.table = PlainTable("Push", "Feature, at (along, across) the orientation")
        self.table.itemSelectionChanged.connect(self._draw)
        views = row()
        views.addWidget(self.plot, 2)
        views.addWidget(self.table, 3)
        self.lay_out(column(self.heading, views))
        self.follow(session.preview.drawn)

    def refresh(self, model: Model) -> None:
        self.ask_at_pointer(_work, self._show)

    def _show(self, result: tuple[Explanation, Placed, float]) -> None:
        explanation, backdrop, self._spacing = result
        self.explanation = explanation
        show_lens(self.overlays, backdrop, FEATURES)
        self.table.clearSelection()
        self._listed = explanation.strongest(_LISTED_EACH_WAY)
        self.heading.setText(self._headline(explanation))
        self.curve.setData(explanation.build_up)
        others = explanation.margin - explanation.bias - sum(e.amount for e in self._listed)
        rows = [(entry.amount, entry.name) for entry in self._listed]
        rows += [(others, "all other features"), (explanation.bias, "where every pixel starts")]
        self.table.fill([(f"{amount:+.2f}", name) for amount, name in rows])
        for index, entry in enumerate(self._listed):
            self.table.item(index, 0).setForeground(QBrush(QColor(_colour(entry))))
        self._draw()

    def _headline(self, explanation: Explanation) -> str:
        y, x = explanation.point
        text = f"x {x:.0f}, y {y:.0f}: "
        if not explanation.scored:
            return text + "not scored; there is no data here, or no edge that could be a boundary."
        text += f"confidence {explanation.confidence:.2f}, margin {explanation.margin:+.2f}"
        if explanation.angle is not None:
            text += f", turned {np.degrees(explanation.angle):.0f}°"
        unasked = self.pointer.point is None
        return text + (". This is the surest pixel in view; click any other." if unasked else ".")

    def _draw(self) -> None:
        """Every listed feature in place, or only the one that is selected."""
        if self.explanation is None:
            return
        rows = {index.row() for index in self.table.selectedIndexes()}
        shown = [entry for row, entry in enumerate(self._listed) if row in rows] or self._listed
        outlines, colours = [entry.outline for entry in shown], [*map(_colour, shown)]
        point = self.explanation.point
        show_outlines(self.overlays, FEATURES, point, outlines, colours, self._spacing)


def _colour(influence: Influence) -> str:
    return POSITIVE if influence.amount > 0 else NEGATIVE


def _work(point: np.ndarray, view: RoundView) -> tuple[Explanation, Placed, float]:
    explanation = explain_click(view, point)
    return explanation, lens(view, explanation.point), float(view.scene.grid.spacing.mean())
