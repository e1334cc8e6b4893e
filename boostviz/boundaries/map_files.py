"""Boundary maps as files: 8- or 16-bit PNG, and the Berkeley `ucm2` matrices."""

from pathlib import Path

import numpy as np

from boostviz.data.annotation_files.mat import read_variables
from boostviz.data.files.atomic import atomic_write
from boostviz.data.files.reading import reading
from boostviz.data.image import Image
from boostviz.data.image.pixels import PalettePixels
from boostviz.data.image_files import load_image
from boostviz.errors import BoostvizError


def load_boundary_map(path: str | Path) -> np.ndarray:
    """Anyone's boundary map, as float64 (H, W) strengths from 0 to 1."""
    path = Path(path)
    if path.suffix.lower() == ".mat":
        with reading(path, "a ucm2 boundary map"):
            return read_variables(path)["ucm2"][2::2, 2::2].astype(np.float64)
    image = load_image(path)
    if isinstance(image.pixels, PalettePixels) and image.pixels.colours.shape == (2, 1):
        image = Image(image.pixels.indices)  # a set bit is a boundary, even if it shows as black
    stored = np.nan_to_num(image.read_stored())  # no data is no boundary
    if (stored != stored[..., :1]).any():
        raise BoostvizError(f"{path} is in colour; a boundary map has one grey band.")
    white = np.iinfo(stored.dtype).max if stored.dtype.kind in "ui" else 1
    return stored[..., 0].astype(np.float64) / white


def as_16_bits(strength: np.ndarray) -> np.ndarray:
    return strength if strength.dtype == np.uint16 else np.rint(strength * 65535).astype(np.uint16)


def save_boundary_map(path: str | Path, strength: np.ndarray) -> None:
    """Write strengths from 0 to 1, or those that `as_16_bits` gave, as a 16-bit PNG."""
    from imagecodecs import PNG, png_encode

    # Thin lines on black are mostly runs of zeros, which pack best and soonest with no filter.
    options = {"level": 1, "strategy": PNG.STRATEGY.RLE, "filter": PNG.FILTER.NONE}
    encoded = png_encode(np.ascontiguousarray(as_16_bits(strength)), **options)
    with atomic_write(Path(path)) as temporary:
        temporary.write_bytes(encoded)
