"""The count of the image on show, and the checked total with its interval."""

from collections import Counter

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFrame, QGridLayout

from boostviz.audit.estimate import Estimate
from napari_boostviz.state.session import Session
from napari_boostviz.widgets.class_choice import ClassFigures
from napari_boostviz.widgets.common import FixedLines, in_role, label

_EDITS = ("added", "moved", "drawn", "deleted")
_NO_REGIONS = "On Check, tick Outlines of regions to get one"


def interval_in_words(estimate: Estimate) -> str:
    low, high = estimate.low, estimate.high
    return "exactly" if low == high else f"({low:,.0f}–{high:,.0f})"


class CountCard(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.found, self.total = (in_role(label(), "count") for _ in range(2))
        self.total.setTextFormat(Qt.TextFormat.RichText)
        self.found_note, self.total_note = FixedLines(1), FixedLines(1)
        self.by_class = ClassFigures(session)
        self._grid = QGridLayout(in_role(self, "card"))
        self._grid.setContentsMargins(4, 0, 4, 2)
        self._grid.setSpacing(0)
        for index, part in enumerate((self.found, self.total, self.found_note, self.total_note)):
            self._grid.addWidget(part, *divmod(index, 2))
        self._grid.addWidget(self.by_class, 2, 0, 1, 2)
        for signal in (
            session.preview.drawn,
            session.classes.changed,
            session.checking.changed,
            session.table.changed,
            session.task_changed,
        ):
            signal.connect(self._update)
        self._update()

    def _update(self) -> None:
        self._show_found(crowded=self._show_total())

    def _show_found(self, crowded: bool) -> None:
        session, frame = self._session, self._session.preview.frame
        by_class = dict.fromkeys(session.classes.all.names, "–") if session.classes.several else {}
        if frame is None or frame.rows is None or frame.points is None:
            has_count = session.task == "objects" or session.table.options.outlined
            expected = session.preview.expected and has_count
            self.found.setText("Counting…" if expected else "No count yet")
            if crowded:
                self.found.setText("…" if expected else "–")
            place = "on this image" if session.images.current else ""
            self.found_note.show_text(_NO_REGIONS if frame and not has_count else place)
        else:
            tally = frame.points.tally()
            noun = (
                " found" if session.task == "objects" else " region" + "s" * (tally["count"] != 1)
            )
            self.found.setText(f"{tally['count']:,}" + noun * (not crowded))
            changes = {kind: tally.get(kind) for kind in _EDITS}
            changes["filtered out"] = len(frame.rows.corrected) - len(frame.points)
            edits = ", ".join(f"{count:,} {kind}" for kind, count in changes.items() if count)
            self.found_note.show_text(
                f"{frame.place} ({edits})" if edits and not crowded else frame.place
            )
            if "class" in frame.points.columns:
                counts = Counter(frame.points.columns["class"].tolist())
                by_class = {name or "no class": f"{counts[name]:,}" for name in by_class | counts}
        self.by_class.show_figures(by_class)

    def _show_total(self) -> bool:
        """Say whether there is one."""
        checks = self._session.checking.checks
        check = checks[-1] if checks and checks[-1].answers else None
        for part in (self.total, self.total_note):
            part.setVisible(check is not None)
        self._grid.setColumnStretch(0, 1)
        self._grid.setColumnStretch(1, 2 * (check is not None))
        if check:
            estimate = check.estimate()
            interval = f"<span style='font-size: 14pt'>{interval_in_words(estimate)}</span>"
            self.total.setText(f"{estimate.total:,.0f} {interval}")
            kind = "unfiltered" if self._session.table.options.filters else "checked"
            self.total_note.show_text(f"{kind} total of {check.title}")
        return check is not None
