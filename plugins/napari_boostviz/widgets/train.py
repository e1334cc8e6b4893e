"""Starting and steering training."""

from functools import partial

from qtpy.QtWidgets import QWidget

from boostviz.presets import PRESETS
from boostviz.ready_made import READY_MADE
from napari_boostviz.state.session import Session
from napari_boostviz.widgets.common import (
    Fold,
    Slot,
    button,
    choice,
    choose,
    column,
    label,
    menu_button,
    row,
    set_main,
    shortened,
    switch,
)
from napari_boostviz.widgets.form import SettingsForm
from napari_boostviz.widgets.runs import RunList
from napari_boostviz.widgets.threshold import ThresholdPanel

_FINDS = {"nuclei": "nucleus", "trees": "tree", "berkeley": "boundary"}


def ready_made_entries(session: Session) -> dict[str, Slot | None]:
    return {
        f"Ready-made {thing} model": partial(session.load_ready_made, name)
        for name, thing in _FINDS.items()
        if name in READY_MADE
    }


class TrainSection(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._runs = session, session.runs
        runs = session.runs
        self.preset = choice(
            {},
            "default is the most accurate and fast the quickest. beamer and f3boost are the "
            "methods of the two papers.",
            session.set_preset,
        )
        self.form = SettingsForm(session)
        settings = QWidget()
        settings.setLayout(column(row(label("preset"), self.preset, grow=self.preset), self.form))
        self.settings = Fold("Settings", "The preset, such as fast, and its settings.", settings)
        self.runs, self.threshold = RunList(runs), ThresholdPanel(session)
        self.start = button(
            "Train", "Learn from the marks on all training images. Key: T.", session.train
        )
        self.pause = button("Pause", "Pause training, or resume it.", self._pause)
        self.stop = button("Stop", "End training, and keep the rounds so far.", runs.stop)
        self.more = button("More", "Train half as many rounds again.", self._train_more)
        self.live = switch(
            "Train as I mark", "Train again just after each stroke.", session.set_live
        )
        self.ready_made = menu_button(
            "Ready-made",
            "Count at once, with a model that comes with boostviz. Your marks can then improve it.",
            partial(ready_made_entries, session),
        )
        self.going_on = switch(
            "",
            "Keep that model's rounds, and add more that learn from your marks. Its sizes and "
            "settings stay. Without this, training starts afresh.",
            runs.set_going_on,
        )
        self.setLayout(
            column(
                row(self.start, self.pause, self.stop, self.more, grow=self.start),
                row(self.live, None, self.ready_made),
                self.going_on,
                self.runs,
                self.threshold,
                self.settings,
            )
        )
        session.settings_changed.connect(self._show_settings)
        for signal in (runs.state_changed, runs.changed, session.classes.changed):
            signal.connect(self._show_state)
        self._show_settings()
        self._show_state()

    def _pause(self) -> None:
        self._runs.resume() if self._runs.state == "paused" else self._runs.pause()

    def _train_more(self) -> None:
        if run := self._runs.current:
            self._runs.train_more(max(1, len(run.rounds) // 2))

    def _show_settings(self) -> None:
        session = self._session
        names = list(PRESETS[session.task])
        if names != [self.preset.itemData(index) for index in range(self.preset.count())]:
            self.preset.clear()
            for name in names:
                self.preset.addItem(name, name)
        choose(self.preset, session.settings.preset)
        self.live.setChecked(session.live)

    def _show_state(self) -> None:
        state, run = self._runs.state, self._runs.current
        base = None if self._session.classes.several else self._runs.base
        self.going_on.setVisible(base is not None)
        self.going_on.setText(
            f"Go on from {shortened(base.name, 30)}".replace("&", "&&") if base else ""
        )
        self.going_on.setChecked(self._runs.going_on)
        set_main(self.start, state == "idle" and run is None)
        self.pause.setText("Resume" if state == "paused" else "Pause")
        for widget in (self.pause, self.stop):
            widget.setEnabled(state in ("training", "paused"))
        self.more.setEnabled(state == "idle" and run is not None and run.training is not None)
