import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from boostviz.data.annotation_files import load_annotation, save_annotation
from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.image import as_image, as_planes
from boostviz.errors import BoostvizError
from boostviz.results.readers import load_frames
from boostviz.results.table import Detections

IMAGE = as_image(np.broadcast_to(0, (600, 2000)), name="café")
POINTS = st.lists(st.tuples(st.floats(0, 599), st.floats(0, 1999)), max_size=5)


@pytest.fixture
def table(tmp_path):
    def table(text, name="a.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return table


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1200.5,7\n3,40.25",
        "\ufeffY;X\r\n7;1200,5\r\n;\r\n\r\n40,25;3\r\n",
        "sep=;\nx;y\n1.200,5;7\n3;40,25\n",
        'x,y\n"1200,5",7\n3,"40,25"\n',
        'x,y\r"1,200.5",7\r3,40.25\r',
        "Cars, by x and y\n\n X (px) , Y (px) ,\n1200.5, 7,\n3, 40.25,\nTotal,2\n",
        "# x,y\n1.2005e3,7\n3,40.25\n",
        "x y\n1200.5   7\n3 40.25\n",
        "index,axis-0,axis-1\n0,7,1200.5\n1,40.25,3\n",
        " \tLabel\tArea\tX\tY\n1\ta.tif:1\t0\t1200.500\t7\n"
        "2\ta.tif:2\t0\t3\t40.250\n3\tMean\t0\t601\t23\n",
        "by,class,x,y\nMax,SD,1200.5,7\nAda,SD,3,40.25\n,Mean,601,23\n,SD,846,23\n,Max,1200.5,41\n",
        "row,col\n[px],[px]\n7,1200.5\n40.25,3\n",
        "xmin,ymin,xmax,ymax\n1196,5,1206,10\n2,40,5,41.5\n",
        "file;x;y\ncafé.png;1 200,5;7\nother.png;1;1\ncafé.png;3;40,25\n".encode("cp1252"),
        "x\ty\n1200.5\t7\n3\t40.25\n".encode("utf-16"),
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_tables_as_people_save_them(table, text, name):
    annotation = load_annotation(table(text, name), IMAGE)
    assert annotation.points.tolist() == [[7, 1200.5], [40.25, 3]]
    assert annotation.complete


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "empty"),
        ("10,20\n30,40\n", "x and y cannot be told"),
        ("a,b\n10,20\n", "x and y cannot be told"),
        ("X (µm),Y (µm)\n10,20\n", "pixels"),
        ("x,y,X\n1,2,3\n", "two columns"),
        ("x,y,width,height\n1,2,3,4\n", "centre or its corner"),
        ("x,y\n1,2\n10,5,20,5\n", "line 3.*decimal commas"),
        ("x,y\n1,2\n3\n", "line 3: y is ''"),
        ("x,y\n1,nan\n", "line 2: y is 'nan'"),
        ("x;y\n1.234;56\n", "1.234.*thousands"),
        ("x,y\n5,1500\n", "1 of 1 points lie outside.*2000x600.*swapped"),
        ("x,y\n1,1\n-9,4\n", "1 of 2 points lie outside"),
        ("x,y,frame\n1,1,0\n2,2,1\n", "2 frames"),
        ("image,x,y\nother.png,1,1\n", "no single entry.*other.png"),
    ],
)
def test_unclear_tables_are_refused(table, text, message):
    with pytest.raises(BoostvizError, match=rf"a\.csv.*{message}"):
        load_annotation(table(text), IMAGE)


@given(
    points=POINTS,
    style=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")]),
    order=st.permutations(["x", "Y", "note"]),
    before=st.sampled_from(["", "\ufeff", "Counts for May\n", "\n\n"]),
    digits=st.integers(0, 5),
)
def test_any_style_of_table_gives_its_points(
    tmp_path_factory, points, style, order, before, digits
):
    def written(value):
        return f"{value:.{digits}f}".replace(".", style[1])

    rows = [{"x": written(x), "Y": written(y), "note": "ok"} for y, x in points]
    lines = [order, *([row[name] for name in order] for row in rows)]
    path = tmp_path_factory.mktemp("table") / "a.csv"
    path.write_bytes((before + "\r\n".join(style[0].join(line) for line in lines)).encode())
    expected = np.reshape(points, (-1, 2))
    found = load_frames(path).get(None, Detections())
    np.testing.assert_allclose(found.points, expected, atol=0.51 * 10**-digits)


@given(POINTS, POINTS, st.booleans())
def test_own_points_come_back(tmp_path_factory, points, confusers, complete):
    path = tmp_path_factory.mktemp("table") / "a.csv"
    saved = ObjectAnnotation(None, points, confusers, complete, 12.5)
    save_annotation(path, saved)
    loaded = load_annotation(path, IMAGE)
    np.testing.assert_array_equal(loaded.points, saved.points)
    np.testing.assert_array_equal(loaded.confuser_points, saved.confuser_points)
    assert (loaded.complete, loaded.size) == (complete, 12.5 if points else None)
    assert sum(map(len, load_frames(path).values())) == len(points)


@pytest.mark.parametrize(
    "name, encoding", [("龘靐", "utf-8"), ("龘靐", "utf-16"), ("Größe é", "cp1252"), ("é", "utf-8")]
)
def test_class_names_survive_any_encoding(table, name, encoding):
    path = table(f"x,y,class\n1,2,{name}\n".encode(encoding))
    assert load_annotation(path, IMAGE).classes.tolist() == [name]


def test_detections_come_best_first(table):
    found = load_frames(table("Score;x;y\n25%;1;2\n0,75;3;4\n"))[None]
    assert (found.points.tolist(), found.confidence.tolist()) == ([[4, 3], [2, 1]], [0.75, 0.25])


@pytest.mark.parametrize(
    "text",
    [
        "x,y,frame\n1,2,0\n3,4,5\n",
        " ,X,Y,Slice\n1,1,2,1\n2,3,4,6\n",
        "index,axis-0,axis-1,axis-2\n0,0.0,2,1\n1,5.0,4,3\n",
    ],
)
def test_frames(table, text):
    planes = as_planes(np.zeros((6, 20, 20)))
    assert [len(load_annotation(table(text), plane).points) for plane in planes] == [
        1,
        0,
        0,
        0,
        0,
        1,
    ]
    assert load_frames(table(text))[5].points.tolist() == [[4, 3]]
    with pytest.raises(BoostvizError, match="frame column"):
        load_annotation(table("x,y\n1,2\n"), planes[0])


def test_napari_shapes_table(table):
    corners = [(10, 20), (10, 50), (22, 50), (22, 20)]
    rows = "".join(f"0,rectangle,{k},{y},{x}\n" for k, (y, x) in enumerate(corners))
    annotation = load_annotation(
        table("index,shape-type,vertex-index,axis-0,axis-1\n" + rows), IMAGE
    )
    assert (annotation.points.tolist(), annotation.size) == ([[16, 35]], 30)
