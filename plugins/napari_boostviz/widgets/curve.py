"""The live curves of training loss and held-out score."""

from typing import Any

import pyqtgraph as pg
from qtpy.QtCore import Qt

from boostviz.boosting.loop import Round
from boostviz.inspection.colours import NEUTRAL
from napari_boostviz.state.session import Session
from napari_boostviz.widgets.common import column, label, row

LOSS_COLOUR, SCORE_COLOUR = "#2b8fd0", "#c97f00"  # legible in the light and the dark theme
_LEGEND_WIDTH = 104


class RoundCurve(pg.PlotWidget):
    """Loss on the left axis, held-out score on the right, and a line at the chosen round."""

    def __init__(self, session: Session, compact: bool = False) -> None:
        super().__init__(background=None, enableMenu=False)
        self._runs, self._study = session.runs, session.study
        self._drawn: tuple[object, ...] = ()
        self._compact = compact
        self._legends = label(), label()
        self.setToolTip(
            "Blue: loss on the training pixels, which is no measure of accuracy. "
            "Orange: score on held-out marks. Click to go to a round."
        )
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setStyleSheet("QGraphicsView { background: transparent; }")
        plot = self.getPlotItem()
        plot.hideButtons()
        plot.setMouseEnabled(False, False)
        self._scores = pg.ViewBox(enableMouse=False, enableMenu=False)
        self._scores.setXLink(plot)
        plot.scene().addItem(self._scores)
        plot.showAxis("right")
        plot.getAxis("right").linkToView(self._scores)
        plot.vb.sigResized.connect(lambda: self._scores.setGeometry(plot.vb.sceneBoundingRect()))
        for side, colour in (("left", LOSS_COLOUR), ("right", SCORE_COLOUR), ("bottom", NEUTRAL)):
            axis = plot.getAxis(side)
            axis.setPen(NEUTRAL)
            axis.setTextPen(colour)
            axis.enableAutoSIPrefix(False)
            axis.setVisible(not compact)
        if compact:
            self.setFixedHeight(56)
            plot.layout.setContentsMargins(0, 0, _LEGEND_WIDTH, 0)
            for legend, colour in zip(self._legends, (SCORE_COLOUR, LOSS_COLOUR), strict=True):
                legend.setStyleSheet(f"color: {colour}; background: transparent")
            self.setLayout(row(None, column(None, *self._legends, None)))
        else:
            plot.setLabel("bottom", "round")
            plot.setLabel("left", "training loss")

        self.loss = pg.PlotCurveItem(pen=pg.mkPen(LOSS_COLOUR, width=2))
        self.score = pg.PlotCurveItem(pen=pg.mkPen(SCORE_COLOUR, width=2))
        self.marker = pg.InfiniteLine(pen=NEUTRAL)
        plot.addItem(self.loss)
        plot.addItem(self.marker, ignoreBounds=True)
        self._scores.addItem(self.score)

        plot.scene().sigMouseClicked.connect(self._go_to_click)
        self._study.changed.connect(self._mark)
        self._mark()

    def _draw(self, rounds: tuple[Round, ...]) -> None:
        run, self._drawn = self._runs.current, rounds
        scored = [round for round in rounds if round.validation is not None]
        self.loss.setData([round.number for round in rounds], [round.loss for round in rounds])
        self.score.setData(
            [round.number for round in scored], [round.validation for round in scored]
        )
        score_title = f"held-out {run.score_name}" if run and scored else ""
        if self._compact:
            self._legends[0].setText(score_title)
            self._legends[1].setText("training loss" if rounds else "")
        else:
            self.getPlotItem().setLabel("right", score_title)  # first, as it shows the axis
            self.getPlotItem().showAxis("right", bool(scored))

    def _mark(self) -> None:
        latest = self._study.latest
        if latest is None or latest.rounds != self._drawn:
            self._draw(latest.rounds if latest else ())
        self.marker.setVisible(self._study.round > 0)
        self.marker.setValue(self._study.round)

    def _go_to_click(self, event: Any) -> None:
        self._study.choose_round(round(self.getPlotItem().vb.mapSceneToView(event.scenePos()).x()))
