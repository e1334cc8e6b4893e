"""Bringing in annotations from files and from other layers, and asking how to read them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Labels, Points, Shapes
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QListWidget, QWidget

from boostviz.data.annotation_files import (
    MARK_FORMATS,
    list_classes,
    load_annotation,
    task_of,
)
from boostviz.data.annotation_files.boundary_masks import boundary_annotation
from boostviz.data.annotation_files.mask_files import StoredMask
from boostviz.data.annotation_files.mask_kinds import MaskStyle
from boostviz.data.annotation_files.object_masks import mask_annotation
from boostviz.data.annotations import Annotation, ObjectAnnotation
from boostviz.data.annotations.classes import marked_classes
from boostviz.data.annotations.editing import merged
from boostviz.data.files.reading import check_shape
from boostviz.data.marks import annotation_from_points, annotation_from_shapes
from boostviz.data.project import ClassList
from napari_boostviz.state.history import Change
from napari_boostviz.state.images import Item
from napari_boostviz.state.session import Session
from napari_boostviz.state.sources import Reading, classes_in
from napari_boostviz.widgets.common import ask_files, ask_folder, choice, column, label
from napari_boostviz.workbench import Workbench

_LANE = "reading annotations"
_MASK_KINDS = {
    "": "Tell by itself what a mask's values mean",
    "labels": "1 object, 2 background, 3 confuser",
    "objects": "Everything but 0 is object",
    "instances": "Each object has a value of its own",
    "markup": "Black background, grey objects, white confusers",
    "dots": "One pixel for each object",
    "inverted": "1 background, 2 object",
    "outlined": "1 inside each object, 2 along its edge",
}


class ReadingDialog(QDialog):
    """Which classes to count, what a mask's values mean, and how `images` are stored."""

    def __init__(
        self,
        parent: QWidget,
        classes: Sequence[str],
        masks: bool,
        then: Callable[[Reading], object],
        images: bool = False,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("How to read the annotations")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.classes = QListWidget()
        self.classes.addItems(classes)
        self.classes.setSelectionMode(QListWidget.SelectionMode.MultiSelection)
        self.kind = choice(
            _MASK_KINDS, "What the values in a mask image stand for.", lambda _: None
        )
        self.pages = QCheckBox("Pages are channels")
        self.pages.setToolTip("Each file's pages are the channels of one image, and not a stack.")
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        question = label("Pick the classes to count, or none for all of them.")
        options = [*[self.kind] * masks, *[self.pages] * images]
        layout = column(*[question, self.classes] * bool(classes), *options, buttons)
        layout.setContentsMargins(10, 10, 10, 10)
        self.setLayout(layout)
        self.accepted.connect(lambda: then(self._reading()))
        self.open()

    def _reading(self) -> Reading:
        picked = tuple(entry.text() for entry in self.classes.selectedItems())
        return Reading(picked, self.kind.currentData() or None, self.pages.isChecked())


def reopen_with_classes(parent: QWidget, bench: Workbench, path: Path | None = None) -> None:
    chosen = path or ask_folder(parent, "Open a data set")
    if chosen is None:
        return

    def ask(classes: list[str]) -> None:
        ReadingDialog(
            parent, classes, True, lambda reading: bench.files.open([chosen], reading), True
        )

    bench.session.perform(_LANE, lambda: classes_in(chosen), ask)


def import_file(parent: QWidget, bench: Workbench) -> None:
    session, item = bench.session, bench.session.images.current
    paths = ask_files(parent, "Open annotations for this image")
    if item is None or not paths:
        return
    masks = paths[0].suffix.lower() not in MARK_FORMATS

    def read(reading: Reading) -> None:
        task = session.task if masks and task_of(paths[0]) == "objects" else None
        how: dict[str, Any] = {"classes": reading.classes, "mask_kind": reading.mask_kind}
        _add(session, item, lambda: load_annotation(paths, item.image, task=task, **how))

    def ask(classes: list[str]) -> None:
        if len(classes) > 1 and (session.task == "objects" or not masks):
            ReadingDialog(parent, classes, masks, read)
        else:
            read(Reading())

    session.perform(_LANE, lambda: list_classes(paths[0], item.image), ask)


def import_layer(parent: QWidget, bench: Workbench) -> None:
    """A layer's marks are not complete until the user says so, like paint."""
    session, item = bench.session, bench.session.images.current
    layer = bench.viewer.layers.selection.active
    if (
        item is None
        or not isinstance(layer, Labels | Points | Shapes)
        or bench.overlays.owns(layer)
    ):
        session.failed.emit("Select a Labels, Points or Shapes layer of your own first.")
        return
    image, name, dims = item.image, layer.name, bench.viewer.dims
    plane = np.rint(layer.world_to_data(dims.point)[:-2]).astype(int)

    # napari converts one point at a time, so find the affine map from three of them.
    origin, *ends = (
        bench.overlays.to_image(layer.data_to_world([*plane, *corner]))
        for corner in ((0, 0), (1, 0), (0, 1))
    )

    def on_image(points: np.ndarray) -> np.ndarray:
        here = points[(np.rint(points[:, :-2]) == plane).all(axis=1)]
        return here[:, -2:] @ (np.array(ends) - origin) + origin

    if isinstance(layer, Points):
        points = on_image(layer.data)
        _add(session, item, lambda: annotation_from_points(points, image, name=name))
    elif isinstance(layer, Shapes):
        given = list(zip(layer.data, layer.shape_type, strict=True))

        def read_shapes() -> Annotation:
            here = [(shape, kind) for own, kind in given if len(shape := on_image(own))]
            shapes, kinds = [shape for shape, _ in here], [kind for _, kind in here]
            return annotation_from_shapes(shapes, kinds, image, name=name)

        _add(session, item, read_shapes)
    else:
        data: Any = layer.data[0] if layer.multiscale else layer.data

        def read(reading: Reading) -> Annotation:
            check_shape(name, data.shape[-2:], image.shape, str(image))
            stored = StoredMask(Path(name), np.array(data[tuple(plane)]), image=image)
            if session.task == "boundaries":
                return boundary_annotation(stored)
            found = mask_annotation(stored, (), MaskStyle(reading.mask_kind))
            return replace(found, complete=False)

        if session.task == "boundaries":
            _add(session, item, lambda: read(Reading()))
        else:
            ReadingDialog(parent, [], True, lambda how: _add(session, item, lambda: read(how)))


def _add(session: Session, item: Item, read: Callable[[], Annotation]) -> None:
    """The marks and their classes are one step to undo. Too many classes bring in nothing."""
    classes, items = session.classes, [one for one in session.images.items if not one.missing]

    def work() -> tuple[Annotation, ClassList]:
        annotation = read()
        if not isinstance(annotation, ObjectAnnotation):
            return annotation, classes.named
        names = marked_classes([annotation, *(one.objects for one in items)])
        return annotation, classes.including(names)

    def take(result: tuple[Annotation, ClassList]) -> None:
        annotation, named = result
        if isinstance(annotation, ObjectAnnotation):
            session.set_task("objects")
            with session.history.one_step():
                undo, redo = (partial(classes.reset, own) for own in (classes.named, named))
                session.history.push(Change(undo, redo))
                redo()
                session.images.annotate(item, objects=merged(item.objects, annotation))
            session.imported.add([item] * annotation.complete)
        else:
            session.set_task("boundaries")
            session.images.annotate(item, boundaries=annotation)

    session.perform(_LANE, work, take)
