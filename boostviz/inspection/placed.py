"""Arrays that know where they lie on the image."""

from typing import NamedTuple

import numpy as np

from boostviz.learning.scene import Scene


class Placed(NamedTuple):
    """Element (i, j) is centred on the image point `offset + scale * (i, j)`."""

    values: np.ndarray
    scale: tuple[float, float] = (1.0, 1.0)
    offset: tuple[float, float] = (0.0, 0.0)


def place(scene: Scene, values: np.ndarray) -> Placed:
    """Put an array with one element per pixel of the scene on the scene's image."""
    first, next_one = scene.grid.to_image(np.add(scene.window.origin, [[0.0, 0.0], [1.0, 1.0]]))
    return Placed(values, tuple((next_one - first).tolist()), tuple(first.tolist()))


def rasterised(pixels: np.ndarray, values: np.ndarray) -> Placed:
    """The smallest array that holds these values at their (n, 2) image pixels, and 0 elsewhere."""
    if not len(pixels):
        return Placed(np.zeros((1, 1), values.dtype))
    corner = pixels.min(axis=0)
    places = (pixels - corner).astype(int)
    raster = np.zeros(places.max(axis=0) + 1, values.dtype)
    raster[tuple(places.T)] = values
    return Placed(raster, offset=tuple(corner.tolist()))


def scene_pixels(scene: Scene, points: np.ndarray) -> np.ndarray:
    """The scene's nearest pixel to each of the (n, 2) image points."""
    pixels = np.rint(scene.grid.to_grid(points)).astype(int) - scene.window.origin
    return np.clip(pixels, 0, np.subtract(scene.shape, 1))


def image_points(scene: Scene, pixels: np.ndarray) -> np.ndarray:
    """Where (n, 2) positions, counted from the scene's corner, lie on the image."""
    return scene.grid.to_image(np.asarray(pixels, float) + scene.window.origin)
