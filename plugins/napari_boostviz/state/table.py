"""From what the model found to what counts: outlines, corrections, measurements and filters."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from psygnal import Signal

from boostviz.batch.products import PRODUCTS, Product
from boostviz.data.annotations.corrections import Corrections
from boostviz.data.annotations.outline import Outline
from boostviz.data.image import Image
from boostviz.inspection.counts import apply_corrections
from boostviz.learning.model import Model
from boostviz.results.filters import Filter, passing
from boostviz.results.measurements import measure
from boostviz.results.region_edits import corrected_regions
from boostviz.results.table import Detections
from napari_boostviz.state.history import Change, History

# A tool's effect on some corrections, given their table, the mouse's path and the pixels under it.
Edit = Callable[[Corrections, Detections, np.ndarray, Outline], Corrections]


class TableOptions(NamedTuple):
    guesses: bool = False  # outlines from a model that learned none: best guesses, or regions
    measures: bool = False
    filters: tuple[Filter, ...] = ()

    @property
    def outlined(self) -> bool:
        return self.guesses or bool(self.filters)

    def product(self, model: Model) -> Product:
        """What makes the exports that agree with the table."""
        return PRODUCTS[model.task](model, filters=self.filters, outlines=self.outlined)


@dataclass(frozen=True, eq=False)
class ObjectRows:
    """The objects of one image, or of its previewed part, at each step."""

    image: Image
    model: Any  # the one that outlines them, or None if they need none or come with their own
    size: float | None  # None for regions, which have no usual size
    located: Detections
    found: Detections  # with outlines, if there are to be any
    corrections: Corrections
    corrected: Detections  # numbered, and measured if that was asked for
    filters: tuple[Filter, ...]

    @classmethod
    def of(
        cls,
        image: Image,
        model: Any,
        size: float | None,
        located: Detections,
        corrections: Corrections,
        options: TableOptions,
        last: "ObjectRows | None",
    ) -> "ObjectRows":
        """Steps whose inputs are those of the `last` rows are not taken again."""
        model = model if model and (model.outliner or options.outlined) else None
        if last and last._starts_from(image, model, located):
            found = last.found
        elif model and located.outlines is None:
            found = model.outlined(image, located, detecting=True)
        else:
            found = located
        rows = cls(image, model, size, located, found, corrections, found, options.filters)
        same = last and last.found is found and last.corrections is corrections
        corrected = last.corrected if last and same else rows.corrected_by(corrections)
        if (options.measures or options.filters) and "touches_edge" not in corrected.columns:
            corrected = measure(corrected, image, size)
        rows = replace(rows, corrected=corrected)
        _ = rows.counted  # here, in the worker
        return rows

    def corrected_by(self, corrections: Corrections) -> Detections:
        if self.size is None:
            return corrected_regions(self.found, corrections).numbered()
        outlined = self.model and partial(self.model.outlined, self.image)
        return apply_corrections(self.found, corrections, self.size, outlined).numbered()

    @cached_property
    def passes(self) -> np.ndarray:
        """Bool: which of the `corrected` rows count. A filter on a missing column keeps all."""
        names = self.corrected.as_arrays()
        return passing(self.corrected, (rule for rule in self.filters if rule.column in names))

    @cached_property
    def counted(self) -> Detections:
        return self.corrected.only(self.passes)

    @property
    def flat(self) -> Detections:
        """The `corrected` rows, with the outlines that they have in the plane on show."""
        return self.corrected

    def edited(
        self, corrections: Corrections, edit: Edit, path: np.ndarray, stroke: Outline
    ) -> Corrections:
        """The image's corrections after a stroke of an outline tool."""
        of_regions = self.size is None
        before = corrections.of_regions if of_regions else corrections
        # The table on show lags behind a quick second stroke.
        shown = self.corrected if self.corrections is before else self.corrected_by(before)
        if (after := edit(before, shown, path, stroke)) is before:
            return corrections
        return replace(corrections, regions=after) if of_regions else after

    def shown_in(self, plane: Image) -> Detections:
        """The counted objects that this plane of the image shows."""
        return self.counted

    def _starts_from(self, image: Image, model: Any, located: Detections) -> bool:
        own = self.located
        if self.model is None or model is None:
            return self.model is model and own is located
        return (
            self.image is image
            and self.model.outliner is model.outliner
            and self.model.settings == model.settings
            and own.columns.keys() == located.columns.keys()
            and np.array_equal(own.points, located.points)
            and np.array_equal(own.columns.get("class", ()), located.columns.get("class", ()))
            and np.array_equal(own.confidence, located.confidence)
        )


class ObjectTable:
    """What the user has asked of the table. The count, the exports and the batch all follow it."""

    changed = Signal()
    chosen = Signal()  # another object is selected

    def __init__(self, history: History) -> None:
        self.options = TableOptions()
        self.selected: np.ndarray | None = None  # the object's point, which outlasts its row
        self._history = history

    def change(self, **changes: Any) -> None:
        if (options := self.options._replace(**changes)) != self.options:
            self.options = options
            self.changed.emit()

    def filter_on(self, column: str) -> Filter | None:
        return next((rule for rule in self.options.filters if rule.column == column), None)

    def set_filter(self, column: str, rule: Filter | None) -> None:
        others = [old for old in self.options.filters if old.column != column]
        self.set_filters((*others, rule) if rule else tuple(others))

    def set_filters(self, filters: tuple[Filter, ...]) -> None:
        undo, redo = (partial(self.change, filters=own) for own in (self.options.filters, filters))
        if set(filters) != set(self.options.filters):
            redo()
            self._history.push(Change(undo, redo))

    def select(self, point: np.ndarray | None) -> None:
        self.selected = point
        self.chosen.emit()

    def selected_row(self, rows: Detections) -> int | None:
        if self.selected is None:
            return None
        near = np.flatnonzero((np.abs(rows.points - self.selected) < 1).all(axis=1))
        return int(near[0]) if len(near) else None
