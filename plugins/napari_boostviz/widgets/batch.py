"""The window that applies the model to a folder."""

from pathlib import Path

from magicgui.types import FileDialogMode
from magicgui.widgets import FileEdit
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QFormLayout, QProgressBar, QTreeWidget, QTreeWidgetItem, QWidget

from boostviz.batch.jobs import suggest_output
from napari_boostviz.state.batch import Batch
from napari_boostviz.state.session import Session
from napari_boostviz.widgets.common import as_tip, button, column, in_role, label, row

_FOLDER = FileDialogMode.EXISTING_DIRECTORY


class BatchDialog(QDialog):
    def __init__(self, parent: QWidget, session: Session, batch: Batch) -> None:
        super().__init__(parent)
        self.setWindowTitle("Apply the model to a folder")
        self.resize(620, 420)
        self._session, self._batch = session, batch
        self._suggested: object = None
        self.folder = FileEdit(_FOLDER, tooltip="The folder that holds the images.")
        self.out = FileEdit(_FOLDER, tooltip="Where points/ and counts.csv, or boundaries/, go.")
        self.folder.changed.connect(self._suggest_out)
        places = QFormLayout()
        places.addRow("Images in", self.folder.native)
        places.addRow("Results to", self.out.native)
        self.start = in_role(
            button(
                "Start", "Use the model and threshold on show, and your corrections.", self._start
            ),
            "main",
        )
        self.cancel = button("Cancel", "Stop. Finished images are kept.", batch.cancel)
        self.bar, self.summary = QProgressBar(), label(wrap=True)
        self.table = QTreeWidget()
        self.table.setHeaderLabels(["Image", "Count", "Problem"])
        self.table.setRootIsDecorated(False)
        self.table.setUniformRowHeights(True)
        self.table.setColumnWidth(0, 240)
        self.table.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        self.table.setSortingEnabled(True)
        layout = column(
            places, row(self.bar, self.start, self.cancel, grow=self.bar), self.table, self.summary
        )
        layout.setContentsMargins(10, 10, 10, 10)
        self.setLayout(layout)
        batch.changed.connect(self._update)
        self._update()

    def _suggest_out(self) -> None:
        folder, chosen = Path(str(self.folder.value)), self.out.line_edit.value.strip()
        if folder.name and (not chosen or self.out.value == self._suggested):
            self.out.value = suggest_output(folder)
            self._suggested = self.out.value

    def _start(self) -> None:
        model = self._session.runs.model
        if not all(edit.line_edit.value.strip() for edit in (self.folder, self.out)):
            self.summary.setText("Choose both folders first.")
        elif model is not None:
            self.table.clear()
            folder, out = (Path(str(edit.value)) for edit in (self.folder, self.out))
            self._batch.start(model, folder, out, list(self._session.images.items))

    def _update(self) -> None:
        batch = self._batch
        outcomes = list(batch.outcomes)
        for outcome in outcomes[self.table.topLevelItemCount() :]:
            frame = "" if outcome.frame is None else f", frame {outcome.frame}"
            entry = QTreeWidgetItem([outcome.name + frame, "", outcome.error or ""])
            entry.setData(1, Qt.ItemDataRole.DisplayRole, outcome.count)
            entry.setToolTip(2, as_tip(outcome.error or ""))
            self.table.addTopLevelItem(entry)
        self.bar.setValue(round(100 * batch.fraction))
        self.start.setEnabled(not batch.running)
        self.cancel.setEnabled(batch.running)
        failed = sum(outcome.error is not None for outcome in outcomes)
        counts = [outcome.count for outcome in outcomes if outcome.count is not None]
        parts = [f"{len(outcomes) - failed} done"] * bool(outcomes)
        parts += [f"{sum(counts):,} found"] * bool(counts) + [f"{failed} failed"] * bool(failed)
        self.summary.setText(". ".join(filter(None, [", ".join(parts), batch.ending])))
