"""Everything that one napari window is working on."""

from collections.abc import Callable, Sequence

from psygnal import Signal

from boostviz.settings import Task
from boostviz.window import Window
from napari_boostviz.state.images import Images, Item
from napari_boostviz.state.runs import Runs
from napari_boostviz.state.worker import Worker


class Session:
    """The state that both docks share."""

    task_changed = Signal()
    window_changed = Signal()
    place_requested = Signal(object)
    failed = Signal(str)  # shown as one notification

    def __init__(self, post: Callable[[Callable[[], None]], object]) -> None:
        self.worker = Worker(post)
        self.images = Images()
        self.runs = Runs(self.worker)
        self.task: Task = "objects"
        self.window: Window | None = None  # the part of the current image that is previewed
        self.worker.failed.connect(self.failed.emit)

    def go_to(self, item: Item, point: Sequence[float] | None = None) -> None:
        """Show an image, centred on (row, column) if given."""
        self.images.show(item)
        if point is not None:
            self.place_requested.emit(point)
