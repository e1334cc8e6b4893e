"""The fixed colours of marks and results. The marks' three are from Okabe and Ito's palette."""

from functools import cache

import numpy as np
from napari.utils.color import ColorValue
from napari.utils.colormaps import Colormap, DirectLabelColormap

from boostviz.data.annotations import Label
from boostviz.inspection.colours import NEGATIVE, POSITIVE

OBJECT, BACKGROUND, CONFUSER = "#e69f00", "#56b4e9", "#cc79a7"
LABEL_COLOURS = {Label.OBJECT: OBJECT, Label.BACKGROUND: BACKGROUND, Label.CONFUSER: CONFUSER}
DETECTED, CORRECTED = "#3dffa0", "#ffffff"


def _ramp(name: str, *stops: tuple[str, float]) -> Colormap:
    colours = [(*ColorValue(colour)[:3], alpha) for colour, alpha in stops]
    return Colormap(np.array(colours), name=f"boostviz {name}")


# Each is transparent at zero, so that the image shows through wherever there is nothing to see.
SIGNED = _ramp(
    "signed", (NEGATIVE, 1), (NEGATIVE, 0.8), ("#808080", 0), (POSITIVE, 0.8), (POSITIVE, 1)
)
CONFIDENCE = _ramp("confidence", ("#5b1a8c", 0), ("#d6336c", 0.65), ("#fff07a", 0.9))
LINES = _ramp("lines", ("#00e5ff", 0), ("#00e5ff", 0.9), ("#d8ffff", 1), ("#ffffff", 1))
ORIENTATION_HUES = "hsv"


@cache
def label_colours(*colours: str) -> DirectLabelColormap:
    """Colours for the values 1, 2, and so on. Any other value is transparent."""
    return DirectLabelColormap(color_dict={None: "transparent", **dict(enumerate(colours, 1))})
