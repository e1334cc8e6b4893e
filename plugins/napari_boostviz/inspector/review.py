"""Galleries of places to accept or reject by keyboard: the review, and likely mistakes."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtGui import QKeySequence
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from boostviz.inspection.findings import Finding
from boostviz.inspection.review import scan_for_review
from boostviz.inspection.suspects import disagreement, scan_for_mistakes
from boostviz.learning.model import Model
from napari_boostviz.inspector.parts import caption, gallery, literal
from napari_boostviz.inspector.tab import Pointer, Tab
from napari_boostviz.layers import style
from napari_boostviz.layers.drawings import show_symbols
from napari_boostviz.layers.legend import Swatch
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.layers.tools import CLASS_KEYS
from napari_boostviz.state.images import Item
from napari_boostviz.state.review import PICTURE_SIDE, Review, Search
from napari_boostviz.state.session import Session, examples_of
from napari_boostviz.widgets.common import Slot, button, choice, column, row, shortened
from napari_boostviz.widgets.pictures import icon

PLACE = "reviewed place"

_LONGEST_NAME = 16
_QUESTION = "Is this what you are looking for? Accept or reject each place."
_KINDS = {"uncertain": "model is unsure", "miss": "mark not found", "false alarm": "false alarm?"}


class _KeyedList(QListWidget):
    """Keeps its keys from napari's shortcuts while it has the focus."""

    def __init__(self, keys: dict[Qt.Key, Slot]) -> None:
        super().__init__()
        self._keys = {int(key): slot for key, slot in keys.items()}
        self.own_keys = {QKeySequence(key).toString() for key in self._keys}

    def event(self, event: Any) -> bool:
        if event.type() in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress):
            plain = not event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if event.key() in self._keys and plain:
                if event.type() == QEvent.Type.KeyPress:
                    self._keys[event.key()]()
                event.accept()
                return True
        return super().event(event)


class _FindingsTab(Tab):
    """A card for each place. Once the user has gone to one, the image follows the cards."""

    layers = (PLACE,)
    legends = {PLACE: (Swatch("ring", style.REGION, PLACE),)}
    of_whole_model = True
    nothing: ClassVar[str]

    def __init__(self, session: Session, overlays: Overlays, pointer: Pointer) -> None:
        super().__init__(session, overlays, pointer)
        self.review = review = Review(session, self.lane, self.scan)
        self._visited: Finding | None = None
        key, skip = Qt.Key, partial(self._move, 1)
        actions: list[tuple[str, str, tuple[Qt.Key, ...], Slot]] = [
            ("Accept (A)", "It is what you look for: mark it.", (key.Key_A,), self.accept),
            ("Reject (R)", "It is not: mark it as a confuser.", (key.Key_R,), self.reject),
            ("Skip (S)", "Leave it as it is.", (key.Key_S, key.Key_Right), skip),
            ("Go to (G)", "Show the place on its image.", (key.Key_G, key.Key_Return), self.go),
            ("Undo (U)", "Take back the last verdict.", (key.Key_U,), review.undo),
        ]
        keys = {one: slot for _, _, own, slot in actions for one in own}
        for index, digit in enumerate(CLASS_KEYS):
            keys[getattr(key, f"Key_{digit}")] = partial(self._accept_as, index)
        self.gallery = _KeyedList({**keys, key.Key_Left: partial(self._move, -1)})
        self.only = choice(
            {},
            "The class whose places are listed. The keys 1 to 9 accept a place as another class.",
            lambda _: self._filter(),
        )
        gallery(self.gallery, PICTURE_SIDE, QSize(PICTURE_SIDE + 34, PICTURE_SIDE + 58))
        self.gallery.itemClicked.connect(lambda _: self.go())
        self.buttons = [button(text, tip, slot) for text, tip, _, slot in actions]
        for each in self.buttons:
            each.clicked.connect(lambda: self.gallery.setFocus())
        self.status = caption()
        self.search = button("Search again", "Make the list anew, with this model.", self._search)
        controls = row(*self.buttons, self.only, None, self.search)
        self.lay_out(column(self.status, self.gallery, controls))
        review.listed.connect(self._fill)
        review.progressed.connect(self._report)
        review.judged.connect(self._show_verdict)
        self.follow(session.runs.state_changed, session.images.current_changed)
        self.follow(session.runs.tuned, session.classes.edited, session.images.annotated)

    def scan(self, model: Model, items: Sequence[Item]) -> Search:
        """Runs in the worker."""
        raise NotImplementedError

    def describe(self, finding: Finding) -> str:
        raise NotImplementedError

    def refresh(self, model: Model) -> None:
        self.review.drop_if_stale(model)
        if self.review.model is None and self.review.searching is None:
            if self.session.runs.state in ("training", "tuning"):
                self.say(f"{self.tip}\n\nThe search starts when training pauses or ends.")
                return
            self.review.search(model)
        self._relabel()
        self._ring()

    def say(self, notice: str) -> None:
        self.review.searching = None
        super().say(notice)

    def await_first_round(self) -> None:
        if not self.review.findings:
            super().await_first_round()

    def hideEvent(self, event: Any) -> None:
        self.review.searching = self._visited = None
        super().hideEvent(event)

    def go(self) -> None:
        index = self.gallery.currentRow()
        if item := self.review.item_of(index):
            self._visited = self.review.findings[index]
            self.session.go_to(item, self._visited.point.tolist())
            self._ring()
            self.gallery.setFocus()

    def accept(self) -> None:
        self._judge(True)

    def reject(self) -> None:
        self._judge(False)

    def _accept_as(self, class_index: int) -> None:
        classes = self.session.classes
        if classes.several and class_index < len(classes.all):
            self._judge(True, classes.all.names[class_index])

    def _judge(self, accepted: bool, class_name: str = "") -> None:
        if (index := self.gallery.currentRow()) >= 0:
            self.review.judge(index, accepted, class_name)
            self._move(1)

    def _ring(self) -> None:
        """Ring the place last gone to, once its image is on screen."""
        finding, item = self._visited, self.session.images.current
        if finding and item and item.shows(finding.image):
            self.pointer.move(finding.point)
            ring = [(finding.point[None], "o", style.REGION)]
            show_symbols(self.overlays, PLACE, ring, 0.9 * finding.size)

    def _move(self, steps: int) -> None:
        """To the next or the previous card that is listed."""
        start, end = self.gallery.currentRow(), self.gallery.count() if steps > 0 else -1
        listed = (k for k in range(start + steps, end, steps) if not self.gallery.isRowHidden(k))
        self._select(next(listed, start))

    def _select(self, index: int) -> None:
        self.gallery.setCurrentRow(index)
        if self._visited:
            self.go()

    def _filter(self) -> None:
        wanted = self.only.currentData()
        for index, finding in enumerate(self.review.findings):
            self.gallery.setRowHidden(index, wanted not in (None, finding.class_name))
        self.gallery.setCurrentRow(-1)
        self._move(1)
        self.gallery.setFocus()

    def _show_verdict(self, index: int) -> None:
        self._select(index)
        self._relabel()

    def _relabel(self) -> None:
        for index in range(self.gallery.count()):
            self.gallery.item(index).setText(self._label(index))
        self._report()

    def _label(self, index: int) -> str:
        finding, lines = self.review.findings[index], []
        if (counted := self.review.is_counted(index)) is not None:
            lines.append("● counted now" if counted else "○ not counted")
        said = finding.class_name or finding.image.name
        if verdict := self.review.verdicts.get(index, (None,))[0]:
            said = f"✓ {verdict.class_name or 'accepted'}" if verdict.accepted else "✗ rejected"
        elif finding.taken_for:
            said = f"seen as {finding.taken_for}"
        return "\n".join([self.describe(finding), *lines, shortened(said, _LONGEST_NAME)])

    def _search(self) -> None:
        if self.review.searching:
            self.review.stop()
        elif model := self.session.runs.model:
            self.review.search(model)

    def _fill(self) -> None:
        findings, self._visited = self.review.findings, None
        self.overlays.remove(PLACE)
        self.gallery.clear()
        for finding, picture in zip(findings, self.review.pictures, strict=True):
            card, (y, x) = QListWidgetItem(icon(picture), ""), finding.point
            place = f"{finding.image.name} at x {x:.0f}, y {y:.0f}"
            card.setToolTip(literal(f"{place}: confidence {finding.confidence:.2f}"))
            self.gallery.addItem(card)
        self.gallery.setCurrentRow(0)
        self.only.clear()
        self.only.addItem("all", None)
        for name in sorted({finding.class_name for finding in findings} - {""}):
            self.only.addItem(shortened(name, _LONGEST_NAME // 2), name)
        if findings:
            self.gallery.setFocus()
        self._relabel()

    def _report(self) -> None:
        review = self.review
        self.search.setText("Stop" if review.searching else "Search again")
        for each in self.buttons:
            each.setEnabled(bool(review.findings))
        self.only.setVisible(self.only.count() > 1)
        self.buttons[-1].setEnabled(review.can_undo)
        if review.searching:
            text = f"Searching: {review.searching[1].fraction:.0%}"
        elif not review.findings:
            text = self.nothing
        else:
            done = f"{len(review.verdicts)} of {len(review.findings)} done"
            text = f"{_QUESTION} {done}{', from an earlier run' * review.is_outdated}."
        self.status.setText(text)


class ReviewTab(_FindingsTab):
    title = "Review"
    tip = (
        "The least certain detections, false alarms and misses on all images, to accept or reject."
    )
    nothing = "Nothing to review."

    def scan(self, model: Model, items: Sequence[Item]) -> Search:
        classes = self.session.classes.named
        images = ((item.image, item.annotation(model.task, classes)) for item in items)
        return scan_for_review(model, images, len(items))

    def describe(self, finding: Finding) -> str:
        return _KINDS[finding.kind]


class MistakesTab(_FindingsTab):
    title = "Mistakes"
    tip = "Likely labelling mistakes: the marks that boosting keeps weighting up."
    nothing = "No mark stands out."

    def scan(self, model: Model, items: Sequence[Item]) -> Search:
        return scan_for_mistakes(
            model, examples_of(items, model.task, "train", self.session.classes.named)
        )

    def describe(self, finding: Finding) -> str:
        question = "wrong mark?" if finding.kind == "miss" else "left out?"
        return f"{question} {disagreement(finding):.0%}"
