import json
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from boostviz.data.annotation_files import list_classes, load_annotation
from boostviz.data.image import as_image
from boostviz.data.image_files import load_image
from boostviz.data.marks import annotation_from_points, annotation_from_shapes
from boostviz.errors import BoostvizError
from boostviz.results.readers import load_frames
from tests.data.test_tiff import write_geotiff

IMAGE = as_image(np.zeros((60, 80), np.uint8), name="a")
BOX = st.tuples(st.integers(0, 50), st.integers(0, 30), st.integers(2, 29), st.integers(2, 29))


def coco(annotations, shape=IMAGE.shape):
    return json.dumps(
        {
            "images": [{"id": 4, "file_name": "pics/a.png", "height": shape[0], "width": shape[1]}],
            "annotations": [{"image_id": 4, "category_id": 0} | entry for entry in annotations],
            "categories": [{"id": 0, "name": "car"}, {"id": 1, "name": "bus"}],
        }
    )


def voc(boxes):
    entries = "".join(
        f"<object><name>car</name><bndbox><xmin>{x + 1}</xmin><ymin>{y + 1}</ymin>"
        f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
        for x, y, w, h in boxes
    )
    return f"<annotation><size><width>80</width><height>60</height></size>{entries}</annotation>"


def ring(x, y, w, h):
    return [[x, y], [x + w, y], [x + w, y + h], [x, y + h], [x, y]]


def geojson(geometries, **members):
    features = [{"type": "Feature", "properties": None, "geometry": g} for g in geometries]
    return json.dumps({"type": "FeatureCollection", "features": features, **members})


BOX_WRITERS = {
    "a.json": lambda boxes: coco([{"bbox": box} for box in boxes]),
    "b.json": lambda boxes: coco([{"segmentation": [np.ravel(ring(*b)).tolist()]} for b in boxes]),
    "c.json": lambda boxes: geojson(
        [{"type": "Polygon", "coordinates": [ring(*b)]} for b in boxes]
    ),
    "a.xml": voc,
    "a.txt": lambda boxes: "".join(
        f"0 {(x + w / 2) / 80} {(y + h / 2) / 60} {w / 80} {h / 60}\n" for x, y, w, h in boxes
    ),
    "b.txt": lambda boxes: "".join(
        "0 " + " ".join(f"{x / 80} {y / 60}" for x, y in ring(*box)) + "\n" for box in boxes
    ),
}


@pytest.mark.parametrize("name", BOX_WRITERS)
@given(boxes=st.lists(BOX, max_size=4))
def test_every_format_gives_the_same_centres_and_size(tmp_path_factory, name, boxes):
    path = tmp_path_factory.mktemp("marks") / name
    path.write_text(BOX_WRITERS[name](boxes))
    annotation = load_annotation(path, IMAGE)
    centres = [(y + (h - 1) / 2, x + (w - 1) / 2) for x, y, w, h in boxes]
    np.testing.assert_allclose(annotation.points, np.reshape(centres, (-1, 2)), atol=1e-3)
    assert annotation.complete
    assert annotation.size == (
        pytest.approx(np.median([max(b[2:]) for b in boxes])) if boxes else None
    )


def packed(runs):
    text = ""
    for index, run in enumerate(runs):
        value, more = run - (runs[index - 2] if index > 2 else 0), True
        while more:
            value, low = divmod(value, 32)
            more = value != (-1 if low & 16 else 0)
            text += chr(48 + low + 32 * more)
    return text


@given(arrays(bool, (23, 31)).filter(np.any), st.booleans(), st.booleans())
def test_run_length_masks(tmp_path_factory, mask, as_text, crowd):
    runs = [0] * int(mask[0, 0]) + [len(list(run)) for _, run in groupby(mask.T.ravel())]
    outline = {"size": mask.shape, "counts": packed(runs) if as_text else runs}
    path = tmp_path_factory.mktemp("marks") / "a.json"
    path.write_text(coco([{"segmentation": outline, "iscrowd": int(crowd)}], mask.shape))
    annotation = load_annotation(path, as_image(mask, name="a"))
    np.testing.assert_array_equal(annotation.mask, mask)
    np.testing.assert_allclose(annotation.points, np.argwhere(mask).mean(0)[None][: not crowd])


def test_classes_are_picked_and_checked(tmp_path):
    path = tmp_path / "a.json"
    path.write_text(coco([{"bbox": [0, 0, 5, 5]}, {"bbox": [10, 20, 9, 9], "category_id": 1}]))
    assert list_classes(path, IMAGE) == ["bus", "car"]
    assert len(load_annotation(path, IMAGE).points) == 2
    assert load_annotation(path, IMAGE, classes=["Bus"]).points.tolist() == [[24, 14]]
    with pytest.raises(BoostvizError, match=r"no class van.*bus, car"):
        load_annotation(path, IMAGE, classes="van")


@pytest.mark.parametrize("name", ["a.json", "a.xml"])
def test_marks_for_another_size_are_refused(tmp_path, name):
    (tmp_path / name).write_text(BOX_WRITERS[name]([(1, 1, 4, 4)]))
    with pytest.raises(BoostvizError, match=r"80x60.*40x30"):
        load_annotation(tmp_path / name, as_image(np.zeros((30, 40)), name="a"))


def test_pixels_without_a_header_are_not_taken_for_yolo(tmp_path):
    (tmp_path / "a.txt").write_text("12 30\n")
    with pytest.raises(BoostvizError, match=r"line 1.*x,y"):
        load_annotation(tmp_path / "a.txt", IMAGE)


def on_map(x, y):
    return 404_000 + x / 4, 3_285_000 - y / 4


def test_a_map_layer_is_cut_to_the_image(tmp_path):
    image = load_image(write_geotiff(tmp_path / "a.tif", np.zeros((60, 80, 1), np.uint8)))
    places = [on_map(*corner) for corner in [(10.5, 20.5), (500, 500)]]
    holed = [[on_map(*c) for c in ring(*box)] for box in [(40, 10, 20, 20), (46, 16, 8, 8)]]
    shapes = [
        {"type": "MultiPoint", "coordinates": places},
        {"type": "Polygon", "coordinates": holed},
    ]
    path = tmp_path / "a.geojson"
    path.write_text(geojson([*shapes, None]))
    annotation = load_annotation(path, image)
    np.testing.assert_allclose(annotation.points, [[20, 10], [19.5, 49.5]], atol=1e-4)
    assert (annotation.mask[12, 42], annotation.mask[20, 50]) == (1, 0)
    path.write_text(geojson(shapes, crs={"type": "name", "properties": {"name": "EPSG:32618"}}))
    with pytest.raises(BoostvizError, match="none of its 2 features"):
        load_annotation(path, image)
    with pytest.raises(BoostvizError, match="no place on a map"):
        load_annotation(path, IMAGE)


def test_napari_layers():
    square = np.array([[10, 10], [10, 30], [20, 30], [20, 10]])
    shapes = [square, square + 30, square[:3] + [0, 40], np.array([[50, 2], [50, 22]])]
    annotation = annotation_from_shapes(shapes, ["rectangle", "ellipse", "polygon", "line"], IMAGE)
    np.testing.assert_allclose(annotation.points, [[15, 20], [45, 50], [40 / 3, 190 / 3], [50, 12]])
    assert (annotation.mask[45, 58], annotation.mask[41, 41], annotation.size) == (1, 0, 20)
    assert not annotation.complete
    assert annotation_from_points([[60, 80]], IMAGE).points.tolist() == [[59, 79]]
    assert len(annotation_from_points([], IMAGE).points) == 0


@pytest.mark.parametrize(
    "image, file, classes, count",
    [
        ("coco/370.jpg", "coco/annotations.json", "vehicle", 3),
        ("voc/SOAP_061.png", "voc/SOAP_061.xml", "alive", 9),
        ("yolo/MOS80.png", "yolo/MOS80.txt", "car", 26),
    ],
)
def test_real_files(shared_data, image, file, classes, count):
    folder = shared_data / "formats"
    assert (
        len(load_annotation(folder / file, load_image(folder / image), classes=classes).points)
        == count
    )


def test_real_files_of_one_image_agree(shared_data):
    stem = shared_data / "formats/geotiff/OSBS_029"
    image = load_image(stem.with_suffix(".tif"))
    table, xml = (load_annotation(stem.with_suffix(s), image) for s in (".csv", ".xml"))
    np.testing.assert_allclose(table.points, xml.points, atol=0.5)  # VOC counts from 1
    stem = shared_data / "formats/geojson/santa_monica_2020_14"
    on_map = load_annotation(stem.with_suffix(".json"), load_image(stem.with_suffix(".tif")))
    np.testing.assert_allclose(
        on_map.points, load_frames(stem.with_suffix(".csv"))[None].points, atol=0.51
    )
