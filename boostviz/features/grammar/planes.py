"""The named planes that programs read: an image's brightness, its bands and users' channels."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from boostviz.errors import BoostvizError
from boostviz.features.channels import extra_channel
from boostviz.features.grammar.program import Program
from boostviz.features.grammar.rules import INPUT


@dataclass(frozen=True)
class PlaneSet:
    """`I` is the mean of the bands. If there are several, they are `I[0]`, `I[1]` and so on."""

    channels: int = 1
    extra: tuple[str, ...] = ()

    @property
    def bands(self) -> list[str]:
        return [f"{INPUT}[{band}]" for band in range(self.channels)] if self.channels > 1 else []

    @property
    def names(self) -> list[str]:
        return [INPUT, *self.bands, *self.extra]

    @property
    def reach(self) -> int:
        return max((extra_channel(name).reach for name in self.extra), default=0)

    def check(self) -> None:
        """Refuse extra channels that are not registered, or that hide another plane."""
        for name in self.extra:
            extra_channel(name)
            if self.names.count(name) > 1:
                raise BoostvizError(
                    f"Two planes are named {name!r}. Give the channel another name."
                )

    def compute(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        """The planes of float32 (channels, h, w) pixels."""
        brightness = reduce(np.add, pixels) / np.float32(len(pixels))
        extra = [extra_channel(name).compute(pixels).astype(np.float32) for name in self.extra]
        return dict(zip(self.names, [brightness, *pixels[: len(self.bands)], *extra], strict=True))

    def draw(self, rng: np.random.Generator) -> Program:
        """What one `I` of the grammar reads. Colour comes as a band, or two bands' contrast."""
        if self.extra and rng.random() < 1 / 3:
            return Program(self.extra[rng.integers(len(self.extra))])
        chance = rng.random()
        if not self.bands or chance < 1 / 2:
            return Program(INPUT)
        first, second = (Program(self.bands[k]) for k in rng.permutation(self.channels)[:2])
        return first if chance < 3 / 4 else Program("normDiff", (first, second))
