"""The names and colours that a TIFF gives its channels."""

from xml.etree import ElementTree

import numpy as np
import tifffile

from boostviz.data.image.channel_tags import ChannelTag

# The colours of an ImageJ composite that stores none.
_IMAGEJ_COLOURS = ("#ff0000", "#00ff00", "#0000ff", "#ffffff", "#00ffff", "#ff00ff", "#ffff00")


def tagged_channels(series: tifffile.TiffPageSeries) -> list[ChannelTag]:
    """A tag for each band. A photograph, which needs none, has an empty list."""
    return _from_imagej(series) or _from_gdal(series.keyframe)


def ome_channels(channels: list[ElementTree.Element]) -> list[ChannelTag]:
    if any(channel.get("SamplesPerPixel", "1") != "1" for channel in channels):
        return []
    tags = []
    for channel in channels:
        # A signed 32-bit RGBA value. Its default, -1, is white and says nothing.
        rgba = int(channel.get("Color", -1))
        colour = None if rgba == -1 else f"#{(rgba >> 8) & 0xFFFFFF:06x}"
        tags.append(ChannelTag(channel.get("Name") or channel.get("Fluor", ""), colour))
    return tags if len(tags) > 1 or any(tag.name for tag in tags) else []


def _from_imagej(series: tifffile.TiffPageSeries) -> list[ChannelTag]:
    if series.kind != "imagej" or "C" not in series.axes or "S" in series.axes:
        return []
    tables = (series.keyframe.parent.imagej_metadata or {}).get("LUTs", [])
    brightest = np.reshape(tables, (-1, 3, 256))[..., -1].astype(np.uint8)
    colours = [f"#{colour.tobytes().hex()}" for colour in brightest] or _IMAGEJ_COLOURS
    count = series.shape[series.axes.index("C")]
    return [ChannelTag("", colours[place % len(colours)]) for place in range(count)]


def _from_gdal(page: tifffile.TiffPage) -> list[ChannelTag]:
    items = ElementTree.fromstring(page.tags.valueof("GDAL_METADATA") or "<none/>")
    names = {item.get("sample"): item.text for item in items if item.get("role") == "description"}
    places = range(page.samplesperpixel if names else 0)
    return [ChannelTag(names.get(str(place)) or "") for place in places]
