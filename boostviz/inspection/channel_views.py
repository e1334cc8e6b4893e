"""How a viewer shows an image's channels: a photograph in its colours, and others each in one."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boostviz.boosting.loop import Steps
from boostviz.data.image import Image
from boostviz.data.image.channel_tags import RGB
from boostviz.inspection.display import Level, pyramid

WHITE = "#ffffff"

_SHOWN_AT_FIRST = 6
# For channels whose file gives no colour. Pure blue is too dark to see on black.
_STAINS = {
    "dapi|hoechst": "#2a7fff",
    "gfp|fitc|488": "#00ff00",
    "rfp|cherry|tritc|cy3|texas|555|568|594": "#ff00ff",
    "bright|phase|trans|^dic$": WHITE,
}
_SPARE_COLOURS = "#00ff00", "#ff00ff", "#00ffff", "#ffff00", "#ff8000", "#2a7fff", "#ff0000"


class ChannelView(NamedTuple):
    """One layer's worth of an image: a channel, or the three colours of a photograph."""

    name: str
    bands: tuple[int, ...]
    colour: str
    shown: bool  # until the user says otherwise


class ChannelPicture(NamedTuple):
    view: ChannelView
    levels: list[Any]  # as `pyramid` gives them
    limits: tuple[float, float]  # the stored values to show as black and at full brightness


def channel_views(image: Image) -> list[ChannelView]:
    names = image.channel_names
    if tuple(name.casefold() for name in names[:3]) == RGB:
        further = (ChannelView(names[k], (k,), WHITE, False) for k in range(3, len(names)))
        return [ChannelView("colour", (0, 1, 2), WHITE, True), *further]
    colours = _colours(image) if len(names) > 1 else [WHITE]
    return [
        ChannelView(name, (k,), colours[k], k < _SHOWN_AT_FIRST) for k, name in enumerate(names)
    ]


def pictures(image: Image, views: Sequence[ChannelView] = ()) -> Steps[list[ChannelPicture]]:
    """The pixels of some views, or of those that are shown at first, from one pass over them."""
    views = views or [view for view in channel_views(image) if view.shown]
    bands = [band for view in views for band in view.bands]
    levels = yield from pyramid(image, bands)

    def part(level: Any, view: ChannelView) -> Any:
        if isinstance(level, Level):
            return Level(image, level.stride, view.bands)
        places = np.squeeze([bands.index(band) for band in view.bands])
        return level if len(views) == 1 else level.take(places, axis=-1)

    return [
        ChannelPicture(
            view,
            [part(level, view) for level in levels],
            image.only_channels(view.bands).value_range,
        )
        for view in views
    ]


def _colours(image: Image) -> list[str]:
    """The file's own, or else those usual for the stain, or else ones not yet taken."""
    stated = {k: tag.colour for k, tag in enumerate(image.tags) if _is_colour(tag.colour)}
    chosen: dict[int, Any] = dict(stated)
    for place, name in enumerate(image.channel_names):
        usual = (hue for stain, hue in _STAINS.items() if re.search(stain, name, re.IGNORECASE))
        if place not in chosen and (colour := next(usual, None)) not in (None, *chosen.values()):
            chosen[place] = colour
    for place in range(image.channels):
        spare = [colour for colour in _SPARE_COLOURS if colour not in chosen.values()]
        chosen.setdefault(place, spare[0] if spare else _SPARE_COLOURS[place % len(_SPARE_COLOURS)])
    return [chosen[place] for place in range(image.channels)]


def _is_colour(text: str | None) -> bool:
    return bool(re.fullmatch("#[0-9a-fA-F]{6}", text or "")) and text != "#000000"
