"""Samples, folders, projects, autosave, imports, exports and batches."""

import csv
import json
import shutil

import numpy as np
from PIL import Image
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from boostviz import Label
from boostviz.data.annotation_files import load_annotation
from boostviz.data.annotation_files.mask_files import load_mask
from boostviz.data.project_folder import ProjectFolder, load_project
from boostviz.data.project_folder.autosave import recovery_root
from boostviz.results.readers import load_frames
from napari_boostviz.state.exports import EXPORTS
from napari_boostviz.widgets.importing import ReadingDialog
from tests.plugin.driver import busy_lanes, wait_until
from tests.plugin.scenes import spots, train_on_spots


def saved(bench):
    wait_until(lambda: not busy_lanes(bench.session.worker))


def test_open_sample_is_ready_for_train(bench):
    bench.viewer.open_sample("boostviz", "trees")
    bench.settle()
    assert (bench.session.classes.current.name, bench.session.size) == ("tree", 12)
    assert len(bench.viewer.layers["marked points"].data) > 20
    bench.viewer.open_sample("boostviz", "cars")
    bench.settle()
    assert [layer.name for layer in bench.viewer.layers] == ["crossing-74", "paint", "object size"]
    assert set(np.unique(bench.viewer.layers["paint"].data)) == set(Label)
    assert bench.dock.annotate.classes.cells[0].pick.text().startswith("car · ")
    assert "press Train" in bench.dock.footer.status.full_text
    bench.viewer.add_image(spots()[0])
    bench.settle()
    bench.press(bench.dock.banner.buttons[0])
    assert len(bench.session.images.items) == 1


def test_stepping_through_a_folder_keeps_each_images_paint(bench, folder, answer):
    answer(folder)
    bench.choose(bench.dock.images.open, "Folder")
    bench.settle()
    bench.key("Q")
    bench.stroke((20, 20))
    bench.key("PageDown")
    bench.settle()
    assert bench.dock.images.names.currentText() == "2/3  spots 1"
    bench.stroke((60, 60))
    first, second, third = (item.objects.mask for item in bench.session.images.items)
    assert (first[20, 20], first[60, 60], second[20, 20], second[60, 60], third) == (
        1,
        0,
        0,
        1,
        None,
    )


def test_a_project_saves_itself_moves_and_relinks(bench, folder, tmp_path, answer):
    bench.open(folder)
    model = train_on_spots(bench, spots()[1])
    bench.session.images.set_role(bench.session.images.items[2], "test")
    answer(folder.parent / "project")
    bench.choose(bench.dock.export.menu, "Project as")
    bench.settle()
    bench.key("R")
    bench.stroke((32, 64))
    saved(bench)
    entry = load_project(folder.parent / "project").entries[0]
    assert entry.load_marks().objects.mask[32, 64] == Label.CONFUSER

    bench.files.start_afresh()
    moved = folder.parent.rename(tmp_path / "moved")
    lost = shutil.move(moved / folder.name / "spots 0.png", tmp_path / "elsewhere.png")
    bench.viewer.open(moved / "project/project.json", plugin="boostviz")
    wait_until(lambda: bench.item)
    bench.settle()
    assert [item.role for item in bench.session.images.items] == ["train", "train", "test"]
    assert bench.session.settings == model.settings
    assert (bench.item.name, len(bench.viewer.layers["detections"].data)) == ("spots 1", 12)
    assert "spots 0.png" in bench.dock.banner.text.text()
    answer(lost)
    bench.press(bench.dock.banner.buttons[0])
    bench.settle()
    assert bench.viewer.layers["paint"].data[32, 64] == Label.CONFUSER
    assert bench.dock.banner.isHidden()
    saved(bench)
    assert not load_project(moved / "project").missing


def test_unsaved_paint_is_on_disk_within_seconds_and_is_offered_again(bench, folder):
    bench.open(folder)
    bench.key("Q")
    bench.stroke((20, 20))
    saved(bench)
    (spare,) = recovery_root().glob("*/")
    assert load_project(spare).entries[0].load_marks().objects.mask[20, 20] == Label.OBJECT
    bench.choose(bench.dock.images.open, "Close everything")
    bench.settle()
    assert "spots 0" in bench.dock.banner.text.text()
    bench.press(bench.dock.banner.buttons[0])
    bench.settle()
    assert bench.viewer.layers["paint"].data[20, 20] == Label.OBJECT


def test_another_windows_save_is_not_overwritten(bench, folder, tmp_path):
    bench.open(folder)
    bench.files.saving.save(tmp_path / "project")
    saved(bench)
    other = ProjectFolder(tmp_path / "project")
    theirs = other.open()
    other.save(type(theirs)(entries=theirs.entries[:1]))
    bench.key("Q")
    for place in ((20, 20), (40, 40)):
        bench.stroke(place)
        saved(bench)
    assert "another window" in bench.problems.pop()
    assert len(load_project(tmp_path / "project").entries) == 1
    bench.choose(bench.dock.images.open, "Close everything")
    assert "could not be saved" in bench.problems.pop()
    assert bench.item.objects.mask[40, 40] == Label.OBJECT


def test_every_export(bench, folder, tmp_path, answer):
    bench.open(folder)
    bench.key("R")
    bench.stroke((32, 64))
    painted, item = bench.item.objects.mask, bench.item
    model = train_on_spots(bench, spots()[1])
    zone = np.array([[0, 0], [0, 64], [64, 64], [64, 0]], float)
    bench.session.images.annotate(
        item, corrections=item.corrections.add((32, 96)), polygons=(zone,)
    )
    bench.files.saving.save(tmp_path / "project")
    bench.settle()
    out = {}
    for title, export in EXPORTS.items():
        if export.task != "boundaries" and title not in ("GeoPackage", "Label image"):
            out[title.split()[-1]] = tmp_path / export.name.format("a")
            answer(tmp_path / export.name.format("a"))
            bench.export(title)
    points = list(csv.DictReader(out["Table"].open()))
    assert [row["origin"] for row in points] == ["added"] + ["detected"] * 12
    counts = [(row["count"], row["added"]) for row in csv.DictReader(out["images"].open())]
    assert counts == [("13", "1"), ("12", "0"), ("12", "0")]
    assert [row["count"] for row in csv.DictReader(out["region"].open())] == ["4"]
    assert load_mask(out["detections"]).predicted
    detected = load_annotation(out["detections"], item.image).mask
    assert detected[tuple(spots()[1].astype(int).T)].all()
    np.testing.assert_array_equal(load_annotation(out["paint"], item.image).mask, painted)
    assert load_annotation(out["points"], item.image).complete
    assert "spots 2" in out["Report"].read_text(encoding="utf-8")
    assert Image.open(out["rounds"]).n_frames > 3
    assert str(tmp_path / "project") in out["script"].read_text(encoding="utf-8")

    bench.files.start_afresh()
    bench.open(folder / "spots 1.png")
    bench.open(out["Model"])
    found = model.detect(bench.item.image).points
    np.testing.assert_allclose(bench.viewer.layers["detections"].data, found, atol=0.05)
    bench.viewer.layers["detections"].save(str(tmp_path / "layer.boostviz.csv"))
    np.testing.assert_allclose(
        load_frames(tmp_path / "layer.boostviz.csv")[None].points, found, atol=0.05
    )


def pick_class(bench, name):
    (dialog,) = (one for one in bench.dock.findChildren(ReadingDialog) if one.isVisible())
    entries = (dialog.classes.item(index) for index in range(dialog.classes.count()))
    for entry in entries:
        entry.setSelected(entry.text() == name)
    dialog.accept()
    bench.settle()


def write_coco(path, names):
    boxes = [(1, [10, 20, 10, 10]), (2, [60, 60, 20, 20])]
    content = {
        "images": [
            {"id": k, "file_name": name, "width": 128, "height": 96} for k, name in enumerate(names)
        ],
        "categories": [{"id": 1, "name": "car"}, {"id": 2, "name": "bus"}],
        "annotations": [
            {"id": 2 * k + kind, "image_id": k, "category_id": kind, "bbox": box}
            for k in range(len(names))
            for kind, box in boxes
        ],
    }
    path.write_text(json.dumps(content))


def test_importing_a_file_asks_for_the_class_and_keeps_the_paint(bench, folder, tmp_path, answer):
    write_coco(tmp_path / "boxes.json", ["spots 0.png"])
    bench.open(folder)
    bench.key("R")
    bench.stroke((32, 64))
    answer(tmp_path / "boxes.json")
    bench.choose(bench.dock.images.open, "Annotations for")
    bench.settle()
    pick_class(bench, "car")
    assert bench.viewer.layers["marked points"].data.tolist() == [[24.5, 14.5]]
    assert bench.item.objects.mask[32, 64] == Label.CONFUSER
    assert bench.dock.annotate.complete.isChecked()


def test_a_few_imported_clicks_are_not_silently_taken_for_all(bench, folder, answer):
    clicks = "".join(f"{x},{y}\n" for y, x in spots()[1][:3])
    (folder / "spots 0.csv").write_text(f"x,y\n{clicks}")
    banner = bench.dock.banner
    bench.open(folder / "spots 0.png")
    assert "spots 0 is taken as fully marked" in banner.text.text()
    bench.press(banner.buttons[0])
    assert banner.isHidden() and bench.item.objects.complete
    bench.train(size=12, draws=500)
    assert "far too low: only 3 objects are marked" in banner.text.text()
    bench.press(banner.buttons[0])
    bench.settle()
    assert banner.isHidden() and len(bench.frame.points) == len(spots()[1])

    bench.files.start_afresh()
    bench.viewer.add_image(spots()[0])
    bench.settle()
    bench.files.put_off_recovery()
    answer(folder / "spots 0.csv")
    bench.choose(bench.dock.images.open, "Annotations for")
    bench.settle()
    bench.press(banner.buttons[1])
    assert banner.isHidden() and not bench.dock.annotate.complete.isChecked()
    bench.undo()
    assert bench.item.objects.complete and len(bench.item.objects.points) == 3


def test_a_data_set_with_two_classes_offers_the_choice(bench, folder):
    write_coco(folder / "boxes.json", [f"spots {seed}.png" for seed in range(3)])
    bench.open(folder)
    assert len(bench.item.objects.points) == 2
    assert "Each class" in bench.dock.banner.text.text()
    assert bench.session.classes.all.names == ["bus", "car"]
    bench.press(bench.dock.banner.buttons[0])
    bench.settle()
    pick_class(bench, "bus")
    assert (
        len(bench.item.objects.points),
        bench.session.classes.current.name,
        bench.session.size,
    ) == (
        1,
        "bus",
        20,
    )


def test_points_shapes_and_labels_layers_become_marks(bench):
    bench.viewer.add_image(spots()[0], scale=(2, 2))
    bench.settle()
    mask = np.zeros((96, 128), int)
    mask[80:90, 10:60], mask[10:20, 100:110] = Label.BACKGROUND, Label.OBJECT
    adders = (
        lambda: bench.viewer.add_points([[20, 40]]),
        lambda: bench.viewer.add_shapes([[[40, 40], [50, 50]]], scale=(2, 2)),
        lambda: bench.viewer.add_labels(mask, scale=(2, 2)),
    )
    for add in adders:
        add()
        bench.choose(bench.dock.images.open, "Selected layer as")
        bench.settle()
    pick_class(bench, "")
    assert bench.item.objects.points.tolist() == [[10, 20], [45, 45]]
    np.testing.assert_array_equal(bench.item.objects.mask, mask)
    assert not bench.item.objects.complete


def test_a_long_name_keeps_its_end_and_the_list_opens_its_images(bench):
    for number in (12, 13):
        name = f"claremont_survey_of_street_trees_in_2020_{number}"
        bench.viewer.add_image(spots(seed=number)[0], name=name)
        bench.settle()
    names = bench.dock.images.names
    assert "…" in names.fitted().currentText and names.fitted().currentText.endswith("_13")
    QTest.keyClick(names, Qt.Key.Key_Up)
    bench.settle()
    assert bench.item.name.endswith("_12")
