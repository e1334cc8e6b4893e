"""A feature program drawn as a graph, and a tree as an outline."""

from collections import Counter
from typing import Any

from qtpy.QtCore import QPointF, QRectF, QSize, Qt, Signal
from qtpy.QtGui import QBrush, QColor, QPainter, QPainterPath, QPen
from qtpy.QtWidgets import QGraphicsScene, QGraphicsView, QTreeWidget, QTreeWidgetItem

from boostviz.inspection.colours import NEGATIVE, NEUTRAL, POSITIVE, SERIES
from boostviz.inspection.details import ProgramDetails, TreeDetails
from napari_boostviz.inspector.parts import icon, literal, pixmap

_SIDE, _COLUMN, _ROW = 56, 88, 76
_NODE = Qt.ItemDataRole.UserRole


class ProgramGraph(QGraphicsView):
    """From the image on the left to the feature on the right."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setScene(QGraphicsScene(self))
        self.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        self.setBackgroundBrush(QColor("#1a1c21"))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.boxes: list[QRectF] = []

    def display(self, details: ProgramDetails, selected: int | None) -> None:
        scene, steps = self.scene(), details.steps
        scene.clear()
        self.boxes = []
        sizes, placed = Counter(step.depth for step in steps), Counter[int]()
        for index, step in enumerate(steps):
            top = (placed[step.depth] - sizes[step.depth] / 2) * _ROW
            placed[step.depth] += 1
            box = QRectF(step.depth * _COLUMN, top, _SIDE, _SIDE)
            self.boxes.append(box)
            for source in step.inputs:
                self._connect(self.boxes[source], box, step.depth - steps[source].depth > 1)
            picture = scene.addPixmap(pixmap(step.thumbnail).scaled(_SIDE, _SIDE))
            picture.setPos(box.topLeft())
            picture.setToolTip(literal(f"{step.label}\nClick to show it as a layer."))
            picture.setCursor(Qt.CursorShape.PointingHandCursor)
            if index == selected:
                scene.addRect(box, QPen(QColor(SERIES[0]), 3))
            text = scene.addSimpleText(step.label.split("(")[0], self.font())
            text.setBrush(QColor("#f0f1f2"))
            text.setPos(box.center().x() - text.boundingRect().width() / 2, box.bottom())
        scene.setSceneRect(scene.itemsBoundingRect().adjusted(-4, -4, 4, 4))
        self._fit()

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._fit()

    def mousePressEvent(self, event: Any) -> None:
        place = self.mapToScene(event.pos())
        for index, box in enumerate(self.boxes):
            if box.contains(place):
                self.chosen.emit(index)
                return

    def _connect(self, source: QRectF, target: QRectF, skips: bool) -> None:
        start = QPointF(source.right(), source.center().y())
        end = QPointF(target.left(), target.center().y())
        # An arrow that skips a column bows, so that it does not seem to end at a node there.
        pull, bow = QPointF(_COLUMN - _SIDE, 0) * 0.6, QPointF(0, -_SIDE if skips else 0)
        path = QPainterPath(start)
        path.cubicTo(start + pull + bow, end - pull + bow, end)
        self.scene().addPath(path, QPen(QColor(NEUTRAL), 1.5)).setZValue(-1)

    def _fit(self) -> None:
        needed, room = self.sceneRect(), self.contentsRect()
        fit = min(room.width() / max(needed.width(), 1), room.height() / max(needed.height(), 1))
        zoom = min(max(0.97 * fit, 0.6), 1.25)  # any smaller and it scrolls instead
        self.resetTransform()
        self.scale(zoom, zoom)


class TreeOutline(QTreeWidget):
    """Opened along the path of the pixel in focus, which is in bold."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setHeaderHidden(True)
        self.setIndentation(11)
        self.setIconSize(QSize(22, 22))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setStyleSheet("QTreeView::item { padding: 0; }")
        self.itemClicked.connect(self._hear_click)
        self.rows: dict[int, QTreeWidgetItem] = {}
        self._shown: tuple[Any, ...] = ()

    def display(self, details: TreeDetails, selected: int | None) -> None:
        # Rebuilding would fold what the user has opened.
        shown = details.questions, details.path, details.point.tolist()
        if shown != self._shown:
            self._shown = shown
            self._build(details)
        self.clearSelection()
        if selected in self.rows:
            self.rows[selected].setSelected(True)

    def _build(self, details: TreeDetails) -> None:
        self.clear()
        self.rows = {}
        # The branch that the pixel takes comes first, so that its whole path is in sight.
        for question in details.questions:
            on_path = question.node in details.path
            answer = "" if question.parent is None else "yes: " if question.answer else "no: "
            item = self.rows[question.node] = QTreeWidgetItem([answer + question.text])
            above = (
                self.invisibleRootItem() if question.parent is None else self.rows[question.parent]
            )
            above.insertChild(0 if on_path else above.childCount(), item)
            item.setExpanded(on_path)
            font = item.font(0)
            font.setBold(on_path)
            item.setFont(0, font)
            if question.feature is None:
                item.setForeground(0, QBrush(QColor(POSITIVE if question.output > 0 else NEGATIVE)))
                item.setToolTip(0, "What this branch adds to the margin.")
            else:
                item.setData(0, _NODE, question.node)
                item.setIcon(0, icon(details.thumbnails[question.node]))
                hint = "Places are (along, across) the pixel's orientation. Click for a layer."
                item.setToolTip(0, literal(f"{question.text}\n{hint}"))

    def _hear_click(self, item: QTreeWidgetItem) -> None:
        if (node := item.data(0, _NODE)) is not None:
            self.chosen.emit(node)
