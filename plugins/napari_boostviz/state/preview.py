"""What the chosen round looks like on the part of the image that is on screen."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from psygnal import Signal

from boostviz.boosting.loop import Steps
from boostviz.inspection.counts import CorrectedPoints, apply_corrections
from boostviz.inspection.display import orientation_colours
from boostviz.inspection.rounds import RoundView, RoundViewer, complete, fit_window
from boostviz.learning.model import Model
from boostviz.objects.model import ConfidenceMap, ObjectModel
from boostviz.settings import Task
from boostviz.window import Window

if TYPE_CHECKING:
    from napari_boostviz.state.images import Item
    from napari_boostviz.state.session import Session

_LANE = "preview"
_PAN_MARGIN = 64


class Part(NamedTuple):
    """One layer of a round."""

    title: str
    tip: str
    take: Callable[[RoundView], Any]


def _orientation(view: RoundView) -> Any:
    colours = orientation_colours(view.orientation.values, view.strength.values)
    return view.strength._replace(values=colours)


_LEARNING = {
    "weights": Part(
        "Weights",
        "The marked pixels that boosting now works hardest on: red ones ask for a higher score, "
        "blue ones for a lower.",
        lambda view: view.weights,
    ),
    "weak hypothesis": Part(
        "Vote",
        "This round's weak hypothesis: orange for, blue against, clear where it abstains.",
        lambda view: view.weak,
    ),
    "drawn points": Part(
        "Drawn", "The points that this round drew to learn from.", lambda view: view.drawn
    ),
}
PARTS: dict[Task, dict[str, Part]] = {
    "objects": {
        "confidence": Part(
            "Confidence", "How sure the model is at each pixel.", lambda view: view.confidence
        ),
        **_LEARNING,
    },
    "boundaries": {
        "strength": Part("Strength", "Boundary strength.", lambda view: view.strength),
        "orientation": Part("Angle", "The winning orientation, as a hue.", _orientation),
        "boundaries": Part(
            "Thinned", "Thinned boundaries that pass the threshold.", lambda view: view.thinned
        ),
        "matches": Part(
            "Matches",
            "Against the annotators: green matched, yellow missed, magenta false.",
            lambda view: view.matches,
        ),
        **_LEARNING,
    },
}


@dataclass(frozen=True, eq=False)
class Frame:
    """Everything that is drawn for one round."""

    item: Item
    model: Model  # as of the round
    window: Window
    description: str
    layers: dict[str, Any]
    points: CorrectedPoints | None  # None for boundaries

    @property
    def size(self) -> float:
        return cast(ObjectModel, self.model).size_in(self.item.image)

    @property
    def whole(self) -> bool:
        return self.window == Window.whole(self.item.image.shape)


class Preview:
    """Keeps one `RoundViewer` on the current image, and asks it only for the layers on show."""

    drawn = Signal()
    shown_changed = Signal()

    def __init__(self, session: Session) -> None:
        self.frame: Frame | None = None
        self.shown = {"confidence", "boundaries"}
        self._session = session
        self._viewer: RoundViewer | None = None
        self._lock = threading.Lock()
        self._subject: tuple[object, object] = None, None
        self._refused = False
        self._detected: tuple[object, ConfidenceMap] | None = None
        session.runs.model_changed.connect(self.refresh)
        session.images.current_changed.connect(self.refresh)
        session.images.annotated.connect(self.refresh)
        session.window_changed.connect(self._follow_window)

    @property
    def expected(self) -> bool:
        """Whether there is a frame, or will be one soon."""
        session = self._session
        return bool(session.images.current and session.runs.model and not self._refused)

    def set_shown(self, name: str, shown: bool) -> None:
        self.shown = self.shown | {name} if shown else self.shown - {name}
        self.shown_changed.emit()
        self.refresh()

    def ask(
        self, lane: str, question: Callable[[RoundView], Any], on_done: Callable[[Any], object]
    ) -> None:
        """Put a question to the view of the chosen round, in the worker."""
        if not self._refused and (look := self._look(lambda view, _: question(view))):
            self._session.worker.run(lane, lambda: complete(look()), on_done)

    def refresh(self) -> None:
        session = self._session
        item, model = session.images.current, session.runs.model
        subject = item, model and model.scorer
        new = any(a is not b for a, b in zip(subject, self._subject, strict=True))
        self._subject, self._refused = subject, self._refused and not new
        if new and (model is None or self.frame is None or self.frame.item is not item):
            self._draw(None)
        if item is None or model is None or self._refused:
            self._viewer = None
            session.worker.cancel(_LANE)
            return
        parts = {name: part for name, part in PARTS[model.task].items() if name in self.shown}

        kept = session.runs.current and session.runs.current.final

        def compose(view: RoundView, window: Window) -> Frame:
            points = None
            if isinstance(view.model, ObjectModel):
                size = view.model.size_in(item.image)
                found = view.detections
                if isinstance(kept, ObjectModel) and len(kept.rounds) == view.number:
                    found = view.model.locate(self._detector_map(kept, item, window))
                points = apply_corrections(found, item.corrections, size)
            layers = {name: part.take(view) for name, part in parts.items()}
            return Frame(item, view.model, window, view.description, layers, points)

        if look := self._look(compose):
            # A frame of the same run may finish, or fast rounds would never be seen.
            session.worker.run(_LANE, look, self._draw, on_error=self._refuse, interrupt=new)

    def _look(self, use: Callable[[RoundView, Window], Any]) -> Callable[[], Steps[Any]] | None:
        session = self._session
        item, run, visible = session.images.current, session.runs.current, session.window
        number = session.runs.round
        model = run and cast(Model, run.model_at(len(run.rounds)))
        if item is None or run is None or model is None:
            return None
        examples = run.training.examples if run.training else []

        def look() -> Steps[Any]:
            with self._lock:
                viewer = self._viewer_for(item, model, visible)
                places = (k for k, example in enumerate(examples) if example.image is item.image)
                viewer.example = next(places, None)
                # Weights are those of the labels that the run learned from, not of later strokes.
                viewer.annotation = (
                    item.annotation(model.task)
                    if viewer.example is None
                    else examples[viewer.example].annotation
                )
                return use((yield from viewer.prepare(model, number)), viewer.window)

        return look

    def _detector_map(self, model: ObjectModel, item: Item, window: Window) -> ConfidenceMap:
        """`detect` gives up early on hopeless pixels, and the count on show must be its own."""
        if self._detected is None or self._detected[0] != (model, item, window):
            self._detected = (model, item, window), model.confidence_map(item.image, window)
        return self._detected[1]

    def _viewer_for(self, item: Item, model: Model, visible: Window | None) -> RoundViewer:
        image, viewer = item.image, self._viewer
        whole = Window.whole(image.shape)
        needed = wanted = whole
        if fit_window(model, image, whole) != whole:
            needed = fit_window(model, image, visible or whole)
            wanted = fit_window(model, image, needed.grown(_PAN_MARGIN).overlap(whole))
            wanted = wanted if wanted.overlap(needed) == needed else needed
        if viewer is None or viewer.image is not image or viewer.window.overlap(needed) != needed:
            viewer = self._viewer = RoundViewer(image, wanted)
        return viewer

    def _follow_window(self) -> None:
        frame, window = self.frame, self._session.window
        if frame is None or window is None or frame.window.overlap(window) != window:
            self._subject = (None, None) if not self._refused else self._subject
            self.refresh()

    def _refuse(self, _problem: str) -> None:
        """The model cannot see this image. Say so once, rather than at every round."""
        self._refused = True
        self._session.worker.cancel(_LANE)
        self._draw(None)

    def _draw(self, frame: Frame | None) -> None:
        self.frame = frame
        self.drawn.emit()
