import numpy as np
import pytest
import rasterio
import tifffile
import zarr

from boostviz import as_image, load_image
from boostviz.boosting.loop import complete
from boostviz.inspection.channel_views import channel_views, pictures

PLANES = np.random.default_rng(0).integers(0, 200, (3, 20, 30), np.uint16) * np.uint16(
    [[[1]], [[3]], [[101]]]
)


def shown(path):
    return [(view.name, view.colour) for view in channel_views(load_image(path))]


def test_ome_channels_have_their_names_colours_and_own_contrast(tmp_path):
    channels = {"Name": ["DAPI", "GFP", "GFP"], "Color": [-1, -16776961, -1]}
    tifffile.imwrite(
        tmp_path / "a.ome.tif", PLANES, photometric="minisblack", metadata={"Channel": channels}
    )
    expected = [("DAPI", "#2a7fff"), ("GFP", "#ff0000"), ("GFP (3)", "#00ff00")]
    assert shown(tmp_path / "a.ome.tif") == expected
    found = complete(pictures(load_image(tmp_path / "a.ome.tif")))
    for picture, plane in zip(found, PLANES, strict=True):
        np.testing.assert_array_equal(picture.levels[0], plane)
        assert picture.limits[1] == pytest.approx(plane.max(), rel=0.02)


def test_imagej_and_zarr_say_the_same_in_their_own_ways(tmp_path):
    ramps = np.uint8([[0, 1, 1], [1, 0, 1], [1, 1, 0]])[..., None] * np.arange(256, dtype=np.uint8)
    about = {"axes": "CYX", "LUTs": list(ramps)}
    tifffile.imwrite(tmp_path / "a.tif", PLANES, imagej=True, metadata=about)
    assert [colour for _, colour in shown(tmp_path / "a.tif")] == ["#00ffff", "#ff00ff", "#ffff00"]
    group = zarr.open_group(tmp_path / "a.zarr", mode="w")
    group["0"] = PLANES[:2]
    group.attrs["multiscales"] = [{"axes": list("cyx"), "datasets": [{"path": "0"}]}]
    group.attrs["omero"] = {"channels": [{"label": "actin", "color": "FF8800"}, {"color": "?"}]}
    assert shown(tmp_path / "a.zarr") == [("actin", "#FF8800"), ("channel 2", "#00ff00")]


def test_a_photograph_stays_in_colour_and_a_map_names_its_bands(tmp_path):
    assert [view.bands for view in channel_views(as_image(PLANES))] == [(0, 1, 2)]
    place = {"crs": "EPSG:32611", "transform": rasterio.Affine(0.6, 0, 5e5, 0, -0.6, 4e6)}
    with rasterio.open(
        tmp_path / "a.tif", "w", "GTiff", 30, 20, 4, dtype="uint16", **place
    ) as file:
        file.write(PLANES[[0, 1, 2, 1]])
        file.descriptions = "Red", "Green", "Blue", "NIR"
    views = channel_views(load_image(tmp_path / "a.tif"))
    assert [(view.name, view.shown) for view in views] == [("colour", True), ("NIR", False)]
