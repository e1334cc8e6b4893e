"""Small pieces that every section of the docks is built from."""

import html
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from qtpy.QtCore import QSignalBlocker, QSize, Qt
from qtpy.QtGui import QColor, QIcon, QPainter, QPixmap
from qtpy.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QFileDialog,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QSizePolicy,
    QSlider,
    QVBoxLayout,
    QWidget,
)

Slot = Callable[[], object]
Widget = TypeVar("Widget", bound=QWidget)


def control(widget: Widget, tip: str) -> Widget:
    """A click on it leaves the keyboard with the viewer, so that the shortcuts keep working."""
    widget.setToolTip(as_tip(tip))
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return widget


def button(text: str, tip: str, slot: Slot | None = None) -> QPushButton:
    widget = control(QPushButton(text), tip)
    if slot:
        widget.clicked.connect(lambda: slot())
    return widget


def toggle(text: str, tip: str, slot: Callable[[bool], object]) -> QPushButton:
    """A button that stays down. `slot` hears of the user's presses, but not of `setChecked`."""
    widget = button(text, tip)
    widget.setCheckable(True)
    widget.clicked.connect(lambda: slot(widget.isChecked()))
    return widget


def switch(text: str, tip: str, slot: Callable[[bool], object]) -> QCheckBox:
    widget = control(QCheckBox(text), tip)
    widget.clicked.connect(lambda: slot(widget.isChecked()))
    return widget


def choice(options: dict[str, str], tip: str, slot: Callable[[Any], object]) -> QComboBox:
    """A list of values and their titles. `slot` hears only of the user's choices."""
    widget = control(QComboBox(), tip)
    for value, title in options.items():
        widget.addItem(title, value)
    widget.activated.connect(lambda: slot(widget.currentData()))
    return widget


def choose(widget: QComboBox, value: str) -> None:
    widget.setCurrentIndex(widget.findData(value))


def menu_button(text: str, tip: str, entries: Callable[[], dict[str, Slot | None]]) -> QPushButton:
    """A button whose menu is filled as it opens. An entry without a slot is greyed out."""
    widget = button(f"{text} ▾".strip(), tip)
    menu = QMenu(widget)

    def fill() -> None:
        menu.clear()
        for title, slot in entries().items():
            if title.startswith("-"):
                menu.addSeparator()
                continue
            action = menu.addAction(title)
            action.setEnabled(slot is not None)
            action.triggered.connect(lambda _=False, slot=slot: slot())

    menu.aboutToShow.connect(fill)
    widget.setMenu(menu)
    widget.setStyleSheet("QPushButton::menu-indicator { width: 0; }")
    return widget


def label(text: str = "", wrap: bool = False) -> QLabel:
    """Plain text, as names of files and classes may look like HTML."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    return widget


def heading(text: str) -> QLabel:
    return in_role(label(text), "heading")


def note(text: str, may_be_cut: bool = True) -> QLabel:
    """A line of small print."""
    widget = in_role(label(text), "note")
    if may_be_cut:  # rather than widen the dock
        widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return widget


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def key_cap(key: str, colour: str | None) -> QIcon:
    """A tool's colour, with its key on it."""
    cap = QPixmap(32, 32)
    fill = QColor(colour or "#d0d0d0")
    cap.fill(fill)
    painter = QPainter(cap)
    font = painter.font()
    font.setPixelSize(24)
    font.setBold(True)
    painter.setFont(font)
    painter.setPen(QColor("white" if fill.lightness() < 100 else "black"))
    painter.drawText(cap.rect(), Qt.AlignmentFlag.AlignCenter, key)
    painter.end()
    return QIcon(cap)


def in_role(widget: Widget, role: str) -> Widget:
    """Have the dock's style sheet dress a widget."""
    widget.setProperty("role", role)
    return widget


def set_main(widget: QPushButton, is_main: bool) -> None:
    """Make a button stand out as the next thing to press, or stop it."""
    widget.style().polish(in_role(widget, "main" if is_main else ""))


class FixedLines(QLabel):
    """Plain text in a fixed number of lines, so that the dock holds still as it changes.

    The tooltip has all of it.
    """

    def __init__(self, count: int) -> None:
        super().__init__()
        self.full_text, self._count = "", count
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(count > 1)
        self.setStyleSheet("QLabel { padding: 0 3px; margin: 0; }")
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def show_text(self, text: str) -> None:
        self.full_text = text
        self.setToolTip(as_tip(text))
        metrics, wrapped = self.fontMetrics(), self._count > 1
        # Wrapping wastes the ends of lines. A program's threshold and post-filter come last.
        room = int(self.width() * (0.8 * self._count if wrapped else 0.99))
        where = Qt.TextElideMode.ElideMiddle if wrapped else Qt.TextElideMode.ElideRight
        self.setText(metrics.elidedText(text, where, room))

    def sizeHint(self) -> QSize:
        return QSize(0, self._count * self.fontMetrics().lineSpacing() + 5)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def heightForWidth(self, _width: int) -> int:
        return self.sizeHint().height()

    def resizeEvent(self, event: Any) -> None:
        self.show_text(self.full_text)


class Fold(QWidget):
    """A panel that few need, folded away under its title."""

    def __init__(self, title: str, tip: str, panel: QWidget) -> None:
        super().__init__()
        self._title, self.panel = title, panel
        self.button = in_role(toggle("", tip, self.set_open), "fold")
        self.setLayout(column(self.button, panel))
        self.set_open(False)

    def set_open(self, opened: bool) -> None:
        self.button.setChecked(opened)
        self.button.setText(f"{'▾' if opened else '▸'} {self._title}")
        self.panel.setVisible(opened)


def as_tip(text: str) -> str:
    """Qt wraps a tooltip only if it is HTML, so make it that, with the text staying text."""
    return f"<p>{html.escape(text)}</p>" if text else ""


def slider(tip: str, slot: Callable[[int], object], most: int = 100) -> QSlider:
    """Move it with `set_quietly`, and `slot` hears only of the user's moves."""
    widget = control(QSlider(Qt.Orientation.Horizontal), tip)
    widget.setRange(0, most)
    widget.valueChanged.connect(slot)
    return widget


def set_quietly(widget: Any, value: float) -> None:
    """Set a slider or a spin box without its slot hearing."""
    with QSignalBlocker(widget):
        widget.setValue(value)


def row(*parts: QWidget | QLayout | None, grow: QWidget | None = None) -> QBoxLayout:
    """Side by side. None is stretchable space, and `grow` takes all the width to spare."""
    return _fill(QHBoxLayout(), parts, grow)


def column(*parts: QWidget | QLayout | None, grow: QWidget | None = None) -> QBoxLayout:
    return _fill(QVBoxLayout(), parts, grow)


def grid(across: int, *parts: QWidget) -> QGridLayout:
    """In rows of so many."""
    layout = QGridLayout()
    layout.setSpacing(4)
    for index, part in enumerate(parts):
        layout.addWidget(part, *divmod(index, across))
    return layout


def _fill(
    layout: QBoxLayout, parts: tuple[QWidget | QLayout | None, ...], grow: QWidget | None
) -> QBoxLayout:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part, int(part is grow))
    return layout


# Where dialogs start. There are two, so that results do not land among the images.
_last_folders = {"open": Path(), "save": Path()}


def ask_files(parent: QWidget, title: str, kinds: str = "") -> list[Path]:
    names, _ = QFileDialog.getOpenFileNames(parent, title, str(_last_folders["open"]), kinds)
    return [_remembered("open", name) for name in names]


def ask_folder(parent: QWidget, title: str) -> Path | None:
    name = QFileDialog.getExistingDirectory(parent, title, str(_last_folders["open"]))
    return _remembered("open", name) if name else None


def ask_destination(parent: QWidget, title: str, suggestion: str, kinds: str = "") -> Path | None:
    start = _last_folders["save"] / suggestion
    name, _ = QFileDialog.getSaveFileName(parent, title, str(start), kinds)
    return _remembered("save", name) if name else None


def _remembered(purpose: str, name: str) -> Path:
    _last_folders[purpose] = Path(name).parent
    return Path(name)
