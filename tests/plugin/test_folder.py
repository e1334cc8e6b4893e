import numpy as np
from qtpy.QtCore import QPoint, QPointF
from qtpy.QtTest import QTest

from tests.plugin.driver import LEFT
from tests.plugin.scenes import spots, train_on_spots


def cells(table, title):
    model, column = table.model(), table.titles.index(title)
    return [model.data(model.index(row, column)) for row in range(model.rowCount())]


def test_a_folders_counts_put_bad_files_first_and_open_their_images(bench, folder):
    bench.open(folder / "spots 0.png")
    train_on_spots(bench, spots()[1], rounds=12)
    (folder / "torn.png").write_bytes(b"")
    controls = bench.dock.export.batch
    controls.folder.value, controls.out.value = folder, folder.parent / "out"
    bench.press(controls.formats["imagej"])
    bench.bench.batch.start(folder, controls.out.value)
    controls.cancel.click()
    assert "Cancelled" in controls.summary.full_text
    bench.press(controls.start)
    bench.settle()
    bench.press(controls.formats["imagej"])
    assert controls.summary.full_text.startswith("3 done, 36 found, 1 failed")
    assert (controls.out.value / "imagej" / "spots 2.zip").is_file()
    panel = bench.viewer.window.dock_widgets["Folder (boostviz)"]
    table = panel.table
    assert cells(table, "image") == ["▲ torn", "spots 0", "spots 1", "spots 2"]
    assert cells(table, "count") == ["", "12", "12", "12"]
    assert folder.name not in cells(table, "to look at")[0] != ""

    QTest.mouseClick(table.viewport(), LEFT, pos=QPoint(9, table.rowViewportPosition(2) + 5))
    bench.settle()
    assert bench.item.name == "spots 1" and len(bench.frame.points) == 12
    changes = bench.item.corrections.add(np.array([32, 32]))
    bench.session.images.annotate(bench.item, corrections=changes)
    bench.settle()
    assert cells(table, "to look at")[2].startswith("Corrected since")
    bench.press(controls.start)
    bench.settle()
    assert cells(table, "count") == ["", "12", "13", "12"] and not cells(table, "to look at")[2]
    bar = panel.plot.mapFromScene(panel.plot.getPlotItem().vb.mapViewToScene(QPointF(3, 5)))
    QTest.mouseClick(panel.plot.viewport(), LEFT, pos=bar)
    bench.settle()
    assert bench.item.name == "spots 2"
    bench.files.start_afresh()
    bench.settle()
    assert cells(table, "image") == []
