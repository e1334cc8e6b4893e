"""The compiled loops that make a patch's channels, one patch at a time so that it stays in cache.

A patch is set in a frame that repeats its border, and handled as one flat line of pixels, since
rows this short make poor vector code. What a filter carries from the end of one row to the start
of the next stays in the frame.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, uint64

from boostviz.compiled import kernel
from boostviz.features.filters import blur_reach, gaussian
from boostviz.lanes import LANES
from boostviz.lanes.pieces import PIECE, store_pieces

# Each channel, with the gain and the offset that bring it to 8 bits.
PIXELWISE = {
    "rough outline": (16, 128),
    "radius": (200, 0),
    "along the grain": (200, 0),
    "across the grain": (200, 0),
    "brightness": (56, 210),
    "relief": (48, 128),
    "above the darkest": (120, 8),
    "below the brightest": (120, 8),
    "likeness": (90, 80),
    "likeness, smooth": (90, 80),
    "likeness, opposite": (90, 80),
    "difference": (80, 0),
    "edges": (200, 0),
    "edges, smooth": (300, 0),
    "edges, opposite": (300, 0),
    "slope outwards": (400, 128),
    "slope sideways": (800, 0),
    "valley": (700, 80),
    "crest": (700, 176),
    "least likeness so far": (120, 80),
    "rise so far": (300, 0),
    "strongest edge so far": (200, 0),
    "deepest valley so far": (700, 40),
}
# These have one value for a whole patch.
WHOLE_OBJECT = {
    "size": (40, 0),
    "contrast": (40, 230),
    "surroundings": (40, 230),
    "sharpness": (400, 0),
    "texture": (600, 0),
    "crowding": (400, 0),
}
_FIRST_WHOLE, _FIRST_COLOUR = len(PIXELWISE), len(PIXELWISE) + len(WHOLE_OBJECT)

_FAINTEST = np.float32(0.004)  # contrast, as a share of white
_ZERO, _QUARTER, _HALF, _ONE = np.array([0, 0.25, 0.5, 1], np.float32)
_REACH = 4  # of the wider blur
_FINE, _SMOOTH = (
    np.pad(gaussian(sigma, blur_reach(sigma)), _REACH - blur_reach(sigma)).astype(np.float32)
    for sigma in (0.7, 1.5)
)
_vector_kernel = kernel(fastmath=True, error_model="numpy")


class PatchFrame(NamedTuple):
    """What all framed patches of one shape share. Each array has an entry for every pixel."""

    width: int
    sources: np.ndarray  # the pixel of the bare patch that it shows
    order: np.ndarray  # the pixels from the middle outwards
    inwards: np.ndarray  # for each of those, the next one towards the middle
    within: np.ndarray  # 1 in the patch, and 0 in its frame
    near: np.ndarray  # a bell round the middle
    radii: np.ndarray
    down: np.ndarray  # this and `right` are the unit vector that leads away from the middle
    right: np.ndarray


@_vector_kernel
def fill_planes(
    given: np.ndarray, sizes: np.ndarray, frame: PatchFrame, scales: np.ndarray, planes: np.ndarray
) -> None:
    """Write uint8 (n, framed pixels, channels) `planes`.

    `given` is (n, 2 + bands, pixels): the rough margins, their sigmoid, and then the image.
    """
    width, sources, order, inwards, within, near, radii, down, right = frame
    bands, count, row, one = given.shape[1] - 2, len(sources), uint64(width), uint64(1)
    # The channels in their order, with room for a grey image's one colour, and then some scratch.
    v = np.empty((_FIRST_COLOUR + bands + 9, count), np.float32)
    rough, radius, along, across, brightness, relief = v[0], v[1], v[2], v[3], v[4], v[5]
    above, below, likeness, smooth, opposite, apart = v[6], v[7], v[8], v[9], v[10], v[11]
    edges, smooth_edges, opposite_edges, outwards, sideways = v[12], v[13], v[14], v[15], v[16]
    valley, crest, least, rise, strongest, deepest = v[17], v[18], v[19], v[20], v[21], v[22]
    held, inner, outer, grain, band, light = v[-1], v[-2], v[-3], v[-4], v[-5], v[-6]
    even, soft, spare = v[-7], v[-8], v[-9]
    channels = planes.shape[2]
    levels = np.empty((channels, count), np.uint8)
    share, end = float32(1 / bands), count - width - 1
    for index in range(len(given)):
        for i in range(count):
            rough[i], held[i] = given[index, 0, sources[i]], given[index, 1, sources[i]]
        for i in range(count):
            inner[i] = within[i] * held[i] * held[i]
            outer[i] = near[i] * (_ONE - held[i]) * (_ONE - held[i])
            light[i] = apart[i] = edges[i] = likeness[i] = _ZERO
        _blur(held, _SMOOTH, width, spare, grain)

        own = scale = cosine = sine = _ZERO
        for number in range(bands):
            for i in range(count):
                band[i] = given[index, 2 + number, sources[i]]
            fine = v[_FIRST_COLOUR + number]
            _blur(band, _FINE, width, spare, fine)
            inside, outside = _mean(fine, inner), _mean(fine, outer)
            contrast = inside - outside
            own, scale = own + share * inside, scale + share * contrast * contrast
            for i in range(count):
                light[i] += share * fine[i]
                fine[i] -= inside
                apart[i] += share * fine[i] * fine[i]
                likeness[i] += share * contrast * (band[i] - outside)
            for step in range(end - width - 1):
                at = uint64(step) + row + one
                dy, dx = fine[at + row] - fine[at - row], fine[at + one] - fine[at - one]
                edges[at] += share * _QUARTER * (dy * dy + dx * dx)
                cosine += grain[at] * within[at] * (dx * dx - dy * dy)
                sine += grain[at] * within[at] * dy * dx

        # The grain is the way that most edges run.
        normal = _HALF * np.arctan2(sine + sine, cosine)
        sine, cosine = np.sin(normal), np.cos(normal)
        spread = np.sqrt(_mean(apart, near)) + _FAINTEST
        scale += _QUARTER * _QUARTER * spread * spread
        for i in range(count):
            radius[i] = radii[i]
            along[i] = radii[i] * abs(down[i] * cosine - right[i] * sine)
            across[i] = radii[i] * abs(down[i] * sine + right[i] * cosine)
        for i in range(count):
            edges[i], apart[i] = np.sqrt(edges[i]) / spread, np.sqrt(apart[i]) / spread
            # 1 where a pixel has the colour of the inside, and 0 where it has that of the outside.
            likeness[i] /= scale

        _blur(light, _SMOOTH, width, spare, soft)
        darkest = brightest = soft[order[0]]
        for i in range(count):
            value = soft[i] if within[i] else soft[count // 2 + width // 2]
            darkest, brightest = min(darkest, value), max(brightest, value)
        for i in range(count):
            # Borchardt's estimate of a logarithm, as the exact one is not vector code.
            root = np.sqrt(light[i] + float32(0.03))
            brightness[i] = float32(12) * (root - _ONE) / (root + _ONE + float32(4) * np.sqrt(root))
            relief[i] = (light[i] - own) / spread
            above[i] = (light[i] - darkest) / (abs(own - darkest) + _FAINTEST)
            below[i] = (brightest - light[i]) / (abs(brightest - own) + _FAINTEST)
        for number in range(bands if bands > 1 else 0):
            colour = v[_FIRST_COLOUR + number]
            for i in range(count):
                colour[i] = colour[i] / spread - relief[i]

        _blur(likeness, _FINE, width, spare, even)
        _blur(likeness, _SMOOTH, width, spare, smooth)
        _blur(even, _FINE, width, spare, soft)
        _blur(edges, _SMOOTH, width, spare, smooth_edges)
        for i in range(count):
            mirrored = uint64(count - 1 - i)
            opposite[i], opposite_edges[i] = smooth[mirrored], smooth_edges[mirrored]
            outwards[i] = sideways[i] = valley[i] = crest[i] = _ZERO
        for step in range(end - width - 1):
            at = uint64(step) + row + one
            dy, dx = smooth[at + row] - smooth[at - row], smooth[at + one] - smooth[at - one]
            outwards[at] = _HALF * (dy * down[at] + dx * right[at])
            sideways[at] = _HALF * abs(dy * right[at] - dx * down[at])
            # The greater and the lesser eigenvalue of the Hessian.
            dy = _HALF * (soft[at - row] + soft[at + row]) - soft[at]
            dx = _HALF * (soft[at - one] + soft[at + one]) - soft[at]
            twist = soft[at - row - one] + soft[at + row + one]
            twist = _QUARTER * (twist - soft[at - row + one] - soft[at + row - one])
            gap = np.sqrt((dy - dx) * (dy - dx) + twist * twist)
            valley[at], crest[at] = dy + dx + gap, dy + dx - gap

        for at in order[:4]:  # the middle four, which lead to one another
            least[at], strongest[at], deepest[at] = even[at], edges[at], valley[at]
        for step in range(count):
            at, before = order[step], inwards[step]
            least[at] = min(even[at], least[before])
            strongest[at] = max(edges[at], strongest[before])
            deepest[at] = max(valley[at], deepest[before])
        for i in range(count):
            rise[i], outer[i] = even[i] - least[i], within[i] * (_ONE - held[i])
            spare[i], inner[i] = outer[i] * held[i], inner[i] * inner[i]

        whole = (
            np.log(sizes[index]),
            np.log(spread),
            np.log((darkest + _FAINTEST) / (own + _FAINTEST)),
            _mean(edges, spare),
            _mean(edges, inner),
            _mean(rise, outer),
        )
        for channel in range(channels):
            gain, offset = scales[channel, 0], scales[channel, 1] + _HALF
            out, values = levels[channel], v[channel]
            if _FIRST_WHOLE <= channel < _FIRST_COLOUR:
                out[:] = _byte(whole[channel - _FIRST_WHOLE] * gain + offset)
            else:
                for i in range(count):
                    out[i] = _byte(values[i] * gain + offset)
        for pixel in range(0, count, LANES):
            for channel in range(0, channels, PIECE):
                # The last vector of pixels, and the last piece of channels, overlap those before.
                i, first = min(pixel, count - LANES), min(channel, channels - PIECE)
                to = (index * count + i) * channels + first
                store_pieces(levels, first * count + i, count, planes, to, channels)


@kernel(inline="always")
def _byte(value: np.float32) -> np.uint8:
    return np.uint8(np.int32(min(max(value, _ZERO), float32(255))))


@_vector_kernel
def _mean(values: np.ndarray, weights: np.ndarray) -> np.float32:
    total, weight = _ZERO, float32(1e-6)
    for i in range(len(values)):
        total, weight = total + values[i] * weights[i], weight + weights[i]
    return total / weight


@_vector_kernel
def _blur(
    values: np.ndarray, bell: np.ndarray, width: int, spare: np.ndarray, out: np.ndarray
) -> None:
    """The first and last few rows, which lie in the frame, are blurred only along themselves."""
    for step in (width, 1):
        reach = _REACH * step
        for i in range(reach):
            spare[i], spare[uint64(len(out) - 1 - i)] = values[i], values[uint64(len(out) - 1 - i)]
        for i in range(len(out) - 2 * reach):
            total = _ZERO
            for tap in range(2 * _REACH + 1):
                total += bell[tap] * values[uint64(i + tap * step)]
            spare[uint64(i + reach)] = total
        values, spare = spare, out
