"""Checking the count: the squares that are waiting, and the points in the one on show."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from psygnal import Signal

from boostviz.audit.check import CountCheck, proposed_points, with_checked_square
from boostviz.audit.search import Search, SearchedImage
from boostviz.audit.squares import LONGEST_SIDE
from boostviz.batch.products import ObjectProduct
from boostviz.batch.square_files import search_batch
from boostviz.boosting.loop import Steps
from boostviz.data.project import Entry
from boostviz.errors import BoostvizError
from boostviz.inspection.counts import apply_corrections
from boostviz.results.record import load_batch
from boostviz.window import Window
from napari_boostviz.state.images import Item
from napari_boostviz.state.workspace import Workspace

Scope = Literal["all", "image", "regions"] | Path  # the last is a batch's folder

_SEARCHING, _DRAWING = "searching for squares", "drawing a square"
_REACH = 0.3  # object lengths within which a click takes a point away


class CheckSubject(NamedTuple):
    """What is being counted."""

    title: str
    items: list[Item]
    search: Search


class ShownSquare(NamedTuple):
    item: Item
    window: Window
    size: float
    points: np.ndarray


class Checking:
    """A project has one check for each thing counted. The last of `checks` is the current one."""

    changed = Signal()
    recorded = Signal()  # there is something to save

    def __init__(self, session: Workspace) -> None:
        self.checks: tuple[CountCheck, ...] = ()
        self.scope: Scope | None = None  # None unless the user is checking
        self.subject: CheckSubject | None = None
        self.square: ShownSquare | None = None
        self._session = session
        session.runs.finished.connect(self._follow_model)
        session.task_changed.connect(self.stop)
        session.images.changed.connect(self._follow_images)
        session.images.current_changed.connect(self._follow_images)

    def reset(self, checks: tuple[CountCheck, ...] = ()) -> None:
        self.checks, self.subject = checks, None
        self.stop()

    def start(self, scope: Scope) -> None:
        """Begin a check, or go on with the one that the project has of the same images."""
        self.stop()
        self.scope, self.subject = scope, None
        self._search(scope, self._begin)
        self.changed.emit()

    def stop(self) -> None:
        for lane in (_SEARCHING, _DRAWING):
            self._session.worker.cancel(lane)
        self.scope = self.square = None
        self.changed.emit()

    def toggle(self, point: np.ndarray) -> None:
        """Take away the point that is there, or else add one."""
        if square := self.square:
            distances = np.linalg.norm(square.points - point, axis=1)
            if distances.min(initial=np.inf) < _REACH * square.size:
                self._show(np.delete(square.points, distances.argmin(), axis=0))
            elif square.window.holds(point[None])[0]:
                self._show(np.vstack([square.points, point]))

    def clear(self) -> None:
        self._show(np.empty((0, 2)))

    def accept(self) -> None:
        """Record the square, keep it as training data, and go on to the next."""
        if (square := self.square) and self.subject:
            marked = with_checked_square(square.item.objects, square.window, square.points)
            self._session.images.annotate(square.item, objects=marked)
            self._go_on(self.checks[-1].record_points(self.subject.search, square.points))

    def back(self) -> None:
        if self.square and self.checks[-1].answers:
            self._go_on(self.checks[-1].undo())

    def use_threshold(self, scope: Scope) -> None:
        """Set the threshold at which the model counts the estimated total."""

        def match(subject: CheckSubject) -> None:
            check = self.checks[-1]
            try:
                if check.images != subject.search.identities:
                    raise BoostvizError(f"The total is of {check.title}. Choose that to match it.")
                threshold = subject.search.threshold_for(check.estimate().total)
            except BoostvizError as error:
                self._session.failed.emit(str(error))
                return
            self.subject = subject._replace(search=replace(subject.search, threshold=threshold))
            self._session.runs.set_readout(threshold=threshold)

        if self.subject:
            match(self.subject)
        else:  # the project was reopened, or the model is new
            self._search(scope, match)

    def _search(
        self, scope: Scope, then: Callable[[CheckSubject], object], items: list[Item] | None = None
    ) -> None:
        session, model = self._session, self._session.runs.model
        listed, current = list(session.images.items), session.images.current

        def work() -> Steps[CheckSubject]:
            if isinstance(scope, Path):
                return _batch_subject(scope, listed)
            chosen = [current] if scope == "image" and current else listed
            return _project_subject(model, items or chosen, in_regions=scope == "regions")

        session.perform(_SEARCHING, work, then, on_error=self.stop)

    def _begin(self, subject: CheckSubject) -> None:
        self.subject, known = subject, set(self._session.images.items)
        if unlisted := [item for item in subject.items if item not in known]:
            self._session.images.add(unlisted)
        same = (check for check in self.checks if check.images == subject.search.identities)
        check = next(same, CountCheck(title=subject.title))
        self.checks = (*(old for old in self.checks if old is not check and old.answers), check)
        self._go_on(check)

    def _go_on(self, check: CountCheck) -> None:
        """Make this the current check, and show its first waiting square."""
        subject, images = self.subject, self._session.images
        assert subject is not None

        def draw() -> tuple[CountCheck, ShownSquare | None]:
            drawn = check.draw(subject.search)
            if not drawn.waiting:
                return drawn, None
            index, window = drawn.waiting[0].image, drawn.waiting[0].window
            item, searched = subject.items[index], subject.search.images[index]
            found = searched.detections.above(subject.search.threshold)
            found = apply_corrections(found, item.corrections, searched.size)
            points = proposed_points(item.objects, found.points, window, searched.size)
            return drawn, ShownSquare(item, window, searched.size, points)

        def show(result: tuple[CountCheck, ShownSquare | None]) -> None:
            drawn, square = result
            self._keep(drawn)
            if square is None:
                self.stop()
            elif square.item is images.current is images.wanted:
                arrive(square)
            else:
                images.open(square.item, lambda: arrive(square))

        def arrive(square: ShownSquare) -> None:
            if self.scope:
                self.square = square
                self.changed.emit()

        self.square = None
        self._keep(check)
        self._session.worker.run(_DRAWING, draw, show, on_error=lambda _: self.stop())

    def _keep(self, check: CountCheck) -> None:
        self.checks = (*self.checks[:-1], check)
        self.recorded.emit()
        self.changed.emit()

    def _show(self, points: np.ndarray) -> None:
        if self.square:
            self.square = self.square._replace(points=points)
            self.changed.emit()

    def _follow_model(self) -> None:
        """Later squares use the new model. Those already drawn keep their chances."""

        def adopt(subject: CheckSubject) -> None:
            self.subject = subject

        if isinstance(self.scope, Path):
            return
        if self.scope and self.subject:
            self._search(self.scope, adopt, self.subject.items)
        elif self.scope:
            self.start(self.scope)
        else:
            self.subject = None

    def _follow_images(self) -> None:
        images = self._session.images
        gone = self.subject and not set(self.subject.items) <= set(images.items)
        if gone or (self.square and self.square.item is not images.current):
            self.stop()


def _project_subject(model: Any, items: list[Item], in_regions: bool) -> Steps[CheckSubject]:
    items = [item for item in items if not item.missing and (not in_regions or item.marks.polygons)]
    if not items:
        raise BoostvizError("There are no regions to count in. Draw one with Count in region.")
    searched = []
    for item in items:
        regions = item.marks.polygons if in_regions else ()
        window, size = Window.whole(item.image.shape), model.size_in(item.image)
        if regions:  # a square may reach out of them
            window = (
                Window.around(np.vstack(regions)).grown(int(LONGEST_SIDE * size)).overlap(window)
            )
        found = yield from ObjectProduct(model).candidates(item.image, window)
        searched.append(SearchedImage.of(item.image, size, found, regions))
    title = items[0].name if len(items) == 1 else f"{len(items):,} images"
    if in_regions:
        title = f"{sum(len(image.regions) for image in searched)} region(s) of {title}"
    return CheckSubject(title, items, Search(searched, model.threshold))


def _batch_subject(folder: Path, listed: list[Item]) -> Steps[CheckSubject]:
    search = yield from search_batch(folder)
    known = {(item.path and item.path.resolve(), item.frame): item for item in listed}
    places = [(Path(str(plane.path)).resolve(), plane.frame) for plane in load_batch(folder).planes]
    items = [known.get(place) or Item(Entry(*place)) for place in places]
    return CheckSubject(f"results in {folder.name}", items, search)
