"""The dock's pages, of which one is on show."""

from functools import partial
from typing import Literal

from psygnal import Signal
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFrame, QScrollArea, QStackedWidget, QWidget

from napari_boostviz.state.session import Session
from napari_boostviz.widgets.common import button, column, in_role, row, set_main, toggle

Step = Literal["mark", "train", "check", "export", "study"]

_TITLES: dict[Step, tuple[str, str]] = {
    "mark": ("1 Mark", "Show the model a few of the things to find."),
    "train": ("2 Train", "Learn from the marks, or start from a ready-made model."),
    "check": ("3 Check", "Correct the result, and find out how far the count can be trusted."),
    "export": ("4 Export", "Save the results and the project, or count a whole folder."),
    "study": ("Study", "See how boosting learned: its rounds, weights, needles and locators."),
}
_NEXT: dict[Step, tuple[Step, str]] = {
    "mark": ("train", "Train  ▸"),
    "train": ("check", "Next: check  ▸"),
    "check": ("export", "Next: export  ▸"),
}


class Steps(QWidget):
    """A row of tabs over pages, each a column of panels that scrolls if it must."""

    turned = Signal(str)

    def __init__(self, panels: dict[Step, list[QWidget]], session: Session) -> None:
        super().__init__()
        self._session = session
        self.next = button("", "Go on to the next step.", self._go_on)
        self.current: Step = "mark"
        self.tabs = {
            step: in_role(toggle(*_TITLES[step], partial(self._press, step)), "step")
            for step in panels
        }
        self.pages = {step: _page(own) for step, own in panels.items()}
        self._stack = QStackedWidget()
        for page in self.pages.values():
            self._stack.addWidget(page)
        tabs = row(*self.tabs.values())
        tabs.setSpacing(0)
        self.setLayout(column(tabs, self._stack, self.next, grow=self._stack))
        for signal in (session.images.changed, session.runs.state_changed, session.runs.changed):
            signal.connect(self._show_next)
        self.go_to("mark")

    def go_to(self, step: Step) -> None:
        self.current = step
        self._stack.setCurrentWidget(self.pages[step])
        for own, tab in self.tabs.items():
            tab.setChecked(own == step)
        self._show_next()
        self.turned.emit(step)

    def _show_next(self) -> None:
        step, runs = self.current, self._session.runs
        self.next.setVisible(step in _NEXT)
        self.next.setText(_NEXT[step][1] if step in _NEXT else "")
        self.next.setEnabled(bool(self._session.images.items if step == "mark" else runs.current))
        set_main(self.next, step == "mark" or (step == "train" and runs.state == "idle"))

    def _go_on(self) -> None:
        if self.current == "mark":
            self._session.train()
        self.go_to(_NEXT[self.current][0])

    def _press(self, step: Step, _down: bool) -> None:
        self.go_to(step)


def _page(panels: list[QWidget]) -> QScrollArea:
    content, page = QWidget(), QScrollArea()
    layout = column(*panels, None)
    layout.setContentsMargins(0, 4, 0, 0)
    layout.setSpacing(8)
    content.setLayout(layout)
    page.setWidget(content)
    page.setWidgetResizable(True)
    page.setFrameShape(QFrame.Shape.NoFrame)
    page.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or it would take the arrow keys
    return page
