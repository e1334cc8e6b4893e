import tracemalloc

import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from boostviz.data.annotation_files import list_classes, load_annotation, save_annotation
from boostviz.data.annotation_files.label_png import read_sparse
from boostviz.data.annotation_files.mask_files import load_mask, save_mask
from boostviz.data.annotations import ObjectAnnotation, masks
from boostviz.data.annotations.masks import copy_mask, new_mask, painted_windows
from boostviz.data.image import as_image
from boostviz.data.image_files import load_image
from boostviz.errors import BoostvizError
from boostviz.window import Window

IMAGE = as_image(np.zeros((60, 80), np.uint8), name="photo")


def squares(*values, background=0, dtype=np.uint8):
    """A 7-pixel square of each value, centred on row 13 and columns 8, 20, 32 and so on."""
    mask = np.full((60, 80, *np.shape(values[0])), background, dtype)
    for index, value in enumerate(values):
        mask[10:17, 5 + 12 * index : 12 + 12 * index] = value
    return mask


def with_stroke(mask):
    """A stroke of background paint below the squares."""
    mask[40:44, 5:70] = 2
    return mask


@pytest.fixture
def load(tmp_path):
    def load(mask, name="a.png", **options):
        if name.endswith(".tif"):
            tifffile.imwrite(tmp_path / name, mask)
        else:
            PIL.Image.fromarray(mask).save(tmp_path / name)
        return load_annotation(tmp_path / name, IMAGE, **options)

    return load


@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 3)),
    st.booleans(),
)
def test_own_masks_come_back_whatever_their_values(tmp_path_factory, mask, complete):
    path = tmp_path_factory.mktemp("mask") / "a.png"
    save_annotation(path, ObjectAnnotation(mask, complete=complete, size=9.5))
    loaded = load_annotation(path, as_image(mask))
    np.testing.assert_array_equal(loaded.mask, mask)
    assert (loaded.complete, loaded.size) == (complete, 9.5)
    with PIL.Image.open(path) as picture:
        assert picture.mode == "P"
        np.testing.assert_array_equal(picture, mask)


@pytest.mark.parametrize("mode", ["P", "RGB", "RGBA"])
def test_object_strokes_stay_incomplete_when_an_editor_drops_the_note(tmp_path, mode):
    save_mask(tmp_path / "a.png", squares(1, 1), complete=False)
    with PIL.Image.open(tmp_path / "a.png") as picture:
        picture.convert(mode).save(tmp_path / "b.png")
    loaded = load_annotation(tmp_path / "b.png", IMAGE)
    np.testing.assert_array_equal(loaded.mask, squares(1, 1))
    assert not loaded.complete


@pytest.mark.parametrize(
    "mask, name",
    [
        (squares(1, 1), "a.png"),
        (squares(255, 255), "a.png"),
        (squares(255, 255), "a.jpg"),
        (squares(1, 1, dtype=bool), "a.png"),
        (squares(65535, 65535, dtype=np.uint16), "a.png"),
        (squares(1, 1, dtype=np.float32), "a.tif"),
        (squares((255, 0, 0), (255, 0, 0)), "a.png"),
        (squares((0, 0, 0, 255), (0, 0, 0, 255)), "a.png"),
    ],
)
def test_two_valued_masks_are_complete(load, mask, name):
    annotation = load(mask, name)
    np.testing.assert_array_equal(annotation.mask, squares(1, 1))
    assert annotation.complete


def test_label_masks_are_complete_only_without_unlabelled_pixels(load):
    assert load(squares(1, 3, background=2)).complete
    strokes = load(with_stroke(squares(1, 2, 1, 2, 3, dtype=np.int32)), "a.tif")
    np.testing.assert_array_equal(strokes.mask, with_stroke(squares(1, 2, 1, 2, 3)))
    assert not strokes.complete


@pytest.mark.parametrize("grey", [127, 128, 192, (128, 128, 128)])
def test_beamer_markup(load, grey):
    annotation = load(squares(grey, np.full(np.shape(grey), 255)))
    np.testing.assert_array_equal(annotation.mask, squares(1, 3))
    assert annotation.complete


@pytest.mark.parametrize(
    "values, dtype",
    [
        ((1, 2, 3, 4), np.uint8),
        ((7, 300, 9000, 12), np.uint16),
        ([(9, k, 0) for k in range(4)], np.uint8),
    ],
)
def test_instances_give_centres_and_size_even_when_they_touch(load, values, dtype):
    mask = squares(*values, dtype=dtype)
    mask[10:17, 12:19], mask[10:17, 19:24] = values[1], 0
    annotation = load(mask)
    assert sorted(annotation.points.tolist()) == [[13, 8], [13, 15], [13, 32], [13, 44]]
    assert (annotation.size, annotation.complete, annotation.mask.sum()) == (7, True, 4 * 49)


@pytest.mark.parametrize(
    "mask",
    [
        squares(1, 2, 1, 2),
        squares(2, 2),
        squares(5, 9, 5, 9),
        squares(0, background=255),
        squares(9, background=50),
    ],
)
def test_unclear_values_are_not_guessed(load, mask):
    with pytest.raises(BoostvizError, match=r"a\.png: cannot tell what its values"):
        load(mask)


def test_the_user_settles_unclear_values(load, tmp_path):
    np.testing.assert_array_equal(load(squares(5, 9, 5, 9), classes=[9]).mask, squares(0, 1, 0, 1))
    assert list_classes(tmp_path / "a.png", IMAGE) == ["0", "5", "9"]
    np.testing.assert_array_equal(load(squares(0, background=255), classes=0).mask, squares(1))
    colours = squares((255, 0, 0), (0, 255, 0))
    np.testing.assert_array_equal(load(colours, classes="#00FF00").mask, squares(0, 1))
    assert len(load(squares(1, 2, 3), mask_kind="instances").points) == 3
    assert not load(squares(1, 2, 3), mask_kind="labels").complete
    with pytest.raises(BoostvizError, match="no class 7"):
        load(squares(5, 9), classes=7)


def test_a_mask_of_another_shape_names_both(load):
    with pytest.raises(BoostvizError, match=r"a\.png.*60x80.*photo.*80x60"):
        load(squares(1).T.copy())


def test_real_dots(shared_data):
    folder = shared_data / "formats/dots"
    annotation = load_annotation(folder / "001dots.png", load_image(folder / "001cell.png"))
    with PIL.Image.open(folder / "001dots.png") as dots:
        np.testing.assert_array_equal(annotation.points, np.argwhere(np.asarray(dots)[..., 0]))
    assert annotation.complete and annotation.mask is None


@pytest.mark.parametrize("sparse", [False, True])
def test_painted_windows_and_copies(sparse):
    mask = new_mask((1300, 1100), sparse)
    mask[510:515, 3], mask[1299, 1099], mask[700, 700] = 1, 2, 3
    mask[700, 700] = 0
    tiles = Window.whole(mask.shape).tiles(300)
    assert painted_windows(mask, 300) == [tile for tile in tiles if mask[tile.slices].any()]
    snapshot, before = copy_mask(mask, not sparse), np.array(mask[:])
    mask[:20, :20] = 1
    np.testing.assert_array_equal(snapshot[:], before)


def test_streamed_reading_undoes_every_png_filter(tmp_path):
    values = np.random.default_rng(0).normal(size=(1100, 600)).cumsum(0).cumsum(1).astype(np.uint8)
    PIL.Image.fromarray(values).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_sparse(tmp_path / "a.png", values.shape)[:], values)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_another_tools_huge_mask_is_held_sparsely(load, monkeypatch, name):
    monkeypatch.setattr(masks, "DENSE_AREA", 100)
    annotation = load(squares(255, 255), name)
    assert not isinstance(annotation.mask, np.ndarray)
    np.testing.assert_array_equal(annotation.mask[:], squares(1, 1))


def test_a_huge_mask_of_many_instances_is_not_taken_for_black_and_white(load, monkeypatch):
    monkeypatch.setattr(masks, "DENSE_AREA", 100)
    with pytest.raises(BoostvizError, match="cannot tell"):
        load(squares(1, 2, 3, 100, 300, 400, 500, dtype=np.uint16), "a.tif")


def test_paint_on_a_huge_image_saves_and_loads_in_little_memory(tmp_path):
    mask, path = new_mask((20_000, 20_000)), tmp_path / "a.png"
    mask[10_000:10_030, 19_970:], mask[3, 4] = 1, 2
    tracemalloc.start()
    save_annotation(path, ObjectAnnotation(mask))
    loaded = load_annotation(path, as_image(np.broadcast_to(0, mask.shape)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert load_mask(path).counts == {0: 400_000_000 - 901, 1: 900, 2: 1}
    assert loaded.mask[10_029, 19_999] == 1 and not loaded.complete
    path.write_bytes(path.read_bytes()[:200_000])
    with pytest.raises(BoostvizError, match="cut short"):
        load_mask(path)


def test_specks_do_not_hide_or_shift_instances(load):
    mask = squares(4, 5, 6, 7)
    mask[55, 5:45:10] = 4, 5, 6, 7
    annotation = load(mask)
    assert annotation.points.tolist() == [[13, 8], [13, 20], [13, 32], [13, 44]]
    assert annotation.size == 7


@pytest.mark.parametrize("values, kind", [((4, 5, 6, 7, 4), None), ((1, 2, 3, 1, 2), "instances")])
def test_instances_far_apart_may_share_a_value(load, values, kind):
    points = load(squares(*values), mask_kind=kind).points
    assert sorted(points.tolist()) == [[13, column] for column in (8, 20, 32, 44, 56)]
