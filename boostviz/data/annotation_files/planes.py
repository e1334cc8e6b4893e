"""Which plane of a stack a mark lies on."""

from collections.abc import Mapping

import numpy as np

from boostviz.data.image import Image
from boostviz.errors import BoostvizError

FRAME = "frame"  # boostviz's own number for a plane, which runs through all of a stack's axes


def _frames(positions: Mapping[str, np.ndarray], image: Image, source: object) -> np.ndarray:
    """The frame of each mark on a stack, from its positions along the axes, counted from 0.

    The keys are `FRAME` alone, or "T" and "Z", or other names in the order of the image's axes.
    """
    axes = image.stack_axes
    if list(positions) == [FRAME]:
        axes = {FRAME: int(np.prod(list(axes.values())))}
    names = list(positions)
    by_name = set(axes) <= set(names)
    for name in positions:  # a position that is 0 throughout needs no axis of its own
        if len(names) > len(axes) and not (positions[name].any() or (by_name and name in axes)):
            names.remove(name)
    if len(names) != len(axes):
        raise BoostvizError(
            f"{source}: does not say which plane each mark is on, and {image.name} is a stack "
            f"({_sizes(axes)}). Add a frame column, counted from 0, or use --pages-as-channels."
        )
    indices = np.array([positions[name] for name in (axes if by_name else names)], int)
    for own, (name, length) in zip(indices, axes.items(), strict=True):
        if len(strays := own[(own < 0) | (own >= length)]):
            raise BoostvizError(
                f"{source}: has a mark at {name} {strays[0]}, counted from 0, but {image.name} has "
                f"only {_sizes(image.stack_axes)} planes. Use the file made for this image."
            )
    return np.ravel_multi_index(tuple(indices), tuple(axes.values()))


def rows_by_frame(
    positions: Mapping[str, np.ndarray], count: int, image: Image, source: object
) -> dict[int | None, list[int]]:
    """The indices of `count` marks, by `Image.frame`."""
    if image.frame is None or not count:
        planes = len(set(zip(*positions.values(), strict=True)))
        if planes > 1:
            raise BoostvizError(
                f"{source}: has marks in {planes} frames, but {image} has one. "
                "Give the whole stack, or remove the column of planes to use every mark."
            )
        return {None: list(range(count))}
    rows: dict[int | None, list[int]] = {}
    for row, frame in enumerate(_frames(positions, image, source).tolist()):
        rows.setdefault(frame, []).append(row)
    return rows


def _sizes(axes: Mapping[str, int]) -> str:
    return " by ".join(map(str, axes.values()))
