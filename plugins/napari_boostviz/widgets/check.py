"""Check the count: random squares to correct, and the total that they give."""

from qtpy.QtWidgets import QWidget

from napari_boostviz.state.session import Session
from napari_boostviz.widgets.common import (
    ask_folder,
    button,
    choice,
    column,
    in_role,
    label,
    row,
    toggle,
)

_SCOPES = {
    "all": "of all images",
    "image": "of this image",
    "regions": "of the count regions",
    "batch": "of a batch's results…",
}


class CheckSection(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, checking = session, session.checking
        self.start = toggle(
            "Check the count",
            "Correct a few random squares, and get a total that is right whatever the model does, "
            "with its 95% interval. The squares also teach the model at the next Train.",
            self._set_checking,
        )
        self.scope = choice(_SCOPES, "What to find the total of.", lambda _: checking.stop())
        self.total, self.advice = in_role(label(wrap=True), "result"), label(wrap=True)
        self.prompt = label(wrap=True)
        self.accept = button(
            "Next (Enter)",
            "Each object whose centre is in the square has one dot.",
            checking.accept,
        )
        self.clear = button("None (0)", "Take all the dots away.", checking.clear)
        self.back = button("Back", "Correct the last square again. Key: Backspace.", checking.back)
        self.threshold = button(
            "Match\nthreshold",
            "Set the threshold at which the model's own count is this total.",
            lambda: checking.use_threshold(self.scope.currentData()),
        )
        self.controls = QWidget()
        buttons = row(in_role(self.accept, "main"), self.clear, self.back)
        self.controls.setLayout(column(self.prompt, buttons))
        top = row(self.start, self.scope, grow=self.start)
        self.setLayout(
            column(
                top, self.controls, self.total, row(self.advice, self.threshold, grow=self.advice)
            )
        )
        for signal in (checking.changed, session.runs.model_changed, session.images.changed):
            signal.connect(self._update)
        self._update()

    def _set_checking(self, wanted: bool) -> None:
        scope = self.scope.currentData() if wanted else None
        if scope == "batch":
            scope = ask_folder(self, "The folder of a batch's results")
        self._session.checking.start(scope) if scope else self._session.checking.stop()

    def _update(self) -> None:
        session, checking = self._session, self._session.checking
        check, square = checking.checks[-1] if checking.checks else None, checking.square
        estimate = check.estimate() if check and check.answers else None
        of_batch = self.scope.currentData() == "batch"
        self.setVisible(session.task == "objects")
        self.start.setEnabled(of_batch or bool(session.runs.model and session.images.items))
        self.start.setChecked(checking.scope is not None)
        self.controls.setVisible(checking.scope is not None)
        self.controls.setEnabled(square is not None)
        self.back.setEnabled(estimate is not None)
        searching = checking.scope and not checking.subject
        self.threshold.setEnabled(self.start.isEnabled() and not (of_batch or searching))
        dots = f"{len(square.points)} in the square. " if square else ""
        self.prompt.setText(f"{dots}Click to add or remove a dot.")
        self.total.setText(str(estimate or ""))
        self.advice.setText(f"In {check.title}. {estimate.advice}" if check and estimate else "")
        for part in (self.total, self.advice, self.threshold):
            part.setVisible(estimate is not None)
