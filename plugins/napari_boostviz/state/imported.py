"""Imported marks that are taken to be complete, and what the user is asked about them."""

from collections.abc import Iterable

from psygnal import Signal

from boostviz.inspection.comparison import sign_of_unmarked_objects
from napari_boostviz.state.images import Item
from napari_boostviz.state.run import Run
from napari_boostviz.state.workspace import Workspace


class ImportedMarks:
    """Files seldom say whether they mark every object. If they do not, the count is far too low."""

    changed = Signal()

    def __init__(self, session: Workspace) -> None:
        self._session = session
        self._items: set[Item] = set()
        self.is_announced = True
        self.doubt = ""  # what the last training showed, in words
        session.runs.finished.connect(self._judge)

    @property
    def complete(self) -> list[Item]:
        """The open images that are still taken as fully marked."""
        items = self._session.images.items if self._session.settings.task == "objects" else []
        return [item for item in items if item in self._items and item.objects.complete]

    def add(self, items: Iterable[Item]) -> None:
        if complete := {item for item in items if item.objects.complete}:
            self._items = {*self.complete, *complete}
            self.is_announced, self.doubt = False, ""
            self.changed.emit()

    def acknowledge(self) -> None:
        """Training may still raise a doubt. Once that is dismissed too, nothing more is asked."""
        if self.doubt:
            self._items = set()
        self.is_announced, self.doubt = True, ""
        self.changed.emit()

    def take_as_partly_marked(self) -> None:
        items, self._items = self.complete, set()
        with self._session.history.one_step():
            for item in items:
                self._session.images.annotate(item, objects=item.objects.changed(complete=False))
        self.acknowledge()

    def _judge(self, run: Run) -> None:
        if run.number and run.final and any(item.role == "train" for item in self.complete):
            self.doubt = sign_of_unmarked_objects(run.final)
            self.changed.emit()
