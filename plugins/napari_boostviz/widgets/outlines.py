"""Showing the outlines, editing them, and teaching them to the model."""

from functools import partial

import numpy as np
from qtpy.QtWidgets import QWidget

from boostviz.data.annotations import ObjectAnnotation
from boostviz.inspection.region_teaching import with_taught_regions
from boostviz.inspection.teaching import with_taught_outlines
from napari_boostviz.state.outline_editing import OutlineTool
from napari_boostviz.state.volume_count import VolumeRows
from napari_boostviz.widgets.common import (
    button,
    column,
    label,
    note,
    row,
    set_quietly,
    slider,
    switch,
    toggle,
)
from napari_boostviz.widgets.measurements import MeasurementsPanel
from napari_boostviz.workbench import Workbench

_PERCENT = 100
_IN_VOLUME = (
    "To join an object to the next in depth, click on it with Merge, in the plane where they meet. "
    "To cut one in depth, click with Split."
)
_TOOLS: dict[OutlineTool, str] = {
    "repaint": "Draw right round a new object, or paint from inside one to extend it.",
    "trim": "Paint over the pixels that do not belong to an object.",
    "split": "Draw a line right across an object to cut it in two.",
    "merge": "Click on the border between two objects, or draw from one into the other.",
    "delete": "Click on an object, or draw over several, to take them out of the count.",
}


class OutlinesPanel(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._session, self._outlines = bench.session, bench.outlines
        self._tools, self._dims = bench.outline_tools, bench.viewer.dims
        self.shown = switch(
            "Outlines",
            "Show each object's outline. A model that learned from clicks gives a best guess.",
            self._show,
        )
        self.kind = label()
        self.accept = button(
            "Accept all outlines",
            "Make marks of all the outlines that count on this image, for the next training to "
            "learn from. Correct the wrong ones first.",
            partial(self._teach, everything=True),
        )
        self.teach = button(
            "Teach my edits",
            "Make marks of the outlines that you drew, and confusers of any objects you deleted, "
            "for the next training to learn from.",
            partial(self._teach, everything=False),
        )
        self.tools = {
            tool: toggle(tool.title(), f"{tip} Ctrl+Z undoes it.", partial(self._pick, tool))
            for tool, tip in _TOOLS.items()
        }
        self.measurements = button(
            "Measurements…",
            "A table of each object's size, shape and brightness, in which to filter the count.",
            lambda: bench.show_below("Measurements", lambda: MeasurementsPanel(bench)),
        )
        self.level = slider(
            "The level at which boundaries close into regions. Raise it for fewer, larger ones.",
            lambda value: self._session.runs.set_readout(level=value / _PERCENT),
        )
        self.level_text, self._levelling = label(), QWidget()
        ends = note("more, smaller", False), self.level, note("fewer, larger", False)
        tip = "Go back to the level and the threshold that training chose."
        self.reset = button("↺", tip, self._session.runs.set_readout)
        self._levelling.setLayout(
            column(
                row(label("Level"), None, self.level_text, self.reset), row(*ends, grow=self.level)
            )
        )
        self._teaching = QWidget()
        self._teaching.setLayout(row(self.teach, self.accept))
        self._in_volume = label(_IN_VOLUME, wrap=True)
        top = row(self.shown, self.kind, None, self.measurements)
        self._editing = QWidget()
        self._editing.setLayout(column(row(*self.tools.values()), self._teaching, self._in_volume))
        self.setLayout(column(top, self._levelling, self._editing))
        for signal in (
            self._tools.changed,
            self._session.table.changed,
            self._session.checking.changed,
        ):
            signal.connect(self._update)
        self._dims.events.ndisplay.connect(self._update)
        self._session.task_changed.connect(self._update)
        self._update()

    def _pick(self, tool: OutlineTool, down: bool) -> None:
        self._session.said.emit(_TOOLS[tool] if down else "")
        self._tools.pick(tool if down else None)

    def _show(self, shown: bool) -> None:
        if not shown:
            self._tools.pick(None)
        if layer := self._outlines.layer:
            layer.visible = shown
        self._session.table.change(guesses=shown)
        self._outlines.redraw()

    def _teach(self, everything: bool) -> None:
        session, rows = self._session, self._outlines.rows
        item = session.images.current
        if item is None or rows is None:
            return
        shown = rows.corrected
        chosen = np.flatnonzero(rows.passes if everything else shown.origin != "detected")
        if session.task == "objects":
            field, marks = "objects", item.objects
            work = partial(with_taught_outlines, marks, shown, chosen, rows.corrections)
        else:
            field, marks = "boundary_paint", item.marks.boundary_paint or ObjectAnnotation()
            work = partial(with_taught_regions, marks, shown.select(chosen), item.image.shape)
        before = getattr(item.marks, field)

        def keep(taught: ObjectAnnotation) -> None:
            if getattr(item.marks, field) is before:  # or a stroke made meanwhile would be lost
                session.images.annotate(item, **{field: taught})
                session.said.emit(f"Made marks of {len(chosen):,} of the outlines. Press Train.")

        session.perform("making marks of the outlines", work, keep)

    def _update(self) -> None:
        session, rows, item = self._session, self._outlines.rows, self._session.images.current
        layer = self._outlines.layer
        model, frame = session.runs.model, session.preview.frame
        self.setEnabled(frame is not None)
        self.setHidden(session.checking.scope is not None)
        self.shown.setChecked(layer.visible if layer else session.table.options.guesses)
        objects, is_guess = (
            session.task == "objects",
            rows and rows.model and not rows.model.outliner,
        )
        self.shown.setText("Outlines" if objects else "Outlines of regions")
        shown = self.shown.isChecked()
        self._levelling.setVisible(shown and not objects)
        self.reset.setEnabled(bool(session.runs.current and session.runs.current.readout))
        in_volume = bool(objects and item and item.image.volume)
        self._editing.setVisible(shown)
        self._teaching.setVisible(not in_volume)
        self._in_volume.setVisible(in_volume)
        if (level := getattr(model, "level", None)) is not None:
            set_quietly(self.level, round(_PERCENT * level))
            self.level_text.setText(f"{level:.2f}")
        self.kind.setText("best guess" if is_guess else "")
        is_linked = bool(frame and isinstance(frame.rows, VolumeRows))
        for tool, widget in self.tools.items():
            widget.setEnabled(not in_volume or (is_linked and self._dims.ndisplay == 2))
            widget.setChecked(tool == self._tools.current)
        self.accept.setEnabled(bool(rows and rows.passes.any()))
        edits = rows and (rows.corrections.drawn or (objects and rows.corrections.erased))
        self.teach.setEnabled(bool(edits))
