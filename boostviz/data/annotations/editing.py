"""Changes to annotations that leave the original as it was."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.annotations.classes import painted_classes, with_class_names
from boostviz.data.annotations.masks import Mask, copy_mask, new_mask, painted_blocks
from boostviz.window import Window


def repainted(mask: Mask | None, shape: tuple[int, int], blocks: Mapping[Window, Any]) -> Mask:
    """A sparse mask with new values in some windows. It shares all other tiles with `mask`."""
    import zarr
    from zarr.core.buffer import default_buffer_prototype
    from zarr.core.sync import sync

    async def tiles(store: Any) -> dict[str, Any]:
        return {key: await store.get(key, default_buffer_prototype()) async for key in store.list()}

    if mask is None:
        result = new_mask(shape, sparse=True)
    elif isinstance(getattr(mask, "store", None), zarr.storage.MemoryStore):
        result = zarr.open_array(sync(tiles(mask.store)), path=mask.path, mode="r+")
    else:
        result = copy_mask(mask, sparse=True)
    for window, block in blocks.items():
        result[window.slices] = block
    return result


def merged(own: ObjectAnnotation, imported: ObjectAnnotation) -> ObjectAnnotation:
    """All the marks of both. Where both have paint, `own` shows."""
    if own.paint_classes or imported.paint_classes:
        values = {name: v for v, name in {**painted_classes(own), **own.paint_classes}.items()}
        imported = with_class_names(imported, lambda name: name, values)
    points = np.concatenate([own.points, imported.points])
    kept = _unrepeated(own.points, imported.points)
    confusers = np.concatenate([own.confuser_points, imported.confuser_points])
    mask = own.mask if imported.mask is None else imported.mask
    if own.mask is not None and imported.mask is not None:
        mask = copy_mask(imported.mask)
        for window, block in painted_blocks(own.mask):
            mask[window.slices] = np.where(block, block, mask[window.slices])
    return ObjectAnnotation(
        mask,
        points[kept],
        confusers[_unrepeated(own.confuser_points, imported.confuser_points)],
        own.complete or imported.complete,
        own.size or imported.size,
        tuple({r.tobytes(): r for r in own.complete_regions + imported.complete_regions}.values()),
        np.concatenate([own.classes, imported.classes])[kept],
        np.concatenate([own.sizes, imported.sizes])[kept],
        np.concatenate([own.outlines, imported.outlines])[kept],
        {**imported.paint_classes, **own.paint_classes},
    )


def without_points(annotation: ObjectAnnotation, centre: Any, radius: float) -> ObjectAnnotation:
    """Without the points within `radius` of `centre`; the same annotation if there are none."""
    kept: dict[str, Any] = {}
    for name in ("points", "confuser_points"):
        points = getattr(annotation, name)
        far = np.linalg.norm(points - centre, axis=1) > radius
        if not far.all():
            kept[name] = points[far]
    return annotation.changed(**kept) if kept else annotation


def _unrepeated(own: np.ndarray, imported: np.ndarray) -> np.ndarray:
    """Which rows of the two lists to keep: all but the imported points that are there already.

    Within one list a place may recur, as one object may lie at the very centre of another.
    """
    known = set(map(tuple, own.tolist()))
    return np.array([True] * len(own) + [tuple(p) not in known for p in imported.tolist()], bool)
