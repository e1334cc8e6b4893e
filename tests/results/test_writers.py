"""Every format is read back by a library other than the one that wrote it."""

import json
import sqlite3
import struct
import zipfile

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
import tifffile
from PIL import Image as Pillow
from pycocotools.coco import COCO
from rasterio.features import rasterize

from boostviz import (
    BoostvizError,
    Detections,
    as_image,
    as_planes,
    load_image,
    load_planes,
    measure,
)
from boostviz.data.annotations.outline import Outline
from boostviz.data.image import as_volume
from boostviz.data.project.classes import class_colour
from boostviz.inspection.colours import rgb
from boostviz.inspection.overlay import save_overlay
from boostviz.results.writers import label_tiff, write_objects
from tests.data.test_tiff import write_geotiff
from tests.results.shapes import blobs, table_of

LABELS = blobs()
IDS = list(range(1, LABELS.max() + 1))
CLASSES = [("=ré/ü", "b")[number % 2] for number in IDS]
IMAGE = as_image(LABELS.astype(np.uint8), name="plain")


@pytest.fixture(scope="module")
def found():
    return measure(table_of(LABELS, **{"class": CLASSES}), IMAGE)


def read_with_gdal(path):
    facts, _, shapes, fields = pyogrio.raw.read(path)
    return facts, shapely.from_wkb(shapes), dict(zip(facts["fields"], fields, strict=True))


def painted(shapes, **place):
    return rasterize(zip(shapes, IDS, strict=True), LABELS.shape, **place)


def test_geojson_in_pixels_is_as_qupath_reads_it(tmp_path, found):
    found.save(tmp_path / "a.geojson", IMAGE)
    _, shapes, _ = read_with_gdal(tmp_path / "a.geojson")
    assert shapely.is_valid(shapes).all() and (painted(shapes) == LABELS).all()
    features = json.loads((tmp_path / "a.geojson").read_bytes())["features"]
    assert [f["properties"]["classification"]["name"] for f in features] == CLASSES
    for shape, own in zip(shapes, (feature["properties"] for feature in features), strict=True):
        assert own["objectType"] == "detection" and own["measurements"]["area"] == shape.area
        assert {type(value) for value in own["measurements"].values()} == {float}


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg"])
def test_outlines_land_on_the_map(tmp_path, found, name):
    image = load_image(
        write_geotiff(tmp_path / "map.tif", np.dstack([LABELS.astype(np.uint8)] * 3))
    )
    found.save(tmp_path / name, image)
    facts, shapes, fields = read_with_gdal(tmp_path / name)
    with rasterio.open(image.path) as source:
        own = [rasterio.warp.transform_geom(facts["crs"], source.crs, s) for s in shapes]
        assert (painted(own, transform=source.transform) == LABELS).all()
    assert fields["class"].tolist() == CLASSES and fields["id"].tolist() == IDS
    assert fields["area"].tolist() == found.columns["area"].tolist()
    if name == "a.gpkg":
        assert facts["crs"] == "EPSG:32617"
        for table in (
            found.select(slice(0)),
            Detections.concatenate([found, Detections([[1, 1]], [1])]),
        ):
            table.save(tmp_path / name, image, size=4)
            with sqlite3.connect(tmp_path / name) as base:
                assert base.execute("select count(*) from objects").fetchone() == (len(table),)


def test_coco_has_each_objects_pixels(tmp_path, found):
    found.save(tmp_path / "a.json", IMAGE)
    coco = COCO(tmp_path / "a.json")
    entries = coco.loadAnns(coco.getAnnIds())
    assert {type(entry["segmentation"]) for entry in entries} == {list, dict}
    for entry, number, name in zip(entries, IDS, CLASSES, strict=True):
        rows, columns = np.nonzero(number == LABELS)
        assert (coco.annToMask(entry) == (number == LABELS)).all() and entry["area"] == len(rows)
        assert entry["bbox"] == [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]
        assert (coco.cats[entry["category_id"]]["name"], entry["attributes"]["id"]) == (
            name,
            number,
        )


def decoded_roi(data):
    """Its type, rings and stack position, by the layout that ImageJ's RoiDecoder documents."""
    kind, top, left, count = struct.unpack_from(">Bxhh4xH", data, 6)
    (steps,), (position,) = struct.unpack_from(">i", data, 36), struct.unpack_from(">i", data, 56)
    if not steps:
        return (
            kind,
            [np.frombuffer(data, ">i2", 2 * count, 64).reshape(2, -1).T + (left, top)],
            position,
        )
    path, rings = list(struct.unpack_from(f">{steps}f", data, 64)), []
    while path:
        step = path.pop(0)
        rings += [[]] * (step == 0)
        if step != 4:
            rings[-1].append((path.pop(0), path.pop(0)))
    return kind, rings, position


def rois_in(path):
    with zipfile.ZipFile(path) as archive:
        assert not any("/" in name for name in archive.namelist())
        return [decoded_roi(archive.read(name)) for name in archive.namelist()]


def test_imagej_rois_have_each_objects_pixels(tmp_path, found):
    found.save(tmp_path / "a.zip", IMAGE)
    rois = rois_in(tmp_path / "a.zip")
    assert {kind for kind, *_ in rois} == {1, 8}  # composite and traced
    for number, (_, rings, _) in zip(IDS, rois, strict=True):
        filled = sum(rasterize([shapely.Polygon(ring)], LABELS.shape) for ring in rings)
        assert (filled % 2 == (number == LABELS)).all()
    point = Detections([[7, 20]], [0.5]).as_arrays()
    write_objects(
        tmp_path / "a.zip", [(plane, point) for plane in as_planes(np.zeros((5, 30, 30)))]
    )
    assert [(k, rings[0].tolist(), at) for k, rings, at in rois_in(tmp_path / "a.zip")] == [
        (10, [[20, 7]], position) for position in range(1, 6)
    ]


def test_rois_of_a_colour_film_have_a_plain_position_as_it_is_no_hyperstack(tmp_path):
    film = np.random.default_rng(0).integers(255, size=(2, 9, 9, 3), dtype=np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", film, imagej=True, metadata={"axes": "TYXS"})
    point = Detections([[7, 2]], [0.5]).as_arrays()
    write_objects(tmp_path / "a.zip", [(one, point) for one in load_planes(tmp_path / "a.tif")])
    assert [position for *_, position in rois_in(tmp_path / "a.zip")] == [1, 2]


@pytest.mark.parametrize("largest", [100, 10**6])
def test_labels_have_the_inputs_shape_and_calibration(tmp_path, monkeypatch, largest):
    monkeypatch.setattr(label_tiff, "_MOST_PLAIN_BYTES", largest)
    monkeypatch.setattr(label_tiff, "_STRIP_PIXELS", 700)
    monkeypatch.setattr(label_tiff, "_TILE", 32)
    labels = blobs((6, 40, 50))
    volume = as_volume(np.zeros(labels.shape), spacing=(2, 0.5, 0.5))
    table_of(labels).save(tmp_path / "a.tif", volume)
    with Pillow.open(tmp_path / "a.tif") as file:
        file.seek(4)
        assert (np.array(file) == labels[4]).all()
    with tifffile.TiffFile(tmp_path / "a.tif") as file:  # ImageJ opens only those that are plain
        assert (file.asarray() == labels).all()
        assert file.is_bigtiff == file.pages[0].is_tiled == (largest == 100)
    assert load_planes(tmp_path / "a.tif")[0].calibration[:3] == volume.calibration[:3]
    planes = zip(as_planes(np.zeros(labels.shape)), map(table_of, labels), strict=True)
    write_objects(tmp_path / "a.tif", [(plane, table.as_arrays()) for plane, table in planes])
    assert ((tifffile.imread(tmp_path / "a.tif") > 0) == (labels > 0)).all()


def test_every_id_shows_in_the_labels(tmp_path):
    large, small = (Outline((at, at), np.ones((n, n), bool)) for at, n in ((0, 20), (5, 3)))
    columns = {"outline": [small, large, None, None, None], "id": [70_000, 2, 3, 4, 5]}
    found = Detections([[6, 6], [9, 9], [15, 15], [40, 40], [40, 43]], [1] * 5, columns)
    found.save(tmp_path / "a.tif", IMAGE, size=8)
    labels = tifffile.imread(tmp_path / "a.tif")
    assert labels[tuple(found.points.astype(int).T)].tolist() == columns["id"]
    assert (labels == 2).sum() == 400 - 9 - 1 and labels[40, 35:49].tolist() == [
        0,
        *[4] * 6,
        *[5] * 6,
        0,
    ]


def test_a_volumes_objects_are_given_by_their_sections(tmp_path):
    labels = np.zeros((6, 20, 20), int)
    labels[2:5, 4:8, 4:8], labels[3, 4:8, 4:10] = 1, 1
    table_of(labels).save(tmp_path / "a.geojson", as_volume(labels))
    [feature] = json.loads((tmp_path / "a.geojson").read_bytes())["features"]
    assert shapely.geometry.shape(feature["geometry"]).bounds == (4, 4, 10, 8)
    assert feature["geometry"]["plane"] == {"c": -1, "z": 3, "t": 0}
    with pytest.raises(BoostvizError, match="no place on a map"):
        table_of(labels).save(tmp_path / "a.gpkg", as_volume(labels))


def test_an_overlay_draws_each_class_in_its_colour(tmp_path):
    labels = np.zeros((640, 320), int)
    labels[100:200, 50:150], labels[400:500, 50:150] = 1, 2
    found = table_of(labels, **{"class": ["b", "a"]})
    save_overlay(tmp_path / "a.png", as_image(labels * 0), found, 9, ["a", "b"])
    pixels = np.array(Pillow.open(tmp_path / "a.png"), float)
    for index, row in enumerate((450, 150)):
        seen, wanted = pixels[row, 45:55].sum(axis=0), np.array(rgb(class_colour(index)))
        np.testing.assert_allclose(seen / seen.max(), wanted / wanted.max(), atol=0.05)
    assert not pixels[210:390].any() and pixels[640:].any()
