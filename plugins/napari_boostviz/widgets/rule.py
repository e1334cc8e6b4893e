"""The chosen round's rule, drawn on an example patch and written beside it."""

from typing import Any

from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QWidget

from boostviz.inspection.details import rule_picture
from napari_boostviz.state.session import Session
from napari_boostviz.widgets.common import FixedLines, column, note, row
from napari_boostviz.widgets.pictures import Picture

_LANE = "drawing the rule"
_SIDE = 76


class RulePanel(QWidget):
    """It draws only while it can be seen, as that takes a look at the whole view."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.patch = Picture("The surest place in view, with what this round reads there.")
        self.patch.setFixedSize(_SIDE, _SIDE)
        self.description, self.key = FixedLines(3), note("")
        self.setLayout(row(self.patch, column(self.description, self.key)))
        session.preview.drawn.connect(self._update)

    def showEvent(self, event: Any) -> None:
        self._update()

    def _update(self) -> None:
        session, frame = self._session, self._session.preview.frame
        self.description.show_text(frame.description if frame else "")
        if frame is None or not self.isVisible():
            session.worker.cancel(_LANE)
            self.key.clear()
            self.patch.shown = QPixmap()
            self.patch.update()
        else:
            window = session.window
            session.preview.ask(
                _LANE,
                lambda view: rule_picture(view, window, 2 * _SIDE),
                self._show,
                interrupt=False,
                quick=True,
            )

    def _show(self, drawn: tuple[Any, str]) -> None:
        self.patch.display(drawn[0])
        self.key.setText(drawn[1])
