"""The layers that show a round, and the detections that the user may correct."""

from typing import Any

import numpy as np
from napari.utils.colormaps import ensure_colormap

from boostviz.inspection.colours import FOUND, OUTCOME_COLOURS
from boostviz.results.table import Detections
from boostviz.window import Window
from napari_boostviz.layers import style
from napari_boostviz.layers.drawings import show_symbols
from napari_boostviz.layers.legend import ColourBar, LegendEntry, Swatch
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.layers.points import EditablePoints, PointChanges
from napari_boostviz.state.frames import PARTS, Frame
from napari_boostviz.state.session import Session

PREVIEWED, DELETED = "previewed area", "deleted detections"

_IMAGE_STYLES: dict[str, dict[str, Any]] = {
    "confidence": {"colormap": style.CONFIDENCE, "contrast_limits": (0, 1)},
    "strength": {"colormap": style.STRENGTH, "contrast_limits": (0, 1), "gamma": 0.6},
    "weights": {"colormap": style.SIGNED, "contrast_limits": (-1, 1)},
    "orientation": {"rgb": True},
}
_LABEL_STYLES: dict[str, dict[str, Any]] = {
    "weak hypothesis": {"colormap": style.VOTES, "opacity": 1},
    "matches": {"colormap": style.label_colours(*OUTCOME_COLOURS.values()), "opacity": 1},
}
_LEGENDS: dict[str, tuple[LegendEntry, ...]] = {
    "confidence": (ColourBar(style.CONFIDENCE, "confidence 0", "1"),),
    "strength": (ColourBar(style.STRENGTH, "strength 0", "1"),),
    "orientation": (ColourBar(ensure_colormap("hsv"), "orientation 0°", "180°"),),
    "boundaries": (Swatch("line", FOUND, "boundary found"),),
    "matches": tuple(Swatch("line", c, match.title) for match, c in OUTCOME_COLOURS.items()),
    "weights": (ColourBar(style.SIGNED, "weights: score too high", "too low"),),
    "weak hypothesis": style.VOTE_LEGEND,
    "sampled pixels": (Swatch("disc", style.CORRECTED, "sampled pixel"),),
    PREVIEWED: (Swatch("square", FOUND, PREVIEWED),),
    DELETED: (Swatch("x", style.CORRECTED, "you deleted"),),
}
_EDGE = 0.002  # of the contrast limits that make a threshold of a colour map


class ResultLayers:
    def __init__(self, session: Session, overlays: Overlays) -> None:
        self._session, self._overlays = session, overlays
        self.detections = EditablePoints(overlays, "detections", self._correct)
        self._names = {name for parts in PARTS.values() for name in parts}
        self._due: list[str] = []
        self._confidence_shows = True
        overlays.lasting |= {*self._names, self.detections.name}
        overlays.under_marks |= {"confidence", "strength", "orientation", "weak hypothesis"}
        for name, entries in _LEGENDS.items():
            overlays.set_legend(name, *entries)
        session.preview.drawn.connect(self._draw)
        session.classes.edited.connect(self._draw)
        session.classes.picked.connect(self._reclassify)
        overlays.deleted.connect(self._hide)

    @property
    def drawing(self) -> bool:
        return bool(self._due)

    def edit(self, mode: str) -> None:
        """Hand the detections to napari's own tools: "add", or "select" to move and delete."""
        if self.detections.layer is None:
            self._draw()
        elif layer := self.detections.layer:
            self._overlays.viewer.layers.selection.active = layer
            layer.visible, layer.mode = True, mode

    def show_confidence(self, shown: bool) -> None:
        """It tints the very objects that are to be marked or judged."""
        self._confidence_shows = shown
        if layer := self._overlays.get("confidence"):
            layer.visible = shown

    def _draw(self) -> None:
        frame, overlays = self._session.preview.frame, self._overlays
        if frame is None and self._session.preview.expected:
            self._blank()
            return
        shown = self._session.preview.shown
        wanted = [name for name in frame.layers if name in shown] if frame else []
        wanted += [self.detections.name] * bool(frame and frame.points is not None and frame.size)
        wanted += [PREVIEWED] * bool(frame and not frame.whole)
        wanted += [DELETED] * bool(frame and len(frame.deleted))
        overlays.remove(*{*self._names, self.detections.name, PREVIEWED, DELETED} - {*wanted})
        idle = not self._due
        # Layers that the last frame did not reach go first.
        self._due = sorted(wanted, key=lambda name: name not in self._due)
        if idle:
            self._draw_next()

    def _blank(self) -> None:
        """Empty the layers while the next image's results are on their way."""
        if self.detections.layer is not None:
            self.detections.show(np.empty((0, 2)))
        self._overlays.blank(*self._names, DELETED)

    def _draw_next(self) -> None:
        """One layer for each turn of the event loop, so that the brush never waits for them all."""
        frame = self._session.preview.frame
        if frame is None or self._overlays.anchor is None or not self._due:
            self._due = []
            return
        name = self._due.pop(0)
        if self._due:
            self._overlays.later(self._draw_next)
        if frame.item is self._session.images.current:
            self._draw_layer(name, frame)

    def _draw_layer(self, name: str, frame: Frame) -> None:
        overlays, data = self._overlays, frame.layers.get(name)
        if name == PREVIEWED:
            overlays.show_outline(name, frame.window, FOUND)
        elif name == self.detections.name and frame.rows:
            self._draw_points(frame, frame.rows.shown_in(frame.item.image))
        elif name == DELETED:
            show_symbols(overlays, name, [(frame.deleted, "x", style.CORRECTED)], frame.size / 2)
        elif data is None:
            return
        elif name == "sampled pixels":
            overlays.show_points(name, data, size=2, face_color=style.CORRECTED, border_width=0)
        elif name in _LABEL_STYLES:
            overlays.show_labels(name, data, **_LABEL_STYLES[name]).editable = False
        elif name == "boundaries":
            limits = frame.model.threshold, frame.model.threshold + _EDGE
            overlays.show_image(name, data, colormap=style.LINES, contrast_limits=limits)
        else:
            visible = name != "confidence" or self._confidence_shows
            overlays.show_image(name, data, visible=visible, **_IMAGE_STYLES[name])

    def _draw_points(self, frame: Frame, points: Detections) -> None:
        """What the model found is a ring, and what the user added or moved is a square."""
        own, classes = points.origin != "detected", self._session.classes
        if self._by_class(points):
            names, which = np.unique(points.columns["class"].astype(str), return_inverse=True)
            colours = style.rgba([classes.colour_of(name) for name in names])[which]
        else:
            colours = style.rgba([FOUND, style.CORRECTED])[own.astype(int)]
        sizes = np.asarray(points.columns.get("size", np.full(len(points), np.nan)), float)
        sizes = np.where(sizes > 0, sizes, frame.size)
        if points.outlines is not None:  # they show the objects, and the ring is just a handle
            sizes = sizes / np.where(own, 3, 6)
        self.detections.show(
            points.points,
            size=sizes if len(points) else frame.size,
            face_color="transparent",
            border_color=colours if len(points) else FOUND,
            border_width=0.07,
            symbol=np.where(own, "square", "disc") if own.any() else "disc",
            features={"confidence": points.confidence, "origin": points.origin},
        )
        found = Swatch("ring", style.CORRECTED if self._by_class(points) else FOUND, "found")
        yours = [Swatch("square", style.CORRECTED, "you added or moved")] * bool(own.any())
        named = style.class_legend(classes.all) * self._by_class(points)
        self._overlays.set_legend(self.detections.name, *named, found, *yours)

    def _by_class(self, points: Detections) -> bool:
        return self._session.classes.several and "class" in points.columns

    def _reclassify(self) -> None:
        """Choosing a class gives it to the detections that are selected."""
        item, layer = self._session.images.current, self.detections.layer
        in_hand = layer is self._overlays.viewer.layers.selection.active
        if item and layer and in_hand and layer.mode == "select" and layer.selected_data:
            corrections, name = item.corrections, self._session.classes.name_for_marks
            for point in self.detections.shown[list(layer.selected_data)]:
                corrections = corrections.set_class(point, name)
            self._session.images.annotate(item, corrections=corrections)

    def _correct(self, edits: PointChanges) -> None:
        item, shown = self._session.images.current, self.detections.shown
        if item is None:
            return
        corrections, whole = item.corrections, Window.whole(item.image.shape)
        for point in edits.added[whole.holds(edits.added)]:
            corrections = corrections.add(point, self._session.classes.name_for_marks)
        for index in edits.removed:
            corrections = corrections.delete(shown[index])
        for index, place in edits.moved.items():
            if whole.holds(place[None])[0]:
                corrections = corrections.move(shown[index], place)
        self._session.images.annotate(item, corrections=corrections)

    def _hide(self, name: str) -> None:
        if name in self._names:
            self._session.preview.set_shown(name, False)
