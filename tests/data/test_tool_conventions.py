"""Each tool's own classes, pixel origin, units, planes and regions."""

import json

import numpy as np
import pytest
import tifffile

from boostviz import ObjectAnnotation, Window, load_annotation, load_planes, save_annotation
from boostviz.errors import BoostvizError
from tests.data.test_marks import IMAGE, coco, ring, voc
from tests.data.test_tiff import write_geotiff


@pytest.fixture
def read(tmp_path):
    def read(text, image=IMAGE, name="a.csv", **options):
        path = tmp_path / name
        path.write_text(text, encoding="utf-8")
        return load_annotation(path, image, **options)

    return read


@pytest.fixture
def imagej(tmp_path):
    """The planes of an ImageJ file, with pixels of `size` µm."""

    def planes(axes="YX", lengths=(), size=None):
        scale = {"resolution": (1 / size, 1 / size)} if size else {}
        metadata = {"axes": axes} | ({"unit": "um"} if size else {})
        pixels = np.zeros((*lengths, 60, 80), np.uint8)
        tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, metadata=metadata, **scale)
        return load_planes(tmp_path / "a.tif")

    return planes


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.csv", " ,Area,X,Y\n1,100,25,15"),
        ("a.csv", "Label,Mean,XM,YM\na.tif,9,25,15"),
        ("a.csv", " ,Area,X,Y\n1,0,24.5,14.5"),
        ("a.csv", "IsValid,X,Y,Area\n1,24.5,14.5,80\n0,3,3,8"),
        ("a.csv", "x,y,rejected\n24.5,14.5,\n3,3,TRUE"),
        ("a.csv", "label,centroid-0,centroid-1,centroid-2\n1,2,14.5,24.5"),
        ("a.csv", "timestep,Center of the object_0,Center of the object_1\n0,24.5,14.5"),
        ("a.csv", 'geometry,label\n"POLYGON ((20 10, 30 10, 30 20, 20 20, 20 10))",Tree'),
        ("a.tsv", "x\ty\tclass\tname\tcolor\n25\t15\t\t\t-1"),
        ("a.txt", "Object type\tCentroid X px\tCentroid Y px\nAnnotation\t9\t9\nCell\t25\t15"),
        ("a.txt", "25 8 32 15 25 22 18 15 small-vehicle 1"),
        ("a.txt", "0 0.3125 0.25 0.02 0.02 0.31 0.25 0.32 0.25"),
        ("a.txt", "0 0.3125 0.25 0.4 0.4 0.3 0.2 2 0 0 0"),
        ("a.xml", voc([(20, 10, 10, 10)])),
        ("a.json", coco([{"keypoints": [24, 14, 2, 25, 15, 1, 0, 0, 0]}])),
    ],
)
def test_the_centre_of_one_square(read, name, text):
    np.testing.assert_allclose(read(text, name=name).points, [[14.5, 24.5]])


def test_yolo_poses_are_known_from_the_settings(read, tmp_path):
    pose = "0 0.3125 0.25 0.4 0.4 0.3 0.2 0.4 0.3"
    assert read(pose, name="a.txt").mask is not None
    (tmp_path / "data.yaml").write_text("kpt_shape: [2, 2]\nnames: [fish]")
    np.testing.assert_allclose(read(pose, name="a.txt").points, [[14.5, 24.5]])


@pytest.mark.parametrize("side", [1, 4, 10])
def test_an_outline_covers_the_pixels_whose_centres_it_holds(read, side):
    text = coco([{"segmentation": [np.ravel(ring(20, 10, side, 2 * side)).tolist()]}])
    expected = np.zeros(IMAGE.shape)
    expected[10 : 10 + 2 * side, 20 : 20 + side] = 1
    np.testing.assert_array_equal(read(text, name="a.json").mask, expected)


@pytest.mark.parametrize(
    "title, wanted, other",
    [("cell_type", "WBC", "RBC"), ("Art", "Möwe", "Ente"), ("Type", "1", "2"), ("grp", "7", "8")],
)
def test_a_class_column_of_any_name(read, title, wanted, other):
    text = f"{title},x,y\n{other},1,1\n{wanted},2,3\n,4,4"
    assert read(text, classes=wanted).points.tolist() == [[3, 2]]
    assert len(read(text).points) == 3
    with pytest.raises(BoostvizError, match="no class Nonsense"):
        read(text, classes="Nonsense")


def test_class_names_as_people_type_them(read):
    text = "x,y,class\n1,1,Mo\u0308we\n2,2,möwe\n3,3,gull*"
    assert (len(read(text, classes="MÖWE").points), len(read(text).points)) == (2, 3)


def test_a_tools_table_without_rows_is_an_empty_image(read):
    annotation = read("IsValid,X,Y,Area\n")
    assert annotation.complete and not len(annotation.points)


def test_a_class_is_refused_where_there_are_none(read):
    with pytest.raises(BoostvizError, match="names no classes"):
        read("x,y\n1,1", classes="car")


def test_the_class_column_counts_before_the_others(read):
    text = "x,y,class,guess\n1,1,car,bus\n2,2,bus,car"
    assert read(text, classes="car").points.tolist() == [[1, 1]]


@pytest.mark.parametrize(
    "text, size",
    [
        (" ,Area,X,Y\n1,9,30.25,20.25", 0.5),
        (" ,Area,X,Y\n1,9,121,81", 2),
        (" ,Area,X,Y\n1,9,60.5,40.5", 0.5),
        ("Centroid X µm,Centroid Y µm\n30.25,20.25", 0.5),
        ("x (mm),y (mm)\n0.12,0.08", 2),
        ("x,y\n60,40", 0.5),
        ("x,y\n60,40", 2),
        (" ,X,Y,C-pos,Z-pos,X(micron),Y(micron)\n1,60,40,1,1,120,80", 2),
    ],
)
def test_units(read, imagej, text, size):
    np.testing.assert_allclose(read(text, *imagej(size=size)).points, [[40, 60]])


def test_a_unit_that_cannot_be_told_is_refused(read, imagej):
    places = np.random.default_rng(0).uniform(0, (40, 30), (20, 2))
    in_one_corner = "x,y\n" + "\n".join(f"{x:.2f},{y:.2f}" for x, y in places)
    for text, size in ((in_one_corner, 0.5), (" ,Area,X,Y\n1,9,30,20", 2), ("x,y\n120,80", 2)):
        with pytest.raises(BoostvizError, match="whether it is in pixels"):
            read(text, *imagej(size=size))
    assert len(read(in_one_corner.replace("x,y", "x_px,y_px"), *imagej(size=0.5)).points) == 20


def qupath(*features):
    """From (box, object type, class, plane)."""
    return json.dumps(
        [
            {
                "type": "Feature",
                "geometry": {"type": "Polygon", "coordinates": [ring(*box)], "plane": plane},
                "properties": {"objectType": kind, "classification": {"names": names}},
            }
            for box, kind, names, plane in features
        ]
    )


@pytest.mark.parametrize(
    "name, text, frame",
    [
        ("a.csv", " ,X,Y,Slice,Frame\n1,9,9,3,2", 5),
        ("a.csv", " ,Slice,X,Y,C-pos,Z-pos,T-pos\n1,9,9,9,1,2,2", 4),
        ("a.csv", "axis-0,axis-1,axis-2,axis-3\n1,0,9,9", 3),
        ("a.csv", "x,y,z,t\n9,9,0.9,1", 4),
        ("a.csv", "x,y,frame\n9,9,5", 5),
        ("a.tif-points.tsv", "x\ty\tz\n9\t9\t2", 2),
        ("a.geojson", qupath(((5, 5, 6, 6), "cell", [], {"z": 1, "t": 1})), 4),
    ],
)
def test_planes_of_two_times_and_three_depths(read, imagej, name, text, frame):
    planes = imagej("TZCYX", (2, 3, 2))
    assert [len(read(text, plane, name).points) for plane in planes] == [
        k == frame for k in range(6)
    ]


@pytest.mark.parametrize(
    "text, message",
    [
        ("x,y,frame\n9,9,6", "at frame 6"),
        ("x,y,t,z\n9,9,0,3", "at Z 3"),
        (" ,X,Y,Slice,Frame\n1,9,9,0,1", "at Z -1"),
        ("x,y,z\n9,9,1", "which plane"),
    ],
)
def test_planes_that_do_not_exist_or_cannot_be_told(read, imagej, text, message):
    with pytest.raises(BoostvizError, match=message):
        read(text, imagej("TZYX", (2, 3))[0])


def test_z_is_a_height_only_on_a_map(read, tmp_path):
    text = "x,y,z\n1,1,3\n2,2,12"
    [on_map] = load_planes(write_geotiff(tmp_path / "a.tif", np.zeros((60, 80, 1), np.uint8)))
    assert len(read(text, on_map).points) == 2
    with pytest.raises(BoostvizError, match="2 frames"):
        read(text)


@pytest.mark.parametrize("kind", ["cell", "annotation"])
def test_a_qupath_parent_is_a_complete_region(read, kind):
    cells = [((5, 5, 6, 6), kind, ["Tumor", "Positive"], None), ((20, 5, 6, 6), kind, [], None)]
    text = qupath(((0, 0, 40, 30), "annotation", ["Tumor"], None), *cells)
    annotation = read(text, name="a.geojson")
    assert annotation.points.tolist() == [[7.5, 7.5], [7.5, 22.5]]
    assert (annotation.mask != 0).sum() == 72
    assert annotation.complete_at(np.dstack(np.indices(IMAGE.shape))).sum() == 40 * 30
    assert read(text, name="a.geojson", classes="tumor").points.tolist() == [[7.5, 7.5]]


def test_the_holes_of_a_qupath_parent_are_not_complete(read):
    cells = [((5, 5, 6, 6), "cell", [], None), ((20, 5, 6, 6), "cell", [], None)]
    content = json.loads(qupath(((0, 0, 40, 30), "annotation", [], None), *cells))
    for x, y in ((10, 20), (25, 15)):
        hole = [[x, y], [x + 4, y], [x + 4, y + 5], [x, y + 5], [x, y]]
        content[0]["geometry"]["coordinates"].append(hole)
    annotation = read(json.dumps(content), name="a.geojson")
    complete = annotation.complete_at(np.dstack(np.indices(IMAGE.shape)))
    assert complete.sum() == 40 * 30 - 2 * 4 * 5
    assert not complete[20:25, 10:14].any()


@pytest.mark.parametrize("name, points", [("a.csv", []), ("a.csv", [[3, 4]]), ("a.png", [])])
def test_own_files_keep_their_complete_regions(tmp_path, name, points):
    regions = Window(5, 10, 20, 50).outline, np.array([[30, 0], [50, 0], [50, 9.25]])
    mask = np.zeros(IMAGE.shape, np.uint8)
    save_annotation(
        tmp_path / name, ObjectAnnotation(mask, points, size=9, complete_regions=regions)
    )
    loaded = load_annotation(tmp_path / name, IMAGE)
    assert (loaded.complete, loaded.points.tolist()) == (False, points)
    assert [region.tolist() for region in loaded.complete_regions] == [r.tolist() for r in regions]
