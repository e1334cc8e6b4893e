"""Opening images and going from one to the next, with undo and redo."""

from functools import partial
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QComboBox,
    QMessageBox,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QWidget,
)

from boostviz.data.image_files import IMAGE_FORMATS
from boostviz.data.samples import SAMPLES
from napari_boostviz.state.files import MODEL_SUFFIX
from napari_boostviz.state.images import Item
from napari_boostviz.widgets import importing
from napari_boostviz.widgets.common import (
    Slot,
    ask_files,
    ask_folder,
    button,
    control,
    menu_button,
    row,
)
from napari_boostviz.widgets.train import ready_made_entries
from napari_boostviz.workbench import Workbench

_IMAGES = f"Images ({' '.join(f'*{suffix}' for suffix in IMAGE_FORMATS)});;All files (*)"


class _ImageNames(QComboBox):
    """A long name loses its middle. Cut at its end, it would read as another file's."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def fitted(self) -> QStyleOptionComboBox:
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        field = QStyle.ComplexControl.CC_ComboBox, option, QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(*field, self).width() - 2  # the label's own margins
        middle = Qt.TextElideMode.ElideMiddle
        option.currentText = self.fontMetrics().elidedText(option.currentText, middle, room)
        return option

    def paintEvent(self, _event: Any) -> None:
        painter, option = QStylePainter(self), self.fitted()
        painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
        painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


class ImagesSection(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench, session = bench, bench.session
        self._images = images = session.images
        self.open = menu_button("Open", "Images, data sets, projects and models.", self._entries)
        self.previous = button("◀", "The previous image (Page Up).", partial(images.step, -1))
        self.next = button("▶", "The next image (Page Down).", partial(images.step, 1))
        self.names = control(_ImageNames(), "The image on screen.")
        self.names.activated.connect(lambda: images.open_listed(self.names.currentIndex()))
        self.undo = button("↶", "Undo, on whichever image (Ctrl+Z).", session.history.undo)
        self.redo = button("↷", "Redo (Ctrl+Shift+Z).", session.history.redo)
        parts = self.open, self.previous, self.names, self.next, self.undo, self.redo
        self.setLayout(row(*parts, grow=self.names))
        self._names: list[str] | None = None
        images.changed.connect(self._update)
        images.current_changed.connect(self._update)
        session.history.changed.connect(self._follow_history)
        self._update()
        self._follow_history()

    def _entries(self) -> dict[str, Slot | None]:
        bench, files, item = self._bench, self._bench.files, self._images.current
        samples = {
            f"Sample: {s.title}": partial(files.open_sample, key) for key, s in SAMPLES.items()
        }

        def given_image(slot: Slot) -> Slot | None:
            return slot if item else None

        return {
            "Images…": partial(self._open_files, "Open images", _IMAGES),
            "Folder, data set or project…": self._open_folder,
            "Data set, picking its classes…": partial(importing.reopen_with_classes, self, bench),
            "-annotations": None,
            "Annotations for this image…": given_image(partial(importing.import_file, self, bench)),
            "Selected layer as annotations": given_image(
                partial(importing.import_layer, self, bench)
            ),
            "Selected layers as one image": bench.adoption.join_selected,
            "-models": None,
            "Saved model…": partial(self._open_files, "Open a model", f"Model (*{MODEL_SUFFIX})"),
            **ready_made_entries(bench.session),
            "-samples": None,
            **samples,
            "Download the Berkeley data set": files.download_berkeley,
            "-closing": None,
            "Unsaved work…": files.offer_recovery if files.recoveries else None,
            "Close this image": given_image(self._close_image),
            "Close everything": files.start_afresh,
        }

    def _open_files(self, title: str, kinds: str) -> None:
        if paths := ask_files(self, title, kinds):
            self._bench.files.open(paths)

    def _open_folder(self) -> None:
        if path := ask_folder(self, "Open a folder of images, a data set or a project"):
            self._bench.files.open([path])

    def _close_image(self) -> None:
        item, question = self._images.current, "Its marks leave the project with it. Close it?"
        if item and (
            not item.touched
            or QMessageBox.question(self, "Close this image", question)
            == QMessageBox.StandardButton.Yes
        ):
            self._images.remove([item])

    def _update(self) -> None:
        # An image of a project is known to be a volume only once it has been opened.
        listed = self._images.listed()
        names = [
            f"{number}/{len(listed)}  {_title(planes)}" for number, planes in enumerate(listed, 1)
        ]
        if names != self._names:
            self._names = names
            self.names.clear()
            self.names.addItems(names or ["No image yet"])
        self.names.setEnabled(bool(listed))
        for step in (self.previous, self.next):
            step.setEnabled(len(listed) > 1)
        self.names.setCurrentIndex(self._images.place_of(self._images.current) or 0)

    def _follow_history(self) -> None:
        self.undo.setEnabled(self._bench.session.history.can_undo)
        self.redo.setEnabled(self._bench.session.history.can_redo)


def _title(planes: list[Item]) -> str:
    item = next((plane for plane in planes if plane.volume), planes[0])
    return item.name + " (missing)" * item.missing
