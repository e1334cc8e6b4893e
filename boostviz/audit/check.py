"""A check of a count: the squares drawn so far, and the user's answers."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field, model_validator

from boostviz.audit.estimate import Answer, Estimate, estimate_total
from boostviz.audit.search import Search, SearchedImage
from boostviz.audit.squares import Square, SquareDraw, draw_squares
from boostviz.data.annotations import ObjectAnnotation, as_points
from boostviz.data.files.outputs import protected_output
from boostviz.data.files.reading import reading
from boostviz.data.files.tables import write_table
from boostviz.data.project import Project
from boostviz.data.project.index import INDEX
from boostviz.errors import BoostvizError
from boostviz.objects.classes.centres import classed_centres
from boostviz.objects.scoring import match_nearest
from boostviz.results.table import Detections
from boostviz.window import Window


class CountCheck(BaseModel, frozen=True, allow_inf_nan=False):
    """A check of a model's count: you count random squares, and get a total with its interval.

    It never changes: `draw`, `record` and `undo` each return a new check. Squares are answered
    in order, because passing over the hard ones would bias the total.

    ```python
    search = boostviz.search_images(model, images)
    check = boostviz.CountCheck().draw(search, 30)
    for square in check.waiting:
        check = check.record(count_by_eye(images[square.image], square.window))
    print(check.estimate())
    ```
    """

    seed: int = Field(default_factory=lambda: secrets.randbelow(10**6), ge=0)
    title: str = "all images"  # of what is counted
    images: tuple[str, ...] = ()  # as `Search.identities`
    draws: tuple[SquareDraw, ...] = ()
    answers: tuple[Answer, ...] = ()

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        squares = self.squares
        if len(self.answers) > len(squares) or any(s.image >= len(self.images) for s in squares):
            raise ValueError("its squares, answers and images do not belong together")
        return self

    @property
    def squares(self) -> list[Square]:
        return [square for draw in self.draws for square in draw.squares]

    @property
    def waiting(self) -> list[Square]:
        """The squares that are drawn and not yet answered."""
        return self.squares[len(self.answers) :]

    @property
    def class_names(self) -> list[str]:
        """The classes that every answer has a count of."""
        first = self.answers[0].by_class if self.answers else ()
        return [name for name in first if all(name in one.by_class for one in self.answers)]

    def draw(self, search: Search, count: int = 1) -> Self:
        """Draw until at least `count` squares are waiting, or none is left.

        The search may be a newer model's than last time, even one that learned from the squares.
        """
        images = search.identities
        if not images:
            raise BoostvizError("There are no images to draw squares from. Give at least one.")
        if self.draws and images != self.images:
            raise BoostvizError("This check was begun on other images or regions. Begin a new one.")
        check = self.model_copy(update={"images": images})
        while len(check.waiting) < count:
            rng = np.random.default_rng([self.seed, len(check.draws)])
            if (draw := draw_squares(search, check.squares, rng)) is None:
                break
            check = check.model_copy(update={"draws": (*check.draws, draw)})
        return check

    def record(self, count: int | Mapping[str, int]) -> Self:
        """Answer the first waiting square with the number of objects whose centres lie in it.

        A number for each class, by its name, gives each class a total as well.
        """
        counts = count if isinstance(count, Mapping) else {"": count}
        for own in counts.values():
            if own < 0 or own % 1:
                raise BoostvizError(f"A square cannot hold {own} objects. Give a whole number.")
        by_class = {name: Answer(count=int(own)) for name, own in counts.items() if name}
        return self._with(Answer(count=int(sum(counts.values())), by_class=by_class))

    def record_points(
        self, search: Search, points: ArrayLike, classes: Sequence[str] | None = None
    ) -> Self:
        """Answer it with the objects' centres, as (row, column). Those outside it are left out.

        `classes` has the class of each. Precision and recall are those of `search`, whose model
        must not have seen the answer.
        """
        square = self._next()
        image, objects = search.images[square.image], as_points(points)
        inside = square.window.holds(objects) & image.counts(objects)
        detected = search.accepted(image.detections)
        answer = _answer(image, square.window, objects[inside], detected)
        if classes is not None and search.class_names:
            marked = np.array(classes, object)
            names = dict.fromkeys([*search.class_names, *filter(None, marked)])
            by_class = {
                name: _answer(
                    image, square.window, objects[inside & (marked == name)], detected.select(rows)
                )
                for name, rows in detected.rows_by_class(list(names)).items()
            }
            answer = answer.model_copy(update={"by_class": by_class})
        return self._with(answer)

    def with_class_names(self, rename: Callable[[str], str | None]) -> Self:
        """With each class passed through `rename`. One that gives None is no longer counted."""
        draws = (draw.with_each(lambda one: one.with_class_names(rename)) for draw in self.draws)
        answers = (answer.with_class_names(rename) for answer in self.answers)
        return self.model_copy(update={"draws": tuple(draws), "answers": tuple(answers)})

    def undo(self) -> Self:
        """Take back the last answer."""
        return self.model_copy(update={"answers": self.answers[:-1]})

    def estimate(self, class_name: str | None = None) -> Estimate:
        """The `total` of all objects, or of one class, with its 95% interval, `low` to `high`."""
        if not self.answers:
            raise BoostvizError("No square has been checked yet. Check some first.")
        if class_name is None:
            return estimate_total(self.draws, self.answers)
        if class_name not in self.class_names:
            raise BoostvizError(f"Class {class_name} was not counted in every square. Check anew.")
        draws = [draw.with_each(lambda one: one.of_class(class_name)) for draw in self.draws]
        return estimate_total(draws, [answer.by_class[class_name] for answer in self.answers])

    def estimates(self) -> list[tuple[str, Estimate]]:
        """The whole total under the check's title, and then each class's."""
        classes = ((f"{self.title}: {name}", self.estimate(name)) for name in self.class_names)
        return [(self.title, self.estimate()), *classes]

    def _next(self) -> Square:
        if not self.waiting:
            raise BoostvizError("No square is waiting for an answer. Draw more first.")
        return self.waiting[0]

    def _with(self, answer: Answer) -> Self:
        self._next()
        return self.model_copy(update={"answers": (*self.answers, answer)})


def _answer(
    image: SearchedImage, window: Window, objects: np.ndarray, detected: Detections
) -> Answer:
    # An object just inside the square may have its detection just outside.
    sizes = detected.columns.get("size", ())
    size = float(np.median(sizes)) if len(sizes) else image.size
    near = detected.points[window.grown(int(size)).holds(detected.points)]
    found = (match_nearest(near, objects, size / 2) >= 0).sum()
    inside = (window.holds(near) & image.counts(near)).sum()
    return Answer(count=len(objects), detected=int(inside), found=int(found))


def with_checked_square(
    annotation: ObjectAnnotation,
    window: Window,
    points: ArrayLike,
    classes: Sequence[str] | None = None,
) -> ObjectAnnotation:
    """Add a checked square to an annotation, so that the next training learns from it.

    The window becomes a complete region. Its objects are the (n, 2) `points`, as (row, column),
    which replace any points marked there before. `classes` has the class of each.
    """
    objects, outline = as_points(points), window.outline
    outside, inside = ~window.holds(annotation.points), window.holds(objects)
    others = [r for r in annotation.complete_regions if not np.array_equal(r, outline)]
    checked = annotation.changed(
        points=np.vstack([annotation.points[outside], objects[inside]]),
        complete_regions=(*others, outline),
    )
    if classes is None:
        return checked
    named = np.append(annotation.classes[outside], np.array(classes, object)[inside])
    return checked.changed(classes=named)


def proposed_objects(
    annotation: ObjectAnnotation, detected: Detections, window: Window, size: float
) -> tuple[np.ndarray, np.ndarray]:
    """The first guess at a square's objects and their classes: the marks, then new detections."""
    marked, classes = classed_centres(annotation, size)
    found, inside = detected.select(window.holds(detected.points)), window.holds(marked)
    is_marked = match_nearest(found.points, marked, size / 2) >= 0
    new = found.select(~is_marked & ~annotation.complete_at(found.points))
    detected_as = new.columns.get("class", np.full(len(new), "", object))
    return np.vstack([marked[inside], new.points]), np.append(classes[inside], detected_as)


def project_checks(project: Project) -> tuple[CountCheck, ...]:
    """The count checks that the dock saved in a project, the latest last."""
    with reading(INDEX, "a project with checked squares"):
        return tuple(map(CountCheck.model_validate, project.checks))


def write_checked_counts(path: Path, checks: Sequence[CountCheck]) -> None:
    """A row for each check and class, in a table of their own so that no sum counts them twice."""
    rows = ([title, *own.figures().values()] for c in checks for title, own in c.estimates())
    with protected_output(path, "checked counts"):
        titles = *Estimate._fields[:-2], "precision_when_checked", "recall_when_checked"
        write_table(path, ["counted", *titles], rows)
