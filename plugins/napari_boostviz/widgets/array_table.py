"""A sortable table of NumPy columns, which formats only the cells that are in sight."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from napari_boostviz.widgets.common import as_tip

_Role = Qt.ItemDataRole
_PADDING, _WIDEST, _ROWS_MEASURED = 22, 240, 30


def cell_text(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if isinstance(value, float | np.floating):
        is_large = abs(float(value)) >= 1000
        return "" if np.isnan(value) else f"{value:,.0f}" if is_large else f"{value:.4g}"
    return str(value or "")


class _ColumnModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.titles: list[str] = []
        self.columns: list[np.ndarray] = []
        self.order = np.empty(0, int)

    def rowCount(self, _parent: Any = None) -> int:
        return len(self.order)

    def columnCount(self, _parent: Any = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, direction: Any, role: int = _Role.DisplayRole) -> Any:
        wanted = role == _Role.DisplayRole and direction == Qt.Orientation.Horizontal
        return self.titles[section] if wanted and section < len(self.titles) else None

    def data(self, index: Any, role: int = _Role.DisplayRole) -> Any:
        column = self.columns[index.column()]
        is_number = column.dtype.kind in "iuf"
        if role == _Role.DisplayRole:
            return cell_text(column[self.order[index.row()]])
        if role == _Role.ToolTipRole and not is_number:
            return as_tip(self.data(index))
        if role == _Role.TextAlignmentRole and is_number:
            return int(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        return None


class ArrayTable(QTableView):
    """Rows are known by their place in the columns, however the user has sorted them."""

    picked = Signal(int)  # by the user
    sorted = Signal()
    own_keys = ("PgUp", "PgDown")

    def __init__(self) -> None:
        super().__init__()
        self._cells = _ColumnModel()
        self._sorting: tuple[str, bool] = "", False  # the column's title, and whether it descends
        self._chosen: int | None = None
        self._selecting = False
        self.setModel(self._cells)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setWordWrap(False)
        self.setStyleSheet("QHeaderView::section { padding: 2px 4px; }")
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().sectionClicked.connect(self._sort_by)
        self.selectionModel().selectionChanged.connect(self._announce)

    @property
    def titles(self) -> list[str]:
        return self._cells.titles

    @property
    def order(self) -> np.ndarray:
        """The rows, from the top down."""
        return self._cells.order

    def show_columns(self, columns: Mapping[str, np.ndarray]) -> None:
        """Fill the table from columns by title. The sorting and the scrolling stay."""
        is_new = list(columns) != self.titles or len(self.order) < _ROWS_MEASURED
        self._arrange(list(columns), list(columns.values()))
        for place, (title, values) in enumerate(columns.items() if is_new else ()):
            texts = [title, *map(cell_text, values[:_ROWS_MEASURED])]
            width = max(map(self.fontMetrics().horizontalAdvance, texts))
            self.setColumnWidth(place, min(width + _PADDING, _WIDEST))

    def select(self, row: int | None) -> None:
        self._chosen, self._selecting = row, True
        places = np.flatnonzero(self.order == row)
        if len(places):
            across = self.horizontalScrollBar().value()
            self.selectRow(int(places[0]))
            self.horizontalScrollBar().setValue(across)
        else:
            self.clearSelection()
        self._selecting = False

    def _sort_by(self, place: int) -> None:
        title = self.titles[place]
        self._sorting = title, self._sorting == (title, False)
        self._arrange(self.titles, self._cells.columns)
        self.select(self._chosen)
        self.verticalScrollBar().setValue(0)  # one sorts to see the least or the most
        self.sorted.emit()

    def _arrange(self, titles: list[str], columns: list[np.ndarray]) -> None:
        cells, (title, descends), header = self._cells, self._sorting, self.horizontalHeader()
        order = np.arange(len(columns[0]) if columns else 0)
        if title in titles:
            values = columns[titles.index(title)]
            if values.dtype.kind not in "iuf":
                values = np.unique(values.astype(str), return_inverse=True)[1]
            order = np.argsort(-values.astype(float) if descends else values, kind="stable")
        cells.beginResetModel()
        cells.titles, cells.columns, cells.order = titles, columns, order
        cells.endResetModel()
        header.setSortIndicatorShown(title in titles)
        if title in titles:
            way = Qt.SortOrder.DescendingOrder if descends else Qt.SortOrder.AscendingOrder
            with QSignalBlocker(header):
                header.setSortIndicator(titles.index(title), way)

    def _announce(self) -> None:
        if not self._selecting and (chosen := self.selectionModel().selectedRows()):
            self._chosen = int(self.order[chosen[0].row()])
            self.picked.emit(self._chosen)
