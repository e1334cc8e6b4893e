import numpy as np
import pytest

from boostviz import ObjectAnnotation, Window
from boostviz.data.annotations.editing import merged, repainted, without_points
from boostviz.data.annotations.masks import copy_mask


@pytest.mark.parametrize("sparse", [False, True])
def test_repainting_leaves_the_earlier_mask_as_it_was(sparse):
    first = np.zeros((700, 900), np.uint8)
    first[10, 10] = first[600, 800] = 1
    earlier = copy_mask(first, sparse)
    later = repainted(
        earlier, first.shape, {Window(0, 0, 512, 512): np.zeros((512, 512), np.uint8)}
    )
    last = repainted(later, first.shape, {Window(590, 790, 595, 795): 2})
    np.testing.assert_array_equal(earlier[:], first)
    assert np.argwhere(later[:]).tolist() == [[600, 800]]
    assert (last[592, 792], last[600, 800], last[10, 10]) == (2, 1, 0)


def test_merging_keeps_the_users_paint_on_top_and_lists_no_point_twice():
    own = ObjectAnnotation(np.array([[3, 0, 0]], np.uint8), points=[(0, 2)])
    imported = ObjectAnnotation(np.array([[1, 1, 0]], np.uint8), [(0, 0), (0, 2)], complete=True)
    both = merged(own, imported)
    assert both.mask.tolist() == [[3, 1, 0]]
    assert both.points.tolist() == [[0, 2], [0, 0]]
    assert both.complete
    assert imported.mask.tolist() == [[1, 1, 0]]


def test_merging_keeps_an_object_at_the_very_centre_of_another():
    nested = ObjectAnnotation(points=[(4, 4), (4, 4)], classes=["cell", "nucleus"])
    assert merged(ObjectAnnotation(), nested).classes.tolist() == ["cell", "nucleus"]
    assert merged(nested, nested).classes.tolist() == ["cell", "nucleus"]


def test_erasing_takes_only_the_points_under_the_brush():
    marks = ObjectAnnotation(points=[(0, 0), (0, 9)], confuser_points=[(1, 1)])
    left = without_points(marks, (0, 0), 2)
    assert (left.points.tolist(), len(left.confuser_points)) == ([[0, 9]], 0)
    assert without_points(marks, (50, 50), 2) is marks
