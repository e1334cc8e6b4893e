"""The layers that show, and take, the current image's annotation."""

from typing import Any

import numpy as np
from psygnal import Signal

from boostviz.data.annotations import LABEL_COLOURS, Label, ObjectAnnotation
from boostviz.data.annotations.masks import Mask
from boostviz.inspection.placed import Placed
from boostviz.window import Window
from napari_boostviz.layers import style
from napari_boostviz.layers.legend import ColourBar, Swatch
from napari_boostviz.layers.overlays import PAINT, Overlays
from napari_boostviz.layers.paint import PaintLayer
from napari_boostviz.layers.points import EditablePoints, PointChanges
from napari_boostviz.state.images import Item
from napari_boostviz.state.session import Session

TRUTH, FRAME = "annotators", "paintable area"
_FAINT = "90"  # the alpha of background paint, which covers much of the image


class MarkLayers:
    """Paint and points for objects; paint, regions and the annotators' lines for boundaries."""

    drawn = Signal()

    def __init__(self, session: Session, overlays: Overlays) -> None:
        self._session, self._overlays = session, overlays
        self.paint = PaintLayer(overlays, PAINT, self._store_paint, opacity=0.6)
        self.regions = PaintLayer(overlays, "painted regions", self._store_regions, opacity=0.4)
        self.points = EditablePoints(overlays, "marked points", self._store_points)
        self.point_label = Label.OBJECT  # of the next click
        self.annotator: int | None = None  # None shows the consensus
        self._shown_points: object = None
        self._colormap: dict[Any, Any] = {}  # the paint layer, and what it was last given
        self._truth: tuple[object, int | None] = None, None
        overlays.lasting |= {self.paint.name, self.regions.name, self.points.name, TRUTH}
        overlays.set_legend(TRUTH, ColourBar(style.TRUTH, "marked by: no annotator", "all"))
        overlays.set_legend(FRAME, Swatch("square", style.OBJECT, FRAME))
        overlays.set_legend(
            self.regions.name,
            Swatch("area", style.REGION, "each painted region has its own colour"),
        )
        session.images.current_changed.connect(self._start)
        session.task_changed.connect(self._start)
        session.images.annotated.connect(self._follow_marks)
        session.window_changed.connect(self._follow_window)
        for signal in (session.settings_changed, session.classes.changed, session.tally.changed):
            signal.connect(self._restyle)
        session.preview.shown_changed.connect(self._restyle)

    def draw(self, *, regions: bool = False, points: bool = False) -> None:
        """Bring the layers up to date. Those that would be empty are made only on request."""
        session, item = self._session, self._session.images.current
        if item is None or self._overlays.anchor is None:
            return
        if session.task == "boundaries":
            self._draw_truth(item)
            if regions or item.marks.regions is not None or self.regions.layer is not None:
                self.regions.show(item, item.marks.regions, session.window)
        strokes = self.strokes(item)
        self.paint.show(item, strokes.mask, session.window)
        self._style_paint(strokes)
        self._draw_frame(item)
        marked = len(strokes.points) + len(strokes.confuser_points)
        if session.task == "objects" and (points or marked or self.points.layer is not None):
            self._draw_points(strokes)
        self.drawn.emit()

    def strokes(self, item: Item) -> ObjectAnnotation:
        """What the brushes change for the present task."""
        if self._session.task == "objects":
            return item.objects
        return item.marks.boundary_paint or ObjectAnnotation()

    def change_strokes(self, item: Item, **changes: Any) -> None:
        field = "objects" if self._session.task == "objects" else "boundary_paint"
        self._session.images.annotate(item, **{field: self.strokes(item).changed(**changes)})

    def show_annotator(self, annotator: int | None) -> None:
        self.annotator = annotator
        self.draw()

    def paint_classes(self) -> dict[int, str]:
        """The class that each value of object paint stands for on the current image."""
        session, item = self._session, self._session.images.current
        if item is None or session.task != "objects":
            return {int(Label.OBJECT): session.classes.current.name}
        return session.classes.paint_classes(item.objects)

    def _start(self) -> None:
        objects = self._session.task == "objects"
        self._overlays.remove(*((TRUTH, self.regions.name) if objects else (self.points.name,)))
        self.annotator = None
        self.draw()

    def _follow_marks(self, item: Item) -> None:
        if item is self._session.images.current:
            self.draw()

    def _follow_window(self) -> None:
        if self._overlays.get(FRAME) is not None:
            self.draw()

    def _restyle(self) -> None:
        if self.paint.layer is not None:
            self.draw()

    def _style_paint(self, strokes: ObjectAnnotation) -> None:
        session, layer = self._session, self.paint.layer
        colours = {int(label): colour for label, colour in LABEL_COLOURS.items()}
        colours[Label.BACKGROUND] += _FAINT
        legend = [
            Swatch("area", style.OBJECT, "boundary marked"),
            Swatch("area", style.BACKGROUND, "none here"),
        ]
        if session.task == "objects":
            classes = session.classes
            colours |= {value: classes.colour_of(n) for value, n in self.paint_classes().items()}
            legend = [Swatch("disc", one.colour, f"{one.name} marked") for one in classes.all]
            if classes.several:
                legend = [
                    *style.class_legend(classes.all),
                    Swatch("disc", style.CORRECTED, "marked"),
                ]
            legend += [Swatch("area", style.BACKGROUND, "background")] * (strokes.mask is not None)
            if strokes.mask is not None or len(strokes.confuser_points):
                legend.append(Swatch("diamond", style.CONFUSER, "confuser"))
        if (colormap := style.colours_by_value(colours)) is not self._colormap.get(layer):
            layer.colormap, self._colormap = colormap, {layer: colormap}
        # Weights and votes are to be judged on the painted pixels, so there the paint gives way.
        contour = int(bool({"weights", "weak hypothesis"} & session.preview.shown))
        if layer.contour != contour:
            layer.contour = contour
        unmarked = strokes.mask is None and not len(strokes.points) + len(strokes.confuser_points)
        self._overlays.set_legend(PAINT, *legend * (not unmarked))

    def _draw_truth(self, item: Item) -> None:
        given, shown = item.boundaries, self._overlays.get(TRUTH) is not None
        if given is None:
            self._overlays.remove(TRUTH)
        elif not shown or self._truth != (given, self.annotator):
            self._truth = given, self.annotator
            lines = given.consensus if self.annotator is None else given.boundaries[self.annotator]
            placed = Placed(lines.astype(np.float32))
            self._overlays.show_image(TRUTH, placed, colormap=style.TRUTH, contrast_limits=(0, 1))

    def _draw_frame(self, item: Item) -> None:
        if self.paint.window != Window.whole(item.image.shape):
            self._overlays.show_outline(FRAME, self.paint.window, style.OBJECT)

    def _draw_points(self, strokes: ObjectAnnotation) -> None:
        classes, tally = self._session.classes, self._session.tally
        stored, which = np.unique(strokes.classes.astype(str), return_inverse=True)
        names = [*map(classes.resolve, stored), classes.current.name]
        colours = [*map(classes.colour_of, names[:-1]), style.CONFUSER]
        sizes = [tally.size_of(name) / 3 for name in names]
        subject = strokes, names, colours, sizes, self.points.layer
        if subject == self._shown_points and len(self.points.layer.data) == len(self.points.shown):
            return
        which = np.append(which, np.full(len(strokes.confuser_points), len(stored)))
        is_object = which < len(stored)
        self.points.show(
            np.concatenate([strokes.points, strokes.confuser_points]),
            size=np.take(sizes, which) if len(which) else sizes[-1],
            face_color=style.rgba(colours)[which] if len(which) else classes.current.colour,
            symbol=np.where(is_object, "disc", "diamond") if len(which) else "disc",
            border_color="black",
            features={"label": np.where(is_object, "object", "confuser")},
        )
        self._shown_points = *subject[:-1], self.points.layer

    def _store_paint(self, item: Item, mask: Mask) -> None:
        named = self._session.task == "objects" and self._session.classes.named
        paint_classes = self._session.classes.paint_classes(item.objects) if named else {}
        self.change_strokes(item, mask=mask, paint_classes=paint_classes)

    def _store_regions(self, item: Item, mask: Mask) -> None:
        self._session.images.annotate(item, regions=mask)

    def _store_points(self, edits: PointChanges) -> None:
        item = self._session.images.current
        if item is None:
            return
        old, whole = item.objects, Window.whole(item.image.shape)
        points, objects = np.vstack([old.points, old.confuser_points]), len(old.points)
        outlines = old.outlines.copy()
        for index, place in edits.moved.items():
            if whole.holds(place[None])[0]:
                points[index] = place
                outlines[index : index + 1] = None  # it would be left behind
        kept = np.delete(np.arange(len(points)), edits.removed)
        own, added = kept[kept < objects], edits.added[whole.holds(edits.added)]
        new = added if self.point_label == Label.OBJECT else added[:0]
        self.change_strokes(
            item,
            points=np.vstack([points[own], new]),
            confuser_points=np.vstack([points[kept[kept >= objects]], added[len(new) :]]),
            classes=[*old.classes[own], *[self._session.classes.name_for_marks] * len(new)],
            sizes=np.append(old.sizes[own], np.full(len(new), np.nan)),
            outlines=np.append(outlines[own], np.full(len(new), None)),
        )
