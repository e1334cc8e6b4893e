"""Berkeley files, F³-boost and its needles, in a real viewer."""

import numpy as np
from napari.layers import Vectors
from PIL import Image as Pillow
from scipy.io import savemat

from boostviz import BoundaryAnnotation
from boostviz.features.descriptors import ORIENTATION_ANGLES, RINGS, offsets
from tests.inspection.runs import cells


def write_berkeley(folder):
    """Two made-up images with two annotators each, in the layout of BSDS500."""
    for kind in ("images", "groundTruth"):
        (folder / kind / "train").mkdir(parents=True)
    for seed in range(2):
        image, regions = cells(seed)
        Pillow.fromarray(image.read_stored()).save(folder / f"images/train/{seed}.jpg", quality=95)
        truth = np.empty((1, 2), object)
        for annotator, seen in enumerate((regions, np.maximum(regions, 2))):
            lines = BoundaryAnnotation.from_regions(seen).boundaries[0]
            truth[0, annotator] = {"Segmentation": np.uint16(seen), "Boundaries": np.uint8(lines)}
        savemat(folder / f"groundTruth/train/{seed}.mat", {"groundTruth": truth})
    return folder


def check_needles(bench, index, pixel):
    """The layers against the model's own numbers, turned to the pixel's winning orientation."""
    model = bench.session.runs.model
    projection, scene = model.projections[index], model.scene(bench.item.image)
    margins = model.scorer.bias + scene.respond(model.rounds)
    angle = scene.angles(margins)[pixel]
    layer, weights = bench.overlays.get("needles"), projection.weights.ravel()
    assert isinstance(layer, Vectors)
    starts, extents = (layer.data[:, part, 1] + 1j * layer.data[:, part, 0] for part in (0, 1))
    grid = offsets(RINGS)
    places = np.repeat(grid[:, 1] + 1j * grid[:, 0], 8) * np.exp(1j * angle)
    np.testing.assert_allclose(starts + extents / 2, pixel[1] + 1j * pixel[0] + places, atol=1e-3)
    needles = np.abs(weights) * np.exp(1j * (np.tile(ORIENTATION_ANGLES, len(grid)) + angle))
    scale = np.abs(extents).max() / np.abs(weights).max()
    np.testing.assert_allclose(extents, scale * needles, atol=1e-3)
    np.testing.assert_array_equal(layer.edge_color[:, 0] > layer.edge_color[:, 2], weights > 0)
    response = bench.overlays.get("needle response").data
    assert np.mean(response == projection.response(scene, margins)) > 0.99  # but for near ties
    return angle


def test_berkeley_files_train_and_show_the_models_needles(bench, visitor, tmp_path):
    bench.open(write_berkeley(tmp_path / "berkeley"))
    assert bench.session.task == "boundaries" and len(bench.item.boundaries.boundaries) == 2
    bench.session.set_preset("f3boost")
    bench.train(rounds=8, draws=4_000, projections=2)
    runs, tab = bench.session.runs, visitor.open("needles")
    runs.choose_round(8)
    names = [tab.gallery.item(row).text() for row in range(tab.gallery.count())]
    assert names == [f"{cue} {k}" for cue in ("intensity", "colour", "texture") for k in (1, 2)]
    visitor.press(tab.as_layer)

    angles = set()
    for index in (0, 3, 4):
        bench.key("Left")
        visitor.click_row(tab.gallery, index)
        assert len(bench.frame.model.rounds) == runs.round
        lines = np.argwhere(bench.item.boundaries.boundaries[0, 20:-20, 20:-20]) + 20
        clicked = lines[index * len(lines) // 5]
        visitor.click_image(clicked)
        start, extent = bench.overlays.get("needles").data[0]
        pixel = np.rint(start + extent / 2).astype(int)
        assert np.linalg.norm(pixel - clicked) <= 4
        angles.add(check_needles(bench, index, tuple(pixel)))
    assert runs.round == 5 and len(angles) > 1

    runs.choose_round(8)
    runs.set_readout(threshold=0.1)
    visitor.press(visitor.open("accuracy").errors)
    assert (bench.overlays.get("boundary hits and errors").data == 1).sum() > 50
    assert visitor.open("explain").explanation.influences
    assert visitor.open("round").outline.rows
