"""The inspector dock."""

from qtpy.QtCore import QSize
from qtpy.QtWidgets import QTabWidget

from napari_boostviz.inspector.accuracy import AccuracyTab
from napari_boostviz.inspector.compare import CompareTab
from napari_boostviz.inspector.explain import ExplainTab
from napari_boostviz.inspector.needles import NeedlesTab
from napari_boostviz.inspector.review import MistakesTab, ReviewTab
from napari_boostviz.inspector.round import RoundTab
from napari_boostviz.inspector.tab import Pointer
from napari_boostviz.inspector.timeline import TimelineTab
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.state.session import Session


class Inspector(QTabWidget):
    """Only the tab in front does any work."""

    def __init__(self, session: Session, overlays: Overlays) -> None:
        super().__init__()
        self.pointer = Pointer(session, overlays)
        shared = session, overlays, self.pointer
        self.timeline = TimelineTab(*shared)
        self.round = RoundTab(*shared)
        self.needles = NeedlesTab(*shared)
        self.explain = ExplainTab(*shared)
        self.accuracy = AccuracyTab(*shared)
        self.review = ReviewTab(*shared)
        self.mistakes = MistakesTab(*shared)
        self.compare = CompareTab(*shared)
        understand = self.timeline, self.round, self.needles, self.explain, self.accuracy
        for tab in (*understand, self.review, self.mistakes, self.compare):
            self.setTabToolTip(self.addTab(tab, tab.title), tab.tip)

    def sizeHint(self) -> QSize:
        return QSize(640, 270)

    def minimumSizeHint(self) -> QSize:
        return QSize(560, 250)
