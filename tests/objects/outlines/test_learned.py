from dataclasses import replace

import numpy as np
import pytest

import boostviz
from boostviz import BoostvizError, Detections, RoundViewer, Window, as_image, evaluate_outlines
from boostviz.learning.model_file import write_model_file
from tests.objects.outlines.clumps import clump_model, clumps, outlined, painted, rows
from tests.quick_models import quick_model

PIXELS, LABELS = clumps(9)


def scores(model):
    return evaluate_outlines([painted(model.detect(PIXELS).outlines, LABELS.shape)], [LABELS])


def test_touching_objects_come_out_apart_and_as_they_were_outlined():
    learned, guessed = (
        scores(clump_model()),
        scores(replace(clump_model(), outliner=None).with_outlines()),
    )
    assert learned["accuracy_0.7"] > 0.9
    assert learned["matched_iou"] > guessed["matched_iou"] + 0.04


def test_windows_and_threads_give_the_whole_images_outlines(monkeypatch):
    model, tiles = clump_model(), Window.whole(LABELS.shape).tiles(66)
    whole = model.detect(PIXELS, threshold=0.02)
    monkeypatch.setenv("BOOSTVIZ_THREADS", "1")
    parts = Detections.concatenate(model.detect(PIXELS, threshold=0.02, window=w) for w in tiles)
    assert rows(parts) == rows(whole)
    assert (
        sum(o.pixels.sum() for o in whole.outlines)
        == (painted(whole.outlines, LABELS.shape) > 0).sum()
    )


def test_a_second_point_on_an_object_is_dropped_in_detection_but_kept_if_given():
    model, centre = clump_model(), outlined(LABELS).points[0]
    twice = Detections([centre, centre + 1.5], [0.9, 0.8])
    once = model.outliner.outline(model.matched(as_image(PIXELS)), twice, model.size, True)
    assert rows(once) == rows(model.outlined(PIXELS, twice.select(slice(1))))
    for apart in (1.5, 0.25, 0):
        kept = model.outlined(PIXELS, Detections([centre, centre + (0, apart)], [0.9, 0.8]))
        assert np.unique(painted(kept.outlines, LABELS.shape)).tolist() == [0, 1, 2]


def test_missing_data_and_points_on_the_border_still_give_outlines():
    pixels = PIXELS.astype(np.float32)
    pixels[:, :30] = np.nan
    given = Detections([(0, 0), (129, 169), *outlined(LABELS).points[-1:]], np.ones(3))
    *corners, last = clump_model().outlined(pixels, given).outlines
    assert all(o.pixels.any() and min(o.origin) >= 0 and o.end <= (130, 170) for o in corners)
    assert last.pixels.sum() == pytest.approx((LABELS.max() == LABELS).sum(), rel=0.25)


def test_outlines_stop_where_the_data_ends():
    given, pixels = outlined(LABELS).points, PIXELS.astype(np.float32)
    gaps = np.indices(LABELS.shape)[1] >= round(np.median(given[:, 1])) + 2
    given = given[~gaps[tuple(np.rint(given).astype(int).T)]]
    found = Detections(given, np.ones(len(given)))
    whole = painted(clump_model().outlined(pixels, found).outlines, LABELS.shape)
    pixels[gaps] = np.nan
    cut = painted(clump_model().outlined(pixels, found).outlines, LABELS.shape)
    assert whole[gaps].any()
    assert not cut[gaps].any()
    assert np.mean(cut[~gaps] == whole[~gaps]) > 0.95


def test_outlines_are_learned_after_the_rounds_and_only_once():
    examples = [boostviz.Example(as_image(PIXELS), outlined(LABELS))]
    training = boostviz.start_training(examples, boostviz.preset("objects", "fast", rounds=2))
    for event in training:
        if getattr(event, "message", "") == "Learning the outlines":
            break
    assert len(training.rounds) == 2 and training.snapshot().outliner is None
    outliner = training.finish().outliner
    training.extend(1)
    assert outliner is not None and training.run().outliner is outliner


def test_the_model_file_keeps_the_outliner_and_checks_it(tmp_path):
    model, path = clump_model(), tmp_path / "model"
    model.save(path)
    assert rows(boostviz.load_model(path).detect(PIXELS)) == rows(model.detect(PIXELS))
    stored = model.store()
    stored["outliner"]["fine"]["scorer"]["feature"] += 5_000
    write_model_file(path, stored)
    with pytest.raises(BoostvizError, match="damaged"):
        boostviz.load_model(path)


def test_the_outliners_rounds_can_be_stepped_through_and_explained():
    assert boostviz.outline_model(quick_model("objects").with_outlines()) is None
    part = boostviz.outline_model(clump_model())
    viewer = RoundViewer(as_image(PIXELS), annotation=outlined(LABELS))
    first, last = viewer.at(part, 1), viewer.at(part)
    assert rows(last.detections) == rows(clump_model().detect(PIXELS)) != rows(first.detections)
    inside = last.scene.grid.read_labels(LABELS, last.scene.window) > 0
    assert np.mean((last.confidence.values > 0.5) == inside) > 0.97
    assert np.abs(last.gradient.values).sum() < 0.7 * np.abs(first.gradient.values).sum()

    row, column = np.argwhere(last.scene.valid & inside)[40]
    why = boostviz.explain(part, PIXELS, last.scene.grid.to_image(np.array([row, column])))
    assert why.margin == pytest.approx(last.margins[row, column, 0], abs=1e-4)
    assert sum(part.amount for part in why.influences) == pytest.approx(why.margin - why.bias)
    assert boostviz.round_details(last).thumbnails and boostviz.needle_sets(part)
    assert not RoundViewer(as_image(0 * PIXELS)).at(part).confidence.values.any()
