"""The marking page: what to find, the classes and brushes, and what is marked so far."""

from functools import partial
from typing import cast

from qtpy.QtWidgets import QWidget

from boostviz.data.project import Role
from boostviz.settings import Task
from napari_boostviz.layers import style
from napari_boostviz.layers.tools import KEYS, Tool
from napari_boostviz.widgets.classes import ClassPanel
from napari_boostviz.widgets.common import (
    FixedLines,
    as_tip,
    choice,
    choose,
    column,
    key_cap,
    label,
    row,
    switch,
    toggle,
)
from napari_boostviz.widgets.size_box import SizeBox
from napari_boostviz.widgets.tool_button import tool_button
from napari_boostviz.workbench import Workbench

_ERASE = "erase", None, "Take marks away."
# Title, colour and tooltip. Objects are marked with the buttons of their classes.
_TOOLS: dict[Task, dict[Tool, tuple[str, str | None, str]]] = {
    "objects": {
        "background": ("background", style.BACKGROUND, "Paint areas that hold none."),
        "third": (
            "confuser",
            style.CONFUSER,
            "Mark what looks like the object and is not. This removes a false alarm.",
        ),
        "erase": _ERASE,
    },
    "boundaries": {
        "object": ("boundary", style.OBJECT, "Trace along a boundary."),
        "background": ("none here", style.BACKGROUND, "Paint areas that have no boundary."),
        "third": (
            "region",
            style.REGION,
            "Paint one region; press again for the next. Boundaries lie where two regions touch.",
        ),
        "erase": _ERASE,
    },
}


class AnnotateSection(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench, session, tools = bench, bench.session, bench.tools
        self.task = choice(
            {"objects": "Count objects", "boundaries": "Find boundaries"},
            "Count objects such as cars or cells, or trace the boundaries between things.",
            lambda task: session.set_task(cast(Task, task)),
        )
        self.role = choice(
            {"train": "Train on this image", "validate": "Validate on it", "test": "Test on it"},
            "What this image's marks are for: learning (train), tuning the threshold and the "
            "number of rounds (validate), or neither, so that you can judge the result (test).",
            self._set_role,
        )
        self.classes = ClassPanel(bench)
        self.tools = {tool: toggle("", "", partial(self._pick, tool)) for tool in KEYS}
        self.clicking = switch(
            "Click to mark",
            "Mark objects and confusers with one click each, as points, instead of painting them.",
            tools.set_clicking,
        )
        self.complete = switch(
            "Everything is marked",
            "Tick this if no object or boundary on this image is left unmarked. Everything "
            "else is then learned as background.",
            self._set_complete,
        )
        self.complete_region = tool_button(
            tools,
            "Complete region",
            "Drag out a region in which every object is marked. The rest of it is then learned "
            "as background.",
            bench.complete_regions.edit,
            partial(tools.holds, bench.complete_regions.name, "add"),
        )
        self.size_title, self.length = label(), SizeBox(session)
        self.length.setToolTip(
            as_tip("The length of this class's objects. The dashed circle should just hold one.")
        )
        self.length.typed.connect(session.set_size)
        self.annotator = choice(
            {}, "Whose boundaries are drawn. Training uses them all.", bench.marks.show_annotator
        )
        self.tally = FixedLines(3)
        self._marking = QWidget()
        self._marking.setLayout(
            column(
                self.classes,
                row(*self.tools.values()),
                row(self.clicking, None, self.size_title, self.length),
                row(self.complete, None, self.complete_region, self.annotator),
                self.tally,
            )
        )
        self.setLayout(column(row(self.task, self.role), self._marking))
        tools.changed.connect(self._show_tool)
        for signal in (
            *(session.settings_changed, session.tally.changed, session.classes.changed),
            *(session.images.current_changed, session.runs.finished, bench.marks.drawn),
        ):
            signal.connect(self._update)
        session.task_changed.connect(self._list_tools)
        self._list_tools()
        self._update()
        self._show_tool()

    def _pick(self, tool: Tool, down: bool) -> None:
        next_region = tool == "third" and self._bench.session.task == "boundaries"
        self._bench.tools.pick(tool if down or next_region else None)

    def _set_role(self, role: str) -> None:
        if item := self._bench.session.images.current:
            self._bench.session.images.set_role(item, cast(Role, role))

    def _set_complete(self, complete: bool) -> None:
        if item := self._bench.session.images.current:
            self._bench.marks.change_strokes(item, complete=complete)

    def _show_tool(self) -> None:
        current = self._bench.tools.current
        for tool, widget in self.tools.items():
            widget.setChecked(tool == current)

    def _list_tools(self) -> None:
        task = self._bench.session.task
        choose(self.task, task)
        for tool, (title, colour, tip) in _TOOLS[task].items():
            widget = self.tools[tool]
            widget.setText(title)
            widget.setToolTip(as_tip(f"{tip} Key: {KEYS[tool]}. Hold Space to move the image."))
            widget.setIcon(key_cap(KEYS[tool], colour))
        self.tools["object"].setVisible("object" in _TOOLS[task])
        sizing = self.size_title, self.length
        for part in (self.classes, self.clicking, self.complete_region, *sizing):
            part.setVisible(task == "objects")

    def _update(self) -> None:
        session, marks = self._bench.session, self._bench.marks
        item, tally = session.images.current, session.tally
        for part in (self._marking, self.role):
            part.setEnabled(item is not None)
        choose(self.role, item.role if item else "train")
        given_size = tally.given_size(session.classes.current.name)
        self.size_title.setText("Size" if given_size else "Size (a guess)")
        self.length.show_pixels(session.size)
        self.tally.show_text(f"{tally.summary} {tally.advice}" if item else "")
        given = item.boundaries if item and session.task == "boundaries" else None
        complete_in_file = bool(given and given.complete)
        self.complete.setChecked(complete_in_file or bool(item and marks.strokes(item).complete))
        self.complete.setEnabled(not complete_in_file)
        count = len(given.boundaries) if given else 0
        self.annotator.setVisible(count > 1)
        if self.annotator.count() != count + 1:
            self.annotator.clear()
            self.annotator.addItem("All annotators", None)
            for index in range(count):
                self.annotator.addItem(f"Annotator {index + 1}", index)
        self.annotator.setCurrentIndex(0 if marks.annotator is None else marks.annotator + 1)
