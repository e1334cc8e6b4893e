"""The controls that apply the model to a folder."""

from pathlib import Path

from magicgui.types import FileDialogMode
from magicgui.widgets import FileEdit
from qtpy.QtWidgets import QFormLayout, QProgressBar, QWidget

from boostviz.batch import Format
from boostviz.batch.jobs import suggest_output
from napari_boostviz.state.exports import FORMATS
from napari_boostviz.widgets.common import (
    FixedLines,
    Fold,
    ask_folder,
    button,
    column,
    grid,
    in_role,
    row,
    switch,
)
from napari_boostviz.widgets.folder import FolderPanel
from napari_boostviz.workbench import Workbench

_FOLDER = FileDialogMode.EXISTING_DIRECTORY


class BatchPanel(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench, self._batch, session = bench, bench.batch, bench.session
        self._show_due = False  # the table opens with the first image's result
        self._suggested: dict[FileEdit, object] = {}
        self.folder = FileEdit(_FOLDER, tooltip="The folder that holds the images.")
        self.out = FileEdit(_FOLDER, tooltip="Where counts.csv and each image's results go.")
        self.folder.changed.connect(self._suggest_out)
        places = QFormLayout()
        for title, edit in (("Images in", self.folder), ("Results to", self.out)):
            edit.choose_btn.text = "Choose…"
            places.addRow(title, edit.native)
        self.formats = {
            name: switch(kind.title, f"Also write this for each image. {kind.tip}", lambda _: None)
            for name, kind in FORMATS.items()
        }
        tip = "Use the model, threshold and filters on show, and your corrections."
        self.start = in_role(button("Apply to folder", tip, self._start), "main")
        self.cancel = button("Cancel", "Stop. Finished images are kept.", self._batch.cancel)
        self.results = button("Counts…", "Each image's count, as a table and a plot.", self._show)
        self.bar, self.summary = in_role(QProgressBar(), "thin"), FixedLines(2)
        self.bar.setTextVisible(False)
        self.bar.setFixedHeight(4)
        steering = row(self.start, self.cancel, self.results, grow=self.start)
        boxes = QWidget()
        boxes.setLayout(grid(3, *self.formats.values()))
        further = Fold(
            "Write more than the tables", "Pictures and files for other programs.", boxes
        )
        self.setLayout(column(places, further, steering, self.bar, self.summary))
        for signal in (self._batch.changed, session.runs.model_changed):
            signal.connect(self._update)
        session.images.current_changed.connect(self._suggest_folder)
        self._suggest_folder()
        self._update()

    def _suggest_folder(self) -> None:
        item = self._bench.session.images.current
        if item and item.path and not item.sample:
            self._suggest(self.folder, item.path.parent)

    def _suggest_out(self) -> None:
        if (folder := Path(str(self.folder.value))).name:
            self._suggest(self.out, suggest_output(folder))

    def _suggest(self, edit: FileEdit, path: Path) -> None:
        """Fill a box, unless the user has."""
        if not edit.line_edit.value.strip() or edit.value == self._suggested.get(edit):
            edit.value = path
            self._suggested[edit] = edit.value

    def _start(self) -> None:
        for edit, title in ((self.folder, "The images to count"), (self.out, "Where results go")):
            if not edit.line_edit.value.strip():
                if (chosen := ask_folder(self, title)) is None:
                    return
                edit.value = chosen
        folder, out = (Path(str(edit.value)) for edit in (self.folder, self.out))
        formats: list[Format] = [name for name, box in self.formats.items() if box.isChecked()]
        self._batch.start(folder, out, tuple(formats))
        self._show_due = True

    def _show(self) -> None:
        self._bench.show_below("Folder", lambda: FolderPanel(self._bench))

    def _update(self) -> None:
        batch, outcomes = self._batch, list(self._batch.outcomes)
        if self._show_due and outcomes:
            self._show_due = False
            self._show()
        self.bar.setValue(round(100 * batch.fraction * batch.running))
        self.start.setEnabled(not batch.running and self._bench.session.runs.model is not None)
        self.cancel.setEnabled(batch.running)
        self.results.setEnabled(bool(outcomes))
        failed = sum(outcome.error is not None for outcome in outcomes)
        counts = [outcome.count for outcome in outcomes if outcome.count is not None]
        parts = [f"{len(outcomes) - failed:,} done"] * bool(outcomes)
        parts += [f"{sum(counts):,} found"] * bool(counts) + [f"{failed:,} failed"] * bool(failed)
        self.summary.show_text(". ".join(filter(None, [", ".join(parts), batch.ending])))
