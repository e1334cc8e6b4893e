"""Checking the count: the squares that are waiting, and the points in the one on show."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from psygnal import Signal

from boostviz.audit.check import CountCheck, proposed_objects, with_checked_square
from boostviz.audit.search import Search, SearchedImage
from boostviz.audit.squares import LONGEST_SIDE
from boostviz.batch.products import ObjectProduct
from boostviz.batch.square_files import search_batch
from boostviz.boosting.loop import Steps
from boostviz.data.project import Entry
from boostviz.data.project.classes import ClassChange
from boostviz.errors import BoostvizError, plural
from boostviz.inspection.counts import apply_corrections, corrected_to
from boostviz.results.record import load_batch
from boostviz.results.table import Detections
from boostviz.window import Window
from napari_boostviz.state.classes import Classes
from napari_boostviz.state.history import Change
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
    classes: np.ndarray  # of each point
    counted: Detections  # what the image's own count has in and round the square


class Checking:
    """A project has one check for each thing counted. The last of `checks` is the current one."""

    changed = Signal()
    recorded = Signal()  # there is something to save

    def __init__(self, session: Workspace, classes: Classes) -> None:
        self.checks: tuple[CountCheck, ...] = ()
        self.scope: Scope | None = None  # None unless the user is checking
        self.subject: CheckSubject | None = None
        self.square: ShownSquare | None = None
        self._session, self._classes = session, classes
        classes.changing.connect(self._follow_classes)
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
        """Add a dot of the current class, or take one away. Another class's dot changes class."""
        if (square := self.square) is None:
            return
        name, distances = (
            self._classes.name_for_marks,
            np.linalg.norm(square.points - point, axis=1),
        )
        if distances.min(initial=np.inf) < _REACH * square.size:
            hit = np.arange(len(distances)) == distances.argmin()
            if self._classes.several and square.classes[hit][0] != name:
                self._show(square.points, np.where(hit, name, square.classes))
            else:
                self._show(square.points[~hit], square.classes[~hit])
        elif square.window.holds(point[None])[0]:
            self._show(np.vstack([square.points, point]), np.array([*square.classes, name], object))

    def clear(self) -> None:
        self._show(np.empty((0, 2)), np.empty(0, object))

    def accept(self) -> None:
        """Record the square, let it teach and correct the image's count, and go on to the next."""
        if (square := self.square) and self.subject:
            item, window, size, points, classes, counted = square
            marked = with_checked_square(item.objects, window, points, list(classes))
            corrections = corrected_to(item.corrections, counted, window, points, classes, size)
            check = self.checks[-1].record_points(self.subject.search, points, list(classes))
            with self._session.history.one_step():
                self._push_answers(check)
                self._session.images.annotate(item, objects=marked, corrections=corrections)
            self._go_on(check)

    def back(self) -> None:
        if self.square and self.checks[-1].answers:
            check = self.checks[-1].undo()
            self._push_answers(check)
            self._go_on(check)

    def use_threshold(self, scope: Scope) -> None:
        """Set the threshold at which the model counts the estimated total."""

        def match(subject: CheckSubject) -> None:
            check = self.checks[-1]
            try:
                if check.images != subject.search.identities:
                    raise BoostvizError(f"The total is of {check.title}. Choose that to match it.")
                search = subject.search
                matched = {
                    name: search.threshold_for(check.estimate(name or None).total, name or None)
                    for name in search.class_names or [""]
                }
            except BoostvizError as error:
                self._session.failed.emit(str(error))
                return
            search = replace(search, threshold=min(matched.values()), class_thresholds=matched)
            self.subject = subject._replace(search=search)
            for name, threshold in matched.items():
                self._session.runs.set_threshold(threshold, name)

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
        self._classes.include(subject.search.class_names if not self._classes.named else ())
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
            found = subject.search.accepted(searched.detections)
            found = apply_corrections(found, item.corrections, searched.size)
            points, names = proposed_objects(item.objects, found, window, searched.size)
            if self._classes.named:
                names = np.array([self._classes.resolve(name) for name in names], object)
            near = found.select(window.grown(int(searched.size)).holds(found.points))
            return drawn, ShownSquare(item, window, searched.size, points, names, near)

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

    def _push_answers(self, after: CountCheck) -> None:
        undo, redo = (partial(self._restore_answers, one) for one in (self.checks[-1], after))
        self._session.history.push(Change(undo, redo))

    def _restore_answers(self, earlier: CountCheck) -> None:
        """Squares that have been drawn since stay drawn, as drawing again would bias the total."""
        same = next((check for check in self.checks if check.seed == earlier.seed), earlier)
        check = same.model_copy(update={"answers": earlier.answers})
        is_open = self.scope and self.subject and same is self.checks[-1]
        self.checks = (*(other for other in self.checks if other is not same), check)
        if is_open:
            self._go_on(check)
        else:
            self.stop()
            self._keep(check)

    def _show(self, points: np.ndarray, classes: np.ndarray) -> None:
        if before := self.square:
            after = before._replace(points=points, classes=classes)
            undo, redo = (partial(self._restore_dots, square) for square in (before, after))
            self._session.history.push(Change(undo, redo))
            redo()

    def _restore_dots(self, square: ShownSquare) -> None:
        if self.square and self.square[:2] == square[:2]:
            self.square = square
            self.changed.emit()

    def _follow_classes(self, change: ClassChange) -> None:
        """The checked squares are counted under the new names."""
        after = tuple(check.with_class_names(change.new_name) for check in self.checks)
        undo, redo = (partial(self.reset, checks) for checks in (self.checks, after))
        self._session.history.push(Change(undo, redo))
        redo()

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
        if item.image.volume:
            raise BoostvizError(
                f"{item.image.volume}: is a volume, whose objects cannot be counted in a flat "
                "square. Look through its planes, and correct the points there."
            )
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
        title = f"{plural(sum(len(image.regions) for image in searched), 'region')} of {title}"
    return CheckSubject(title, items, Search(searched, model.threshold, model.thresholds))


def _batch_subject(folder: Path, listed: list[Item]) -> Steps[CheckSubject]:
    search = yield from search_batch(folder)
    known = {(item.path and item.path.resolve(), item.frame): item for item in listed}
    places = [(Path(str(plane.path)).resolve(), plane.frame) for plane in load_batch(folder).planes]
    items = [known.get(place) or Item(Entry(*place)) for place in places]
    return CheckSubject(f"results in {folder.name}", items, search)
