import numpy as np
import pytest
import tifffile

import boostviz
from boostviz import READY_MADE, BoostvizError, Example, ObjectAnnotation, as_image, sample_folder
from boostviz.cli.app import main
from tests.objects.outlines.clumps import painted, rows
from tests.quick_models import discs, quick_model, write_picture


@pytest.fixture(scope="module")
def nuclei():
    return boostviz.load_model("nuclei")


@pytest.fixture(scope="module")
def grey():
    path = boostviz.list_images(sample_folder("nuclei") / "detect")[0]
    return boostviz.load_image(path).read_stored()[:130, :150, 0]


def test_each_is_small_and_says_how_it_was_made():
    for name, path in READY_MADE.items():
        assert path.stat().st_size < 5e6
        assert f"-o {name}.boostviz" in path.with_suffix(".md").read_text()


def test_nuclei_are_outlined_without_training(tmp_path, monkeypatch):
    example = boostviz.load_dataset(sample_folder("nuclei"))[0]
    monkeypatch.chdir(tmp_path)
    write_picture(tmp_path / "nuclei/a.png", example.image.read_stored()[..., 0])
    assert main(["detect", "nuclei", "nuclei", "-o", "out", "--format", "labels"]) == 0
    truth = painted(example.annotation.outlines, example.image.shape)
    figures = boostviz.evaluate_outlines([tifffile.imread("out/labels/a.tif")], [truth])
    assert figures["accuracy"] > 0.8 and figures["matched_iou"] > 0.88


def test_windows_give_the_whole_images_outlines_of_the_largest_nuclei(nuclei, grey):
    pixels = np.tile(grey.repeat(2, axis=0).repeat(2, axis=1), (1, 2))
    whole, tiles = nuclei.detect(pixels), boostviz.Window.whole(pixels.shape).tiles(260)
    parts = boostviz.Detections.concatenate(nuclei.detect(pixels, window=w) for w in tiles)
    assert rows(parts) == rows(whole)
    *_, second, largest = nuclei.method.sizes
    assert second < whole.columns["size"].max() <= largest + 0.1


def test_trees_are_found_without_training():
    example = boostviz.load_dataset(sample_folder("trees"))[0]
    found = boostviz.load_model("trees").detect(example.image)
    assert boostviz.evaluate_objects([found], [example.annotation.points], 10)["f1"] > 0.65


def test_the_nuclear_channel_is_found_or_asked_for(nuclei, grey, tmp_path):
    expected, other = rows(nuclei.detect(grey)), grey[::-1]
    assert len(expected) > 3
    assert rows(nuclei.detect(np.dstack([0 * grey, grey // 2, grey]))) == expected
    names = {"axes": "CYX", "Channel": {"Name": ["GFP", "Hoechst 33342"]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", np.stack([other, grey]), metadata=names)
    assert rows(nuclei.detect(tmp_path / "a.ome.tif")) == expected
    two_stains = np.dstack([0 * grey, other, grey])
    with pytest.raises(BoostvizError, match="--channel"):
        nuclei.detect(two_stains)
    assert rows(nuclei.on_channel("blue").detect(two_stains)) == expected
    with pytest.raises(BoostvizError, match="needs them all"):
        boostviz.load_model("trees").on_channel(1)


def test_haematoxylin_is_told_from_eosin(nuclei, grey):
    stain, eosin = (0.8 * pixels[..., None] / grey.max() for pixels in (grey, grey[::-1, ::-1]))
    light = np.exp(-stain * (0.65, 0.7, 0.29) - eosin * (0.07, 0.99, 0.11))
    seen = nuclei.matched(as_image(np.uint8(250 * light))).read()
    assert np.corrcoef(seen.ravel(), grey.ravel())[0, 1] > 0.99


def test_a_cameras_offset_changes_little(nuclei, grey):
    labels = [painted(nuclei.detect(grey + np.uint16(k)).outlines, grey.shape) for k in (0, 60)]
    assert boostviz.evaluate_outlines(labels[:1], labels[1:])["accuracy"] > 0.8


def test_a_deeper_camera_is_not_flagged_as_brighter(nuclei, grey):
    low_bits = np.random.default_rng(0).integers(0, 40, grey.shape, np.uint16)
    deep = as_image(grey * np.uint16(40) + low_bits)
    assert "brightness" not in boostviz.image_flags(nuclei, deep)
    assert "as bright" in boostviz.image_flags(nuclei.with_brightness("shared"), deep)["brightness"]


def test_a_model_that_goes_on_does_not_flag_its_new_images():
    start, (pixels, centres, _) = quick_model("objects"), discs(9)
    marked = Example(as_image(pixels // 3), ObjectAnnotation(points=centres, complete=True))
    model = boostviz.continue_training(start, [marked], rounds=1).run()
    assert "brightness" in boostviz.image_flags(start, marked.image)
    assert boostviz.image_flags(model, marked.image) == boostviz.image_flags(model, pixels) == {}


def test_a_blank_image_is_flagged_for_what_it_is():
    model = quick_model("objects")
    assert boostviz.image_flags(model, np.zeros((90, 90), np.uint8)) == {
        "brightness": "It has 0% of the dimmest training image's brightness."
    }
    assert "scale" not in boostviz.image_flags(model, np.full((90, 90), 77, np.uint8))


def test_one_name_or_rule_needs_no_list(nuclei, grey, tmp_path):
    found, path = nuclei.detect(grey), write_picture(tmp_path / "in/a.png", grey)
    assert len(boostviz.filter_objects(found, "x<60")) == sum(found.points[:, 1] < 60)
    events = boostviz.run_batch(nuclei, str(path.parent), tmp_path / "out")
    assert [e.count for e in events if isinstance(e, boostviz.Outcome)] == [len(found)]
    with pytest.raises(BoostvizError, match="is a folder"):
        nuclei.detect(path.parent)
    with pytest.raises(BoostvizError, match="load_dataset"):
        boostviz.train(path.parent)
    with pytest.raises(BoostvizError, match="Give one, or nuclei"):
        boostviz.load_model("nucleus")


def test_marks_go_on_from_a_model_and_change_what_they_contradict(tmp_path):
    def scene(seed):
        """Every third disc has a dark spot."""
        pixels, centres, _ = discs(seed)
        for row, column in centres[::3]:
            pixels[row - 1 : row + 2, column - 1 : column + 2] = 110
        return as_image(pixels), np.delete(centres, np.s_[::3], axis=0), centres[::3]

    start, (image, plain, spotted) = quick_model("objects"), scene(9)
    marks = [
        Example(own, ObjectAnnotation(points=clear[:2], confuser_points=unwanted))
        for own, clear, unwanted in map(scene, (0, 1))
    ]
    boostviz.continue_training(start, marks, rounds=25).run().save(tmp_path / "model")
    model = boostviz.load_model(tmp_path / "model")
    assert len(model.rounds) == len(start.rounds) + 25
    scene_of_start = start.scene(image)
    before = model.prefix(len(start.rounds)).margins(scene_of_start)
    np.testing.assert_array_equal(before, start.margins(scene_of_start))
    assert len(start.detect(image)) == len(plain) + len(spotted)
    assert boostviz.evaluate_objects([model.detect(image)], [plain], 4)["f1"] == 1
    with pytest.raises(BoostvizError, match="size stays as it is"):
        boostviz.continue_training(start, marks, size=30)
    classed = [Example(image, ObjectAnnotation(points=plain[:2], classes=["a", "b"]))]
    with pytest.raises(BoostvizError, match=r"several classes \(a"):
        boostviz.continue_training(start, classed)
    assert (
        len(boostviz.continue_training(start, classed, 1, merge_classes=True).run().class_names)
        == 1
    )
    with pytest.raises(BoostvizError, match="Only an object model"):
        boostviz.continue_training(boostviz.load_model("berkeley"), marks)


def test_going_on_from_clicks_keeps_the_outlines(nuclei, grey, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = nuclei.detect(grey)
    image = boostviz.load_image(write_picture(tmp_path / "data/a.png", grey))
    boostviz.save_annotation("data/a.csv", ObjectAnnotation(points=found.points[:3]))
    command = "train objects data --start nuclei --rounds 2 --channels 1 -o mine"
    assert main(command.split()) == 0
    mine = boostviz.load_model("mine")
    assert len(mine.rounds) == len(nuclei.rounds) + 2 and mine.method.sizes == nuclei.method.sizes
    assert rows(mine.outlined(image, found)) == rows(nuclei.outlined(image, found))
