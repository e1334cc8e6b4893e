"""The plugin claims only its own files in napari, and the dock opens the rest."""

import os

import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Labels, Points
from qtpy.QtCore import QMimeData, QPointF, Qt, QUrl
from qtpy.QtGui import QDropEvent

from boostviz import as_image, load_annotation
from tests.data.test_dataset import PHOTO, make
from tests.data.test_layouts import SETS

pytestmark = pytest.mark.usefixtures("shared_window")  # it has napari discover its plugins


@pytest.mark.parametrize("name", ["points.csv", "points"])
def test_napari_saves_points_in_its_own_way(tmp_path, name):
    [path] = Points([[0, 1, 2]], features={"area": [9]}).save(str(tmp_path / name))
    assert os.path.basename(path) == "points.csv"
    assert (tmp_path / "points.csv").read_text().startswith("index,axis-0,axis-1,axis-2,area")


def test_napari_saves_labels_in_its_own_way(tmp_path):
    assert Labels(np.full((9, 9), 7)).save(str(tmp_path / "a")) == [str(tmp_path / "a.tif")]


@pytest.mark.parametrize("name", ["a.png", "b.tif", "stack"])
def test_napari_opens_pictures_and_folders_without_asking(tmp_path, name):
    make(tmp_path, {"a.png": PHOTO, "b.tif": PHOTO, "stack/0.png": PHOTO})
    [layer] = ViewerModel().open(tmp_path / name, plugin=None)
    assert layer.source.reader_plugin == "napari"


def test_layers_saved_under_the_plugins_suffix_are_incomplete_marks(tmp_path):
    mask = np.eye(9, dtype=int)
    files = Labels(mask).save(str(tmp_path / "a.boostviz.png"))
    files += Points([[1, 2]]).save(str(tmp_path / "a.boostviz.csv"))
    annotation = load_annotation(files, as_image(mask))
    assert (annotation.mask == mask).all() and annotation.points.tolist() == [[1, 2]]
    assert not annotation.complete


def test_a_data_set_dropped_on_the_dock_is_summed_up(bench, tmp_path):
    make(tmp_path / "set", SETS["Roboflow"] | {"train/new.jpg": PHOTO, "train/a.kml": "?"})
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(tmp_path / "set"))])
    keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    bench.dock.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, *keys))
    bench.settle()
    items, text = bench.session.images.items, bench.dock.banner.text.text()
    assert [(item.role, len(item.objects.points)) for item in items] == [
        *[("train", 2), ("train", 0)],
        *[("validate", 3), ("test", 4)],
    ]
    assert "9 objects of 7 px" in text and "1 more have no annotation" in text and "a.kml" in text
    bench.press(bench.dock.banner.buttons[0])
    assert bench.dock.banner.isHidden()


def test_an_image_opens_though_its_annotation_cannot_be_read(bench, tmp_path):
    bench.open(make(tmp_path, {"a.png": PHOTO, "a.csv": "x,y\n900,900"}) / "a.png")
    assert bench.item.name == "a" and "lie outside" in bench.dock.banner.text.text()
