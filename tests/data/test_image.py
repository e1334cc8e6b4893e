import pickle

import dask.array as da
import numpy as np
import pytest
import zarr

from boostviz.data.image import as_image, as_planes, join_channels, sampling
from boostviz.errors import BoostvizError
from boostviz.window import Window

STORAGES = {
    "12 in 16": lambda a: a.astype(np.uint16) * 16,
    "16": lambda a: a.astype(np.uint16) * 257,
    "stretched to 12": lambda a: np.rint(a * (4095 / 255)).astype(np.uint16),
    "12 as fractions": lambda a: (a * (4095 / 255)).astype(np.uint16) / np.float32(4095),
    "unscaled 16": lambda a: a.astype(np.uint16),
    "int32": lambda a: a.astype(np.int32),
    "float32 to 1": lambda a: a.astype(np.float32) / 255,
    "float32 by reciprocal": lambda a: a * np.float32(1 / 255),
    "float64 to 1": lambda a: a / 255,
    "float32 to 255": lambda a: a.astype(np.float32),
    "float64 to 255": lambda a: a.astype(float),
    "channels first": lambda a: np.moveaxis(a, -1, 0).copy(),
    "opaque": lambda a: np.dstack([a, np.full(a.shape[:2], 255, np.uint8)]),
    "dask": lambda a: da.from_array(a, (40, 50, 1)),
    "zarr": lambda a: zarr.array(a, chunks=(40, 50, 3)),
}


def scene(low=10, high=200, bands=3, shape=(90, 140)):
    return np.random.default_rng(0).integers(low, high, (*shape, bands), dtype=np.uint8)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("levels", [(10, 200), (0, 4), (230, 250)])
def test_every_storage_reads_bit_for_bit_alike(storage, levels):
    pixels = scene(*levels)
    read = as_image(STORAGES[storage](pixels)).read()
    assert read.dtype == np.float32
    np.testing.assert_array_equal(read, as_image(pixels).read())


def test_white_follows_the_scene_but_not_a_hot_pixel():
    pixels = scene().astype(np.uint16)
    pixels[::45, ::70] = 60_000
    assert as_image(pixels).value_range == (0, 199)


def test_blank_noise_is_not_blown_up_but_a_drawing_is_white():
    assert as_image(scene(0, 3)).read().max() < 0.05
    assert as_image(np.eye(50, dtype=np.uint8) * 255).read().max() == 1
    assert as_image(np.eye(50, dtype=bool)).read().max() == 1


@pytest.mark.parametrize("offset, gain", [(30_000, 1), (-100, 1), (0, 1e-9), (0, 1e60), (-1e9, 1)])
def test_pedestals_negatives_and_odd_units_keep_their_contrast(offset, gain):
    values = offset + gain * np.random.default_rng(0).uniform(0, 300, (80, 80))
    read = as_image(values).read()
    assert read.min() >= 0
    assert read.max() == pytest.approx(1, abs=0.01)
    assert np.ptp(read) > 0.24


@pytest.mark.parametrize("value", [0, 7, 255, 0.3, -2.0, np.nan])
def test_constant_images_read(value):
    read = as_image(np.full((3, 1), value)).read()
    assert read.shape == (3, 1, 1)
    assert np.isnan(read).all() if np.isnan(value) else (read >= 0).all() and (read <= 1).all()


def test_turning_or_mirroring_leaves_the_levels():
    pixels = np.random.default_rng(1).gamma(2, 100, (301, 524))
    ranges = {as_image(a).value_range for a in (pixels, np.rot90(pixels), pixels[::-1], pixels.T)}
    assert len(ranges) == 1


def test_a_huge_image_is_sampled_in_blocks_as_it_is_in_memory(monkeypatch):
    monkeypatch.setattr(sampling, "SMALL_AREA", 10_000)
    pixels = np.random.default_rng(1).gamma(2, 100, (900, 1100)).astype(np.float32)
    sizes = []

    class Watched:
        shape = pixels.shape

        def __getitem__(self, key):
            sizes.append(pixels[key].size)
            return pixels[key]

    window = Window(100, 200, 150, 300)
    np.testing.assert_array_equal(as_image(Watched()).read(window), as_image(pixels).read(window))
    assert sum(sizes) < pixels.size / 5


def test_grey_saved_in_colour_is_grey_unless_one_pixel_is_not():
    grey = scene(bands=1)
    colour = np.repeat(grey, 3, axis=2)
    np.testing.assert_array_equal(as_image(colour).read(), as_image(grey[..., 0]).read())
    assert as_image(colour).with_channels(3).read().shape == colour.shape
    assert as_image(grey).with_channels(3).channels == 1
    colour[0, 0, 1] += 1
    assert as_image(colour).channels == 3


def test_transparent_and_nan_pixels_have_no_data_and_set_no_levels():
    pixels = np.dstack([scene(), np.full((90, 140), 255, np.uint8)])
    pixels[:20] = 255, 255, 255, 0
    floats = pixels[..., :3] / 255
    floats[:10, :, 1], floats[10:20] = np.nan, np.inf
    image = as_image(pixels)
    assert (image.channels, image.may_lack_data, image.value_range) == (3, True, (0, 199))
    assert np.isnan(image.read()[:20]).all() and np.isfinite(image.read()[20:]).all()
    np.testing.assert_array_equal(as_image(floats).read(), image.read())
    assert not as_image(floats[20:]).may_lack_data


def test_a_fourth_band_with_detail_is_a_channel():
    assert as_image(scene(0, 255, bands=4)).channels == 4
    assert as_image(np.full((9, 9, 4), 255, np.uint8)).with_channels(4).read().shape == (9, 9, 4)


def test_saturated_spots_are_a_channel_and_hide_nothing():
    spots = np.zeros((90, 140, 1), np.uint8)
    spots[::9, ::9] = 255
    for bands in (1, 3):
        image = as_image(np.dstack([scene(bands=bands), spots]))
        assert (image.channels, image.may_lack_data) == (bands + 1, False)
    assert join_channels([scene()[..., 0], 255 - spots[..., 0]]).channels == 2


def test_split_channels_join_and_stacks_split():
    pixels = scene(bands=5)
    joined = join_channels([da.from_array(pixels[..., band]) for band in range(5)])
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(joined)).read(), as_image(pixels).read()
    )
    planes = as_planes(np.stack([np.moveaxis(pixels, -1, 0)] * 2), channel_axis=1)
    assert [(plane.frame, plane.channels) for plane in planes] == [(0, 5), (1, 5)]
    np.testing.assert_array_equal(planes[1].read_stored(), pixels)
    with pytest.raises(BoostvizError, match="140x80 and 140x90"):
        join_channels([pixels, pixels[:80]])


@pytest.mark.parametrize("shape", [(5,), (0, 4), (6, 20, 20, 3), (2, 2_000_000)])
def test_other_shapes_are_refused(shape):
    with pytest.raises(BoostvizError):
        as_image(np.broadcast_to(0, shape))


def test_too_much_at_once_is_refused_while_windows_work():
    image = as_image(np.broadcast_to(np.uint8(9), (40_000, 40_000)), name="vast")
    assert image.read(Window(39_990, 0, 40_010, 5)).shape == (10, 5, 1)
    with pytest.raises(BoostvizError, match=r"vast.*limit"):
        image.read()


def test_a_failing_lazy_array_raises_the_one_error():
    broken = da.zeros((9, 9)).map_blocks(lambda block: 1 // 0, dtype=float, meta=np.empty((0, 0)))
    with pytest.raises(BoostvizError, match="lazy: cannot be read"):
        as_image(broken, name="lazy").read()
