"""The lines at the foot of the dock that say what is going on, or else what to do next."""

from typing import cast

from qtpy.QtWidgets import QFrame, QProgressBar, QSizePolicy, QWidget

from boostviz.boosting.loop import Progress
from boostviz.inspection.comparison import marks_found_in_words
from boostviz.learning.model import Model
from napari_boostviz.state.run import Run, class_names_of, held_out_shares
from napari_boostviz.state.session import Session
from napari_boostviz.widgets.common import (
    FixedLines,
    button,
    column,
    in_role,
    label,
    row,
    shortened,
)

_STEPS, _LONGEST_PROBLEM = 1000, 400
_JUST_BEGUN = 0.05
_PREPARING = "Preparing, which is slow the first time only. You can mark meanwhile"


class StatusLine(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._runs = session, session.runs
        runs = session.runs
        self.status, self.bar = FixedLines(2), in_role(QProgressBar(), "thin")
        self.bar.setRange(0, _STEPS)
        self.bar.setTextVisible(False)
        self.bar.setFixedHeight(4)
        self.problem, self._problem_strip = label(wrap=True), in_role(QFrame(), "banner")
        self.problem.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.dismiss = button("OK", "Hide this message.", self._problem_strip.hide)
        self._problem_strip.setLayout(row(self.problem, self.dismiss, grow=self.problem))
        self._problem_strip.layout().setContentsMargins(4, 2, 4, 2)
        self.setLayout(column(self._problem_strip, self.bar, self.status))
        self._problem_strip.hide()
        session.failed.connect(self._show_problem)
        for signal in (session.images.annotated, session.images.changed, runs.state_changed):
            signal.connect(self.forget_problem)
        for signal in (runs.state_changed, runs.changed):
            signal.connect(self._show_state)
        session.tally.changed.connect(self._follow_tally)
        for signal in (session.preparing_changed, session.images.current_changed):
            signal.connect(self._rest)
        runs.rounds_changed.connect(self._show_round)
        runs.progressed.connect(self._show_step)
        for signal in (
            runs.finished,
            runs.tuned,
            session.checking.changed,
            session.classes.changed,
        ):
            signal.connect(self._rest)
        runs.failed.connect(self._show_problem)
        session.progressed.connect(self._show_progress)
        session.said.connect(self._say)
        self._show_state()

    def _show_problem(self, problem: str) -> None:
        """In full, as napari's own pop-up has room for one short line."""
        self.problem.setText(shortened(problem, _LONGEST_PROBLEM).replace("/", "/\u200b"))
        self._problem_strip.show()

    def forget_problem(self) -> None:
        self._problem_strip.hide()

    def _show_state(self) -> None:
        state = self._runs.state
        if state == "training":
            self._show_progress(Progress(_PREPARING if self._session.preparing else "Starting"))
        elif state == "tuning":
            self._show_progress(Progress("Tuning the threshold and the number of rounds", 1))
        elif state == "paused":
            self.status.show_text("Paused")
        else:
            self._rest()

    def _show_round(self) -> None:
        run = self._runs.current
        if self._runs.state == "training" and run and run.training and run is self._runs.active:
            done, planned = len(run.rounds), run.training.planned
            self._show_progress(Progress(f"Round {done} of {planned}", done / max(planned, 1)))

    def _show_step(self, progress: Progress) -> None:
        """Once there are rounds, they measure progress better than the steps within one."""
        if not (self._runs.active and self._runs.active.rounds or self._session.preparing):
            self._show_progress(progress)

    def _show_progress(self, progress: Progress) -> None:
        self._show(f"{progress.message}…", max(progress.fraction or 0, _JUST_BEGUN))

    def _show(self, text: str, fraction: float = 0) -> None:
        self.status.show_text(text)
        self.bar.setValue(round(_STEPS * fraction))

    def _follow_tally(self) -> None:
        if self._runs.current is None and not self.bar.value():
            self._rest()

    def _say(self, news: str) -> None:
        self._show(news) if news else self._rest()

    def _rest(self) -> None:
        session, run = self._session, self._runs.current
        if self._runs.state != "idle":
            return
        if session.preparing:
            news = f"{_PREPARING}."
        elif run and run.number and session.classes.differ_from(class_names_of(run.final)):
            news = "The model has other classes than the marks now have. Train again."
        elif run and run.final:
            news = _verdict(run, any(check.answers for check in session.checking.checks))
        elif session.images.current is None:
            news = "Open an image or a sample to begin."
        elif session.images.current.sample:
            news = "The sample is marked already: press Train."
        elif session.tally.counts():
            news = "Press Train when you have marked enough."
        elif session.task == "boundaries":
            news = "Mark some boundaries and some places without any, then press Train."
        else:
            news = "Mark a few objects and train, or open a ready-made model."
        self._show(news)


def _verdict(run: Run, checked: bool) -> str:
    assert run.final is not None
    model = cast(Model, run.model_at())
    if not run.number:  # any score is of other marks than those now open
        return f"{run.name} is in use. Check its result on your images."
    if shares := held_out_shares(model):
        return (
            f"On marks kept out of training it finds {shares[0]:.0%}, and {shares[1]:.0%} of "
            "what it finds is right."
        )
    if found := marks_found_in_words(model, checked):
        return f"{found.capitalize()}."
    return "Trained. Too little is completely marked to say how well it does."
