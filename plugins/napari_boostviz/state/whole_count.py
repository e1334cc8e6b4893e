"""Counting on the whole of an image that is too large to preview at once."""

from collections.abc import Callable
from typing import Any

from boostviz.batch.products import ObjectProduct
from boostviz.results.record import WEAKEST
from boostviz.results.table import Detections
from boostviz.window import Window
from napari_boostviz.state.images import Item
from napari_boostviz.state.worker import Worker

_LANE = "counting"
_LARGEST_AREA = 2**26  # a larger image is searched only when the user exports


class WholeImageCount:
    """Holds the weak detections too, so that moving the threshold needs no new search."""

    def __init__(self, worker: Worker, on_done: Callable[[], object]) -> None:
        self._worker, self._on_done = worker, on_done
        self._subject: object = None
        self._found: Detections | None = None

    def found(self, model: Any, item: Item) -> Detections | None:
        """The whole image's detections, if they are known."""
        if self._found is None or self._subject != _subject(model, item):
            return None
        return model.accepted(self._found)

    def request(self, model: Any, item: Item) -> None:
        def keep(found: Detections) -> None:
            self._found = found
            self._on_done()

        subject = _subject(model, item)
        if subject != self._subject and Window.whole(item.image.shape).area <= _LARGEST_AREA:
            self._subject, self._found = subject, None
            self._worker.run(_LANE, lambda: ObjectProduct(model).candidates(item.image), keep)

    def cancel(self) -> None:
        self._worker.cancel(_LANE)
        self._subject = self._found = None


def _subject(model: Any, item: Item) -> object:
    # Weak detections have no outlines, so with those each threshold needs its own search.
    weakest = model.thresholds if model.outliner else min(model.threshold, WEAKEST)
    parts = model.rounds[-1], model.locator, model.class_names, model.settings.brightness
    return item, *parts, weakest
