"""The layers of a round, and one drawing of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boostviz.inspection.display import orientation_colours
from boostviz.inspection.judges import judge_of
from boostviz.inspection.round_views import BoundaryView
from boostviz.learning.model import Model
from boostviz.objects.scoring import match_nearest
from boostviz.results.table import Detections
from boostviz.settings import Task
from boostviz.window import Window
from napari_boostviz.state.images import Item
from napari_boostviz.state.table import ObjectRows


class RoundLayer(NamedTuple):
    """One layer of a round. Its button has the layer's name."""

    line: str  # stands beside the name
    tip: str
    take: Callable[[Any], Any]  # given the task's own kind of `RoundView`


def _orientation(view: BoundaryView) -> Any:
    colours = orientation_colours(view.orientation.values, view.strength.values)
    return view.strength._replace(values=colours)


_LEARNING = {
    "weights": RoundLayer(
        "where boosting now works hardest",
        "The marked pixels that boosting now works hardest on: red ones ask for a higher score, "
        "blue ones for a lower.",
        lambda view: view.weights,
    ),
    "weak hypothesis": RoundLayer(
        "this round's vote, for or against",
        "This round's weak hypothesis: green for, dark against, clear where it abstains.",
        lambda view: view.weak,
    ),
    "sampled pixels": RoundLayer(
        "the pixels this round learned from",
        "The pixels that filtering drew, by their weight, for this round to learn from.",
        lambda view: view.drawn,
    ),
}
PARTS: dict[Task, dict[str, RoundLayer]] = {
    "objects": {
        "confidence": RoundLayer(
            "the sum of the rounds so far",
            "How sure the model is at each pixel.",
            lambda view: view.confidence,
        ),
        **_LEARNING,
    },
    "boundaries": {
        "strength": RoundLayer(
            "the sum of the rounds so far", "Boundary strength.", lambda view: view.strength
        ),
        "orientation": RoundLayer(
            "the angle that scored best", "The winning orientation, as a hue.", _orientation
        ),
        "boundaries": RoundLayer(
            "thinned, above the threshold",
            "Thinned boundaries that pass the threshold.",
            lambda view: view.thinned,
        ),
        "matches": RoundLayer(
            "hits and errors against the marks",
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
    rows: ObjectRows | None  # None for boundaries, unless their regions are shown
    counted: Window  # where the points were looked for
    lacks_outlines: bool = False  # for a moment only

    @property
    def points(self) -> Detections | None:
        """The objects that count."""
        return self.rows.counted if self.rows else None

    @cached_property
    def deleted(self) -> np.ndarray:
        """(n, 2): the detections that the user took away."""
        if self.rows is None or self.rows.size is None:
            return np.empty((0, 2))
        places = self.rows.corrections.deleted
        return places[match_nearest(places, self.rows.found.points, self.rows.size / 3) >= 0]

    @property
    def size(self) -> float:
        return judge_of(self.model, self.item.image).size or 0.0

    @property
    def counts_all(self) -> bool:
        return self.counted == Window.whole(self.item.image.shape)

    @property
    def place(self) -> str:
        """Where the count is of, in words."""
        if self.rows and self.rows.image is not self.item.image:
            return "in this volume"
        if not self.counts_all:
            return "in the previewed area"
        return "in this plane only" if self.item.image.volume else "on this image"

    @property
    def whole(self) -> bool:
        return self.window == Window.whole(self.item.image.shape)
