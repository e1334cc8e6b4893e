"""A search for places worth a second look, and the user's verdicts on them."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from psygnal import Signal

from boostviz.inspection.decisions import Decision, decide, is_counted
from boostviz.inspection.findings import Finding, Scan
from boostviz.learning.model import Model
from napari_boostviz.state.history import Change
from napari_boostviz.state.images import Item
from napari_boostviz.state.session import Session

PICTURE_SIDE = 100

Search = Generator[Scan, None, list[Finding]]


class Verdict(NamedTuple):
    accepted: bool
    class_name: str


_Verdicts = dict[int, tuple[Verdict, Decision]]  # by the finding's place in the list
_Given = list[tuple[int, Verdict | None]]  # each verdict's place, and the one that it replaced


class _Found(NamedTuple):
    model: Model | None
    findings: list[Finding]
    pictures: list[np.ndarray]


class Review:
    """It searches once. The list then stays put, though each verdict may retrain the model."""

    listed = Signal()  # `findings` are new
    progressed = Signal()
    judged = Signal(int)  # that finding's verdict was given or taken back

    def __init__(
        self, session: Session, lane: str, scan: Callable[[Model, Sequence[Item]], Search]
    ) -> None:
        self.model: Model | None = None  # the one that found them
        self.findings: list[Finding] = []
        self.pictures: list[np.ndarray] = []
        self.verdicts: _Verdicts = {}
        self.searching: tuple[Model, Scan] | None = None
        self._session, self._lane, self._scan = session, lane, scan
        self._given: _Given = []
        self._classes: list[str] = []  # as they were called at the search

    @property
    def can_undo(self) -> bool:
        return bool(self._given)

    @property
    def is_outdated(self) -> bool:
        now = self._session.runs.model
        return bool(now and self.model and now.scorer is not self.model.scorer)

    def item_of(self, index: int) -> Item | None:
        return self._session.images.item_of(self.findings[index].image) if index >= 0 else None

    def is_counted(self, index: int) -> bool | None:
        """Whether a finding is in the count now. None for a stretch of boundary."""
        finding, item = self.findings[index], self.item_of(index)
        if item is None or self.model is None or self.model.task != "objects":
            return None
        models = self.model, self._session.runs.model or self.model
        return is_counted(finding, item.corrections, *(_threshold(finding, m) for m in models))

    def drop_if_stale(self, model: Model) -> None:
        """Empty a list whose images, task or classes are gone, or which has nothing to lose."""
        session, images = self._session, {finding.image for finding in self.findings}
        if self.model and (
            not all(map(session.images.item_of, images))
            or self.model.task != model.task
            or self._classes != session.classes.all.names  # a verdict would bring one back
            or (self.is_outdated and not self.findings)
        ):
            self._keep(_Found(None, [], []))

    def search(self, model: Model) -> None:
        session = self._session
        items = sorted(session.images.items, key=lambda item: item is not session.images.current)

        def work() -> Generator[Scan, None, _Found]:
            present = [item for item in items if not item.missing]
            return _illustrated(model, (yield from self._scan(model, present)))

        def report(scan: Scan) -> None:
            self.searching = model, scan
            self.progressed.emit()

        self._classes = session.classes.all.names
        session.worker.run(
            self._lane, work, self._keep, on_yield=report, on_error=lambda _: self.stop()
        )
        report(Scan(0, []))

    def stop(self) -> None:
        """End the search, and list what it has found so far."""
        if self.searching:
            model, scan = self.searching
            self._session.worker.run(
                self._lane,
                lambda: _illustrated(model, scan.findings),
                self._keep,
                on_error=lambda _: self._keep(_Found(model, [], [])),
            )

    def judge(self, index: int, accepted: bool, class_name: str = "") -> None:
        own, earlier = self.findings[index].class_name, self.verdicts.get(index)
        verdict = Verdict(accepted, class_name or (own if own in self._session.classes.all else ""))
        self._set_verdict(index, verdict, [*self._given, (index, earlier and earlier[0])])

    def undo(self) -> None:
        """Take back the last verdict alone, whatever else has been marked since."""
        if self._given:
            self._set_verdict(*self._given[-1], self._given[:-1])

    def _set_verdict(self, index: int, verdict: Verdict | None, given: _Given) -> None:
        session, item = self._session, self.item_of(index)
        if item is None or self.model is None:
            return
        marks, verdicts = item.marks, dict(self.verdicts)
        if earlier := verdicts.pop(index, None):
            marks = earlier[1].undo(marks)
        if verdict is not None:
            verdicts[index] = verdict, decide(self.model, marks, self.findings[index], *verdict)
            marks = verdicts[index][1].apply(marks)
        undo = partial(self._restore, self.findings, index, self.verdicts, self._given)
        redo = partial(self._restore, self.findings, index, verdicts, given)
        with session.history.one_step():
            session.images.annotate(item, **vars(marks))
            session.history.push(Change(undo, redo))
        redo()

    def _restore(
        self, findings: list[Finding], index: int, verdicts: _Verdicts, given: _Given
    ) -> None:
        if findings is self.findings:  # and not a list that has been searched anew since
            self.verdicts, self._given = verdicts, given
            self.judged.emit(index)

    def _keep(self, found: _Found) -> None:
        self.model, self.findings, self.pictures = found
        self.searching, self.verdicts, self._given = None, {}, []
        self.listed.emit()


def _threshold(finding: Finding, model: Any) -> float:
    return float(model.thresholds.get(finding.taken_for or finding.class_name, model.threshold))


def _illustrated(model: Model, findings: list[Finding]) -> _Found:
    """The pictures show the channels that the model looks at."""
    pictures = {}
    for image in {finding.image for finding in findings}:  # so that each file is decoded once
        seen = model.channel_choice.apply(image) if model.channel_choice else image
        for finding in (finding for finding in findings if finding.image is image):
            pictures[finding] = replace(finding, image=seen).picture(PICTURE_SIDE)
    return _Found(model, findings, [pictures[finding] for finding in findings])
