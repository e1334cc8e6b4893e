import numpy as np
import pytest
import tifffile
from scipy.ndimage import gaussian_filter

from boostviz.inspection.pictures import picture
from boostviz.window import Window
from napari_boostviz.widgets.size_box import SizeBox
from tests.plugin.scenes import SIZE, spots


def test_channels_keep_their_look_and_lengths_are_in_micrometres(bench, tmp_path):
    about = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}, "PhysicalSizeX": 0.5}
    for name, gain in (("a", 100), ("b", 10)):
        planes = np.uint16([spots()[0], gain * spots(seed=1)[0].astype(int)])
        tifffile.imwrite(tmp_path / f"{name}.ome.tif", planes, metadata=about)
    panel, size = bench.dock.channels, SizeBox(bench.session)
    bench.open(tmp_path / "a.ome.tif", tmp_path / "b.ome.tif")
    layers = bench.viewer.layers
    assert [layer.name for layer in layers[:2]] == ["DAPI", "GFP"]
    assert layers["GFP"].colormap.colors[-1].tolist() == [0, 1, 0, 1]
    assert layers["DAPI"].contrast_limits[1] < 255 < 20_000 < layers["GFP"].contrast_limits[1]

    bench.press(panel.opener)
    next(iter(panel.contrast.values())).setValue((10, 99))
    bench.press(panel.learned["GFP"])
    bench.press(panel.learned["DAPI"])  # the last one cannot be cleared
    assert bench.session.settings.channels == ("DAPI",) and panel.learned["DAPI"].isChecked()
    bench.key("PageDown")
    bench.settle()
    assert layers["GFP"].data.max() < 2550 and layers["GFP"].contrast_limits[1] > 20_000
    assert layers["DAPI"].contrast_limits == [10, 99]
    bench.press(panel.fit)
    assert layers["GFP"].contrast_limits[1] < 2550

    bar, typed = bench.bench.scale_bar, []
    microns = float(bar.text.removesuffix(" µm"))
    assert bar.length == pytest.approx(2 * microns * bench.viewer.scene.camera.zoom, abs=1)
    size.typed.connect(typed.append)
    size.setValue(7)
    assert (size.text(), typed, panel.pixel_size.text()) == ("7.0 µm", [14], "0.5 µm/pixel")
    bench.press(panel.opener)


def test_a_project_remembers_which_channels_are_shown(bench, tmp_path):
    planes = np.uint8([spots(seed=seed)[0] for seed in range(7)])
    about = {"axes": "CYX", "Channel": {"Name": list("ABCDEFG")}}
    tifffile.imwrite(tmp_path / "a.ome.tif", planes, metadata=about)
    panel, layers = bench.dock.channels, bench.viewer.layers

    def shown():
        return "".join(one.name for one in layers if len(one.name) == 1 and one.visible)

    bench.open(tmp_path / "a.ome.tif")
    bench.files.saving.save(tmp_path / "project")
    bench.settle()
    layers["A"].visible = False  # with napari's own eye
    bench.press(panel.opener)
    bench.press(list(panel.shown.values())[-1])
    bench.settle()
    bench.press(panel.opener)
    bench.files.start_afresh()
    bench.open(tmp_path / "a.ome.tif")
    assert shown() == "ABCDEF"
    bench.open(tmp_path / "project")
    assert shown() == "BCDEFG"


def test_a_file_of_channels_that_napari_read_is_shown_and_sized_by_channel(bench, tmp_path):
    small, centres = spots()
    halos = 40 * gaussian_filter(np.float32(small), 6)
    about = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", np.uint16([small, halos]), metadata=about)
    bench.viewer.open(tmp_path / "a.ome.tif")  # as a drop on the canvas does
    bench.settle()
    assert len(bench.session.images.items) == 1 and bench.viewer.dims.ndim == 2
    assert [layer.name for layer in bench.viewer.layers[:2]] == ["DAPI", "GFP"]

    bench.session.images.annotate(bench.item, objects=bench.item.objects.changed(points=centres))
    card = picture(bench.item.image, Window.whole(small.shape), 128).values
    red, green, blue = card[tuple(np.int32(centres[0]))]
    assert red < 60 and min(green, blue) > 200  # the bright GFP does not hide the dim DAPI
    sizes = []
    for name in ("DAPI", "GFP"):
        bench.session.change_settings(channels=(name,))
        bench.settle()
        sizes.append(bench.session.size)
    assert sizes[0] == pytest.approx(SIZE, abs=3) and sizes[1] > 1.3 * sizes[0]
