"""Check the count: random squares to correct, and the total that they give."""

from qtpy.QtWidgets import QWidget

from boostviz.audit.estimate import Estimate
from boostviz.errors import plural
from napari_boostviz.state.session import Session
from napari_boostviz.widgets.class_choice import ClassChoice, ClassFigures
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
from napari_boostviz.widgets.count import interval_in_words

_SCOPES = {
    "all": "of all images",
    "image": "of this image",
    "regions": "of the count regions",
    "batch": "of a batch's results…",
}
_WHY = "Correct a few random squares to get a total with its 95% interval."
_HOW = "Give one dot to each object whose middle is in the square. Escape ends the check."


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
        self.advice, self.by_class = label(wrap=True), ClassFigures(session)
        self.class_choice = ClassChoice(session, "The class of the dots that you click.")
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
        self.controls.setLayout(
            column(row(self.prompt, self.class_choice, grow=self.prompt), buttons)
        )
        top = row(in_role(self.start, "main"), self.scope, grow=self.start)
        self.setLayout(
            column(
                top,
                self.controls,
                self.by_class,
                row(self.advice, self.threshold, grow=self.advice),
            )
        )
        for signal in (
            checking.changed,
            session.runs.model_changed,
            session.images.changed,
            session.images.current_changed,
        ):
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
        # A flat square cannot count the objects of a volume.
        in_volume = session.images.current and session.images.current.volume
        self.setVisible(session.task == "objects" and not in_volume)
        self.start.setEnabled(of_batch or bool(session.runs.model and session.images.items))
        self.start.setChecked(checking.scope is not None)
        self.start.setText("Stop checking" if checking.scope else "Check the count")
        self.controls.setVisible(checking.scope is not None)
        self.controls.setEnabled(square is not None)
        self.back.setEnabled(estimate is not None)
        searching = checking.scope and not checking.subject
        self.threshold.setEnabled(self.start.isEnabled() and not (of_batch or searching))
        dots = f"{len(square.points)} in the square. " if square else ""
        recolour = ", recolour" * session.classes.several
        self.prompt.setText(f"{dots}Click to add{recolour} or remove a dot.")
        self.advice.setText(_advice(estimate) if estimate else _HOW if checking.scope else _WHY)
        self.threshold.setVisible(estimate is not None)
        totals = {name: check.estimate(name) for name in check.class_names} if check else {}
        self.by_class.show_figures(
            {name: f"{own.total:,.0f} {interval_in_words(own)}" for name, own in totals.items()}
        )


def _advice(estimate: Estimate) -> str:
    lines = [f"From {plural(estimate.squares, 'square')}."]
    if estimate.more_to_halve:
        lines.append(f"About {estimate.more_to_halve:,} more would halve the 95% interval.")
    if estimate.recall is not None and estimate.precision is not None:
        lines.append(
            f"The model finds {estimate.recall:.0%} of the objects, and {estimate.precision:.0%} "
            "of what it finds is right."
        )
    return " ".join(lines)
