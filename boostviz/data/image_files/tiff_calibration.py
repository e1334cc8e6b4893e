"""The pixel size that a microscope's TIFF states."""

import re
from typing import Any

import tifffile

from boostviz.data.image.calibration import Calibration, stated_calibration

# Plain tags count only in metric units, and only if finer than a print: dpi describe paper.
_METRIC_UNITS = {3: "cm", 4: "mm", 5: "um"}
_COARSEST_TAGGED = 20e-6


def ome_calibration(pixels: dict[str, str]) -> Calibration | None:
    names = (f"PhysicalSize{axis}" for axis in "YXZ")
    lengths = ((float(pixels.get(name, 0)), pixels.get(f"{name}Unit", "µm")) for name in names)
    return stated_calibration(*lengths)


def tagged_calibration(page: tifffile.TiffPage, imagej: dict[str, Any]) -> Calibration | None:
    if page.is_svs and (stated := re.search(r"\|\s*MPP\s*=\s*([\d.,]+)", page.description)):
        microns = float(stated[1].replace(",", ".")), "µm"  # written in the scanner's locale
        return stated_calibration(microns, microns, (0, None))
    fractions = (page.tags.valueof(f"{axis}Resolution", (0, 0)) for axis in "YX")
    height, width = (length / pixels if pixels else 0 for pixels, length in fractions)
    unit = imagej.get("unit") or _METRIC_UNITS.get(page.resolutionunit)
    spacing = imagej.get("spacing", 1 if imagej.get("slices", 1) > 1 else 0)  # ImageJ omits a 1
    found = stated_calibration(
        (height, imagej.get("yunit", unit)), (width, unit), (spacing, imagej.get("zunit", unit))
    )
    return found if found and ("unit" in imagej or found.width < _COARSEST_TAGGED) else None
