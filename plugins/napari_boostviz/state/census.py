"""Counting on the whole of an image that is too large to preview at once."""

from collections.abc import Callable

from boostviz.boosting.loop import Progress, Steps
from boostviz.learning.model import Model
from boostviz.objects.model import ObjectModel
from boostviz.results.table import Detections
from boostviz.window import Window
from napari_boostviz.state.images import Item
from napari_boostviz.state.worker import Worker

_LANE = "counting"
_BLOCK = 2048
_LARGEST_AREA = 2**26  # a larger image is searched only when the user exports
_FLOOR = 0.05  # any threshold above it only prunes what was found


def detect_in_steps(
    model: Model, item: Item, window: Window | None = None, threshold: float | None = None
) -> Steps[Detections]:
    found = []
    blocks = (window or Window.whole(item.image.shape)).tiles(_BLOCK)
    for done, block in enumerate(blocks):
        yield Progress(f"Detecting in {item.name}", done / len(blocks))
        found.append(model.detect(item.image, window=block, threshold=threshold))
    return Detections.concatenate(found)


class Census:
    def __init__(self, worker: Worker, on_done: Callable[[], object]) -> None:
        self._worker, self._on_done = worker, on_done
        self._subject: object = None
        self._found: Detections | None = None

    def found(self, model: Model, item: Item) -> Detections | None:
        """The whole image's detections, if they are known."""
        if self._found is None or self._subject != _subject(model, item):
            return None
        return self._found.above(model.threshold)

    def request(self, model: Model, item: Item) -> None:
        def keep(found: Detections) -> None:
            self._found = found
            self._on_done()

        subject, floor = _subject(model, item), min(model.threshold, _FLOOR)
        if subject != self._subject and Window.whole(item.image.shape).area <= _LARGEST_AREA:
            self._subject, self._found = subject, None
            self._worker.run(_LANE, lambda: detect_in_steps(model, item, None, floor), keep)

    def cancel(self) -> None:
        self._worker.cancel(_LANE)
        self._subject = self._found = None


def _subject(model: Model, item: Item) -> object:
    locator = model.locator if isinstance(model, ObjectModel) else None
    return item, model.rounds[-1], locator, min(model.threshold, _FLOOR)
