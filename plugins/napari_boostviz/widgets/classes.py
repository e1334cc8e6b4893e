"""A button for each class, with its tally and a menu to rename, recolour, merge or delete it."""

from collections.abc import Callable
from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import (
    QColorDialog,
    QDialog,
    QGridLayout,
    QInputDialog,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QWidget,
)

from boostviz.errors import plural
from napari_boostviz.layers.tools import CLASS_KEYS, KEYS
from napari_boostviz.widgets.common import (
    Slot,
    as_tip,
    button,
    key_cap,
    menu_button,
    row,
    shortened,
    toggle,
)
from napari_boostviz.workbench import Workbench

_LONGEST_NAME = 12


class _ClassButtons(QWidget):
    """Those of the class at one place in the list."""

    def __init__(self, pick: Callable[[bool], object], entries: Callable[[], dict]) -> None:  # type: ignore[type-arg]
        super().__init__()
        self.pick = toggle("", "", pick)
        self.pick.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.menu = menu_button("", "Rename, recolour, merge or delete this class.", entries)
        layout = row(self.pick, self.menu, grow=self.pick)
        layout.setSpacing(1)
        self.setLayout(layout)


class ClassPanel(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._tools, self._session = bench.tools, bench.session
        self._classes = classes = bench.session.classes
        self.cells: list[_ClassButtons] = []
        self.add: QPushButton = button(
            "+ Add class", "Count another kind of object by itself.", self._ask_new
        )
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)
        for column in range(2):
            self._grid.setColumnStretch(column, 1)
        session = bench.session
        for signal in (classes.changed, session.tally.changed, session.settings_changed):
            signal.connect(self._update)
        bench.tools.changed.connect(self._show_tool)
        self._update()

    def _update(self) -> None:
        listed, counts = self._classes.all, self._session.tally.counts()
        for index in range(len(self.cells), len(listed)):
            cell = _ClassButtons(partial(self._pick, index), partial(self._entries, index))
            self.cells.append(cell)
            self._grid.addWidget(cell, *divmod(index, 2))
        for index, cell in enumerate(self.cells):
            cell.setVisible(index < len(listed))
        self._grid.addWidget(self.add, *divmod(len(listed), 2))
        keys = [*CLASS_KEYS, *[""] * len(listed)] if len(listed) > 1 else [KEYS["object"]]
        for entry, cell, key in zip(listed, self.cells, keys, strict=False):
            tally = f" · {counts[entry.name]:,}" * bool(counts[entry.name])
            cell.pick.setText(shortened(entry.name, _LONGEST_NAME).replace("&", "&&") + tally)
            cell.pick.setIcon(key_cap(key, entry.colour))
            tip = f"{entry.name}: {counts[entry.name]:,} marked. Dab each one, fill it, or drag "
            cell.pick.setToolTip(as_tip(f"{tip}over several. Hold Space to move the image."))
        self._show_tool()

    def _show_tool(self) -> None:
        marking = self._tools.current == "object"
        for entry, cell in zip(self._classes.all, self.cells, strict=False):
            cell.pick.setChecked(marking and entry == self._classes.current)

    def _pick(self, index: int, down: bool) -> None:
        if down:
            self._classes.choose(self._classes.all.names[index])
        self._tools.pick("object" if down else None)

    def _entries(self, index: int) -> dict[str, Slot | None]:
        names = self._classes.all.names
        name = names[index]
        merges = {
            f"Merge into {other}".replace("&", "&&"): partial(self._classes.merge, name, other)
            for other in names
            if other != name
        }
        return {
            "Rename…": partial(self._ask_name, name, partial(self._classes.rename, name)),
            "Colour…": partial(self._ask_colour, name),
            "-merging": None,
            **merges,
            "Delete…": partial(self._ask_to_delete, name) if merges else None,
        }

    def _ask_new(self) -> None:
        def add(name: str) -> None:
            self._classes.add(name)
            self._tools.pick("object")

        self._ask_name("", add)

    def _ask_name(self, name: str, then: Callable[[str], object]) -> None:
        dialog = QInputDialog(self)
        dialog.setLabelText("The name of the class:")
        dialog.setTextValue(name)
        dialog.textValueSelected.connect(then)
        _open(dialog, "Rename the class" if name else "Add a class")

    def _ask_colour(self, name: str) -> None:
        dialog = QColorDialog(QColor(self._classes.colour_of(name)), self)
        dialog.colorSelected.connect(lambda colour: self._classes.recolour(name, colour.name()))
        _open(dialog, "The colour of the class")

    def _ask_to_delete(self, name: str) -> None:
        count, answers = self._session.tally.counts()[name], QMessageBox.StandardButton
        dialog = QMessageBox(self)
        dialog.setTextFormat(Qt.TextFormat.PlainText)
        dialog.setText(
            f"Delete {name} and its {plural(count, 'mark')}? Ctrl+Z brings them back. "
            "To keep the marks, merge it into another class instead."
        )
        dialog.setStandardButtons(answers.Yes | answers.No)
        dialog.setDefaultButton(answers.No)
        dialog.button(answers.Yes).clicked.connect(lambda: self._classes.delete(name))
        _open(dialog, "Delete the class")


def _open(dialog: QDialog, title: str) -> None:
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
