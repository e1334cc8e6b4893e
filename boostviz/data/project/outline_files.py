"""Outlines as a project's JSON files hold them. Places are x, y and then z."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt

from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.annotations.outline import Outline
from boostviz.data.files.reading import check_fits, read_bytes
from boostviz.data.project.json_files import Point, write_json


class StoredOutline(BaseModel):
    corner: list[int] = Field(min_length=2, max_length=3)
    sides: list[PositiveInt] = Field(min_length=2, max_length=3)
    runs: list[NonNegativeInt]  # of the box's pixels, row by row: outside and inside in turn

    @classmethod
    def of(cls, outline: Outline) -> Self:
        changes = np.flatnonzero(np.diff(outline.pixels.ravel(), prepend=False))
        runs = np.diff(changes, prepend=0, append=outline.pixels.size).tolist()
        return cls(
            corner=list(outline.origin[::-1]), sides=list(outline.pixels.shape[::-1]), runs=runs
        )

    def restored(self) -> Outline:
        fits = len(self.corner) == len(self.sides) and sum(self.runs) == math.prod(self.sides)
        if not (fits and any(self.runs[1::2])):
            raise ValueError("an outline's pixels do not fill its box")
        pixels = np.repeat(np.arange(len(self.runs)) % 2 == 1, self.runs)
        return Outline(tuple(self.corner[::-1]), pixels.reshape(self.sides[::-1]))


class _OutlineFile(BaseModel):
    # Each with its point, so that the table of points can be edited by hand.
    outlines: list[tuple[Point, StoredOutline]]


def check_boxes(path: Path, outlines: Iterable[StoredOutline]) -> None:
    boxes = sum(math.prod(outline.sides) for outline in outlines)
    check_fits(path, boxes, "Restore the file from a backup.")


def write_outlines(path: Path, annotation: ObjectAnnotation) -> None:
    pairs = zip(annotation.points.tolist(), annotation.outlines, strict=True)
    stored = [((x, y), StoredOutline.of(outline)) for (y, x), outline in pairs if outline]
    write_json(path, _OutlineFile(outlines=stored))


def read_outlines(path: Path, points: np.ndarray) -> np.ndarray:
    """The outline of each of the points, or None."""
    stored = _OutlineFile.model_validate_json(read_bytes(path)).outlines
    check_boxes(path, (outline for _, outline in stored))
    by_point = {(y, x): outline.restored() for (x, y), outline in stored}
    return np.array([by_point.get((y, x)) for y, x in points.tolist()], object)
