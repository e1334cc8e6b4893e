"""Correcting the model's result by hand, and counting in regions."""

from functools import partial

from qtpy.QtWidgets import QWidget

from napari_boostviz.widgets.class_choice import ClassChoice
from napari_boostviz.widgets.common import FixedLines, Slot, button, column, heading, row
from napari_boostviz.widgets.tool_button import tool_button
from napari_boostviz.workbench import Workbench


class CorrectSection(QWidget):
    def __init__(self, bench: Workbench, open_review: Slot) -> None:
        super().__init__()
        self._bench, session, tools = bench, bench.session, bench.tools
        detections = bench.results.detections.name
        self.class_choice = ClassChoice(
            session, "The class of the points that you add. It is also given to selected ones."
        )
        self.review = button(
            "Review…", "Accept or reject the most doubtful places on all images.", open_review
        )
        self.add = tool_button(
            tools,
            "Add point",
            "Click on objects that were missed.",
            partial(bench.results.edit, "add"),
            partial(tools.holds, detections, "add"),
        )
        self.select = tool_button(
            tools,
            "Move, delete",
            "Drag a ring to move it, or click it and press the Delete key. The count follows at "
            "once. To teach the model too, mark the place.",
            partial(bench.results.edit, "select"),
            partial(tools.holds, detections, "select"),
        )
        self.region = tool_button(
            tools,
            "Count in region",
            "Drag out a rectangle to count in.",
            bench.regions.edit,
            partial(tools.holds, bench.regions.name, "add"),
        )
        self.region_counts = FixedLines(1)
        self.setLayout(
            column(
                row(heading("Correct it"), None, self.class_choice, self.review),
                row(self.add, self.select, self.region),
                self.region_counts,
            )
        )
        for signal in (session.runs.model_changed, session.checking.changed):
            signal.connect(self._update)
        bench.regions.counted.connect(self._show_regions)
        self._update()
        self._show_regions()

    def _update(self) -> None:
        session = self._bench.session
        self.setHidden(session.checking.scope is not None)
        self.setEnabled(session.runs.model is not None)
        for part in (self.add, self.select, self.region):
            part.setVisible(session.task == "objects")

    def _show_regions(self) -> None:
        counts = enumerate(self._bench.regions.counts, 1)
        text = "; ".join(f"Region {number}: {one}" for number, one in counts)
        self.region_counts.show_text(text)
        self.region_counts.setVisible(bool(text))
