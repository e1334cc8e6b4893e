"""Where an image's pixels lie on a map."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from boostviz.data.files.reading import reading
from boostviz.data.image.calibration import Calibration

LONGITUDE_LATITUDE = "OGC:CRS84"
_PLANET_SHAPE = ("R", "a", "b", "rf", "ellps", "datum")  # PROJ's parameters


@dataclass(frozen=True, eq=False)
class Georeference:
    """A rasterio `crs` (None if the file names none), and where the pixels lie in it."""

    crs: Any
    transform: np.ndarray  # 3x3, from (x, y, 1) with the image's corner at 0, 0
    shape: tuple[int, int]

    def to_map(self, points: np.ndarray, crs: Any = None) -> np.ndarray:
        """(n, 2) as (row, column) to (east, north), in `crs` or else in the image's own."""
        own = (points[:, ::-1] + 0.5) @ self.transform[:2, :2].T + self.transform[:2, 2]
        return own if crs is None else _reproject(own, self.crs, crs)

    def to_pixels(self, places: np.ndarray, crs: Any = None) -> np.ndarray:
        """The inverse of `to_map`."""
        own = places if crs is None else _reproject(places, crs, self.crs)
        inverse = np.linalg.inv(self.transform[:2, :2])
        return ((own - self.transform[:2, 2]) @ inverse.T)[:, ::-1] - 0.5

    @cached_property
    def calibration(self) -> Calibration | None:
        """The pixel on the ground at the centre, which in Mercator is far from its nominal size."""
        if not self.crs or not (self.crs.is_projected or self.crs.is_geographic):
            return None
        sides, unit = self._sides_on_ground(), 1.0
        if self.crs.is_projected:
            unit = self.crs.linear_units_factor[1]
            nominal = np.linalg.norm(self.transform[:2, 1::-1], axis=0) * unit
            sides = sides if (abs(sides - nominal) > 0.01 * nominal).any() else nominal
        height, width = sides.tolist()
        return Calibration(height, width, unit=unit) if 0 < height * width < np.inf else None

    def _sides_on_ground(self) -> np.ndarray:
        """Height and width in metres, on whichever planet it is. NaN if PROJ cannot tell."""
        from rasterio import warp

        planet = {key: value for key, value in self.crs.to_dict().items() if key in _PLANET_SHAPE}
        corners = self.to_map(np.array(self.shape) / 2 + np.array([[0, 0], [1, 0], [0, 1]]))
        try:
            space = warp.transform(self.crs, {"proj": "geocent", **planet}, *corners.T, [0, 0, 0])
        except Exception:  # GDAL's errors have no public class
            return np.full(2, np.nan)
        centre, *neighbours = np.transpose(space)
        return np.linalg.norm(neighbours - centre, axis=1)


def _reproject(places: np.ndarray, source: Any, target: Any) -> np.ndarray:
    from rasterio import warp

    return np.column_stack(warp.transform(source, target, *places.T)) if len(places) else places


def read_georeference(path: Path) -> Georeference | None:
    import rasterio

    with reading(path, "a GeoTIFF"), warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.open(path.absolute(), driver="GTiff") as file:
            if file.transform.is_identity or file.transform.is_degenerate:
                return None
            return Georeference(file.crs, np.reshape(tuple(file.transform), (3, 3)), file.shape)
