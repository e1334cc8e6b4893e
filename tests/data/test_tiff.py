import os
import tracemalloc

import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile

from boostviz.boundaries.map_files import load_boundary_map
from boostviz.data.files import decoded
from boostviz.data.image_files import load_image, load_planes, tiff_pixels
from boostviz.errors import BoostvizError
from boostviz.threads import parallel_map
from boostviz.window import Window
from tests.data.test_image import scene

RAMPS = np.dstack([*np.mgrid[:90, :140], np.full((90, 140), 200)]).astype(np.uint8)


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


def limit_decoded(monkeypatch, budget):
    decoded.remembered.cache_clear()
    monkeypatch.setattr(decoded, "BUDGET", budget)
    monkeypatch.setattr(decoded._arrays, "_Cache__maxsize", budget)


@pytest.fixture
def in_windows(monkeypatch):
    """Small files take the path of huge ones."""
    monkeypatch.setattr(tiff_pixels, "_WHOLE_BYTES", 0)
    monkeypatch.setattr("boostviz.data.image.pixels._BLOCK_AREA", 40 * 40)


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
    path = write_geotiff(tmp_path / "a.tif", RAMPS, mask, **options)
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


@pytest.mark.parametrize(
    "bands, options",
    [
        (3, {"compress": "jpeg"}),
        (3, {"compress": "jpeg", "photometric": "minisblack"}),
        (3, {"compress": "jpeg", "interleave": "band"}),
        (4, {"compress": "jpeg", "photometric": "rgb"}),
        (2, {"compress": "jpeg", "tiled": True}),
        (3, {"compress": "lerc_deflate"}),
        (3, {"compress": "webp", "webp_lossless": True}),
    ],
)
def test_gdals_compressions_keep_their_bands(tmp_path, in_windows, bands, options):
    pixels = np.dstack([RAMPS, RAMPS])[..., :bands]
    image = load_image(write_geotiff(tmp_path / "a.tif", pixels, **options))
    np.testing.assert_allclose(image.read_stored(), pixels, atol=5)


@pytest.mark.parametrize("mode", ["YCbCr", "CMYK", "1"])
@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_every_page_reads_as_it_looks(tmp_path, mode, compression):
    first, second = (PIL.Image.fromarray(a).convert(mode) for a in (RAMPS, 255 - RAMPS))
    first.save(tmp_path / "a.tif", compression=compression, save_all=True, append_images=[second])
    looks = np.atleast_3d(second.convert("L" if mode == "1" else "RGB"))
    np.testing.assert_allclose(load_planes(tmp_path / "a.tif")[1].read_stored(), looks, atol=3)


def test_one_bit_with_white_as_zero(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.eye(9, dtype=bool), photometric="miniswhite")
    np.testing.assert_array_equal(load_image(tmp_path / "a.tif").read()[..., 0], 1 - np.eye(9))
    np.testing.assert_array_equal(load_boundary_map(tmp_path / "a.tif"), np.eye(9))


@pytest.mark.parametrize("kind", ["lerc", "sidecar", "alpha after five bands"])
def test_each_way_to_mask_pixels(tmp_path, kind):
    path, shown = tmp_path / "a.tif", ~np.tri(90, 140, dtype=bool)
    pixels = scene(bands=5).astype(np.float32)
    if kind == "lerc":
        write_geotiff(path, np.where(shown[..., None], pixels, np.nan), compress="lerc")
    elif kind == "sidecar":
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
            write_geotiff(path, pixels, shown)
    else:
        tags = {"photometric": "minisblack", "planarconfig": "contig"}
        tifffile.imwrite(path, np.dstack([pixels, shown]), extrasamples=[0, 0, 0, 0, 2], **tags)
    np.testing.assert_array_equal(np.isfinite(load_image(path).read()), np.dstack([shown] * 5))


def test_a_named_channel_is_never_transparency(tmp_path):
    channels = np.stack([scene()[..., 0], ~np.tri(90, 140, dtype=bool) * np.uint8(255)])
    tifffile.imwrite(tmp_path / "a.ome.tif", channels, metadata={"axes": "CYX"})
    image = load_image(tmp_path / "a.ome.tif")
    assert (image.channels, image.may_lack_data) == (2, False)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_every_series_is_read_with_its_own_calibration(tmp_path, compression):
    parts = {"well": scene(shape=(20, 20)), "field": scene(), "label image": scene(shape=(50, 50))}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for microns, (name, pixels) in enumerate(parts.items(), 2):
            about = {"Name": name, "PhysicalSizeX": microns}
            file.write(pixels, compression=compression, metadata=about)
    planes = load_planes(tmp_path / "a.ome.tif")
    assert [(p.frame, p.pixel_size) for p in planes] == [(0, 2e-6), (1, 3e-6)]
    np.testing.assert_array_equal(planes[1].read_stored(), parts["field"])


def test_a_thumbnail_page_is_no_image(tmp_path):
    picture = PIL.Image.fromarray(RAMPS)
    picture.save(tmp_path / "a.tif", save_all=True, append_images=[picture.resize((31, 20))])
    assert load_image(tmp_path / "a.tif").shape == (90, 140)


def test_a_striped_file_is_read_in_bounded_memory(tmp_path, in_windows, monkeypatch):
    limit_decoded(monkeypatch, 2**20)
    pixels = np.tile(np.eye(20, dtype=np.uint8) * 99, (300, 300))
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


@pytest.mark.parametrize("kept_bytes", [0, 2**20])
def test_a_plain_file_is_read_as_it_is_now(tmp_path, monkeypatch, kept_bytes):
    monkeypatch.setattr(tiff_pixels, "_KEPT_BYTES", kept_bytes)
    path, window = tmp_path / "a.tif", Window(10, 20, 50, 70)
    for day, pixels in enumerate((RAMPS, RAMPS[::-1])):
        tifffile.imwrite(tmp_path / "new.tif", pixels)
        os.utime((tmp_path / "new.tif").replace(path), (0, day * 86_400))
        np.testing.assert_array_equal(load_image(path).read_stored(window), pixels[window.slices])
    image = load_image(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(BoostvizError, match="cut short"):
        image.read_stored(window)
