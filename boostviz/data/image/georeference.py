"""Where an image's pixels lie on the Earth."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from boostviz.data.files.reading import reading

LONGITUDE_LATITUDE = "OGC:CRS84"
_EARTH_CENTRED = "EPSG:4978"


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
    def pixel_size(self) -> float | None:
        """Metres on the ground at the centre, which in Mercator is far from the nominal size."""
        from rasterio import warp

        if not self.crs or not (self.crs.is_projected or self.crs.is_geographic):
            return None
        corners = self.to_map(np.array(self.shape) / 2 + np.array([[0, 0], [0, 1], [1, 0]]))
        with reading("The image's map position", "coordinates"):
            space = np.array(warp.transform(self.crs, _EARTH_CENTRED, *corners.T, [0, 0, 0])).T
        size = np.linalg.norm(np.cross(space[1] - space[0], space[2] - space[0])) ** 0.5
        if self.crs.is_projected:
            nominal = abs(np.linalg.det(self.transform)) ** 0.5 * self.crs.linear_units_factor[1]
            size = nominal if abs(size - nominal) < 0.01 * nominal else size
        return float(f"{size:.6g}") if 0 < size < np.inf else None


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
