import numpy as np
import pytest
import tifffile
from skimage.measure import regionprops_table

from boostviz import BoostvizError, Detections, Filter, filter_objects, load_planes, measure
from boostviz.results import measurements
from boostviz.results.filters import AWAY_FROM_EDGE
from tests.results.shapes import blobs, table_of

SHAPES = ["area", "axis_major_length", "axis_minor_length", "equivalent_diameter_area", "extent"]
FLAT = ["perimeter", "eccentricity", "solidity"]


def calibrated(path, pixels, axes, sides):
    """`sides` has a pixel's length in micrometres along each axis of space."""
    metadata = {"axes": axes, "unit": "um", "spacing": sides[0]}
    resolution = 1 / sides[-1], 1 / sides[-2]
    tifffile.imwrite(path, pixels, imagej=True, resolution=resolution, metadata=metadata)
    plane = load_planes(path)[0]
    return plane.volume or plane


def assert_like_regionprops(columns, labels, pixels, sides, names):
    names = [*names, "intensity_mean", "intensity_max"]
    for name, wanted in regionprops_table(labels, pixels, names, spacing=sides).items():
        own = "volume" if (name, labels.ndim) == ("area", 3) else name
        np.testing.assert_allclose(columns[own], wanted, rtol=1e-6, atol=1e-6, err_msg=name)
    edges = [np.take(labels, [0, -1], axis) for axis in range(labels.ndim)]
    inner = ~np.isin(columns["id"], np.concatenate(edges, axis=None))
    assert (columns["touches_edge"] != inner).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_plane_is_measured_as_scikit_image_does(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(measurements, "_TILE", 32)
    labels = blobs(seed=seed)
    pixels = np.random.default_rng(1).integers(100, 4000, (2, *labels.shape), np.uint16)
    image = calibrated(tmp_path / "a.tif", pixels, "CYX", (0.25, 0.25))
    columns = measure(table_of(labels), image).columns
    assert_like_regionprops(columns, labels, np.dstack(pixels), (0.25, 0.25), SHAPES + FLAT)
    turn = columns["orientation"] - regionprops_table(labels, None, ["orientation"])["orientation"]
    assert np.allclose(np.sin(turn[columns["eccentricity"] > 0.01]), 0, atol=1e-6)
    totals = np.bincount(labels.ravel(), pixels[1].ravel())[1:]
    assert (columns["intensity_total-1"] == totals).all() and set(columns["unit"]) == {"µm"}


def test_a_volume_is_measured_as_scikit_image_does(tmp_path):
    labels = blobs((9, 40, 50))
    pixels = np.random.default_rng(1).normal(size=labels.shape).astype(np.float32)
    volume = calibrated(tmp_path / "a.tif", pixels, "ZYX", (2, 0.5, 0.4))
    columns = measure(table_of(labels), volume).columns
    assert_like_regionprops(columns, labels, pixels.astype(float), (2, 0.5, 0.4), SHAPES)


def test_a_point_has_the_intensity_of_a_disc_and_missing_pixels_do_not_count():
    pixels = np.full((30, 40), 2.0)
    pixels[10, 10], pixels[10, 11], pixels[20:] = 9, np.nan, np.nan
    found = Detections([[10, 10], [0, 20], [25, 20]], [1, 1, 1], {"outline": [None] * 3})
    table = measure(found, pixels, size=2).as_dict()
    assert table["intensity_total"] == [15, 8, None] and table["intensity_max"] == [9, 2, None]
    assert table["area"] == [None] * 3 and table["touches_edge"] == [False, True, False]
    assert "area" not in measure(Detections([[1, 1]], [1]), pixels).columns
    assert measure(found.select(slice(0)), pixels).as_dict().keys() == table.keys()


TABLE = Detections(
    np.arange(8).reshape(4, 2),
    [0.9, 0.8, 0.7, 0.6],
    {
        "id": [1, 2, 3, 4],
        "area": [50, 60, np.nan, 200],
        "class": ["Tumour", "a,b", "a", "b"],
        "touches_edge": [True, False, False, True],
        "intensity_mean-1": [-1, 0, 1, 2],
    },
)


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("area>50", [2, 3, 4]),
        (" area >= 50 ", [1, 2, 3, 4]),
        ("50<=area<200", [1, 2, 3]),
        ("intensity_mean-1<0", [1]),
        ("-1<intensity_mean-1<=1e0", [2, 3]),
        ("x>3", [3, 4]),
        ("id=2,4", [2, 4]),
        ("class=tumour", [1]),
        ("class!=a, Tumour", [2, 4]),
        (str(AWAY_FROM_EDGE), [2, 3]),
        ("touches_edge=False", [2, 3]),
    ],
)
def test_filters(text, ids):
    assert filter_objects(TABLE, [text]).columns["id"].tolist() == ids
    assert Filter.parse(str(Filter.parse(text))) == Filter.parse(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("area", "not a"), ("area>big", "not a"), ("class>3", "text"), ("aera>3", "Choose.*area")],
)
def test_a_wrong_filter_says_why(text, cause):
    with pytest.raises(BoostvizError, match=cause):
        filter_objects(TABLE, ["confidence>0", text])


def test_a_filter_on_a_class_that_begins_with_an_equals_sign_is_read_back():
    rule = Filter("class", values=("=a",))
    assert Filter.parse(str(rule)) == rule


def test_region_0_is_outside_named_regions_too():
    found = Detections(np.zeros((2, 2)), np.ones(2), {"region": ["", "north"]})
    assert filter_objects(found, ["region!=0"]).columns["region"].tolist() == ["north"]
