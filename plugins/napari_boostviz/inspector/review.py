"""Galleries of places to accept or reject by keyboard: the review, and likely mistakes."""

from collections.abc import Generator, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from boostviz.inspection.decisions import Decision, decide
from boostviz.inspection.findings import Finding, Scan
from boostviz.inspection.review import scan_for_review
from boostviz.inspection.suspects import disagreement, scan_for_mistakes
from boostviz.learning.model import Model
from napari_boostviz.inspector.marks import show_symbols
from napari_boostviz.inspector.parts import caption, gallery, icon, literal
from napari_boostviz.inspector.tab import Pointer, Tab
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.state.images import Item
from napari_boostviz.state.session import Session, examples_of
from napari_boostviz.widgets.common import Slot, button, column, row

PLACE = "reviewed place"

_SIDE = 116

Search = Generator[Scan, None, list[Finding]]


class _Found(NamedTuple):
    model: Model
    findings: list[Finding]
    pictures: list[np.ndarray]


class _KeyedList(QListWidget):
    """Keeps its keys from napari's shortcuts while it has the focus."""

    def __init__(self, keys: dict[Qt.Key, Slot]) -> None:
        super().__init__()
        self._keys = {int(key): slot for key, slot in keys.items()}

    def event(self, event: Any) -> bool:
        if event.type() in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress):
            plain = not event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if event.key() in self._keys and (plain or event.key() == Qt.Key.Key_Z):
                if event.type() == QEvent.Type.KeyPress:
                    self._keys[event.key()]()
                event.accept()
                return True
        return super().event(event)


class _FindingsTab(Tab):
    """Searches once. The list then stays put, though each verdict may retrain the model."""

    layers = (PLACE,)
    nothing: ClassVar[str]

    def __init__(self, session: Session, overlays: Overlays, pointer: Pointer) -> None:
        super().__init__(session, overlays, pointer)
        self.findings: list[Finding] = []
        self._visited: Finding | None = None
        self._searched: Model | None = None
        self._searching: tuple[Model, list[Finding]] | None = None  # and what it has so far
        self._verdicts: dict[int, Decision] = {}
        # For each verdict given, its place in the list and the verdict that it replaced.
        self._history: list[tuple[int, bool | None]] = []
        actions: list[tuple[str, str, tuple[Qt.Key, ...], Slot]] = [
            (
                "Go to (G)",
                "Show the place on its image.",
                (Qt.Key.Key_G, Qt.Key.Key_Return),
                self.go,
            ),
            ("Accept (A)", "It is what you look for: mark it.", (Qt.Key.Key_A,), self.accept),
            ("Reject (R)", "It is not: mark it as a confuser.", (Qt.Key.Key_R,), self.reject),
            ("Skip (S)", "Leave it as it is.", (Qt.Key.Key_S, Qt.Key.Key_Right), self.skip),
            ("Undo (U)", "Take back the last verdict.", (Qt.Key.Key_U, Qt.Key.Key_Z), self.undo),
        ]
        keys = {key: slot for _, _, own, slot in actions for key in own}
        self.gallery = _KeyedList({**keys, Qt.Key.Key_Left: lambda: self._move(-1)})
        gallery(self.gallery, _SIDE, QSize(_SIDE + 18, _SIDE + 44))
        self.gallery.itemClicked.connect(lambda _: self.go())
        self.buttons = [button(text, tip, slot) for text, tip, _, slot in actions]
        for each in self.buttons:
            each.clicked.connect(lambda: self.gallery.setFocus())
        self.status = caption()
        self.search = button("Search again", "Make the list anew, with this model.", self._press)
        controls = row(*self.buttons, self.status, self.search, grow=self.status)
        self.lay_out(column(self.gallery, controls))
        self.follow(session.runs.state_changed, session.images.current_changed)

    def scan(self, model: Model, items: Sequence[Item]) -> Search:
        """Runs in the worker."""
        raise NotImplementedError

    def describe(self, finding: Finding) -> str:
        raise NotImplementedError

    def refresh(self, model: Model) -> None:
        images = {finding.image for finding in self.findings}
        gone = not all(map(self.session.images.item_of, images))
        other_task = self._searched is not None and self._searched.task != model.task
        if gone or other_task or (not self.findings and self._is_outdated):
            self._fill(None)
        if self._searched is None and self._searching is None:
            if self.session.runs.state in ("training", "tuning"):
                self.say(f"{self.tip}\n\nThe search starts when training pauses or ends.")
                return
            self._start(model)
        self._report()
        self._ring()

    def say(self, notice: str) -> None:
        self._searching = None
        super().say(notice)

    def hideEvent(self, event: Any) -> None:
        self._searching = None
        super().hideEvent(event)

    def go(self) -> None:
        if current := self._current():
            item, finding = current
            self.session.go_to(item, finding.point.tolist())
            self._visited = finding
            self._ring()
            self.gallery.setFocus()

    def accept(self) -> None:
        self._judge(True)

    def reject(self) -> None:
        self._judge(False)

    def skip(self) -> None:
        self._move(1)

    def undo(self) -> None:
        if self._history:
            index, earlier = self._history.pop()
            self.gallery.setCurrentRow(index)
            self._set_verdict(earlier)

    @property
    def _is_outdated(self) -> bool:
        model = self.session.runs.model
        return bool(model and self._searched and model.scorer is not self._searched.scorer)

    def _current(self) -> tuple[Item, Finding] | None:
        index = self.gallery.currentRow()
        item = self.session.images.item_of(self.findings[index].image) if index >= 0 else None
        return (item, self.findings[index]) if item else None

    def _ring(self) -> None:
        """Ring the place last gone to, once its image is on screen."""
        finding, item = self._visited, self.session.images.current
        if finding and item and item.shows(finding.image):
            self.pointer.move(finding.point)
            ring = [(finding.point[None], "o", "#ffffff")]
            show_symbols(self.overlays, PLACE, ring, 0.9 * finding.size)

    def _move(self, steps: int) -> None:
        last = self.gallery.count() - 1
        self.gallery.setCurrentRow(min(max(self.gallery.currentRow() + steps, 0), last))

    def _judge(self, accept: bool) -> None:
        if self._current():
            index = self.gallery.currentRow()
            earlier = self._verdicts.get(index)
            self._history.append((index, earlier.accepted if earlier else None))
            self._set_verdict(accept)
            self._move(1)

    def _set_verdict(self, accept: bool | None) -> None:
        index, current = self.gallery.currentRow(), self._current()
        if current is None or self._searched is None:
            return
        item, finding = current
        marks = item.marks
        if earlier := self._verdicts.pop(index, None):
            marks = earlier.undo(marks)
        if accept is not None:
            self._verdicts[index] = decide(self._searched, marks, finding, accept)
            marks = self._verdicts[index].apply(marks)
        self.session.images.annotate(item, **vars(marks))
        self.gallery.item(index).setText(self._label(index))
        self._report()

    def _label(self, index: int) -> str:
        verdict, finding = self._verdicts.get(index), self.findings[index]
        said = (
            ("✓ accepted" if verdict.accepted else "✗ rejected") if verdict else finding.image.name
        )
        return f"{self.describe(finding)}\n{said}"

    def _press(self) -> None:
        if self._searching:
            self._stop()
        elif self.session.runs.model:
            self._start(self.session.runs.model)

    def _stop(self) -> None:
        """End the search, and show what it has found so far."""
        if self._searching:
            model, findings = self._searching
            self.session.worker.run(
                self.lane,
                lambda: _illustrate(model, findings),
                self._fill,
                on_error=lambda _: self._fill(_Found(model, [], [])),
            )

    def _start(self, model: Model) -> None:
        current = self.session.images.current
        items = sorted(self.session.images.items, key=lambda item: item is not current)

        def work() -> Generator[Scan, None, _Found]:
            present = [item for item in items if not item.missing]
            return _illustrate(model, (yield from self.scan(model, present)))

        def report(scan: Scan) -> None:
            self._searching = model, scan.findings
            self.status.setText(f" Searching: {scan.fraction:.0%}")

        self._searching = model, []
        self.session.worker.run(
            self.lane, work, self._fill, on_yield=report, on_error=lambda _: self._stop()
        )
        self._report()

    def _fill(self, found: _Found | None) -> None:
        self._searching, self._verdicts, self._history = None, {}, []
        self._searched, self.findings = (found.model, found.findings) if found else (None, [])
        self.gallery.clear()
        for index, picture in enumerate(found.pictures if found else []):
            item, (y, x) = (
                QListWidgetItem(icon(picture), self._label(index)),
                self.findings[index].point,
            )
            item.setToolTip(literal(f"{self.findings[index].image.name} at x {x:.0f}, y {y:.0f}"))
            self.gallery.addItem(item)
        self.gallery.setCurrentRow(0)
        if self.findings:
            self.gallery.setFocus()
        self._report()

    def _report(self) -> None:
        self.search.setText("Stop" if self._searching else "Search again")
        for each in self.buttons:
            each.setEnabled(bool(self.findings))
        self.buttons[-1].setEnabled(bool(self._history))
        if self._searching:
            text = "Searching"
        elif not self.findings:
            text = self.nothing
        else:
            text = f"{len(self._verdicts)} of {len(self.findings)} judged"
            text += "; from an earlier run" if self._is_outdated else ""
        self.status.setText(f" {text}")


class ReviewTab(_FindingsTab):
    title = "Review"
    tip = (
        "The least certain detections, false alarms and misses on all images, to accept or reject."
    )
    nothing = "Nothing to review."

    def scan(self, model: Model, items: Sequence[Item]) -> Search:
        images = ((item.image, item.annotation(model.task)) for item in items)
        return scan_for_review(model, images, len(items))

    def describe(self, finding: Finding) -> str:
        return f"{finding.kind} {finding.confidence:.2f}"


class MistakesTab(_FindingsTab):
    title = "Mistakes"
    tip = "Likely labelling mistakes: the marks that boosting keeps weighting up."
    nothing = "No mark stands out."

    def scan(self, model: Model, items: Sequence[Item]) -> Search:
        return scan_for_mistakes(model, examples_of(items, model.task, "train"))

    def describe(self, finding: Finding) -> str:
        question = "wrong mark?" if finding.kind == "miss" else "left out?"
        return f"{question} {disagreement(finding):.0%}"


def _illustrate(model: Model, findings: list[Finding]) -> _Found:
    # Image by image, so that each file is decoded once.
    in_turn = sorted(findings, key=lambda finding: id(finding.image))
    pictures = {finding: finding.picture(_SIDE) for finding in in_turn}
    return _Found(model, findings, [pictures[finding] for finding in findings])
