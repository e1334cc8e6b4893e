"""The fixed colours of marks and results."""

from functools import cache
from typing import Any

import numpy as np
from napari.utils.color import ColorValue
from napari.utils.colormaps import Colormap, DirectLabelColormap

from boostviz.data.annotations import LABEL_COLOURS
from boostviz.inspection.colours import FOUND, NEGATIVE, POSITIVE

OBJECT, BACKGROUND, CONFUSER = LABEL_COLOURS.values()
CORRECTED, REGION = "#ffffff", "#f0e442"
CORRECTED_RGBA, FOUND_RGBA = ColorValue(CORRECTED), ColorValue(FOUND)


def _ramp(name: str, *stops: tuple[str, float]) -> Colormap:
    colours = [(*ColorValue(colour)[:3], alpha) for colour, alpha in stops]
    return Colormap(np.array(colours), name=f"boostviz {name}")


# Each is transparent at zero, so that the image shows through wherever there is nothing to see.
SIGNED = _ramp(
    "signed", (NEGATIVE, 1), (NEGATIVE, 0.8), ("#808080", 0), (POSITIVE, 0.8), (POSITIVE, 1)
)
CONFIDENCE = _ramp("confidence", ("#5b1a8c", 0), ("#d6336c", 0.65), ("#fff07a", 0.9))
LINES = _ramp("lines", (FOUND, 0), (FOUND, 1))
TRUTH = _ramp("truth", (OBJECT, 0), *[(OBJECT, 0.55 + 0.09 * share) for share in range(6)])


@cache
def label_colours(*colours: str) -> DirectLabelColormap:
    """Colours for the values 1, 2, and so on. Any other value is transparent."""
    table: dict[Any, Any] = dict(enumerate(colours, 1))
    return DirectLabelColormap(color_dict=table | {None: "transparent"})
