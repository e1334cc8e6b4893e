"""TIFF, GeoTIFF, OME-TIFF and ImageJ stacks: what their tags say of the pixels."""

from pathlib import Path

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from boostviz.data.files.decoded import file_version
from boostviz.data.image import Image
from boostviz.data.image.pixels import PalettePixels, Pixels, name_axes, split_planes, stack_axes
from boostviz.data.image_files.tiff_array import TiffArray
from boostviz.data.image_files.tiff_calibration import read_calibrations

_MAP_TAGS = ("ModelPixelScaleTag", "ModelTransformationTag")
_ALPHAS = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA}


def _axes(series: tifffile.TiffPageSeries) -> str:
    """Samples and named channels are bands; pages that the file does not name are planes."""
    axes = "".join(a if a in "TZCYX" else "Q" for a in series.axes.replace("S", "C"))
    if series.axes.endswith("QYX"):  # an array saved as it was, such as (rows, columns, 5)
        guess = name_axes(series.shape)
        return axes if guess == "CYX" else guess
    return axes


def _colours(page: tifffile.TiffPage) -> np.ndarray | None:
    """The table that turns stored values into brightness, if they are not that already."""
    # In ImageJ a palette only tints the display of measured values.
    if page.photometric == PHOTOMETRIC.PALETTE and not page.parent.is_imagej:
        return None if page.colormap is None else page.colormap.T
    plain = page.samplesperpixel == 1 and page.bitspersample <= 16 and page.sampleformat == 1
    if page.photometric == PHOTOMETRIC.MINISWHITE and plain and not page.parent.is_imagej:
        white = 2**page.bitspersample - 1
        return None if white == 1 else np.arange(white, -1, -1, dtype=page.dtype)[:, None]
    return None


def _image_series(file: tifffile.TiffFile) -> list[int]:
    """The first series and those like it, as a stack saved page by page has."""
    first = file.series[0]
    return [
        number
        for number, series in enumerate(file.series)
        if (series.shape, series.dtype) == (first.shape, first.dtype)
        and not series.keyframe.is_mask
    ]


def _check_whole(file: tifffile.TiffFile) -> None:
    """tifffile only logs a broken chain of pages, and would give fewer channels or planes."""
    handle, page = file.filehandle, file.series[0].keyframe
    handle.seek(file.pages.next_page_offset or 0)
    more_pages = any(handle.read(file.tiff.offsetsize))
    if more_pages or np.add(page.dataoffsets, page.databytecounts).max() > handle.size:
        raise ValueError("it ends before its pixels do")


def open_planes(path: Path) -> list[Image]:
    version = file_version(path.absolute())

    def planes_of(number: int) -> list[Pixels]:
        series = file.series[number]
        array = TiffArray(version, number, series.shape, series.dtype)
        return list(split_planes(array, _axes(series), path))

    with tifffile.TiffFile(path) as file:
        if not file.series:
            raise ValueError("it holds no image")
        _check_whole(file)
        page = file.series[0].keyframe
        if page.photometric == PHOTOMETRIC.SEPARATED:
            raise ValueError("CMYK is not supported; save it as RGB")
        planes = [plane for number in _image_series(file) for plane in planes_of(number)]
        masks = [
            planes_of(number)[0]
            for number, series in enumerate(file.series)
            if series.keyframe.is_mask and series.shape == planes[0].shape[:2]
        ]
        stack = stack_axes(file.series[0].shape, _axes(file.series[0]))
        colours, calibration = _colours(page), read_calibrations(file)[0]
        no_data_tag = page.tags.valueof("GDAL_NODATA")
        on_map = any(tag in page.tags for tag in _MAP_TAGS)
    no_data = float(no_data_tag.replace(",", ".")) if no_data_tag else None
    if colours is not None:
        if no_data is not None:
            shown = (np.arange(len(colours)) != no_data) * np.iinfo(colours.dtype).max
            colours, no_data = np.column_stack([colours, shown.astype(colours.dtype)]), None
        planes = [PalettePixels(plane, colours) for plane in planes]
    return [
        Image(
            plane,
            path.name[: -len(path.suffix)].removesuffix(".ome"),
            path,
            frame=frame if len(planes) > 1 else None,
            no_data=no_data,
            coverage=masks[0] if masks else None,
            tagged_alpha=bool(_ALPHAS.intersection(page.extrasamples)),
            on_map=on_map,
            calibration=calibration,
            stack_axes=stack,
        )
        for frame, plane in enumerate(planes)
    ]
