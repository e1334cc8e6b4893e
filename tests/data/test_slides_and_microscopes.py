"""Aperio slides, and the files of Zeiss, Nikon and Leica microscopes."""

import pickle
import sys

import numpy as np
import pytest
import tifffile

from boostviz import Window, load_image, load_planes
from boostviz.errors import BoostvizError
from tests.data.microscope_files import write_czi, write_lif, write_nd2

SCENES = np.random.default_rng(0).integers(0, 4096, (2, 2, 3, 2, 20, 30), dtype=np.uint16)
WRITERS = {
    ".czi": lambda path, scenes, *more: write_czi(path, scenes[..., None], *more),
    ".nd2": write_nd2,
    ".lif": write_lif,
}


def write_slide(path, pixels, microns="0.2520", **options):
    """The full image, a thumbnail, a smaller level, the label and the overview, in that order."""
    about = f"Aperio Image Library v12\r\n640x512|AppMag = 40|MPP = {microns}|Left = 25.6"
    common = {"description": about, "metadata": None, "photometric": "rgb"}
    with tifffile.TiffWriter(path) as file:
        file.write(pixels, tile=(256, 256), **common, **options)
        file.write(pixels[:400, :500], **common)
        file.write(pixels[::2, ::2], tile=(256, 256), **common, **options)
        for kind in (1, 9):
            file.write(pixels[:300, :300], subfiletype=kind, **common)
    return path


@pytest.mark.parametrize("microns", ["0.2520", "0,2520"])
def test_a_slide_is_its_finest_level_with_its_pixel_size(tmp_path, microns):
    pixels = np.random.default_rng(0).integers(0, 255, (512, 640, 3), dtype=np.uint8)
    path = write_slide(tmp_path / "a.svs", pixels, microns, compression="zlib")
    image, window = load_image(path), Window(200, 250, 300, 600)
    assert (image.shape, image.pixel_size) == ((512, 640), 0.252e-6)
    np.testing.assert_array_equal(image.read_stored(window), pixels[window.slices])


def test_a_slide_in_ycbcr_has_its_true_colours(tmp_path):
    pink = np.full((512, 640, 3), (156, 136, 181), np.uint8)
    options = {"compression": 33003, "compressionargs": {"mct": False, "codecformat": "j2k"}}
    image = load_image(write_slide(tmp_path / "a.svs", pink, **options))
    assert image.read_stored(Window(0, 0, 1, 1)).tolist() == [[[230, 115, 170]]]


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_scene_time_and_depth_is_a_plane_with_named_channels(tmp_path, suffix):
    scenes = SCENES[:1] if suffix == ".czi" else SCENES  # Zeiss's writer lists no scenes
    path = WRITERS[suffix](tmp_path / f"a{suffix}", scenes, ("DAPI", "GFP"), 0.25e-6, 2e-6)
    planes, window = load_planes(path), Window(3, 4, 15, 27)
    assert planes[0].stack_axes == {"Q": 2, "T": 2, "Z": 3} or suffix == ".czi"
    assert [plane.z for plane in planes] == [0, 1, 2] * 2 * len(scenes)
    assert planes[-1].calibration[:3] == pytest.approx((0.25e-6, 0.25e-6, 2e-6), abs=1e-12)
    assert planes[-1].channel_names == ("DAPI", "GFP")
    expected = np.moveaxis(scenes, 3, -1).reshape(-1, 20, 30, 2)
    for plane, pixels in zip(pickle.loads(pickle.dumps(planes)), expected, strict=True):
        np.testing.assert_array_equal(plane.read_stored(window), pixels[window.slices])


def test_leica_wavelengths_are_channels_and_line_scans_are_passed_over(tmp_path):
    spectrum = SCENES[0, :1, :, :1].copy()
    path = write_lif(tmp_path / "a.lif", [spectrum, spectrum[..., :1, :].copy()], ["A"], 1e-6, 1)
    depth, wavelength = (f'DimID="{code}"'.encode("utf-16-le") for code in (3, 5))
    path.write_bytes(path.read_bytes().replace(depth, wavelength))
    image = load_image(path)
    assert image.channel_names == ("channel 1", "channel 2", "channel 3")
    np.testing.assert_array_equal(image.read_stored(), spectrum[0, :, 0].transpose(1, 2, 0))


def test_tiles_are_stitched_colours_are_rgb_and_no_pixel_size_is_made_up(tmp_path):
    rgb = np.concatenate(SCENES[:, 0, :, 0], axis=2)[..., :45].transpose(1, 2, 0)
    tiles = [rgb[None, None, None, :, part, ::-1] for part in (slice(25), slice(20, 45))]
    zeiss = write_czi(tmp_path / "a.czi", tiles)
    nikon = write_nd2(tmp_path / "a.nd2", [rgb.transpose(2, 0, 1)[None, None, ::-1]], ["RGB"])
    bgr = rgb.transpose(2, 0, 1)[None, None, ::-1]
    leica = write_lif(tmp_path / "a.lif", [bgr], ("Blue", "Green", "Red"), 0, 0)
    for image in map(load_image, (zeiss, nikon, leica)):
        np.testing.assert_array_equal(image.read_stored(), rgb)
        assert (image.channel_names, image.calibration) == (("red", "green", "blue"), None)


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_damaged_file_and_a_missing_extra_are_told_apart(tmp_path, monkeypatch, suffix):
    (path := tmp_path / f"a{suffix}").write_bytes(bytes(500))
    with pytest.raises(BoostvizError, match=f"a{suffix}: cannot be read as an image"):
        load_planes(path)
    if suffix == ".lif":  # which needs no extra
        return
    monkeypatch.setitem(sys.modules, f"bioio_{suffix[1:]}", None)
    with pytest.raises(BoostvizError, match=r'pip install "boostviz\[bioio\]"'):
        load_planes(path)
