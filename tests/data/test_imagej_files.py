"""ImageJ's ROIs and Cell Counter files."""

import zipfile

import numpy as np
import pytest
import tifffile
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi, roiwrite

from boostviz import load_annotation, load_dataset, load_planes
from boostviz.data.files import reading
from boostviz.errors import BoostvizError
from tests.data.test_dataset import PHOTO, make
from tests.data.test_marks import IMAGE


def boxed(kind=ROI_TYPE.OVAL, left=20, top=10, right=35, bottom=19, **fields):
    return ImagejRoi(roitype=kind, left=left, top=top, right=right, bottom=bottom, **fields)


def through(points, kind=ROI_TYPE.POLYGON, **fields):
    roi = ImagejRoi.frompoints(points, name="")
    vars(roi).update(roitype=kind, **fields)
    return roi


def composite(*boxes, **fields):
    path = [n for x, y, r, b in boxes for n in (0, x, y, 1, r, y, 1, r, b, 1, x, b, 4)]
    return boxed(
        ROI_TYPE.RECT, multi_coordinates=np.array(path), shape_roi_size=len(path), **fields
    )


def save(path, *rois, names=None):
    path.parent.mkdir(exist_ok=True)
    names = names or [f"{number:04}-0010" for number in range(len(rois))]
    if path.suffix == ".zip":
        roiwrite(path, rois, name=names, mode="w")
    else:
        roiwrite(path, *rois)
    return path


def stack(path, axes, *lengths, **options):
    shape = (*lengths, 60, 80, *[3] * axes.endswith("S"))
    tifffile.imwrite(path, np.zeros(shape, np.uint8), imagej=True, metadata={"axes": axes})
    return load_planes(path, **options)


def counter_xml(*types, title="a.png"):
    def marker(*place):
        tags = (f"<Marker{axis}>{n}</Marker{axis}>" for axis, n in zip("XYZ", place, strict=True))
        return f"<Marker>{''.join(tags)}</Marker>"

    counters = "\r\n".join(
        f"<Marker_Type><Type>{number}</Type>{f'<Name>{name}</Name>' * bool(name)}"
        f"{''.join(marker(*place) for place in places)}</Marker_Type>"
        for number, (name, places) in enumerate(types, 1)
    )
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\r\n<CellCounter_Marker_File><Image_Properties>'
        f"<Image_Filename>{title}</Image_Filename></Image_Properties>"
        f"<Marker_Data>{counters}</Marker_Data></CellCounter_Marker_File>"
    )


CORNERS = [(15, 15), (40, 18), (32, 40), (18, 30)]
TURNED = [(7.78, 13.33), (12.22, 6.67), (42.22, 26.67), (37.78, 33.33)]


# The centres and areas are those of the pixels that ImageJ 1.53 fills for these selections.
@pytest.mark.parametrize(
    "roi, centre, area",
    [
        (boxed(), (14, 27), 107),
        (through([(5, 5), (30, 8), (22, 30), (8, 20)]), (14.77, 16.79), 375),
        (through(CORNERS, options=ROI_OPTIONS.SPLINE_FIT), (24.3, 27.39), 581),
        (composite((10, 10, 40, 40), (20, 20, 30, 30)), (24.5, 24.5), 800),
        (boxed(ROI_TYPE.RECT, 10, 5, 22, 12), (8, 15.5), None),
        (through(TURNED, ROI_TYPE.FREEHAND, subtype=ROI_SUBTYPE.ROTATED_RECT), (19.5, 24.5), None),
        (ImagejRoi(roitype=ROI_TYPE.LINE, x1=10, y1=10, x2=30, y2=20), (15, 20), None),
        (through([(12, 7)], ROI_TYPE.POINT), (7, 12), None),
    ],
)
def test_a_selection_lies_where_imagej_has_it(tmp_path, roi, centre, area):
    annotation = load_annotation(save(tmp_path / "a.roi", roi), IMAGE)
    np.testing.assert_allclose(annotation.points, [centre], atol=0.08)
    assert (annotation.mask is None) == (area is None) and annotation.complete
    assert area is None or (annotation.mask == 1).sum() == pytest.approx(area, rel=0.006)


def test_a_selection_made_from_a_mask_is_many_objects_and_one_among_others_is_one(tmp_path):
    parts, caption = composite((2, 2, 8, 8), (50, 40, 56, 46)), boxed(subtype=ROI_SUBTYPE.ARROW)
    alone = load_annotation(save(tmp_path / "a.zip", parts, caption), IMAGE)
    assert sorted(alone.points.tolist()) == [[4.5, 4.5], [42.5, 52.5]]
    among = load_annotation(save(tmp_path / "b.zip", parts, boxed()), IMAGE)
    assert len(among.points) == 2 and (among.mask == 1).sum() == 72 + 107


@pytest.mark.parametrize(
    "names, classes",
    [
        (["0010-0020", "0010-0020-1", "001_002"], ["", "", ""]),
        (["Type 1", "Type 1-1", "Type 2"], ["Type 1", "Type 1", "Type 2"]),
        (["cell1", "cell2", "dead_3"], ["cell", "cell", "dead"]),
        (["CD4", "CD8", "0010-0020"], ["CD4", "CD8", ""]),
        (["F0a", "F1c", "F9e", "F3b", "F77d", "F2f", "F2f-1"], [""] * 7),
    ],
)
def test_names_give_classes_but_numbering_does_not(tmp_path, names, classes):
    path = save(tmp_path / "a.zip", *[boxed()] * len(names), names=names)
    assert load_annotation(path, IMAGE).classes.tolist() == classes


def test_properties_groups_and_counters_are_classes(tmp_path):
    counted = {"counters": np.array([0, 2]), "counter_positions": np.zeros(2, int)}
    clicks = through([(3, 4), (13, 14)], ROI_TYPE.POINT, **counted)
    path = save(tmp_path / "a.zip", boxed(props="class: 007\n", group=1), boxed(group=3), clicks)
    assert load_annotation(path, IMAGE).classes.tolist() == ["007", "group 3", "", "counter 2"]
    assert load_annotation(path, IMAGE, classes="counter 2").points.tolist() == [[14, 13]]


@pytest.mark.parametrize(
    "axes, lengths, position, frame",
    [
        ("TZCYX", (4, 3, 2), {"position": 12}, 5),
        ("TZCYX", (4, 3, 2), {"c_position": 2, "z_position": 3, "t_position": 4}, 11),
        ("ZCYX", (4, 3), {"position": 4}, 1),
        ("ZYXS", (4,), {"position": 4}, 3),
        ("TYX", (5,), {"t_position": 2}, 1),
        ("CYX", (3,), {"position": 3}, None),
    ],
)
def test_slices_run_through_the_channels_unless_they_are_colours(
    tmp_path, axes, lengths, position, frame
):
    planes = stack(tmp_path / "a.tif", axes, *lengths)
    files = [save(tmp_path / "a.roi", boxed(**position))]
    if slice_ := position.get("position"):
        clicked = {"counters": np.zeros(1, int), "counter_positions": np.array([slice_])}
        files.append(save(tmp_path / "b.roi", through([(3, 4)], ROI_TYPE.POINT, **clicked)))
        files.append(make(tmp_path, {"a.xml": counter_xml(("", [(3, 4, slice_)]))}) / "a.xml")
    for file in files:
        assert [p.frame for p in planes if len(load_annotation(file, p).points)] == [frame]


def test_a_mark_on_no_plane_of_the_stack_is_refused(tmp_path):
    plane = stack(tmp_path / "a.tif", "TZYX", 2, 3)[0]
    for position, message in (({}, "which plane"), ({"z_position": 1}, "which plane")):
        with pytest.raises(BoostvizError, match=message):
            load_annotation(save(tmp_path / f"{len(position)}.roi", boxed(**position)), plane)
    with pytest.raises(BoostvizError, match="only 2 by 3 planes"):
        load_annotation(save(tmp_path / "a.roi", boxed(position=7)), plane)


def test_cell_counter_types_are_classes_by_name_or_number(tmp_path):
    text = counter_xml(("CD4 & CD8, <5 µm", [(8, 13, 1)]), ("", [(20, 30, 1)]), ("unused", []))
    (path := tmp_path / "a.xml").write_text(text, encoding="utf-8")
    assert load_annotation(path, IMAGE).classes.tolist() == ["CD4 & CD8, <5 µm", "Type 2"]
    assert load_annotation(path, IMAGE, classes=2).points.tolist() == [[30, 20]]


@pytest.mark.parametrize(
    "image, file",
    [
        ("a.png", "RoiSet.zip"),
        ("a.png", "a.png_RoiSet.zip"),
        ("a.png", "RoiSet_a.zip"),
        ("images/a.png", "rois/a.roi"),
        ("a.png", "CellCounter_a.xml"),
        ("a.png", "monday.xml"),
    ],
)
def test_the_files_are_found_under_imagejs_names(tmp_path, image, file):
    make(tmp_path, {image: PHOTO})
    if file.endswith(".xml"):
        title = image if file == "monday.xml" else "MAX_b.tif"
        make(tmp_path, {file: counter_xml(("", [(27, 14, 1)]), title=title)})
    else:
        save(tmp_path / file, boxed())
    [example] = load_dataset(tmp_path)
    np.testing.assert_allclose(example.annotation.points, [[14, 27]])


def test_a_set_that_may_be_for_either_image_is_for_neither(tmp_path):
    save(make(tmp_path, {"a.png": PHOTO, "b.png": PHOTO}) / "RoiSet.zip", boxed())
    with pytest.raises(BoostvizError, match="RoiSet.zip: matches no image"):
        load_dataset(tmp_path)


def test_single_selections_add_up(tmp_path):
    files = [save(tmp_path / f"{k}.roi", boxed(left=k, right=k + 9)) for k in (5, 25, 45)]
    assert load_annotation(files, IMAGE).points[:, 1].tolist() == [9, 29, 49]


def test_other_archives_and_huge_ones_are_refused(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "b.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._a.roi", "?")
    with pytest.raises(BoostvizError, match="no ImageJ ROIs"):
        load_annotation(tmp_path / "b.zip", IMAGE)
    with zipfile.ZipFile(tmp_path / "b.zip", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("set/a.roi", boxed().tobytes() + bytes(9000))
    with monkeypatch.context() as patch, pytest.raises(BoostvizError, match="over the limit"):
        patch.setattr(reading, "MAX_TEXT_BYTES", 5000)
        load_annotation(tmp_path / "b.zip", IMAGE)
    assert len(load_annotation(tmp_path / "b.zip", IMAGE).points) == 1
