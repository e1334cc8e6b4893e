"""Line drawings on the image. Each is one Vectors layer, which no click can edit."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boostviz.inspection.pictures import symbol_lines
from boostviz.inspection.placed import Placed
from napari_boostviz.layers.legend import Swatch
from napari_boostviz.layers.overlays import Overlays
from napari_boostviz.layers.style import rgba

LENS = "lens"
ASKED_PIXEL = Swatch("ring", "#ffffff", "pixel asked about")


def show_lens(overlays: Overlays, lens: Placed, under: str) -> None:
    """Cover paint and results around a drawing, which would be lost among their colours."""
    show_under(overlays, LENS, lens, under, rgb=True)


def show_under(overlays: Overlays, name: str, placed: Placed, drawing: str, **style: Any) -> None:
    """An image to lie under the layer `drawing`, which the caller shows next."""
    if overlays.get(name) is None:
        overlays.remove(drawing)  # to be made anew, on top
    overlays.show_image(name, placed, **style)


def show_outlines(
    overlays: Overlays,
    name: str,
    centre: np.ndarray,
    outlines: Sequence[np.ndarray],
    colours: Sequence[str],
    spacing: float,
) -> None:
    """A ring on a pixel, and what features read around it. `spacing` is a working pixel."""
    spacing = max(spacing, 4 / overlays.viewer.scene.camera.zoom)  # or its lines would vanish
    groups = [(symbol_lines(centre[None], 1.2 * spacing, "o"), ASKED_PIXEL.colour)]
    for outline, colour in zip(outlines, colours, strict=True):
        groups.append((outline[None], colour))
        if len(outline) <= 2:
            groups.append((symbol_lines(outline, 0.35 * spacing, "s"), colour))
    _show_polylines(overlays, name, groups, 0.3 * spacing)


def show_symbols(
    overlays: Overlays, name: str, groups: Sequence[tuple[np.ndarray, str, str]], radius: float
) -> None:
    """Each group is (n, 2) points, their symbol and their colour."""
    lines = [(symbol_lines(points, radius, symbol), colour) for points, symbol, colour in groups]
    _show_polylines(overlays, name, lines, radius / 7)


def show_lines(
    overlays: Overlays, name: str, vectors: np.ndarray, colours: Sequence[str], width: float
) -> None:
    if not len(vectors):
        overlays.remove(name)
        return
    style = {"vector_style": "line", "opacity": 1.0, "edge_width": width}
    overlays.show_vectors(name, vectors, edge_color=rgba(colours), **style)


def _show_polylines(
    overlays: Overlays, name: str, groups: Sequence[tuple[np.ndarray, str]], width: float
) -> None:
    """Each group is (n, corners, 2) polylines and their colour."""
    vectors = [
        np.stack([lines[:, :-1], np.diff(lines, axis=1)], axis=2).reshape(-1, 2, 2)
        for lines, _ in groups
    ]
    colours = np.repeat([colour for _, colour in groups], [len(part) for part in vectors])
    show_lines(overlays, name, np.concatenate(vectors), colours.tolist(), width)
