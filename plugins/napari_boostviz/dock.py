"""The dock: the image and its count, over a page for each step of the job."""

from functools import partial
from pathlib import Path

import napari
from qtpy.QtCore import QSize
from qtpy.QtGui import QDropEvent
from qtpy.QtWidgets import QSizePolicy, QWidget

from napari_boostviz.widgets.annotate import AnnotateSection
from napari_boostviz.widgets.banner import Banner
from napari_boostviz.widgets.channels import ChannelsPanel
from napari_boostviz.widgets.check import CheckSection
from napari_boostviz.widgets.common import column
from napari_boostviz.widgets.correct import CorrectSection
from napari_boostviz.widgets.count import CountCard
from napari_boostviz.widgets.export import ExportSection
from napari_boostviz.widgets.images import ImagesSection
from napari_boostviz.widgets.outlines import OutlinesPanel
from napari_boostviz.widgets.status import StatusLine
from napari_boostviz.widgets.steps import Steps
from napari_boostviz.widgets.study import StudySection
from napari_boostviz.widgets.train import TrainSection
from napari_boostviz.widgets.volume import VolumeRow
from napari_boostviz.workbench import workbench_of

_WIDTH = 380
_STYLE = """
QPushButton { padding: 3px 4px; }
QLabel[role="heading"] { font-weight: bold; }
QLabel[role="note"] { font-size: 11px; }
QPushButton[role="main"]:enabled:!checked {
    background-color: #0072b2; color: white; font-weight: bold;
}
QPushButton[role="main"]:hover { background-color: #1a86c6; }
QProgressBar[role="thin"] { border: none; }
QProgressBar[role="thin"]::chunk { background: #56b4e9; }
QLabel[role="count"] { font-weight: bold; font-size: 22pt; }
QPushButton[role="fold"], QPushButton[role="fold"]:checked {
    background: transparent; text-align: left;
}
QPushButton[role="step"], QPushButton[role="step"]:checked {
    background: transparent; border-radius: 0; padding: 5px 2px 6px;
    border-bottom: 2px solid rgba(128, 128, 128, 90);
}
QPushButton[role="step"]:checked {
    font-weight: bold; padding-bottom: 5px; border-bottom: 3px solid #1a86c6;
}
QFrame[role="banner"] { border: 1px solid #e69f00; border-radius: 3px; }
"""


class Dock(QWidget):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.bench = bench = workbench_of(napari_viewer)
        session = bench.session
        bench.docks.append(self)
        self.banner = Banner(bench)
        self.images = ImagesSection(bench)
        self.volume = VolumeRow(bench)
        self.count = CountCard(session)
        self.annotate = AnnotateSection(bench)
        self.channels = ChannelsPanel(bench)
        self.train = TrainSection(session)
        self.check = CheckSection(session)
        self.correct = CorrectSection(bench, partial(self._inspect, "review", alone=True))
        self.outlines = OutlinesPanel(bench)
        self.export = ExportSection(bench)
        self.study = StudySection(session, self._inspect)
        self.steps = Steps(
            {
                "mark": [self.annotate, self.channels],
                "train": [self.train],
                "check": [self.check, self.correct, self.outlines],
                "export": [self.export],
                "study": [self.study],
            },
            session,
        )
        self.footer = StatusLine(session)
        self.steps.turned.connect(self._follow_step)
        session.images.changed.connect(self._follow_images)
        bench.tools.key_pressed.connect(self._show_marking)
        self.export.batch.start.clicked.connect(self.footer.forget_problem)
        self._follow_step(self.steps.current)
        # What comes and goes is at the foot, so that the controls never move under the mouse.
        parts = self.images, self.volume, self.count, self.steps, self.banner, self.footer
        layout = column(*parts, grow=self.steps)
        layout.setContentsMargins(6, 8, 6, 0)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setMinimumWidth(_WIDTH)
        self.setStyleSheet(_STYLE)
        self.setAcceptDrops(True)

    def dragEnterEvent(self, event: QDropEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        """What is dropped on the dock opens here. On the canvas it is napari's to open."""
        urls = event.mimeData().urls()
        self.bench.files.open([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    def _inspect(self, tab: str, alone: bool = False) -> None:
        from napari_boostviz.inspector.dock import Inspector

        bench = self.bench
        inspector = bench.show_below("Inspector", lambda: Inspector(bench.session, bench.overlays))
        inspector.setCurrentWidget(getattr(inspector, tab))
        inspector.tabBar().setVisible(not alone)

    def _follow_step(self, step: str) -> None:
        """A tool is put down with its page, or a click to look at an object would change it."""
        bench, tools = self.bench, self.bench.tools
        bench.size.set_wanted(step == "mark")
        bench.results.show_confidence(step in ("train", "study"))
        bench.session.said.emit("")
        if step != "study":
            bench.session.preview.show_usual()
        if step != "check" and bench.outline_tools.current:
            bench.outline_tools.pick(None)
        pages = {
            bench.complete_regions.name: "mark",
            bench.results.detections.name: "check",
            bench.regions.name: "check",
        }
        left = any(tools.holds(name, "add", "select") for name in pages if pages[name] != step)
        if left or (tools.current and step in ("check", "export")):
            tools.pick(None)

    def _follow_images(self) -> None:
        """Other images are a fresh start."""
        if not self.bench.session.images.items:
            self.steps.go_to("mark")
            self.bench.hide_panels()

    def _show_marking(self) -> None:
        self.steps.go_to("mark")

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, 600)
