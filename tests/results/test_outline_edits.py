import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boostviz
from boostviz import BoostvizError, Corrections, Detections, apply_corrections
from boostviz.data.annotations.outline import Outline
from boostviz.data.project.corrections import read_corrections, write_corrections
from tests.results.shapes import blobs, table_of

BLANK = np.zeros((40, 60))


def boxes(*corners):
    labels = np.zeros(BLANK.shape, int)
    for number, (top, left, bottom, right) in enumerate(corners, 1):
        labels[top:bottom, left:right] = number
    return labels


def partition(labels):
    """The objects as sets of pixels, whatever their numbers."""
    return {tuple(np.flatnonzero(labels == number)) for number in np.unique(labels[labels > 0])}


def shown(found, corrections):
    return apply_corrections(found, corrections, 10)


def test_edits_survive_a_model_that_outlines_otherwise(tmp_path):
    found = table_of(boxes((2, 2, 12, 22), (20, 2, 30, 8), (20, 8, 30, 14), (2, 40, 12, 50)))
    edits = boostviz.split_object(Corrections(), found, 0, [(0, 12), (15, 12)])
    edits = boostviz.merge_objects(edits, found, [1, 2])
    edits = boostviz.delete_objects(edits, found, [3])
    assert shown(found, edits).tally() == {
        "count": 3,
        "detected": 0,
        "added": 0,
        "moved": 0,
        "deleted": 1,
        "drawn": 3,
    }
    write_corrections(tmp_path / "a.json", edits)
    # This one parts the first pair, joins the second, halves the deleted object and finds another.
    later = boxes(
        (1, 1, 12, 11), (2, 11, 13, 23), (19, 1, 31, 15), (2, 40, 12, 45), (3, 45, 13, 51)
    )
    later[20:30, 13:24] = 6
    result = shown(table_of(later), read_corrections(tmp_path / "a.json"))
    wanted = boxes((2, 2, 12, 13), (2, 13, 12, 22), (20, 2, 30, 14), (20, 14, 30, 24))
    assert partition(result.label_image(BLANK)) == partition(wanted)
    assert boostviz.measure(result, BLANK).as_dict()["area"] == [110, 90, 120, 100]
    assert len(shown(Detections([[7, 7], [25, 9], [7, 44], [35, 35]], [1] * 4), edits)) == 4


@given(st.lists(st.tuples(*[st.integers(0, 39)] * 4), max_size=6))
def test_any_sequence_of_edits_shows_what_the_user_painted(steps):
    labels = blobs(BLANK.shape)
    found, edits = table_of(labels), Corrections()
    for kind, pick, top, left in steps:
        table = shown(found, edits)
        labels, row = table.label_image(BLANK), pick % len(table)
        stroke = Outline((top, left), np.ones((min(6, 40 - top), 9), bool))
        if kind % 5 == 0:
            edits, labels[labels == row + 1] = boostviz.delete_objects(edits, table, [row]), 0
        elif kind % 5 == 1 and row:
            edits, labels[labels == row + 1] = boostviz.merge_objects(edits, table, [0, row]), 1
        elif kind % 5 == 2:
            edits, labels[stroke.slices] = boostviz.paint_object(edits, table, row, stroke), row + 1
        elif kind % 5 == 3:
            edits, labels[stroke.slices] = boostviz.paint_object(edits, table, None, stroke), 999
        else:
            edits, labels[stroke.slices] = boostviz.erase_pixels(edits, table, stroke), 0
    assert partition(shown(found, edits).label_image(BLANK)) == partition(labels)
    assert len(shown(found, edits)) == len(partition(labels))


def test_classes_follow_edits_and_an_inner_object_stays():
    track, others = (
        boxes((0, 0, 30, 30)),
        boxes((12, 12, 18, 18), (2, 40, 12, 50), (12, 40, 16, 50)),
    )
    parts = table_of(track, **{"class": ["track"]}), table_of(others, **{"class": list("cab")})
    found = Detections.concatenate(parts, sort=False)
    edits = boostviz.merge_objects(
        boostviz.delete_objects(Corrections(), found, [0]), found, [3, 2]
    )
    assert shown(found, edits).columns["class"].tolist() == ["a", "c"]
    edits = boostviz.classify_objects(edits, shown(found, edits), [0, 1], "b")
    assert shown(found, edits).columns["class"].tolist() == ["b", "b"]
    assert not edits.with_class_names(lambda name: None).drawn
    assert len(shown(found, edits.delete(shown(found, edits).points[0]))) == 1


def test_a_corrected_point_keeps_or_gets_an_outline():
    found = table_of(boxes((2, 2, 12, 12), (20, 2, 30, 12), (20, 40, 30, 50)))
    edits = Corrections().add((7, 7)).move(found.points[1], (25, 20))
    assert shown(found, edits).outlines.tolist() == [found.outlines[0], None, found.outlines[2]]

    def outlined(rows):
        dots = [Outline(tuple(point), np.ones((1, 1), bool)) for point in rows.points.astype(int)]
        return rows.with_columns({"outline": dots})

    result = apply_corrections(found, edits, 10, outlined)
    assert [outline.pixels.sum() for outline in result.outlines] == [100, 1, 100]


def test_a_volume_is_cut_through_every_plane():
    found = table_of(np.stack([boxes((2, 2, 12, 22))] * 3))
    result = shown(found, boostviz.split_object(Corrections(), found, 0, [(0, 12), (15, 12)]))
    assert [o.pixels.sum() for o in result.outlines] == [330, 270] and {*result.columns["z"]} == {1}
    with pytest.raises(BoostvizError, match="right across"):
        boostviz.split_object(Corrections(), found, 0, [(0, 12), (7, 12)])


def test_a_small_part_that_is_merged_is_not_counted_as_deleted():
    found = table_of(boxes((2, 2, 22, 22), (2, 22, 8, 28)))
    found = found.with_columns({"class": np.array(["a", "b"], object)})
    tally = shown(found, boostviz.merge_objects(Corrections(), found, [0, 1])).tally()
    assert (tally["count"], tally["drawn"], tally["deleted"]) == (1, 1, 0)
