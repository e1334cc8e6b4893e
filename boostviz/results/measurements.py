"""Each object's size, shape and brightness, under the names of scikit-image's `regionprops`."""

import math
from typing import Any

import numpy as np

from boostviz.data.annotations.masks import aligned_windows
from boostviz.results import outline_kernels as kernels
from boostviz.results.columns import Columns, Subject, as_subject, outlined_rows, planes_of
from boostviz.results.packed import PackedOutlines, batches, outlines_or_discs, spacing_of
from boostviz.results.table import Detections
from boostviz.window import Window

_TILE, _MOST_VALUES = 1024, 2**24  # a tile of an image with many bands is smaller
_SQUARE_ENOUGH = 0.01


def measure(found: Detections, image: Any, size: float | None = None) -> Detections:
    """Add an `id` and measurements of size, shape and brightness to a table of detections.

    Lengths are in the image's own unit, and intensities are the file's own values. An object
    without an outline has no shape, and its intensity is that of a disc as wide as the object:
    `size` pixels, unless the table has a size for it. The image is read a tile at a time.

    ```python
    areas = boostviz.measure(found, image).columns["area"]
    ```
    """
    image = as_subject(image)
    table = found.as_arrays()
    outlines = outlines_or_discs(table, image, size)
    outlined = outlined_rows(table) if "outline" in found.columns else None
    groups = batches(outlines, len(image.shape))
    parts = [
        _columns(
            PackedOutlines.of(outlines, own),
            image,
            None if outlined is None else outlined[own.rows],
        )
        for own in groups
    ]
    order = np.concatenate([own.rows for own in groups]).argsort()
    columns = {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
    return found.numbered().with_columns(columns)


def _columns(packed: PackedOutlines, image: Subject, outlined: np.ndarray | None) -> Columns:
    """`outlined` says which of them are more than discs. If it is None, no shape is measured."""
    columns: Columns = {}
    if outlined is not None:
        spacing, unit = spacing_of(image)
        shapes = _shapes(packed, spacing).items()
        columns = {name: np.where(outlined, values, np.nan) for name, values in shapes}
        columns["unit"] = np.full(len(outlined), unit)
    axes = len(image.shape)
    at_edge = (packed.starts[:, -axes:] <= 0) | (packed.ends[:, -axes:] >= image.shape)
    return columns | _intensities(packed, image) | {"touches_edge": np.asarray(at_edge.any(axis=1))}


def _shapes(packed: PackedOutlines, spacing: np.ndarray) -> Columns:
    axes, sums = len(spacing), np.zeros((len(packed.offsets), 4, 4))
    kernels.add_moments(packed, sums)
    pixels = sums[:, 0, 0]
    means = sums / np.maximum(pixels, 1)[:, None, None]
    covariance = means[:, -axes:, -axes:] - means[:, -axes:, :1] * means[:, :1, -axes:]
    covariance *= np.outer(spacing, spacing)
    variances = np.linalg.eigvalsh(covariance).clip(0)
    least, most = variances[:, 0], variances[:, -1]
    content = pixels * spacing.prod()
    # Along an axis of length L, a filled ellipse has variance L²/16, and an ellipsoid L²/20.
    columns = {
        "area" if axes == 2 else "volume": content,
        "axis_major_length": np.sqrt(4 * (axes + 2) * most),
        "axis_minor_length": np.sqrt(4 * (axes + 2) * least),
        "equivalent_diameter_area": (2 * axes * content / np.pi) ** (1 / axes),
        "extent": pixels / (packed.ends - packed.starts).prod(axis=1),
    }
    if axes == 3:
        return columns
    perimeters, convex_areas = np.zeros((2, len(sums)))
    kernels.add_perimeters(packed, perimeters)
    kernels.add_convex_areas(packed, convex_areas)
    square = math.isclose(*spacing, rel_tol=_SQUARE_ENOUGH)
    down, both, across = covariance[:, 0, 0], covariance[:, 0, 1], covariance[:, 1, 1]
    return columns | {
        "perimeter": perimeters * (spacing.mean() if square else np.nan),
        "eccentricity": np.sqrt((most - least) / np.where(most > 0, most, 1)),
        "solidity": pixels / np.maximum(convex_areas, 1),
        "orientation": np.arctan2(2 * both, down - across) / 2,
    }


def _intensities(packed: PackedOutlines, image: Subject) -> Columns:
    """Pixels that have no data are left out."""
    planes = planes_of(image)
    channels = image.channels
    sums = np.tile([0, 0, -np.inf], (channels, len(packed.offsets), 1))
    side = min(_TILE, math.isqrt(_MOST_VALUES // channels))
    tiles = aligned_windows(image.shape[-2:], side)
    for z, plane in enumerate(planes):
        for tile, chosen in packed.by_tile(z, tiles):
            if not len(chosen):
                continue
            first, last = packed.starts[chosen, 1:].min(axis=0), packed.ends[chosen, 1:].max(axis=0)
            window = tile.overlap(Window(*first.tolist(), *last.tolist()))
            stored = plane.with_channels(channels).read_stored(window)
            missing = np.isnan(plane.read(window)[..., 0]) if plane.may_lack_data else None
            for channel in range(channels):
                values = stored[..., channel].astype(np.float64, order="C")
                if missing is not None:
                    values[missing] = np.nan
                kernels.add_intensities(packed, chosen, (z, *window.origin), values, sums[channel])
    counts, totals, peaks = np.where(sums[..., :1] > 0, sums, np.nan).transpose(2, 0, 1)
    suffixes = [f"-{channel}" for channel in range(channels)] if channels > 1 else [""]
    return {
        f"intensity_{kind}{suffix}": values[channel]
        for kind, values in {"mean": totals / counts, "total": totals, "max": peaks}.items()
        for channel, suffix in enumerate(suffixes)
    }
