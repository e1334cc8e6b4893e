"""The outliner's compiled loops and short cuts, against plain references."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, label, map_coordinates

from boostviz import as_image
from boostviz.boosting.losses import sigmoid
from boostviz.features.filters import blur
from boostviz.learning.forest import Forest
from boostviz.objects.outlines.boosted import ASKED, FINE, ROUGH, STEEP, rough_outlines
from boostviz.objects.outlines.channel_kernels import PIXELWISE, WHOLE_OBJECT
from boostviz.objects.outlines.channels import PatchChannels
from boostviz.objects.outlines.claims import Claims, share_out
from boostviz.objects.outlines.patches import Patches
from tests.objects.outlines.clumps import SIZE, clump_model, clumps, outlined, painted


@pytest.mark.parametrize(("size", "taps"), [(9, 1), (30, 2), (200, 4)])
def test_a_patchs_pixel_is_the_mean_of_points_within_it(size, taps):
    image = as_image(np.random.default_rng(0).integers(0, 255, (50, 70, 3), np.uint8))
    patches = Patches(ROUGH, np.array([(20.3, 41.6), (0, 69)]), np.full(2, size, float))
    within = patches.steps[0] * ((np.arange(taps) + 0.5) / taps - 0.5)
    for lines, patch in zip(patches.places, patches.read(image), strict=True):
        places = np.meshgrid(*(lines[..., None] + within).reshape(2, -1), indexing="ij")
        points = map_coordinates(image.read()[..., 1], places, order=1, mode="nearest")
        expected = points.reshape(ROUGH.side, taps, ROUGH.side, taps).mean(axis=(1, 3))
        np.testing.assert_allclose(patch[1], expected, atol=1e-5)


def plain_channels(pixels, size, rough):
    """Of one patch, which is (bands, side, side)."""

    def mean(values, weights):
        return (values * weights).sum(axis=(-2, -1), keepdims=True) / weights.sum()

    def so_far(values):
        most, steps = values.copy(), FINE.offsets - 1.2 * outwards + FINE.middle
        for _ in range(FINE.side):
            most = np.maximum(most, most[*np.rint(steps).astype(int)])
        return most

    held, near = sigmoid(rough), np.exp(-2 * FINE.radii**2)
    fine, outwards = blur(pixels, 0.7), FINE.offsets / np.hypot(*FINE.offsets)
    inside, outside = mean(fine, held**2), mean(fine, near * (1 - held) ** 2)
    apart = np.square(fine - inside).mean(axis=0)
    spread = np.sqrt(mean(apart, near)) + 0.004
    dy, dx = np.gradient(fine, axis=(1, 2))
    edges = np.sqrt((dy**2 + dx**2).mean(axis=0)) / spread
    normal = np.angle(mean((dx + 1j * dy) ** 2, blur(held, 1.5)).sum()) / 2
    turned = (FINE.offsets[1] + 1j * FINE.offsets[0]) / FINE.length * np.exp(-1j * normal)
    light, own = fine.mean(axis=0), inside.mean()
    darkest, brightest = blur(light, 1.5).min(), blur(light, 1.5).max()
    likeness = ((pixels - outside) * (inside - outside)).mean(axis=0)
    likeness /= np.square(inside - outside).mean() + (spread / 4) ** 2
    even, smooth, relief = blur(likeness, 0.7), blur(likeness, 1.5), (light - own) / spread
    (down, right), soft, least = np.gradient(smooth), blur(even, 0.7), -so_far(-even)
    yy, xx = (np.roll(soft, 1, axis) + np.roll(soft, -1, axis) - 2 * soft for axis in (0, 1))
    xy = np.gradient(np.gradient(soft, axis=0), axis=1)
    crest, valley = np.linalg.eigvalsh(np.array([[yy, xy], [xy, xx]]).T).T
    return [
        *(rough, FINE.radii, abs(turned.imag), abs(turned.real), np.log(light + 0.03), relief),
        (light - darkest) / (abs(own - darkest) + 0.004),
        (brightest - light) / (abs(brightest - own) + 0.004),
        *(likeness, smooth, np.flip(smooth), np.sqrt(apart) / spread),
        *(edges, blur(edges, 1.5), np.flip(blur(edges, 1.5))),
        down * outwards[0] + right * outwards[1],
        abs(down * outwards[1] - right * outwards[0]),
        *(valley, crest, least, even - least, so_far(edges), so_far(valley)),
        *(np.log(size), np.log(spread), np.log((darkest + 0.004) / (own + 0.004))),
        *(mean(edges, held * (1 - held)), mean(edges, held**4), mean(even - least, 1 - held)),
        *((fine - inside) / spread - relief if len(pixels) > 1 else ()),
    ]


@pytest.mark.parametrize("bands", [1, 3])
def test_channels_are_the_plain_formulas(bands):
    noise = np.random.default_rng(0).normal(size=(2, bands, FINE.side, FINE.side))
    oval = np.hypot(FINE.offsets[0] - FINE.offsets[1] / 2, FINE.offsets[1]) < 10
    # The noise fades, since the two treat the patch's border in different ways.
    noise = gaussian_filter(noise, 1, axes=(2, 3)) * (FINE.radii < 0.6)
    pixels = (0.2 + 0.4 * oval + 0.15 * noise).clip(0).astype(np.float32)
    rough, sizes = np.tile(20 * (0.4 - FINE.radii), (2, 1, 1)), np.array([12.0, 40.0])
    planes = PatchChannels(bands, FINE).stack(pixels, sizes, rough, 5).planes
    scales = [*(PIXELWISE | WHOLE_OBJECT).values(), *[(100, 128)] * (bands > 1) * bands]
    expected = plain_channels(pixels[1], sizes[1], rough[1])
    for plane, values, (gain, offset) in zip(planes, expected, scales, strict=True):
        wanted = np.broadcast_to(values * gain + offset, rough.shape[1:]).clip(0, 255)
        np.testing.assert_allclose(plane[-43:-5, 5:-5][3:-3, 3:-3], wanted[3:-3, 3:-3], atol=1.5)


def test_the_lattice_gives_nearly_the_outlines_of_scoring_every_pixel():
    (pixels, labels), outliner = clumps(9), clump_model().outliner
    image, points = clump_model().matched(as_image(pixels)), outlined(labels).points
    seen, fine = Patches(ROUGH, points, np.full(len(points), SIZE, float)), outliner.fine
    patches, rough = rough_outlines(outliner.rough, seen.read(image), seen)
    given = patches.read(image), patches.sizes, rough
    field = fine.field(*given)
    every = Forest.of(fine.table, fine.rounds).margins(
        field, *fine.instances(field, np.arange(rough.size))
    )
    differ = (fine.margins(*given, ASKED, STEEP).ravel() > 0) != (every > 0)
    assert differ.sum() < 0.02 * np.sum(every > 0) < np.sum((rough.ravel() > 0) != (every > 0))


def test_each_object_keeps_the_largest_piece_of_what_it_claims_most_strongly():
    rng, corners = np.random.default_rng(0), [(0, 0), (5, 7), (9, 1), (30, 30), (2, 12)]
    planes, parts = np.zeros((len(corners), 45, 45), np.float32), []
    for plane, (y, x) in zip(planes, corners, strict=True):
        plane[y : y + 11, x : x + 13] = box = rng.normal(0.4, 1, (11, 13)).clip(0)
        place = np.array([(y, x, y + 11, x + 13)]), np.array([(y + 5.0, x + 6.0)])
        parts.append(Claims(box.astype(np.float32).ravel(), np.zeros(1, int), *place))
    claims = Claims.join(parts[::-1], np.arange(len(parts))[::-1, None])
    for number, outline in enumerate(share_out(claims, drop_repeats=False)):
        pieces = label((planes.argmax(axis=0) == number) & (planes[number] > 0))[0]
        largest = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()
        np.testing.assert_array_equal(painted([outline], largest.shape), largest)
        assert outline.shape == tuple(1 + np.ptp(np.argwhere(largest), axis=0))


def test_an_object_that_loses_every_pixel_keeps_its_strongest():
    boxes, strengths = np.array([(0, 0, 4, 4), (1, 1, 2, 3)]), np.float32([3] * 16 + [1, 2])
    _, lost = share_out(Claims(strengths, np.array([0, 16]), boxes, np.ones((2, 2))), False)
    assert (lost.origin, lost.pixels.tolist()) == ((1, 2), [[True]])
