"""A whole folder's counts, by image and class, as a table and a plot."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QWidget

from boostviz.batch.run import Outcome
from boostviz.inspection.colours import SERIES
from boostviz.results.record import class_title
from napari_boostviz.state.batch import path_of
from napari_boostviz.widgets.array_table import ArrayTable
from napari_boostviz.widgets.common import FixedLines, column, row
from napari_boostviz.widgets.histogram import plain_plot
from napari_boostviz.workbench import Workbench

_LANE, _PAUSE = "listing the folder", 0.25
_PLOT_WIDTH = 190
_STALE = "Corrected since. Apply to folder again to update its files."


class FolderPanel(QWidget):
    """Images that need a look come first. A row or a bar opens its image."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._session, self._batch = bench.session, bench.batch
        self._outcomes: list[Outcome] = []
        self._counts: dict[str, np.ndarray] = {}  # by class, or under "" if there is one
        self._notes: list[str] = []
        self.summary, self.table = FixedLines(2), ArrayTable()
        self.table.horizontalHeader().setStretchLastSection(True)
        self.plot = pg.PlotWidget(background=None, enableMenu=False)
        self.plot.setFixedWidth(_PLOT_WIDTH)
        self.plot.setToolTip("A bar for each row of the table. Click one to open its image.")
        plot = plain_plot(self.plot)
        plot.getAxis("bottom").setTicks([])
        self._chosen = pg.InfiniteLine(pen=pg.mkPen("#858585", dash=(2, 2)))
        self.setLayout(column(self.summary, row(self.table, self.plot, grow=self.table)))
        self.table.picked.connect(self._open)
        self.table.sorted.connect(self._draw_bars)
        plot.scene().sigMouseClicked.connect(self._open_bar)
        self._batch.changed.connect(self._update_soon)
        self._session.images.current_changed.connect(self._show_current)
        self._update()

    def sizeHint(self) -> QSize:
        return QSize(600, 200)

    def _update_soon(self) -> None:
        self._session.worker.later(_LANE, _PAUSE, self._update, interrupt=False)

    def _update(self) -> None:
        self._outcomes = outcomes = sorted(self._batch.outcomes, key=lambda one: not _doubts(one))
        stale = self._batch.corrected
        self._notes = [
            " ".join([_STALE] * (path_of(one) in stale) + _doubts(one)) for one in outcomes
        ]
        totals = np.array([one.count for one in outcomes], float)
        classes = dict.fromkeys(name for one in outcomes for name in one.classes)
        by_class = {
            name: np.array([one.classes.get(name) for one in outcomes], float) for name in classes
        }
        self._counts = by_class or {"": totals}
        names = [f"{'▲ ' * bool(_doubts(one))}{_name(one)}" for one in outcomes]
        columns = {"image": np.array(names, object), "count": totals}
        columns |= {class_title(name): counts for name, counts in by_class.items()}
        self.table.show_columns(columns | {"to look at": np.array(self._notes, object)})
        self._draw_bars()

    def _draw_bars(self) -> None:
        order, plot = self.table.order, self.plot.getPlotItem()
        places, tops = np.arange(len(order)), np.zeros(len(order))
        plot.clear()
        for name, counts in self._counts.items() if len(order) else ():
            heights = np.nan_to_num(counts[order])
            colour = self._session.classes.colour_of(name) if name else SERIES[0]
            bars = pg.BarGraphItem(
                x=places, y0=tops, height=heights, width=0.8, brush=colour, pen=(0,) * 4
            )
            plot.addItem(bars)
            tops = tops + heights
        doubted = np.array([bool(_doubts(self._outcomes[index])) for index in order], bool)
        top = max(tops.max(initial=0), 1)
        marks = places[doubted], tops[doubted] + top / 15
        plot.addItem(pg.ScatterPlotItem(*marks, symbol="t1", size=9, brush=SERIES[4], pen=None))
        plot.addItem(self._chosen, ignoreBounds=True)
        plot.setRange(xRange=(-0.6, len(order) - 0.4), yRange=(-0.05 * top, 1.15 * top), padding=0)
        self._show_current()

    def _show_current(self) -> None:
        item, outcomes = self._session.images.current, enumerate(self._outcomes)
        own = (
            k
            for k, one in outcomes
            if item and one.frame in (None, item.frame) and path_of(one) == item.path
        )
        chosen = next(own, None)
        self.table.select(chosen)
        self._chosen.setVisible(chosen is not None)
        if chosen is not None:
            self._chosen.setValue(int(np.flatnonzero(self.table.order == chosen)[0]))
        doubted = sum(bool(_doubts(one)) for one in self._outcomes)
        usual = f"▲ marks {doubted:,} to look at first. " * bool(doubted)
        note = "" if chosen is None else self._notes[chosen]
        self.summary.show_text(note or f"{usual}Click a row to open its image and correct it.")

    def _open(self, index: int) -> None:
        if error := self._outcomes[index].error:
            self.summary.show_text(error)
        else:
            self._batch.open(self._outcomes[index])

    def _open_bar(self, event: Any) -> None:
        place = round(self.plot.getPlotItem().vb.mapSceneToView(event.scenePos()).x())
        if 0 <= place < len(self.table.order):
            self._open(int(self.table.order[place]))


def _name(outcome: Outcome) -> str:
    return outcome.name if outcome.frame is None else f"{outcome.name}, frame {outcome.frame}"


def _doubts(outcome: Outcome) -> list[str]:
    """An error begins with the file's path, which would fill the column."""
    error = (outcome.error or "").removeprefix(f"{outcome.source}: ")
    return [*[error[:1].upper() + error[1:]] * bool(error), *outcome.flags, *outcome.unwritten]
