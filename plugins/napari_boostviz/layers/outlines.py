"""The Labels layer of the objects' outlines, and the ring round the selected object."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from napari.utils.color import ColorValue
from napari.utils.colormaps import CyclicLabelColormap
from psygnal import Signal

from boostviz.inspection.colours import FOUND, NEUTRAL
from boostviz.inspection.outline_picture import labels_of, outline_picture, stride_for, window_for
from boostviz.inspection.placed import Placed
from boostviz.window import Window
from napari_boostviz.layers import style
from napari_boostviz.layers.legend import Swatch
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.state.session import Session
from napari_boostviz.state.table import ObjectRows

OUTLINES, SELECTED = "outlines", "selected object"

_LANE = "drawing outlines"
_SELECTED_COLOUR = "#ffe600"


class _Drawing(NamedTuple):
    rows: ObjectRows
    window: Window
    labels: Placed
    seen: np.ndarray  # the rows that show in them
    colours: np.ndarray  # of the labels 1, 2 and so on, and last that of a stroke
    legend: list[Swatch]


class OutlineLayer:
    """Its labels are the table's ids. On a large image it covers a window that follows the view.

    Seen from afar, where lines would break up, the objects are filled instead.
    """

    drawn = Signal()

    def __init__(self, session: Session, overlays: Overlays) -> None:
        self._session, self._overlays = session, overlays
        self._drawing: _Drawing | None = None
        self._asked: tuple[ObjectRows, Window] | None = None
        self._styled: object = None
        self.held = False  # the user is drawing on it
        overlays.lasting.add(OUTLINES)
        overlays.set_legend(SELECTED, Swatch("square", _SELECTED_COLOUR, "selected"))
        for signal in (session.preview.drawn, session.window_changed):
            signal.connect(self._request)
        for signal in (session.preview.drawn, session.table.chosen):
            signal.connect(self._show_selected)
        overlays.deleted.connect(self._stop_guessing)

    @property
    def layer(self) -> Any:
        return self._overlays.get(OUTLINES)

    @property
    def rows(self) -> ObjectRows | None:
        """Those of the image on screen, if they have outlines."""
        frame = self._session.preview.frame
        rows = frame.rows if frame and frame.item is self._session.images.current else None
        return rows if rows and rows.corrected.outlines is not None else None

    @property
    def stroke_label(self) -> int:
        """A label that no object has."""
        return len(self._drawing.colours) if self._drawing else 1

    def redraw(self) -> None:
        """Take away whatever napari's brush has left."""
        self._asked = None
        self._request()

    def _request(self) -> None:
        session, rows = self._session, self.rows
        if rows is None or self._overlays.anchor is None:
            session.worker.cancel(_LANE)
            self._asked = self._drawing = None
            frame = session.preview.frame
            if session.preview.expected and (
                not frame or frame.lacks_outlines or session.runs.active
            ):
                self._overlays.blank(OUTLINES)
            else:
                self._overlays.remove(OUTLINES)
            self.drawn.emit()
            return
        shape = rows.image.shape[-2:]
        view = session.window or Window.whole(shape)
        window = window_for(view, shape)
        if self._asked and self._asked[0] is rows:
            old = self._asked[1]
            if old.overlap(view) == view and stride_for(old) == stride_for(window):
                return
        self._asked, colours = (rows, window), self._class_colours(rows)
        session.worker.run(_LANE, partial(_paint, rows, window, colours, self._drawing), self._draw)

    def _class_colours(self, rows: ObjectRows) -> dict[str, str]:
        if self._session.task == "boundaries":
            return {"region": style.FOUND_REGION}
        names = sorted(filter(None, set(rows.corrected.columns.get("class", ()))))
        return {name: self._session.classes.colour_of(name) for name in names}

    def _draw(self, drawing: _Drawing) -> None:
        if self.held:  # the end of the stroke draws again
            return
        is_crowded = np.mean(drawing.labels.values[::8, ::8] > 0) > 0.5  # filling would hide it all
        self._drawing, near = drawing, stride_for(drawing.window) == 1 or is_crowded
        # napari's cycle starts with the colour of label 0.
        colours = np.vstack([np.zeros(4, np.float32), drawing.colours])
        layer = self._overlays.show_labels(
            OUTLINES, drawing.labels, colormap=CyclicLabelColormap(colors=colours)
        )
        thickness = 1 + (min(drawing.window.shape) > 700) if near else 0
        if layer.contour != thickness or self._styled is not layer:
            self._styled = layer
            layer.contour, layer.opacity = thickness, 1 if near else 0.6
        self._overlays.set_legend(OUTLINES, *drawing.legend)
        self.drawn.emit()

    def _show_selected(self) -> None:
        frame = self._session.preview.frame
        found = frame.rows.shown_in(frame.item.image) if frame and frame.rows else None
        row = self._session.table.selected_row(found) if found else None
        if frame is None or found is None or row is None or self._overlays.anchor is None:
            self._overlays.blank(SELECTED)
            if layer := self._overlays.get(SELECTED):
                layer.visible = False
            return
        outline = None if found.outlines is None else found.outlines[row]
        self._overlays.show_points(
            SELECTED,
            found.points[row][None],
            size=1.3 * (max(outline.pixels.shape) if outline else frame.size) + 4,
            symbol="square",
            face_color="transparent",
            border_color=_SELECTED_COLOUR,
            border_width=0.06,
        ).visible = True

    def _stop_guessing(self, name: str) -> None:
        if name == OUTLINES:
            self._session.table.change(guesses=False)
            self.drawn.emit()


def _paint(
    rows: ObjectRows, window: Window, class_colours: dict[str, str], last: _Drawing | None
) -> _Drawing:
    found = rows.flat
    if last and last.rows.flat is found and last.window == window:  # a filter only recolours
        picture, seen = last.labels._replace(values=last.labels.values.view()), last.seen
    else:
        picture, seen = outline_picture(found, window)
    everything, classes = np.ones(len(found), bool), found.columns.get("class")
    kinds: list[tuple[Any, str, str]]
    kinds = [
        (everything if classes is None else classes == name, colour, name)
        for name, colour in class_colours.items()
    ]
    if not kinds and "z" in found.columns:  # so that one can see where the next object begins
        turns = (found.columns["id"] - 1) % len(style.BY_OBJECT)
        kinds = [(everything, FOUND, "outline, coloured by object")]
        kinds += [(turns == k, colour, "") for k, colour in enumerate(style.BY_OBJECT)]
    kinds = kinds or [(everything, FOUND, "outline")]
    kinds += [(found.origin != "detected", style.CORRECTED, "your outline")]
    kinds += [(~rows.passes, NEUTRAL, "filtered out")]
    by_row = np.tile(np.float32(ColorValue(FOUND)), (len(found), 1))
    for chosen, colour, _ in kinds:
        by_row[chosen] = ColorValue(colour)
    labels = labels_of(found.columns["id"][seen])
    colours = np.ones((labels.max(initial=0) + 1, 4), np.float32)
    colours[labels - 1] = by_row[seen]
    # The detections' legend has the classes.
    listed = kinds if classes is None else kinds[len(class_colours) :]
    legend = [
        Swatch("line", colour, text) for chosen, colour, text in listed if text and chosen.any()
    ]
    return _Drawing(rows, window, picture, seen, colours, legend)
