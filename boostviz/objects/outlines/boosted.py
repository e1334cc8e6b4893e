"""The learned outliner: a rough pass finds each object's extent, and a fine one its edge."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from boostviz.data.image import Image
from boostviz.learning.model_file import Stored
from boostviz.objects.outlines.channels import PatchChannels
from boostviz.objects.outlines.outliner import Outliner
from boostviz.objects.outlines.patches import Patches, PatchShape
from boostviz.objects.outlines.stage import DECIDED, Stage

ROUGH, FINE = PatchShape(side=30, length=14), PatchShape(side=38, length=24)
# The best overlap with the true outline comes from taking in pixels at odds a little under even.
LENIENCE = 0.25
ASKED = 3.0  # the fine pass leaves the pixels whose rough margin is further than this from 0
STEEP = 1.0  # where its margins leap from minus this to plus this, it interpolates none
_RESIZING = (0.3, 2.0)  # how much the rough pass may change an object's length


@dataclass(frozen=True, eq=False)
class BoostedOutliner(Outliner):
    rough: Stage
    fine: Stage

    drops_repeats = True

    def margins_round(
        self, image: Image, points: np.ndarray, sizes: np.ndarray
    ) -> tuple[Patches, np.ndarray]:
        seen = Patches(ROUGH, points, sizes)
        patches, rough = rough_outlines(self.rough, seen.read(image), seen)
        margins = self.fine.margins(patches.read(image), patches.sizes, rough, ASKED, STEEP)
        return patches, margins + LENIENCE

    def store(self) -> Stored:
        return {"rough": self.rough.store(), "fine": self.fine.store()}

    @classmethod
    def restore(cls, stored: Stored, bands: int) -> Self:
        return cls(
            Stage.restore(stored["rough"], PatchChannels(bands, ROUGH)),
            Stage.restore(stored["fine"], PatchChannels(bands, FINE)),
        )


def discs(count: int) -> np.ndarray:
    """The margins from which the rough pass starts: a small disc, and no pixel yet decided."""
    margins = np.maximum(16 * (0.25 - ROUGH.radii), 0.5 - DECIDED)
    margins[ROUGH.radii > ROUGH.side / 2 / ROUGH.length] = -DECIDED
    return np.tile(margins, (count, 1, 1))


def rough_outlines(stage: Stage, pixels: np.ndarray, seen: Patches) -> tuple[Patches, np.ndarray]:
    """Fine patches that fit what the rough pass finds in these, and its margins in them."""
    margins = stage.margins(pixels, seen.sizes, discs(len(seen)))
    shifts, lengths = _fit(margins)
    sizes = seen.sizes * (lengths / ROUGH.length).clip(*_RESIZING)
    patches = Patches(FINE, seen.centres + shifts * seen.steps[:, None], sizes)
    return patches, patches.carried(margins, seen)


def _fit(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offset from the middle and the length of what each rough patch holds."""
    held = (0.5 + margins.reshape(len(margins), -1) / 3).clip(0, 1)
    y, x = ROUGH.offsets.reshape(2, -1)
    area, *sums = np.einsum("np,kp->kn", held.astype(float), [y**0, y, x, y * y, x * x, y * x])
    row, column, tall, wide, skew = np.array(sums) * (area >= 1) / np.maximum(area, 1)
    tall, wide, skew = tall - row**2, wide - column**2, skew - row * column
    variance = (wide + tall) / 2 + np.hypot((wide - tall) / 2, skew)
    lengths = 4 * np.sqrt(variance.clip(0))  # as of an ellipse
    return np.column_stack([row, column]), np.where(area >= 1, lengths, ROUGH.length / 2)
