"""The last step: results, batches and the project."""

from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QWidget

from napari_boostviz.state.exports import EXPORTS, Export, export
from napari_boostviz.widgets.batch import BatchPanel
from napari_boostviz.widgets.common import (
    Slot,
    ask_destination,
    button,
    column,
    grid,
    heading,
    menu_button,
)
from napari_boostviz.workbench import Workbench


class ExportSection(QWidget):
    """The results of one image have a button each, and all else that can be saved is in a menu."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench, session = bench, bench.session
        self.buttons = {
            title: button(title, one.tip, partial(self._export, title, one))
            for title, one in EXPORTS.items()
            if one.tip
        }
        self.batch = BatchPanel(bench)
        self.menu = menu_button(
            "Save the project, the model and more",
            "The project, counts, masks, your marks, the model, a report.",
            self._entries,
        )
        layout = column(
            column(heading("Save this image's objects as"), grid(3, *self.buttons.values())),
            column(heading("Count a whole folder"), self.batch),
            self.menu,
        )
        layout.setSpacing(14)
        self.setLayout(layout)
        for signal in (session.runs.model_changed, session.images.current_changed):
            signal.connect(self._update)
        self._update()

    def _update(self) -> None:
        for title, widget in self.buttons.items():
            widget.setEnabled(self._is_ready(EXPORTS[title]))

    def _is_ready(self, one: Export) -> bool:
        session = self._bench.session
        run = session.runs.current
        if one.needs_project and run and (run.went_on or not run.number):
            return False  # its script would train afresh, and give another model
        has_model = session.runs.model or not one.needs_model
        return bool(has_model and (session.images.current or not one.needs_image))

    def _entries(self) -> dict[str, Slot | None]:
        session, folder = self._bench.session, self._bench.files.saving.folder
        entries: dict[str, Slot | None] = {}
        if folder:
            entries[f"Project (saves itself to {folder.name})"] = self._bench.files.saving.save
        entries["Project as…"] = self._save_project if session.images.items else None
        entries["-results"] = None
        for title, one in EXPORTS.items():
            if one.task in (None, session.task) and title not in self.buttons:
                slot = partial(self._export, title, one)
                entries[f"{title}…"] = slot if self._is_ready(one) else None
        return entries

    def _save_project(self, then: Slot = lambda: None) -> None:
        if path := ask_destination(self, "Name a new folder for the project", "project"):
            self._bench.files.saving.save(path, then)

    def _export(self, title: str, chosen: Export) -> None:
        session, saving = self._bench.session, self._bench.files.saving
        if chosen.needs_project and saving.folder is None:
            return self._save_project(partial(self._export, title, chosen))
        item = session.images.current
        name = chosen.name.format(Path(item.image.name or "image").name if item else "")
        if path := ask_destination(self, f"Save: {title}", name, chosen.kinds):
            export(session, chosen, path, saving.folder)
        return None
