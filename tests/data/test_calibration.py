import numpy as np
import pytest
import tifffile
import zarr

from boostviz.data.image_files import load_image, load_planes
from tests.data.test_tiff import UTM, north_up, write_geotiff

VOLUME = np.zeros((5, 20, 30), np.uint8)


def ome(path, **sizes):
    tifffile.imwrite(path, VOLUME, ome=True, metadata={"axes": "ZYX", **sizes})


def imagej(path, per_unit, **about):
    metadata = {"axes": "ZYX", **about}
    tifffile.imwrite(path, VOLUME, imagej=True, resolution=per_unit, metadata=metadata)


def plain(path, resolution, unit):
    tifffile.imwrite(path, VOLUME, resolution=(resolution, resolution), resolutionunit=unit)


def ome_zarr(path, unit, scale, overall=(1, 1, 1)):
    group = zarr.open_group(path, mode="w")
    group["0"] = VOLUME
    level, whole = ({"coordinateTransformations": [{"scale": s}]} for s in (scale, overall))
    axes = [{"name": name, "type": "space", "unit": unit} for name in "zyx"]
    group.attrs["multiscales"] = [{"axes": axes, "datasets": [{"path": "0", **level}], **whole}]


MICROSCOPES = {
    "ome.tif": lambda p: ome(p, PhysicalSizeX=0.5, PhysicalSizeY=0.25, PhysicalSizeZ=2),
    "units.tif": lambda p: ome(
        p,
        **{"PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.25},
        **{"PhysicalSizeZ": 0.002, "PhysicalSizeZUnit": "mm"},
    ),
    "imagej.tif": lambda p: imagej(p, (2, 4), unit="micron", spacing=2),
    "escaped.tif": lambda p: imagej(p, (2, 4), unit="\\u00B5m", spacing=2000, zunit="nm"),
    "a.zarr": lambda p: ome_zarr(p, "micrometer", (2, 0.25, 0.5)),
    "two scales.zarr": lambda p: ome_zarr(p, "nanometer", (2, 0.25, 0.5), (1000, 1000, 1000)),
}
UNCALIBRATED = {
    "72.tif": lambda p: plain(p, 72, "inch"),
    "2400.tif": lambda p: plain(p, 2400, "inch"),
    "metric 72.tif": lambda p: plain(p, 28.35, "centimeter"),
    "zero.tif": lambda p: plain(p, 0, "centimeter"),
    "converted 72.tif": lambda p: ome(p, PhysicalSizeX=352.778, PhysicalSizeY=352.778),
    "bare ome.tif": ome,
    "imagej 300.tif": lambda p: imagej(p, (300, 300), unit="inch"),
    "imagej pixels.tif": lambda p: imagej(p, (2, 2), unit="pixel"),
    "no unit.zarr": lambda p: ome_zarr(p, None, (1, 2, 2)),
}


@pytest.mark.parametrize("name", MICROSCOPES)
def test_microscopes_state_pixel_size_and_plane_spacing(tmp_path, name):
    MICROSCOPES[name](tmp_path / name)
    plane = load_planes(tmp_path / name)[3]
    assert np.multiply(plane.calibration[:3], 1e6) == pytest.approx((0.25, 0.5, 2))
    assert plane.pixel_size * 1e6 == pytest.approx(0.125**0.5, rel=1e-5)


@pytest.mark.parametrize("name", UNCALIBRATED)
def test_a_print_size_is_no_calibration(tmp_path, name):
    UNCALIBRATED[name](tmp_path / name)
    assert load_planes(tmp_path / name)[0].calibration is None


def test_fine_metric_tags_are_a_calibration(tmp_path):
    plain(tmp_path / "a.tif", 40_000, "centimeter")
    assert load_planes(tmp_path / "a.tif")[0].calibration == (0.25e-6, 0.25e-6, None, 0.01)


@pytest.mark.parametrize(
    "crs, transform, metres",
    [
        (*UTM.values(), 0.25),
        ("EPSG:2229", north_up(6_480_000, 1_840_000, 1), 0.3048),  # in US survey feet
        ("EPSG:3857", north_up(0, 8_399_738, 1), 0.5),  # at 60 degrees north
        ("EPSG:4326", north_up(10, 0, 1e-5), 1.11),
        ("IAU_2015:49910", north_up(1000, 1000, 0.25), 0.25),  # Mars
        ("IAU_2015:49900", north_up(10, 0, 1e-5), 0.593),
        ("+proj=stere +lat_0=-90 +R=1737400", north_up(0, 0, 5), 5),  # the Moon's south pole
    ],
)
def test_a_maps_pixel_size_is_on_the_ground(tmp_path, crs, transform, metres):
    path = write_geotiff(tmp_path / "a.tif", VOLUME.T, crs=crs, transform=transform)
    assert load_image(path).pixel_size == pytest.approx(metres, rel=0.004)
