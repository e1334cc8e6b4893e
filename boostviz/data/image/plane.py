"""One plane of an image, read lazily and alike however it is stored."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from boostviz.data.files.reading import MAX_BANDS, MAX_SIDE, check_fits, reading
from boostviz.data.image.calibration import Calibration
from boostviz.data.image.channel_tags import ChannelTag, name_channels
from boostviz.data.image.exposure import Exposure, in_steps
from boostviz.data.image.georeference import Georeference, read_georeference
from boostviz.data.image.pixels import BlendedPixels, JoinedPixels, PickedPixels, Pixels
from boostviz.data.image.sampling import SMALL_AREA
from boostviz.data.image.survey import (
    StoredPlane,
    Survey,
    may_end_in_alpha,
    survey_plane,
    survey_volume,
)
from boostviz.data.image.volume import StackKind, Volume
from boostviz.errors import BoostvizError
from boostviz.window import Window

_LEAST_BLEND = 0.4  # planes; a narrower blur along Z would change next to nothing


class Image:
    """One image, or one plane of a stack. Get one from `load_image` or `as_image`.

    Pixels are read only when asked for, a window at a time, so an image may be larger than
    memory. `read` gives them on a common scale, and `read_stored` as the file has them. `shape`
    is (height, width). A plane of a stack has a `frame`; one of a volume also has that `volume`
    and its place `z` in it. `stack_axes` has the lengths of the stack's axes, slowest first: T is
    time, Z depth and Q unnamed.
    """

    def __init__(
        self,
        pixels: Pixels,
        name: str = "",
        path: Path | None = None,
        *,
        frame: int | None = None,
        no_data: float | None = None,
        coverage: Pixels | None = None,
        alpha: bool | None = None,
        on_map: bool = False,
        calibration: Calibration | None = None,
        stack_axes: dict[str, int] | None = None,
        tags: Sequence[ChannelTag] = (),
    ) -> None:
        """A file's reader passes on what the file says.

        `no_data` is the value that marks a missing pixel when every band has it, `coverage` a mask
        that is 0 at missing pixels, `alpha` whether the last band is transparency, and `tags` each
        band's name and colour.
        """
        height, width, bands = pixels.shape
        self.pixels, self.name, self.path, self.frame = pixels, name, path, frame
        self.shape, self.stack_axes = (height, width), stack_axes or {}
        if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE and 0 < bands <= MAX_BANDS):
            raise BoostvizError(
                f"{self}: has {width}x{height} pixels in {bands} bands, but an image has 1 to "
                f"{MAX_SIDE:,} pixels each way and 1 to {MAX_BANDS} bands."
            )
        self.no_data, self._coverage, self._alpha = no_data, coverage, alpha
        self.pages_as_channels = False  # set by the loader, if it joined a file's pages
        self.tags = tuple(tags)
        self._picked: dict[object, Image] = {}
        self._blends: dict[float, Pixels] = {}
        self.volume: Volume | None = None
        self.z = 0
        self.stack: StackKind | None = None  # what the user said of its file's planes
        self._glare = np.inf
        self._levels: tuple[float, float] | None = None
        self._on_map, self._calibration = on_map, calibration
        # Filled on first use. Threads that race compute the same values, so there is no lock.
        self._georeference: Georeference | None = None
        self._surveyed: Survey | None = None
        self._may_lack_data: bool | None = None

    def __eq__(self, other: object) -> bool:
        """Copies that read alike are equal, and so share their cached features."""
        if not isinstance(other, Image) or self.pixels is not other.pixels:
            return False
        names = "shape", "channels", "levels"
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def __hash__(self) -> int:
        return id(self.pixels)

    def __str__(self) -> str:
        source = str(self.path or self.name or "The image")
        return source if self.frame is None else f"{source} (frame {self.frame})"

    def __repr__(self) -> str:
        return f"<Image {self.name!r}, {self.shape[1]}x{self.shape[0]}>"

    @property
    def channels(self) -> int:
        """Bands without transparency; 1 for a grey picture that was saved in colour."""
        return self._survey().channels

    @property
    def channel_names(self) -> tuple[str, ...]:
        """The file's own, or else such as "grey", "red" and "channel 2". No two are the same."""
        return name_channels(self.tags, self.channels, self._on_map)

    @property
    def value_range(self) -> tuple[float, float]:
        """The stored values that `read` turns into 0 and 1."""
        step = self._survey().step or 1
        return self.levels[0] * step, self.levels[1] * step

    @property
    def levels(self) -> tuple[float, float]:
        """Black and white in the steps of the data: its own, unless a model has set them."""
        return self._levels or self.exposure[:2]

    @property
    def exposure(self) -> Exposure:
        return self._survey().exposure

    @property
    def capacity(self) -> float:
        """The most steps that its type can hold."""
        dtype, step = self._survey().dtype, self._survey().step
        if dtype.kind == "f":
            return 1 / step if 0 < step < 1 else np.inf
        return np.iinfo(dtype).max / step

    @property
    def may_lack_data(self) -> bool:
        """False if `read` never gives NaN."""
        if self._may_lack_data is None:
            whole = Window.whole(self.shape)
            alpha = may_end_in_alpha(self.pixels.shape[2], self._alpha) and self._survey().alpha
            may = self._missing(self._bands(Window(0, 0, 1, 1)), alpha) is not None
            if may and whole.area <= SMALL_AREA:
                may = bool(np.any(self._missing(self._bands(whole), alpha)))
            self._may_lack_data = may
        return self._may_lack_data

    @property
    def georeference(self) -> Georeference | None:
        if self._on_map and self._georeference is None and self.path:
            self._georeference = read_georeference(self.path)
            self._on_map = self._georeference is not None
        return self._georeference

    @property
    def calibration(self) -> Calibration | None:
        """The size of its pixels, from its place on a map or from its microscope."""
        return self.georeference.calibration if self.georeference else self._calibration

    @property
    def pixel_size(self) -> float | None:
        """A pixel's side in metres, if the image is calibrated."""
        return self.calibration.pixel_size if self.calibration else None

    def read_stored(self, window: Window | None = None) -> np.ndarray:
        """(h, w, channels) in the stored type. It may be a view: do not write to it."""
        return self._bands(window)[..., : self.channels]

    def read(self, window: Window | None = None) -> np.ndarray:
        """float32 (h, w, channels): 0 black, 1 white or more, NaN where there is no data."""
        bands = self._bands(window)
        channels, alpha, step, *_ = self._survey()
        black, white = self.levels
        values = in_steps(bands[..., :channels], step)
        with np.errstate(over="ignore", invalid="ignore"):
            if black:
                values -= black
            if black or bands.dtype.kind != "u":
                np.maximum(values, 0, out=values)
            values /= white - black
            values = values.astype(np.float32, copy=False)
        missing = None if self._may_lack_data is False else self._missing(bands, alpha)
        if missing is not None and missing.any():
            values[missing] = np.nan
        return values

    def with_levels(self, black: float, white: float, glare: float = np.inf) -> "Image":
        """This image with another black and white, and no data above `glare`. All are in steps."""
        glare = glare if glare < self.capacity else np.inf
        if (black, white, glare) == (*self.levels, self._glare):
            return self
        changed = copy.copy(self)
        changed._levels, changed._glare = (black, white), glare
        changed._may_lack_data = self._may_lack_data if glare == self._glare else None
        return changed

    def with_channels(self, channels: int) -> "Image":
        """This image with so many channels if its file has them, and otherwise unchanged.

        A blank or grey-looking tile of a colour survey has one channel until a model asks for more.
        """
        own, bands = self._survey(), self.pixels.shape[2]
        if channels <= own.channels or channels not in (bands, bands - own.alpha):
            return self
        wider = copy.copy(self)
        wider._surveyed = own._replace(channels=channels, alpha=own.alpha and channels < bands)
        wider._may_lack_data = None
        return wider

    def only_channels(self, places: Sequence[int], names: Sequence[str] = ()) -> "Image":
        """This image with just some of its channels, whose black and white are their own."""
        names = tuple(names or (self.channel_names[place] for place in places))
        if names == self.channel_names and list(places) == sorted(places):
            return self
        return self.with_bands(
            names,
            (*places, *names),
            lambda pixels, alpha: PickedPixels(pixels, (*places, *[-1] * alpha)),
        )

    def with_bands(
        self, names: Sequence[str], key: object, make: Callable[[Pixels, bool], Pixels]
    ) -> "Image":
        """This image with other channels, made from its pixels and whether those end in alpha."""
        # Kept under `key`, as each tile asks again, and features are cached by image.
        if key not in self._picked:
            planes, alpha = self.volume.planes if self.volume else (self,), self._survey().alpha
            picks = tuple(map(copy.copy, planes))
            volume = self.volume and Volume(picks, self.volume.frame)
            for picked in picks:
                picked.pixels = make(picked.pixels, alpha)
                picked.tags, picked._levels = tuple(map(ChannelTag, names)), None
                picked._alpha, picked._glare = alpha, np.inf
                picked.join(volume, picked.z, self.stack)
            for plane, picked in zip(planes, picks, strict=True):
                plane._picked.setdefault(key, picked.with_channels(len(names)))
            self._picked.setdefault(key, planes[self.z]._picked[key])
        return self._picked[key]

    def blended(self, deviation: float) -> "Image":
        """This plane of a volume, after a Gaussian blur along Z of so many planes."""
        if not self.volume or deviation < _LEAST_BLEND or isinstance(self.pixels, BlendedPixels):
            return self
        if deviation not in self._blends:  # kept, as features are cached by their pixels
            planes, steps = self.volume.planes, np.array([-2, -1, 1, 2]) * max(1, round(deviation))
            neighbours = [
                (planes[self.z + step].pixels, float(np.exp(-0.5 * (step / deviation) ** 2)))
                for step in steps
                if 0 <= self.z + step < len(planes)
            ]
            self._blends.setdefault(deviation, BlendedPixels(self.pixels, neighbours))
        _ = self.may_lack_data  # settled here, where it takes one plane's reading and not five
        blended = copy.copy(self)
        blended.pixels = self._blends[deviation]
        return blended

    def join(self, volume: Volume | None, z: int, stack: StackKind | None) -> None:
        """Become plane `z` of a volume, or stand alone. `form_volumes` calls this."""
        self.volume, self.z, self.stack = volume, z, stack
        self._surveyed, self._may_lack_data, self._picked = None, None, {}
        self._blends = {}

    def joined(self, others: Sequence["Image"]) -> "Image":
        """This image, with the bands of others of its size as further channels."""
        sizes = {f"{image.shape[1]}x{image.shape[0]}" for image in (self, *others)}
        if len(sizes) != 1:
            listed = " and ".join(sorted(sizes))
            raise BoostvizError(f"{self}: channels must have one size, not {listed}.")
        return Image(
            JoinedPixels([image.pixels for image in (self, *others)]),
            self.name,
            self.path,
            no_data=self.no_data,
            coverage=self._coverage,
            alpha=False,
            on_map=self._on_map,
            calibration=self._calibration,
            tags=[ChannelTag()] * sum(image.pixels.shape[2] for image in (self, *others)),
        )

    def _bands(self, window: Window | None) -> np.ndarray:
        """Every stored band, and after them the coverage mask if there is one."""
        whole = Window.whole(self.shape)
        window = whole if window is None else window.overlap(whole)
        check_fits(self, window.area * self.pixels.shape[2], "Read it in windows.")
        source = JoinedPixels([self.pixels, self._coverage]) if self._coverage else self.pixels
        with reading(self, "an image"):
            bands = source.read(window)
        if bands.dtype.kind not in "buif":
            raise BoostvizError(f"{self}: holds {bands.dtype} values. Convert it to real numbers.")
        return bands.astype(np.uint8) * np.uint8(255) if bands.dtype.kind == "b" else bands

    @property
    def _stored(self) -> StoredPlane:
        return StoredPlane(self._bands, self.shape, self.pixels.shape[2], self._alpha, self.no_data)

    def _missing(self, bands: np.ndarray, alpha: bool) -> Any:
        glare = self._glare * (self._survey().step or 1) if self._glare < np.inf else np.inf
        return self._stored.missing(bands, alpha, glare)

    def _survey(self) -> Survey:
        if self._surveyed is None and self.volume:
            first = self.volume.planes[0]
            first._surveyed = first._surveyed or survey_volume(
                [plane._stored for plane in self.volume.planes]
            )
            self._surveyed = first._surveyed
        self._surveyed = self._surveyed or survey_plane(self._stored)
        return self._surveyed
