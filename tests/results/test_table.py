import csv
import json

import numpy as np
import pytest
import rasterio

from boostviz.data import exports
from boostviz.data.annotation_files import load_annotation
from boostviz.data.exports import save_raster
from boostviz.data.files.atomic import atomic_write
from boostviz.data.files.tables import write_columns, write_table
from boostviz.data.image import as_image, as_planes
from boostviz.data.image_files import load_image
from boostviz.errors import BoostvizError
from boostviz.results.readers import load_frames
from boostviz.results.table import Detections
from boostviz.results.writers import write_objects
from boostviz.window import Window
from tests.data.test_image import scene
from tests.data.test_tiff import north_up, write_geotiff

FOUND = Detections([[10, 20.5], [0, 0], [89, 139]], [0.9, 0.5, 0.25])


@pytest.fixture
def image(tmp_path):
    return load_image(write_geotiff(tmp_path / "field.tif", scene()))


def test_detections_join_in_one_order():
    tied = Detections([[0, -0.25]], [0.5])
    for parts in ([FOUND, tied], [tied, FOUND]):
        assert Detections.concatenate(parts).above(0.5).points[:, 1].tolist() == [20.5, -0.25, 0]
    assert len(Detections.concatenate([])) == 0


def test_further_columns_follow_their_rows():
    named = FOUND.with_columns({"id": [1, 2, 3]})
    assert named.above(0.5).columns["id"].tolist() == [1, 2]
    assert Detections.concatenate([Detections(), named]).columns["id"].dtype.kind == "i"
    joined = Detections.concatenate([Detections([[5, 5]], [0.6]), named])
    assert joined.as_dict()["id"] == [1, None, 2, 3]
    with pytest.raises(ValueError, match="one id"):
        FOUND.with_columns({"id": [1]})


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.geojson"])
@pytest.mark.parametrize("count", [0, 3])
def test_exports_read_back(tmp_path, image, name, count):
    found = FOUND.select(slice(count))
    found.save(tmp_path / name, image, columns={"added": np.zeros(count, bool)}, size=12)
    np.testing.assert_allclose(
        load_annotation(tmp_path / name, image).points, found.points, atol=1e-3
    )


def test_csv_columns(tmp_path):
    FOUND.save(tmp_path / "a.csv", columns={"origin": ["detected", "added", "=1+1"]})
    assert (tmp_path / "a.csv").read_text().splitlines() == [
        "x,y,confidence,origin",
        "20.5,10.0,0.9,detected",
        "0.0,0.0,0.5,added",
        "139.0,89.0,0.25,'=1+1",
    ]


def test_coco_has_the_class_and_a_box_round_each_point(tmp_path, image):
    FOUND.save(tmp_path / "a.json", image, size=12, class_name="tree")
    coco = json.loads((tmp_path / "a.json").read_text())
    first = coco["annotations"][0]
    assert coco["categories"] == [{"id": first["category_id"], "name": "tree"}]
    assert (first["bbox"], first["area"], first["score"]) == ([15, 4.5, 12, 12], 144, 0.9)


def test_a_stack_keeps_its_frames(tmp_path):
    planes = as_planes(np.zeros((5, 90, 140)), name="film")
    for name in ("a.csv", "a.json"):
        write_objects(
            tmp_path / name, [(p, FOUND.select(slice(p.frame)).as_arrays()) for p in planes]
        )
        assert [len(load_annotation(tmp_path / name, p).points) for p in planes] == [0, 1, 2, 3, 3]
    assert sorted(load_frames(tmp_path / "a.csv")) == [1, 2, 3, 4]


def test_geojson_is_in_longitude_and_latitude(tmp_path):
    # UTM zone 17 has easting 500,000 on the meridian at 81 degrees west.
    corner = north_up(499_995, 5, 10)
    image = load_image(write_geotiff(tmp_path / "a.tif", scene(), transform=corner))
    FOUND.save(tmp_path / "a.geojson", image, class_name="tree")
    feature = json.loads((tmp_path / "a.geojson").read_text())["features"][1]
    assert feature["geometry"]["coordinates"] == pytest.approx([-81, 0], abs=1e-8)
    assert feature["properties"] == {"class": "tree", "x": 0, "y": 0, "confidence": 0.5}


def test_rasters_land_on_their_image(tmp_path, image, monkeypatch):
    monkeypatch.setattr(exports, "_RASTER_STEP", 32)
    window = Window(10, 20, 90, 120)
    save_raster(tmp_path / "a.tif", lambda part: image.read(part)[..., 0], image, window)
    save_raster(tmp_path / "half.tif", np.eye(40, 50, dtype=bool), image, window)
    with rasterio.open(tmp_path / "a.tif") as full, rasterio.open(tmp_path / "half.tif") as half:
        np.testing.assert_array_equal(full.read(1), image.read(window)[..., 0])
        np.testing.assert_array_equal(half.read(1), np.eye(40, 50))
        assert full.bounds == half.bounds == (404_005, 3_284_977.5, 404_030, 3_284_997.5)
        assert full.crs == half.crs == "EPSG:32617"
    save_raster(tmp_path / "plain.tif", scene()[..., 0], as_image(scene()))
    assert load_image(tmp_path / "plain.tif").georeference is None


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    write_table(
        tmp_path / "a.csv", ["@name"], [["=A1", " +1", "-é", 'a,"b"\n', -2.5, np.int8(-3), None]]
    )
    with (tmp_path / "a.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file))
    assert rows == [["'@name"], ["'=A1", "' +1", "'-é", 'a,"b"\n', "-2.5", "-3", ""]]


def test_columns_are_written_as_their_rows_would_be(tmp_path):
    rng = np.random.default_rng(0)
    odd = [0, -0.0, 1e-4, 9.9e-5, 0.99999999999, 99999.99999, 1e10, 1e16, -1.2345678901234567e-300]
    wild = rng.normal(size=3_000) * 10.0 ** rng.integers(-7, 13, 3_000)
    columns = [
        np.append(wild, odd),
        np.append([float(f"{value:.7g}") for value in wild], odd),
        np.append(wild.astype(int), [-(2**63)] * len(odd)),
        np.resize([True, False], 3_009),
        np.resize(["=A1", 'a,"b"\n', "é", ""], 3_009),
        np.resize(np.array([None, 1, True, 1.0, "-x"], object), 3_009),
    ]
    rows = list(zip(*(values.tolist() for values in columns), strict=True))
    write_table(tmp_path / "rows.csv", "abcdefg", [(*row, None) for row in rows])
    columns.append(np.resize([np.nan, np.inf], 3_009))
    blocks = ([values[part] for values in columns] for part in (np.s_[:1], np.s_[1:]))
    write_columns(tmp_path / "columns.csv", "abcdefg", blocks)
    assert (tmp_path / "columns.csv").read_bytes() == (tmp_path / "rows.csv").read_bytes()


def test_a_long_table_is_read_back_whole_and_a_fault_is_given_its_line(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "a.csv"
    classes = np.resize(["car", "two\nlines", "confuser"], 2_500)
    found = Detections(rng.integers(-9, 99, (2_500, 2)), np.linspace(1, 0, 2_500))
    found.save(path, columns={"class": classes})
    read, objects = load_frames(path)[None], classes != "confuser"
    np.testing.assert_array_equal(read.points, found.points[objects])
    assert read.columns["class"].tolist() == classes[objects].tolist()
    path.write_bytes(path.read_bytes() + b"Total,3,1,\r\n4,5x,0.5,car\r\n")
    with pytest.raises(BoostvizError, match=f"line {1 + 2_500 + 833 + 2}: y is '5x'"):
        load_frames(path)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(BoostvizError, match="No space"), atomic_write(path) as temporary:
        temporary.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.txt", "old")]
    with pytest.raises(BoostvizError, match="cannot be written"):
        FOUND.save(path / "under a file.csv")
