"""The dock, which reads from top to bottom as the job goes."""

from pathlib import Path

import napari
from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QDropEvent
from qtpy.QtWidgets import QFrame, QScrollArea, QSizePolicy, QWidget

from napari_boostviz.widgets.annotate import AnnotateSection
from napari_boostviz.widgets.banner import Banner
from napari_boostviz.widgets.check import CheckSection
from napari_boostviz.widgets.common import column
from napari_boostviz.widgets.export import ExportSection
from napari_boostviz.widgets.images import ImagesSection
from napari_boostviz.widgets.inspect import InspectSection
from napari_boostviz.widgets.train import TrainSection
from napari_boostviz.workbench import workbench_of

_INSPECTOR = "Inspector (boostviz)"
_WIDTH = 380
_STYLE = """
QPushButton { padding: 3px 4px; }
QLabel[role="heading"] { font-weight: bold; }
QLabel[role="result"] { font-weight: bold; font-size: 12pt; }
QPushButton[role="main"]:enabled { background-color: #0072b2; color: white; font-weight: bold; }
QPushButton[role="main"]:hover { background-color: #1a86c6; }
QProgressBar[role="thin"] { border: none; }
QProgressBar[role="thin"]::chunk { background: #56b4e9; }
QFrame[role="banner"] { border: 1px solid #e69f00; border-radius: 3px; }
"""


class Dock(QScrollArea):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.bench = bench = workbench_of(napari_viewer)
        self.banner = Banner(bench)
        self.images = ImagesSection(bench)
        self.annotate = AnnotateSection(bench)
        self.train = TrainSection(bench.session)
        self.inspect = InspectSection(bench, self._open_inspector)
        self.check = CheckSection(bench.session)
        self.export = ExportSection(bench)
        sections = self.banner, self.images, self.annotate, self.train, self.inspect
        layout = column(*sections, self.check, self.export, None)
        layout.setContentsMargins(6, 6, 6, 2)
        layout.setSpacing(6)
        page = QWidget()
        page.setLayout(layout)
        self.setWidget(page)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # or it would take the arrow keys
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setMinimumWidth(_WIDTH)
        self.setStyleSheet(_STYLE)
        self.setAcceptDrops(True)
        bench.session.checking.changed.connect(self._make_room_for_check)

    def dragEnterEvent(self, event: QDropEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        """What is dropped on the dock opens here. On the canvas it is napari's to open."""
        urls = event.mimeData().urls()
        self.bench.files.open([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    def _open_inspector(self) -> None:
        from napari_boostviz.inspector.dock import Inspector

        bench, window = self.bench, self.bench.viewer.window
        if _INSPECTOR in window.dock_widgets:
            window.dock_widgets[_INSPECTOR].parent().show()
            return
        # The side docks keep their full height.
        bench.window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
        inspector = Inspector(bench.session, bench.overlays)
        window.add_dock_widget(inspector, name=_INSPECTOR, area="bottom")

    def _make_room_for_check(self) -> None:
        self.inspect.body.setVisible(self.bench.session.checking.scope is None)

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, 600)
