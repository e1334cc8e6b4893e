"""PNG, JPEG and the other formats that are decoded whole."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import BmpImagePlugin, ExifTags, JpegImagePlugin, PngImagePlugin
from PIL.Image import Exif
from PIL.ImageFile import ImageFile

from boostviz.data.files.decoded import Version, file_version, remembered
from boostviz.data.files.reading import check_fits, unread_format
from boostviz.data.image import Image
from boostviz.window import Window

# Called directly, since PIL.Image.open has a pixel limit that can only be changed for everyone.
_DECODERS = (
    PngImagePlugin.PngImageFile,
    JpegImagePlugin.JpegImageFile,
    BmpImagePlugin.BmpImageFile,
)


def open_picture(path: Path) -> ImageFile:
    """The header alone; pixels are decoded on use."""
    for decoder in _DECODERS:
        with suppress(SyntaxError):
            return decoder(path)
    raise unread_format(path, "is not a PNG, JPEG or BMP file, whatever its name")


def _orientation(picture: ImageFile) -> int:
    if "exif" not in picture.info:
        return 1
    exif = Exif()  # getexif() would decode a whole PNG to look for tags after its pixels
    with suppress(SyntaxError):
        exif.load(picture.info["exif"])
    orientation = exif.get(ExifTags.Base.Orientation)
    return orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1


def _mode(picture: ImageFile) -> str:
    """The mode to decode to: grey or RGB, with alpha if any pixel may be transparent."""
    if picture.mode.startswith("I"):
        return picture.mode
    grey = picture.mode in ("1", "L", "LA") or picture.tile[0].args == "LA;16B"
    return ("L" if grey else "RGB") + ("A" if picture.has_transparency_data else "")


def decode_picture(path: Path, indices: bool = False) -> tuple[np.ndarray, np.ndarray | None]:
    """(H, W, bands), upright. With `indices`, a palette is returned and not applied."""
    with open_picture(path) as picture:
        mode = "P" if indices and picture.mode == "P" else _mode(picture)
        orientation = _orientation(picture)
        check_fits(path, picture.width * picture.height * _band_count(mode))
        # Pillow keeps only 8 bits of deep colour, and misses a shallow grey's transparent value.
        deep = picture.tile[0].args in ("RGB;16B", "RGBA;16B", "LA;16B")
        if deep or (picture.tile[0].args in ("L;2", "L;4") and mode == "LA"):
            from imagecodecs import png_decode

            array = png_decode(path.read_bytes())
        else:
            array = np.asarray(picture if mode == picture.mode else picture.convert(mode))
        palette = np.array(picture.getpalette(), np.uint8).reshape(-1, 3) if mode == "P" else None
    array = np.atleast_3d(array)
    if orientation > 4:
        array = array.swapaxes(0, 1)
    flips = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}.get(orientation, ())
    return np.ascontiguousarray(np.flip(array, flips)), palette


def _band_count(mode: str) -> int:
    return 1 if mode.startswith("I") else len(mode)


@dataclass(frozen=True)
class _PicturePixels:
    version: Version
    shape: tuple[int, int, int]

    def read(self, window: Window) -> np.ndarray:
        array = remembered(self.version, lambda: decode_picture(Path(self.version[0]))[0])
        if array.shape != self.shape:
            raise ValueError("it has changed since it was opened")
        return array[window.slices]


def open_planes(path: Path) -> list[Image]:
    with open_picture(path) as picture:
        mode = _mode(picture)
        width, height = picture.size[:: -1 if _orientation(picture) > 4 else 1]
        no_data = picture.info.get("transparency") if mode.startswith("I") else None
    check_fits(path, width * height * _band_count(mode))
    pixels = _PicturePixels(file_version(path.absolute()), (height, width, _band_count(mode)))
    return [Image(pixels, path=path, no_data=no_data, alpha=mode.endswith("A"))]
