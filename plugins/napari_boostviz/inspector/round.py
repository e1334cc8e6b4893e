"""The chosen round's program or tree, its histograms, and its post-filter."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QStackedWidget, QWidget

from boostviz.inspection.colours import NEUTRAL, SERIES, rgb
from boostviz.inspection.details import (
    Histograms,
    RoundDetails,
    class_histograms,
    lens,
    node_image,
    round_details,
    unfiltered_votes,
)
from boostviz.inspection.pictures import value_limits
from boostviz.inspection.placed import Placed
from boostviz.inspection.round_views import RoundView
from boostviz.learning.model import Model
from napari_boostviz.inspector.diagrams import ProgramGraph, TreeOutline
from napari_boostviz.inspector.parts import caption, literal, plot
from napari_boostviz.inspector.tab import Pointer, Tab
from napari_boostviz.layers import style
from napari_boostviz.layers.drawings import ASKED_PIXEL, LENS, show_lens, show_outlines, show_under
from napari_boostviz.layers.legend import ColourBar, Swatch
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.layers.style import BACKGROUND, GREY, OBJECT, REGION, SIGNED
from napari_boostviz.state.session import Session
from napari_boostviz.widgets.common import choice, column, label, row
from napari_boostviz.widgets.pictures import Picture

FEATURE, SAMPLES, VOTES, CHANGE = "round feature", "sample points", "round votes", "round change"

_EXTRAS = {
    "": "No extra layer",
    "before": "Votes before post-filter",
    "after": "Votes of the round",
    "change": "What the round changed",
}
_VOTE_COLOURS = np.array([rgb(NEUTRAL), rgb(style.VOTE_FOR), rgb(style.VOTE_AGAINST)], np.uint8)


class _RoundDrawing(NamedTuple):
    heading: str
    details: RoundDetails
    histograms: Histograms | None
    node: int | None
    feature: tuple[Placed, tuple[float, float]] | None
    extra: tuple[str, Placed, tuple[float, float]] | None
    lens: Placed
    spacing: float


class RoundTab(Tab):
    title = "Round"
    tip = "What the chosen round asks of a pixel. Click the image to pick the pixel."
    layers = (FEATURE, SAMPLES, VOTES, CHANGE, LENS)
    legends = {
        FEATURE: (ColourBar(GREY, "feature low", "high"),),
        SAMPLES: (ASKED_PIXEL, Swatch("square", REGION, "place read")),
        VOTES: style.VOTE_LEGEND,
        CHANGE: (ColourBar(SIGNED, "confidence fell", "rose"),),
    }
    takes_clicks = True

    def __init__(self, session: Session, overlays: Overlays, pointer: Pointer) -> None:
        super().__init__(session, overlays, pointer)
        self._node: tuple[object, int] | None = None  # the weak hypothesis, and a node of it
        self.heading = caption()
        self.extra = choice(_EXTRAS, "A further layer for this round.", lambda _: self.invalidate())
        self.graph, self.outline, self._diagrams = ProgramGraph(), TreeOutline(), QStackedWidget()
        for diagram in (self.graph, self.outline):
            diagram.chosen.connect(self._choose)
            self._diagrams.addWidget(diagram)
        self.histogram = plot(
            "",
            "weight",
            "The labelled pixels in view by their value of the feature, weighted as this round "
            "found them. Orange: wants more margin. Blue: wants less. The line is the threshold.",
        )
        self.histogram.getAxis("left").setStyle(showValues=False)
        self.bars = [
            self.histogram.plot(stepMode="center", fillLevel=0, pen=colour, brush=f"{colour}80")
            for colour in (OBJECT, BACKGROUND)
        ]
        self.threshold = self.histogram.addLine(
            x=0, pen=pg.mkPen(NEUTRAL, style=Qt.PenStyle.DashLine)
        )
        tip = "Green: for. Black: against. Grey: abstains."
        self.before, self.after, self._filter = Picture(tip), Picture(tip), QWidget()
        self._filter.setFixedWidth(64)
        self._filter.setLayout(
            column(label("unfiltered"), self.before, label("filtered"), self.after)
        )
        views = row()
        views.addWidget(self._diagrams, 7)
        views.addWidget(self.histogram, 4)
        views.addWidget(self._filter)
        self.lay_out(column(row(self.heading, self.extra, grow=self.heading), views))
        self.follow(session.preview.drawn)

    def refresh(self, model: Model) -> None:
        self.ask_at_pointer(partial(_work, self._node, self.extra.currentData()), self._show)

    def _choose(self, node: int) -> None:
        """Show a node's image, or on a second click take it away."""
        if model := self.session.study.model:
            chosen = model.rounds[-1].weak, node
            self._node = None if chosen == self._node else chosen
            self.invalidate()

    def _show(self, drawn: _RoundDrawing) -> None:
        details = drawn.details
        self.heading.setText(drawn.heading)
        self.heading.setToolTip(literal(drawn.heading))
        self._show_histograms(drawn.histograms)
        self._show_layers(drawn)
        diagram = self.outline if details.diagram == "tree" else self.graph
        self._diagrams.setCurrentWidget(diagram)
        diagram.display(details, drawn.node)
        self._filter.setVisible(details.before is not None)
        if details.before is not None:
            self.before.display(_VOTE_COLOURS[details.before])
            self.after.display(_VOTE_COLOURS[details.after])
        nodes = [node for node in details.nodes if node.active or node.number == drawn.node]
        outlines = [node.outline for node in nodes]
        colours = [SERIES[0] if node.number == drawn.node else REGION for node in nodes]
        show_outlines(self.overlays, SAMPLES, details.point, outlines, colours, drawn.spacing)

    def _show_histograms(self, histograms: Histograms | None) -> None:
        found = histograms is not None
        self.histogram.setLabel("bottom", "feature value" if found else "no labels in view")
        for item in (*self.bars, self.threshold):
            item.setVisible(found)
        if histograms is not None:
            self.bars[0].setData(histograms.edges, histograms.objects)
            self.bars[1].setData(histograms.edges, histograms.background)
            self.threshold.setValue(histograms.threshold)

    def _show_layers(self, drawn: _RoundDrawing) -> None:
        wanted = {SAMPLES}
        if not (drawn.feature or drawn.extra):
            wanted.add(LENS)
            show_lens(self.overlays, drawn.lens, SAMPLES)
        if drawn.feature:
            wanted.add(FEATURE)
            feature, limits = drawn.feature
            show_under(self.overlays, FEATURE, feature, SAMPLES, contrast_limits=limits)
        if drawn.extra and drawn.extra[0] == "change":
            wanted.add(CHANGE)
            most = max(map(abs, drawn.extra[2]))
            look = {"colormap": SIGNED, "contrast_limits": (-most, most)}
            self.overlays.show_image(CHANGE, drawn.extra[1], **look)
        elif drawn.extra:
            wanted.add(VOTES)
            self.overlays.show_labels(VOTES, drawn.extra[1], colormap=style.VOTES, opacity=1)
        self.overlays.remove(*(set(self.layers) - wanted))


def _work(
    chosen: tuple[object, int] | None, extra: str, point: np.ndarray, view: RoundView
) -> _RoundDrawing:
    node = chosen[1] if chosen and chosen[0] is view.round.weak else None
    feature = None if node is None else node_image(view, node)
    layer = None
    if extra:
        makers = {
            "before": unfiltered_votes,
            "after": lambda v: v.weak,
            "change": lambda v: v.change,
        }
        layer = makers[extra](view)
    return _RoundDrawing(
        f"Round {view.number}: {view.description}",
        round_details(view, point),
        class_histograms(view, node or 0),
        node,
        feature and (feature, value_limits(feature.values, 0.005)),
        layer and (extra, layer, value_limits(layer.values, 0)),
        lens(view, point),
        float(view.scene.grid.spacing.mean()),
    )
