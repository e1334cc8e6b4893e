"""TIFF, GeoTIFF, OME-TIFF and ImageJ stacks: what their tags say of the pixels."""

import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from boostviz.data.files.decoded import file_version
from boostviz.data.files.reading import unread_format
from boostviz.data.image import Image
from boostviz.data.image.calibration import Calibration
from boostviz.data.image.channel_tags import ChannelTag
from boostviz.data.image.pixels import PalettePixels, Pixels, name_axes, stack_axes
from boostviz.data.image_files.tiff_calibration import ome_calibration, tagged_calibration
from boostviz.data.image_files.tiff_channels import ome_channels, tagged_channels
from boostviz.data.image_files.tiff_pixels import series_planes

_MAP_TAGS = ("ModelPixelScaleTag", "ModelTransformationTag")
_ALPHAS = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA}
_SLIDE_EXTRAS = re.compile("(label|macro|overview|thumbnail)( image)?", re.IGNORECASE)
_THUMBNAIL_SIDE = 256


def open_planes(path: Path) -> list[Image]:
    with path.open("rb") as start:
        if start.read(2) not in (b"II", b"MM"):
            raise unread_format(path, "is not a TIFF file, whatever its name")
    with tifffile.TiffFile(path) as file:
        if not file.series:
            raise ValueError("it holds no image")
        _check_whole(file)
        return [
            image
            for number, (calibration, tags) in enumerate(_descriptions(file))
            if not number or _is_further_image(file.series[number], file.series[0])
            for image in _series_images(path, file, number, calibration, tags)
        ]


def _descriptions(file: tifffile.TiffFile) -> list[tuple[Calibration | None, list[ChannelTag]]]:
    """The pixel size and the channels of each series, from its OME-XML or else its tags."""
    if file.series[0].kind == "ome":
        images = ElementTree.fromstring(file.ome_metadata or "").findall("{*}Image/{*}Pixels")
        if len(images) == len(file.series):
            return [
                (ome_calibration(i.attrib), ome_channels(i.findall("{*}Channel"))) for i in images
            ]
    imagej = file.imagej_metadata or {}
    return [(tagged_calibration(s.keyframe, imagej), tagged_channels(s)) for s in file.series]


def _check_whole(file: tifffile.TiffFile) -> None:
    """tifffile only logs a broken chain of pages, and would give fewer channels or planes."""
    handle, page = file.filehandle, file.series[0].keyframe
    handle.seek(file.pages.next_page_offset or 0)
    more_pages = any(handle.read(file.tiff.offsetsize))
    if more_pages or np.add(page.dataoffsets, page.databytecounts).max() > handle.size:
        raise ValueError("it ends before its pixels do")


def _is_further_image(series: tifffile.TiffPageSeries, first: tifffile.TiffPageSeries) -> bool:
    """False for a mask, a preview, or a picture of a slide's label."""
    page = series.keyframe
    if page.is_mask or page.is_reduced or _SLIDE_EXTRAS.fullmatch(series.name):
        return False
    side, first_side = (max(entry.keyframe.shaped[2:4]) for entry in (series, first))
    return series.kind in ("ome", "shaped") or side > min(_THUMBNAIL_SIDE, first_side / 4)


def _series_images(
    path: Path,
    file: tifffile.TiffFile,
    number: int,
    calibration: Calibration | None,
    tags: list[ChannelTag],
) -> list[Image]:
    series = file.series[number]
    page, axes = series.keyframe, _axes(series)
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        raise unread_format(path, "has a kind of compression that is not supported")
    if page.photometric == PHOTOMETRIC.SEPARATED and page.bitspersample != 8:
        raise unread_format(path, "is in CMYK of more than 8 bits")
    planes = series_planes(file_version(path.absolute()), number, file, axes)
    no_data_tag = page.tags.valueof("GDAL_NODATA")
    no_data = float(no_data_tag.replace(",", ".")) if no_data_tag else None
    coverage = None if number else _coverage(path, file)
    if (colours := _colours(page)) is not None:
        if no_data is not None:
            shown = (np.arange(len(colours)) != no_data) * np.iinfo(colours.dtype).max
            colours, no_data = np.column_stack([colours, shown.astype(colours.dtype)]), None
        planes = [PalettePixels(plane, colours) for plane in planes]
    unstated = None if "C" not in series.axes else False
    return [
        Image(
            plane,
            path=path,
            no_data=no_data,
            coverage=coverage,
            alpha=True if _ALPHAS.intersection(page.extrasamples[-1:]) else unstated,
            on_map=any(tag in page.tags for tag in _MAP_TAGS),
            calibration=calibration,
            tags=tags,
            stack_axes=stack_axes(series.shape, axes),
        )
        for plane in planes
    ]


def _axes(series: tifffile.TiffPageSeries) -> str:
    """Samples and named channels are bands; pages that the file does not name are planes."""
    axes = "".join(a if a in "TZCYX" else "Q" for a in series.axes.replace("S", "C"))
    if series.axes.endswith("QYX"):  # an array saved as it was, such as (rows, columns, 5)
        guess = name_axes(series.shape)
        return axes if guess == "CYX" else guess
    return axes


def _colours(page: tifffile.TiffPage) -> np.ndarray | None:
    """The table that turns stored values into brightness, if they are not that already."""
    if page.parent.is_imagej:  # there a palette only tints the display of measured values
        return None
    if page.photometric == PHOTOMETRIC.PALETTE:
        return None if page.colormap is None else page.colormap.T
    plain = page.samplesperpixel == 1 and page.bitspersample <= 16 and page.sampleformat == 1
    if page.photometric == PHOTOMETRIC.MINISWHITE and plain:
        if page.bitspersample == 1:
            return np.array([[255], [0]], np.uint8)
        return np.arange(2**page.bitspersample - 1, -1, -1, dtype=page.dtype)[:, None]
    return None


def _coverage(path: Path, file: tifffile.TiffFile) -> Pixels | None:
    """GDAL's mask of the first image, from inside the file or from NAME.tif.msk beside it."""
    shape, sidecar = file.series[0].keyframe.shaped[2:4], Path(f"{path}.msk")
    for number, series in enumerate(file.series):
        if series.keyframe.is_mask and series.shape == shape:
            return series_planes(file_version(path.absolute()), number, file, "YX")[0]
    masks = open_planes(sidecar) if sidecar.is_file() else []
    return masks[0].pixels if masks and masks[0].shape == shape else None
