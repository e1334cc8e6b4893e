"""What a model remembers of its training images' looks, to tell when an image is unlike them."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple, Self

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict

from boostviz.data.image import Image
from boostviz.window import Window

_MOST_IMAGES, _CROP, _BANDS = 48, 384, 4
# How far beyond the training images' range an image must lie to be unlike them:
_BRIGHTER = 1.5  # times their white
_LIGHTER = 0.25  # in background, as a share of their white
_COARSER = 0.4  # in grain. Enlarging twofold adds about 1, and shrinking takes 0.3 to 1.4 away


class _Looks(NamedTuple):
    white: float  # in the steps of the data
    background: float
    # Twice: how many octaves stronger the detail is at one scale than at a quarter of that scale.
    fine_grain: float
    coarse_grain: float


class TrainingLooks(BaseModel):
    """The least and the most of each figure, over the training images."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    least: _Looks
    most: _Looks

    @classmethod
    def of(cls, images: Sequence[Image]) -> Self:
        looks = np.array(list(map(_looks, images[:: 1 + len(images) // _MOST_IMAGES])))
        # Levels are known already, so all the images count for them.
        levels = [(image.exposure.white, image.exposure.background) for image in images]
        least, most = (
            _Looks(*end(levels, axis=0).tolist(), *end(looks[:, 2:], axis=0).round(3).tolist())
            for end in (np.min, np.max)
        )
        return cls(least=least, most=most)

    def joined(self, other: Self) -> Self:
        least, most = map(min, self.least, other.least), map(max, self.most, other.most)
        return type(self)(least=_Looks(*least), most=_Looks(*most))

    def differences(self, image: Image, is_stretched: bool = False) -> dict[str, str]:
        """A sentence on `brightness`, and one on `scale`, if the image is unlike them in that.

        If the image `is_stretched` to its own white, the model cannot see that it is brighter.
        """
        own, least, most, found = _looks(image), self.least, self.most, {}
        if is_stretched and own.white > most.white > 0:
            own = own._replace(white=most.white, background=own.background * most.white / own.white)
        slack = _LIGHTER * (most.white - min(0, least.background))
        dim = least.white / _BRIGHTER
        if own.white > _BRIGHTER * most.white > 0:
            times = own.white / most.white
            found["brightness"] = (
                f"It is {times:.1f} times as bright as the brightest training image."
            )
        elif 0 < own.white < dim and (brightest := _brightest(image)) < dim:
            share = max(0, min(own.white, brightest)) / least.white  # white never falls to 0
            found["brightness"] = f"It has {share:.0%} of the dimmest training image's brightness."
        elif not least.background - slack <= own.background <= most.background + slack:
            way = "lighter" if own.background > most.background else "darker"
            found["brightness"] = f"Its background is {way} than any training image's."
        if own.fine_grain == own.coarse_grain == 0:  # a blank image has no scale
            return found
        if max(np.subtract(own, most)[2:]) > _COARSER:
            found["scale"] = "It looks more magnified, or more blurred, than the training images."
        elif max(np.subtract(least, own)[2:]) > _COARSER:
            found["scale"] = "It looks less magnified, or noisier, than the training images."
        return found


def _crops(image: Image) -> Iterator[np.ndarray]:
    """Up to four parts of an image, which between them stand for it."""
    whole = Window.whole(image.shape)
    middles = ([n // 3, 2 * n // 3] if n > 2 * _CROP else [n // 2] for n in whole.shape)
    for row, column in product(*middles):
        yield image.read(Window(row, column, row, column).grown(_CROP // 2).overlap(whole))


def _brightest(image: Image) -> float:
    """In steps. A few objects on an empty field do not set its white, though they are not dim."""
    black, white = image.levels
    most = max(cv2.blur(np.nan_to_num(bands).max(axis=2), (3, 3)).max() for bands in _crops(image))
    return black + float(most) * (white - black)


def _looks(image: Image) -> _Looks:
    """The grain is told from the levels of a Laplacian pyramid."""
    energies = np.zeros(_BANDS)
    for bands in _crops(image):
        grey = bands @ np.full(bands.shape[2], 1 / bands.shape[2], np.float32)
        has_gaps = not np.isfinite(grey).all()
        for level in range(_BANDS):
            smaller = cv2.pyrDown(grey)
            detail = grey - cv2.pyrUp(smaller, dstsize=grey.shape[::-1])
            known, grey = detail[np.isfinite(detail)] if has_gaps else detail, smaller
            energies[level] += cv2.norm(known, cv2.NORM_L2SQR) / known.size if known.size else 0
    energies = energies.clip(1e-12)
    grain = np.log2(energies[2:] / energies[:-2]) / 2
    return _Looks(image.exposure.white, image.exposure.background, *grain.tolist())
