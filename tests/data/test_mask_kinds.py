"""Masks whose few values could mean several things, beside images that show which."""

import numpy as np
import pytest
from scipy.ndimage import binary_erosion

from boostviz import load_annotation, load_dataset
from boostviz.data.image import as_image
from boostviz.errors import BoostvizError
from tests.data.test_dataset import PHOTO, make
from tests.data.test_masks import squares
from tests.data.test_tiff import write_geotiff


def showing(objects):
    return PHOTO // 8 + np.uint8(150) * (objects != 0)


def read(folder, mask, objects):
    files = {"a.png": showing(objects), "a_mask.png": mask}
    return load_dataset(make(folder, files))[0].annotation


def test_2_is_background_paint_only_where_the_image_shows_background(tmp_path):
    mask = squares(1, 2, 1, 2)
    paint = read(tmp_path, mask, mask == 1)
    assert (paint.mask == mask).all() and not paint.complete
    with pytest.raises(BoostvizError, match="cannot tell what its values 0, 1, 2 mean"):
        read(tmp_path, mask, mask)


def test_a_few_instances_are_not_paint_though_one_is_cut(tmp_path):
    mask = squares(1, 2, 3)
    mask[10:15, 17:24] = 0
    annotation = read(tmp_path, mask, mask)
    assert (len(annotation.points), annotation.complete) == (3, True)


def test_touching_objects_with_their_edges(tmp_path):
    whole = squares(1, 1)
    whole[10:17, 12:19], whole[10:17, 19:] = 2, 0
    inside = binary_erosion(whole == 1, np.ones((3, 3))) | binary_erosion(
        whole == 2, np.ones((3, 3))
    )
    annotation = read(tmp_path, np.where(inside, 1, 2 * (whole != 0)).astype(np.uint8), whole)
    assert (annotation.points.tolist(), annotation.size) == ([[13, 8], [13, 15]], 7)
    assert annotation.complete


def test_the_value_that_covers_the_image_is_its_background(tmp_path):
    make(tmp_path, {"b.png": PHOTO, "b_mask.png": squares(1, background=1)})
    annotation = read(tmp_path, squares(2, 2, background=1), squares(1, 1))
    assert (annotation.mask == squares(1, 1)).all() and annotation.complete
    assert not load_dataset(tmp_path)[1].annotation.mask.any()
    with pytest.raises(BoostvizError, match="cannot tell"):
        read(tmp_path, 1 + (np.indices((60, 80))[1] > 50).astype(np.uint8), PHOTO)


@pytest.mark.parametrize("void, dtype", [(255, np.uint8), (-9999, np.int16), (np.nan, np.float32)])
@pytest.mark.parametrize("value", [0, 1])
def test_no_data_is_neither_object_nor_background(tmp_path, void, dtype, value):
    mask = squares(value, dtype=dtype)
    mask[40:] = void
    path = write_geotiff(tmp_path / "a.tif", mask[..., None], nodata=void)
    annotation = load_annotation(path, as_image(PHOTO))
    np.testing.assert_array_equal(annotation.mask[:40], squares(value or 2, background=2)[:40])
    assert not annotation.mask[40:].any() and not annotation.complete


def test_no_data_is_the_background_of_a_mask_without_0(tmp_path):
    path = write_geotiff(tmp_path / "a.tif", squares(1, background=255)[..., None], nodata=255)
    annotation = load_annotation(path, as_image(PHOTO))
    assert (annotation.mask == squares(1)).all() and annotation.complete


def test_void_margins_as_in_pascal_voc(tmp_path):
    mask = squares(1, 2)
    mask[9, 4:25] = 255
    make(tmp_path, {"b.png": PHOTO, "b_mask.png": squares(255)})
    annotation = read(tmp_path, mask, squares(1, 1))
    assert (annotation.points.tolist(), annotation.complete) == ([[13, 8], [13, 20]], True)
    assert not (load_dataset(tmp_path)[1].annotation.mask == 1).any()
