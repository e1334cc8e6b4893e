"""Windows of a TIFF series, each from the library that reads that kind of file rightly."""

import math
import os
import warnings
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG

from boostviz.data.files.decoded import Version, file_version, remembered
from boostviz.data.files.reading import check_fits
from boostviz.data.image.pixels import BlockedPixels, Pixels, split_planes
from boostviz.window import Window

_WHOLE_BYTES = 2**26  # a file's only series is decoded in one piece up to this size
_KEPT_BYTES = 2**28
_CHROMA_STEP = 46  # the byte of a JPEG 2000 codestream that has the second band's step along x
_INKS = (PHOTOMETRIC.YCBCR, PHOTOMETRIC.SEPARATED)


def series_planes(version: Version, number: int, file: Any, axes: str) -> list[Pixels]:
    """The planes of one of the open file's series. They are read later, without that `file`."""
    series, path = file.series[number], version[0]
    page, planes = series.keyframe, list[Pixels]()
    if series.dataoffset is None and any(entry is None for entry in series.pages):
        raise ValueError("some of its planes are missing")  # tifffile would fill them with zeros
    if _needs_gdal(page) and "C" not in axes[: -page.ndim]:
        bands = 3 if page.photometric in _INKS else page.samplesperpixel
        shape = page.imagelength, page.imagewidth, bands
        planes += [_GdalPage(p.parent.filehandle.path, p.offset, shape) for p in series.pages]
    elif series.dataoffset is not None:
        stored = series.dtype.newbyteorder(file.byteorder)
        mapped = _MappedSeries(path, series.dataoffset, series.shape, stored)
        return [*split_planes(mapped, axes, path)]
    else:
        whole = len(file.series) == 1 and series.nbytes <= _WHOLE_BYTES
        planes += split_planes(_DecodedSeries(version, number, series.shape, whole), axes, path)
        if _stays_ycbcr(page):
            planes = [_FromYcbcr(plane) for plane in planes]
        if whole and math.prod(page.chunks) <= _WHOLE_BYTES:
            return planes
    check_fits(path, math.prod(page.chunks))
    chunk = page.tilelength or page.rowsperstrip, page.tilewidth or page.imagewidth
    return [BlockedPixels(plane, chunk, (version, number, k)) for k, plane in enumerate(planes)]


def _needs_gdal(page: Any) -> bool:
    """tifffile leaves YCbCr and CMYK as they are, drops LERC's mask, and recolours JPEG bands."""
    if page.compression == COMPRESSION.JPEG and page.samplesperpixel > 1:
        colour = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
        return not colour or page.planarconfig == PLANARCONFIG.SEPARATE
    inks = page.photometric in _INKS and page.compression not in tifffile.TIFF.IMAGE_COMPRESSIONS
    return bool(inks or page.compression == COMPRESSION.LERC)


def _stays_ycbcr(page: Any) -> bool:
    """Aperio's first JPEG 2000 is YCbCr, which the decoder converts only if it is subsampled."""
    if page.compression != COMPRESSION.APERIO_JP2000_YCBC or page.samplesperpixel != 3:
        return False
    handle = page.parent.filehandle
    handle.seek(page.dataoffsets[np.argmax(page.databytecounts)])
    header = handle.read(_CHROMA_STEP + 1)
    return bool(header.startswith(b"\xff\x4f\xff\x51") and header[_CHROMA_STEP] == 1)


@dataclass(frozen=True)
class _FromYcbcr:
    source: Pixels

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.source.shape

    def read(self, window: Window) -> np.ndarray:
        import cv2

        stored = self.source.read(window)
        return cv2.cvtColor(stored[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB) if stored.size else stored


@dataclass(frozen=True)
class _GdalPage:
    path: str
    offset: int
    shape: tuple[int, int, int]

    def read(self, window: Window) -> np.ndarray:
        import rasterio

        name = f"GTIFF_DIR:off:{self.offset}:{self.path}"
        bands, extent = range(1, self.shape[2] + 1), (window[::2], window[1::2])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.open(name, driver="GTiff", georef_sources="NONE") as file:
                return np.moveaxis(file.read(list(bands), window=extent), 0, -1)


@dataclass(frozen=True)
class _MappedSeries:
    """A series that lies in its file as one plain array."""

    path: str
    start: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, key: tuple[Any, ...]) -> np.ndarray:
        # A large file is mapped anew for each window, so that it does not stay in resident memory.
        # On Windows a map that was kept would lock the file.
        is_kept = math.prod(self.shape) * self.dtype.itemsize <= _KEPT_BYTES and os.name == "posix"
        mapped = _last_map(self, file_version(Path(self.path))) if is_kept else self.mapped()
        return np.array(mapped[key], self.dtype.newbyteorder("="))

    def mapped(self) -> np.ndarray:
        return np.asarray(np.memmap(self.path, self.dtype, "r", self.start, self.shape))


@lru_cache(maxsize=1)
def _last_map(series: _MappedSeries, _version_now: Version) -> np.ndarray:
    """Mapping a window's rows takes several times as long as copying its part of them."""
    return series.mapped()


@dataclass(frozen=True)
class _DecodedSeries:
    version: Version
    number: int
    shape: tuple[int, ...]
    whole: bool

    def __getitem__(self, key: tuple[Any, ...]) -> np.ndarray:
        if self.whole:
            return remembered(self, self._decode)[key]
        return np.asarray(_zarr_arrays(self.version)[self.number][key])

    def _decode(self) -> np.ndarray:
        return tifffile.imread(self.version[0], maxworkers=1).reshape(self.shape)


@lru_cache(maxsize=4)
def _zarr_arrays(version: Version) -> list[Any]:
    """Every series at once, because finding one means parsing all before it."""
    import zarr

    with tifffile.TiffFile(version[0]) as file:
        return [zarr.open(series.aszarr(level=0), mode="r") for series in file.series]
