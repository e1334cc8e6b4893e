import numpy as np

from boostviz import ObjectAnnotation, Window, as_image, load_annotation, load_project
from boostviz.data.annotations.editing import merged
from boostviz.data.project import Entry, Marks, Project
from boostviz.data.project_folder import ProjectFolder

SQUARE = Window(2, 10, 6, 15)
TRIANGLE = np.array([(9.5, -0.5), (19.5, -0.5), (19.5, 9.9)])
REGIONS = ObjectAnnotation(complete_regions=(SQUARE.outline, TRIANGLE))


def test_pixels_are_complete_where_their_centres_are_inside():
    rows, columns = np.indices((20, 20))
    expected, pixels = columns <= rows - 10, np.dstack([rows, columns])
    expected[SQUARE.slices] = True
    assert np.array_equal(REGIONS.complete_at(pixels), expected)
    assert REGIONS.complete_at(np.array([[1.6, 9.6], [1.4, 12], [10, 9]])).tolist() == [1, 0, 0]
    assert ObjectAnnotation(complete=True).complete_at(pixels).all()
    assert not ObjectAnnotation().complete_at(pixels).any()


def test_merging_keeps_each_region_once():
    assert (
        len(merged(ObjectAnnotation(complete_regions=(TRIANGLE,)), REGIONS).complete_regions) == 2
    )
    assert len(REGIONS.joined(ObjectAnnotation()).complete_regions) == 2


def test_a_project_keeps_empty_regions_and_learns_from_them(tmp_path):
    entry = Entry(as_image(np.zeros((20, 20), np.uint8)), marks=Marks(REGIONS))
    ProjectFolder(tmp_path / "study").save(Project("objects", (entry,)))
    [example] = load_project(tmp_path / "study").examples()
    assert not example.annotation.complete
    np.testing.assert_array_equal(example.annotation.complete_regions[0], SQUARE.outline)
    np.testing.assert_array_equal(example.annotation.complete_regions[1], TRIANGLE)
    [table] = (tmp_path / "study" / "points").iterdir()
    assert len(load_annotation(table, example.image).complete_regions) == 2
