"""The fixed colours of marks and results."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from napari.utils.color import ColorValue
from napari.utils.colormaps import Colormap, CyclicLabelColormap

from boostviz.data.annotations import LABEL_COLOURS
from boostviz.data.project import ClassList
from boostviz.inspection.colours import FOUND, NEGATIVE, POSITIVE, SERIES
from napari_boostviz.layers.legend import Swatch

OBJECT, BACKGROUND, CONFUSER = LABEL_COLOURS.values()
CORRECTED, SIZE, REGION = "#ffffff", "#ffffff", "#f0e442"
FOUND_REGION = "#e040fb"  # unlike found boundaries, traced ones and the white of corrections
# Unlike any paint. Most pixels vote against, so that colour lets the image through.
VOTE_FOR, VOTE_AGAINST = "#7cfc5a", "#000000"
# For a volume's objects in turn. Some of napari's own are too dark to see on fluorescence.
BY_OBJECT = FOUND, *SERIES[1:5]


def _ramp(name: str, *stops: tuple[str, float]) -> Colormap:
    colours = [(*ColorValue(colour)[:3], alpha) for colour, alpha in stops]
    return Colormap(np.array(colours), name=f"boostviz {name}")


# Each is transparent at zero, so that the image shows through wherever there is nothing to see.
SIGNED = _ramp(
    "signed", (NEGATIVE, 1), (NEGATIVE, 0.8), ("#808080", 0), (POSITIVE, 0.8), (POSITIVE, 1)
)
STRENGTH = _ramp("strength", ("#5b1a8c", 0), ("#d6336c", 0.65), ("#fff07a", 0.9))
CONFIDENCE = _ramp("confidence", ("#6a2cff", 0), ("#8a4fff", 0.55), ("#f0e6ff", 0.75))
GREY = _ramp("grey", ("black", 1), ("white", 1))
LINES = _ramp("lines", (FOUND, 0), (FOUND, 1))
TRUTH = _ramp("truth", (OBJECT, 0), *[(OBJECT, 0.55 + 0.09 * share) for share in range(6)])


@cache
def label_colours(*colours: str) -> CyclicLabelColormap:
    """Colours for the values 1, 2, and so on. Any other byte is transparent."""
    # For a direct colour map napari compiles code, which holds the window for over a second.
    table = np.zeros((256, 4), np.float32)
    table[1 : len(colours) + 1] = [ColorValue(colour) for colour in colours]
    return CyclicLabelColormap(colors=table)


def colours_by_value(table: dict[int, str]) -> CyclicLabelColormap:
    return label_colours(*(table.get(value, "transparent") for value in range(1, max(table) + 1)))


def class_legend(classes: ClassList) -> list[Swatch]:
    """Marks, rings and outlines share a class's colour, so the legend gives it once for all."""
    return [Swatch("area", one.colour, one.name) for one in classes]


def rgba(colours: Sequence[str]) -> np.ndarray:
    """(n, 4). napari would parse the colours one by one."""
    names, which = np.unique(colours, return_inverse=True)
    return np.array([ColorValue(name) for name in names]).reshape(-1, 4)[which]


VOTES = label_colours(f"{VOTE_FOR}b0", f"{VOTE_AGAINST}60")
VOTE_LEGEND = Swatch("area", VOTE_FOR, "votes for"), Swatch("area", VOTE_AGAINST, "votes against")
