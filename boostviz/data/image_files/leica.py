"""Leica's LIF files."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from liffile import LifFile

from boostviz.data.files.decoded import Version, file_version
from boostviz.data.files.reading import check_fits, unread_format
from boostviz.data.image import Image
from boostviz.data.image.calibration import Calibration, metres_in, stated_calibration
from boostviz.data.image.channel_tags import ChannelTag
from boostviz.data.image.pixels import split_planes, stack_axes

# By the first letter of liffile's name. S is colour, and the lambdas are wavelengths.
_AXES = dict(zip("TZYX", "TZYX", strict=True)) | dict.fromkeys("CSλΛ", "C")


def open_planes(path: Path) -> list[Image]:
    """The planes of every series that is a picture. The tiles of a mosaic are planes too."""
    version, planes = file_version(path.absolute()), []
    with LifFile(path) as file:
        for number, series in enumerate(file.images):
            if series.is_flim or not {"Y", "X"} <= set(series.dims):
                continue
            if "S" in series.dims:
                check_fits(path, math.prod(series.shape))
            axes, about = (
                "".join(_AXES.get(name[0], "Q") for name in series.dims),
                series.xml_element,
            )
            stated: dict[str, Any] = {
                "calibration": _calibration(about),
                "tags": [] if "S" in series.dims else _channels(about, series.dims),
                "stack_axes": stack_axes(series.shape, axes),
            }
            sources = split_planes(_LeicaSeries(version, number, series.shape), axes, path)
            planes += [Image(pixels, path=path, alpha=False, **stated) for pixels in sources]
    if not planes:
        raise unread_format(path, "holds no picture, but only line scans or lifetime data")
    return planes


def _calibration(about: Element) -> Calibration | None:
    """Axes 1 to 3 are X, Y and Z. A length runs from the first pixel's centre to the last's."""
    microns = {}
    for axis in about.iterfind("Data/Image/ImageDescription/Dimensions/*"):
        length = float(axis.get("Length", 0)) * (metres_in(axis.get("Unit")) or 0) * 1e6
        steps = int(axis.attrib["NumberOfElements"]) - 1
        microns[axis.get("DimID")] = length / steps if steps else 0
    return stated_calibration(*((microns.get(axis, 0), "µm") for axis in "213"))


def _channels(about: Element, axes: tuple[str, ...]) -> list[ChannelTag]:
    """Each is named after its colour table and, on a widefield microscope, its filter cube."""
    if {"λ", "Λ"} & set(axes):
        return [ChannelTag()]  # so they are numbered, and three are not taken for colours
    parts = "LUT", "ContrastingMethodName", "FluoCubeName"
    widefield = {
        info.get("LUT"): "--".join(info.get(part, "") for part in parts)
        for info in reversed(list(about.iterfind("Data/Image//WideFieldChannelInfo")))
    }
    channels = about.findall("Data/Image/ImageDescription/Channels/*")
    channels.sort(key=lambda channel: int(channel.get("BytesInc", 0)))
    tables = (channel.get("LUTName", "") for channel in channels)
    return [ChannelTag(widefield.get(table, table)) for table in tables]


@dataclass(frozen=True)
class _LeicaSeries:
    version: Version
    number: int
    shape: tuple[int, ...]

    def __getitem__(self, key: tuple[Any, ...]) -> np.ndarray:
        return np.array(_stored(self.version, self.number)[key])


@lru_cache(maxsize=2)
def _stored(version: Version, number: int) -> np.ndarray:
    with LifFile(version[0]) as file:
        series = file.images[number]
        # liffile puts colours in order in place, so those are read whole.
        return np.asarray(series.asarray(out=None if "S" in series.dims else "memmap"))
