"""A model's detections down to the weakest, kept so that moving a threshold needs no new search."""

from typing import Any

from boostviz.results.record import WEAKEST
from boostviz.results.table import Detections
from boostviz.window import Window
from napari_boostviz.state.images import Item


class WindowCount:
    """For when the rounds on show are those of only a part of the model. It runs in the worker."""

    def __init__(self) -> None:
        self._subject: object = None
        self._found = Detections()

    def found(self, model: Any, item: Item, window: Window) -> Detections:
        """They have no outlines yet."""
        weakest = min(model.threshold, WEAKEST)
        subject = item, window, model.rounds[-1], model.locator, model.settings, weakest
        if subject != self._subject:
            # Only what reaches `threshold` is outlined, so nothing is.
            found = model.detect(item.image, window=window, threshold=1.0, weakest=weakest)
            self._subject, self._found = subject, found.without_outlines()
        return model.accepted(self._found)
