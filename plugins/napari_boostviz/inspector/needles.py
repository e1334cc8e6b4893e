"""The gallery of needles, and one set of them placed on the image."""

from functools import partial
from typing import NamedTuple

import numpy as np
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QListWidget, QListWidgetItem
from superqt.utils import signals_blocked

from boostviz.inspection.colours import NEGATIVE, POSITIVE
from boostviz.inspection.details import lens
from boostviz.inspection.needles import (
    Strokes,
    needle_legend,
    needle_picture,
    needle_response,
    needle_sets,
    place_needles,
)
from boostviz.inspection.pictures import excerpt, value_limits
from boostviz.inspection.placed import Placed
from boostviz.inspection.round_views import RoundView
from boostviz.learning.explainer import NeedleSet
from boostviz.learning.model import Model
from napari_boostviz.inspector.parts import gallery, literal
from napari_boostviz.inspector.tab import Pointer, Tab
from napari_boostviz.layers.drawings import LENS, show_lens, show_lines, show_under
from napari_boostviz.layers.legend import ColourBar, Swatch
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.layers.style import GREY
from napari_boostviz.state.session import Session
from napari_boostviz.widgets.common import ask_destination, button, column, label, row, switch
from napari_boostviz.widgets.pictures import Picture, icon

NEEDLES, RESPONSE = "needles", "needle response"

_SIDE = 124


class _Gallery(NamedTuple):
    scorer: object
    rounds: tuple[object, ...]  # those it was made from
    sets: list[NeedleSet]
    pictures: list[np.ndarray]


class _PlacedNeedles(NamedTuple):
    strokes: Strokes
    response: Placed
    limits: tuple[float, float]
    excerpt: np.ndarray
    lens: Placed
    spacing: float


class NeedlesTab(Tab):
    title = "Needles"
    tip = "Where, in which channel and direction the model looks. Click the image to place them."
    layers = (NEEDLES, RESPONSE, LENS)
    legends = {
        NEEDLES: (Swatch("line", POSITIVE, "needle for"), Swatch("line", NEGATIVE, "against")),
        RESPONSE: (ColourBar(GREY, "response low", "high"),),
    }
    takes_clicks = True

    def __init__(self, session: Session, overlays: Overlays, pointer: Pointer) -> None:
        super().__init__(session, overlays, pointer)
        self._gallery: _Gallery | None = None
        self._name = ""  # of the chosen set, which may move in the gallery as the model grows
        self.gallery = gallery(QListWidget(), _SIDE, QSize(_SIDE + 28, _SIDE + 24))
        self.gallery.setWordWrap(False)
        self.gallery.currentRowChanged.connect(self._choose)
        self.legend = label(wrap=True)
        self.response = Picture("The response around the needles, at each pixel's orientation.")
        self.response.setFixedWidth(128)
        self.as_layer = switch(
            "Response layer", "Show the response on the whole view.", lambda _: self.invalidate()
        )
        self.save = button("Save figure…", "Save the needles as an image or a PDF.", self._save)
        side = column(self.response, self.as_layer)
        top, bottom = (
            row(self.gallery, side, grow=self.gallery),
            row(self.legend, self.save, grow=self.legend),
        )
        self.lay_out(column(top, bottom))
        self.follow(session.preview.drawn)

    def refresh(self, model: Model) -> None:
        self.legend.setText(needle_legend(model))
        made = self._gallery
        if made is None or made.rounds != model.rounds:
            self.compute(partial(_make_gallery, model), self._fill)
        elif made.sets:
            self._place(made)
        else:
            self.say("This model has no needles: its rounds so far name no places that they read.")

    def _place(self, made: _Gallery) -> None:
        needles = made.sets[self.gallery.currentRow()]
        self.ask_at_pointer(partial(_work, made.scorer, needles), self._show)

    def _choose(self, index: int) -> None:
        if self._gallery and index >= 0:
            self._name = self._gallery.sets[index].name
            self.invalidate()

    def _show(self, drawn: _PlacedNeedles | None) -> None:
        if drawn is None:
            return
        self.response.display(drawn.excerpt)
        if self.as_layer.isChecked():
            self.overlays.remove(LENS)
            show_under(
                self.overlays, RESPONSE, drawn.response, NEEDLES, contrast_limits=drawn.limits
            )
        else:
            self.overlays.remove(RESPONSE)
            show_lens(self.overlays, drawn.lens, NEEDLES)
        strokes = drawn.strokes
        show_lines(self.overlays, NEEDLES, strokes.vectors, strokes.colours, 0.3 * drawn.spacing)

    def _fill(self, made: _Gallery) -> None:
        self._gallery = made
        chosen = next((row for row, entry in enumerate(made.sets) if entry.name == self._name), 0)
        scrolled = self.gallery.horizontalScrollBar().value()
        with signals_blocked(self.gallery):
            self.gallery.clear()
            for needles, picture in zip(made.sets, made.pictures, strict=True):
                item = QListWidgetItem(icon(picture), needles.title.replace(" projection", ""))
                item.setToolTip(literal(needles.title))
                self.gallery.addItem(item)
            self.gallery.setCurrentRow(chosen)
        self.gallery.horizontalScrollBar().setValue(scrolled)
        # During training the gallery is already behind again, and the needles must not starve.
        if made.sets and self.session.runs.state == "training":
            self._place(made)
        else:
            self.invalidate()

    def _save(self) -> None:
        model = self.session.study.model
        path = ask_destination(
            self, "Save the needles", "needles.png", "Figures (*.png *.svg *.pdf)"
        )

        def write() -> None:
            # matplotlib takes a second to import.
            from boostviz.inspection.figures import save_figure
            from boostviz.inspection.needle_figure import needle_figure

            assert model and path
            save_figure(needle_figure(model), path)

        if model and path:
            self.session.worker.run("needle figure", write, interrupt=False)


def _make_gallery(model: Model) -> _Gallery:
    sets = needle_sets(model)
    return _Gallery(
        model.scorer, model.rounds, sets, [needle_picture(needles, _SIDE) for needles in sets]
    )


def _work(
    scorer: object, needles: NeedleSet, point: np.ndarray, view: RoundView
) -> _PlacedNeedles | None:
    if view.model.scorer is not scorer:  # another run has begun, with other channels
        return None
    strokes, response = place_needles(view, needles, point), needle_response(view, needles)
    around = excerpt(response, strokes.centre, 4 * needles.radius)
    spacing = float(view.scene.grid.spacing.mean())
    limits = value_limits(response.values, 0.005)
    return _PlacedNeedles(strokes, response, limits, around, lens(view, strokes.centre), spacing)
