import tracemalloc

import numpy as np
import pytest
import rasterio
import tifffile

from boostviz.data.files import decoded
from boostviz.data.image_files import load_image, load_planes, tiff_array
from boostviz.errors import BoostvizError
from boostviz.threads import parallel_map
from boostviz.window import Window
from tests.data.test_image import scene


def north_up(west, north, size):
    return rasterio.Affine(size, 0, west, 0, -size, north)


UTM = {"crs": "EPSG:32617", "transform": north_up(404_000, 3_285_000, 0.25)}


def write_geotiff(path, pixels, mask=None, **options):
    height, width, count = pixels.shape
    profile = {"width": width, "height": height, "count": count, "dtype": pixels.dtype}
    with rasterio.open(path, "w", "GTiff", **profile, **(UTM | options)) as file:
        file.write(np.moveaxis(pixels, -1, 0))
        if mask is not None:
            file.write_mask(mask)
    return path


@pytest.fixture
def in_windows(monkeypatch):
    """Small files take the path of huge ones."""
    monkeypatch.setattr(tiff_array, "_WHOLE_BYTES", 0)


@pytest.mark.parametrize("bands", [1, 3, 6])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"interleave": "band"},
        {"compress": "lzw", "predictor": 2, "blockysize": 7},
        {"compress": "deflate", "interleave": "band", "blockysize": 1},
        {"tiled": True, "blockxsize": 32, "blockysize": 48, "endianness": "big"},
        {
            "tiled": True,
            "blockxsize": 64,
            "blockysize": 16,
            "compress": "zstd",
            "interleave": "band",
        },
        {"tiled": True, "blockxsize": 32, "blockysize": 32, "sparse_ok": True, "bigtiff": "yes"},
    ],
)
def test_windows_equal_the_whole(tmp_path, in_windows, options, bands):
    pixels = scene(bands=bands) * np.uint16(19)
    pixels[32:64, :64] = 0
    image = load_image(write_geotiff(tmp_path / "a.tif", pixels, **options))
    windows = [*Window.whole(image.shape).tiles(37), Window(89, 139, 90, 140), Window(5, 5, 5, 9)]
    for window, block in zip(windows, parallel_map(image.read_stored, windows), strict=True):
        np.testing.assert_array_equal(block, pixels[window.slices])


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"tile": (16, 16)}])
def test_windows_of_a_stack(tmp_path, in_windows, options):
    stack = np.random.default_rng(0).integers(0, 4000, (3, 2, 30, 40), dtype=np.uint16)
    tifffile.imwrite(tmp_path / "a.ome.tif", stack, metadata={"axes": "TCYX"}, **options)
    block = load_planes(tmp_path / "a.ome.tif")[2].read_stored(Window(3, 7, 25, 33))
    np.testing.assert_array_equal(block, np.moveaxis(stack[2, :, 3:25, 7:33], 0, -1))


@pytest.mark.parametrize("windowed", [False, True])
def test_a_jpeg_orthomosaic_with_a_mask_and_overviews(tmp_path, request, windowed):
    if windowed:
        request.getfixturevalue("in_windows")
    mask = np.tri(90, 140, dtype=bool)
    options = {"compress": "jpeg", "photometric": "ycbcr", "tiled": True}
    ramps = np.dstack([*np.mgrid[:90, :140], np.full((90, 140), 200)]).astype(np.uint8)
    path = write_geotiff(tmp_path / "a.tif", ramps, mask, **options)
    with rasterio.open(path, "r+") as file:
        file.build_overviews([2, 4])
    with rasterio.open(path) as file:
        expected = np.moveaxis(file.read(), 0, -1)
    image = load_image(path)
    np.testing.assert_array_equal(np.isfinite(image.read()[..., 0]), mask)
    np.testing.assert_allclose(image.read_stored(), expected, atol=5)


@pytest.mark.parametrize("dtype, value", [("uint8", 0), ("int16", -9999), ("float32", -3.4e38)])
def test_no_data_must_be_in_every_band(tmp_path, dtype, value):
    pixels = scene().astype(dtype)
    pixels[:30], pixels[40, 40, 0] = value, value
    image = load_image(write_geotiff(tmp_path / "a.tif", pixels, nodata=value))
    assert np.isnan(image.read()[:30]).all() and np.isfinite(image.read()[30:]).all()
    assert image.value_range == (0, 199)


def test_a_striped_file_is_read_in_bounded_memory(tmp_path, in_windows, monkeypatch):
    monkeypatch.setattr(decoded, "BUDGET", 2**20)
    pixels = np.zeros((6000, 6000), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", pixels, compression="zlib", rowsperstrip=16)
    image = load_image(tmp_path / "a.tif")
    tracemalloc.start()
    for top in range(0, 6000, 500):
        assert image.read(Window(top, top, top + 200, top + 200)).shape == (200, 200, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pixels.nbytes / 4


@pytest.mark.parametrize("options", [{}, {"compression": "zlib", "tile": (32, 32)}])
def test_a_window_past_the_cut_is_an_error(tmp_path, in_windows, options):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, scene(), **options)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(BoostvizError, match=r"a\.tif: cannot be read"):
        load_image(path).read()
