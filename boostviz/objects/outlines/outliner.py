"""What every way of outlining offers: the objects' points and sizes in, their outlines out."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np

from boostviz.data.annotations.outline import Outline
from boostviz.data.image import Image
from boostviz.learning.model_file import Stored
from boostviz.objects.outlines.claims import Claims, claims_of, give_up_gaps, share_out
from boostviz.objects.outlines.patches import Patches, neighbourhoods
from boostviz.results.table import Detections
from boostviz.threads import parallel_map

_OBJECTS_AT_ONCE = 48


class Outliner(ABC):
    """Decides, for one object at a time, which of the pixels round it belong to it."""

    # Whether a detection goes if a more confident one has much the same outline.
    drops_repeats: ClassVar[bool]

    @abstractmethod
    def margins_round(
        self, image: Image, points: np.ndarray, sizes: np.ndarray
    ) -> tuple[Patches, np.ndarray]:
        """A patch for each object, and its float32 (n, side, side) margins: positive inside."""

    @abstractmethod
    def store(self) -> Stored | None:
        """What the model file keeps of it."""

    def outline(
        self, image: Image, found: Detections, size: float, detecting: bool = False
    ) -> Detections:
        """The table with its `outline` column filled.

        `size` is the length of the objects that have none in the table. Unless `detecting`,
        every row stays.
        """
        outlines: list[Outline | None] = []
        if len(found):
            claims = self._claims(image, found.points, sizes_of(found, size))
            outlines = share_out(claims, detecting and self.drops_repeats)
        table = found.with_columns({"outline": np.array(outlines, object)})
        kept = np.array([outline is not None for outline in outlines], bool)
        return replace(table.select(kept), deleted=found.deleted)

    def _claims(self, image: Image, points: np.ndarray, sizes: np.ndarray) -> Claims:
        # The last bits of a point may depend on the window in which it was found.
        points, sizes = (values.astype(np.float32).astype(float) for values in (points, sizes))

        def claim(group: np.ndarray) -> Claims:
            patches, margins = self.margins_round(image, points[group], sizes[group])
            claims = claims_of(margins, patches, points[group], sizes[group], image.shape)
            if image.may_lack_data:
                give_up_gaps(claims, image)
            return claims

        groups = neighbourhoods(points, _OBJECTS_AT_ONCE)
        return Claims.join(parallel_map(claim, groups), groups)


def sizes_of(found: Detections, usual: float) -> np.ndarray:
    """Each row's own length, or the usual one where it has none."""
    sizes = np.array(found.columns.get("size", np.full(len(found), usual)), float)
    return np.where(sizes > 0, sizes, usual)
