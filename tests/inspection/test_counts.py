import csv
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import points_in_poly

from boostviz.data.annotations.corrections import Corrections
from boostviz.inspection.counts import apply_corrections, count_regions
from boostviz.results.table import Detections

FOUND = Detections([[10, 10], [10, 50], [50, 50]], [0.9, 0.8, 0.7])
IMAGE = SimpleNamespace(shape=(100, 200), pixel_size=None)


def box(top, left, bottom, right):
    return np.array([[top, left], [top, right], [bottom, right], [bottom, left]], float)


def test_counts_include_corrections_and_say_which(tmp_path):
    corrections = Corrections().add((90, 90)).delete((10, 10)).move((10, 50), (20, 70))
    points = apply_corrections(FOUND, corrections, 12)
    assert points.tally() == {"count": 3, "detected": 1, "added": 1, "moved": 1, "deleted": 1}
    points.save(tmp_path / "points.csv")
    with open(tmp_path / "points.csv", encoding="utf-8-sig") as file:
        rows = {row["origin"]: (float(row["y"]), float(row["x"])) for row in csv.DictReader(file)}
    assert rows == {"added": (90, 90), "moved": (20, 70), "detected": (50, 50)}


def test_corrections_outlive_retraining():
    corrections = Corrections().add((90, 90)).delete((10, 10))
    retrained = Detections([[11, 9], [89, 91], [50, 50]], [0.9, 0.8, 0.7])
    assert apply_corrections(retrained, corrections, 12).points.tolist() == [[90, 90], [50, 50]]
    assert apply_corrections(Detections(), corrections, 12).tally()["deleted"] == 0


@given(st.lists(st.tuples(st.sampled_from(["add", "delete", "move"]), st.integers(0, 99))))
def test_any_sequence_of_edits_shows_what_the_user_did(edits):
    corrections, expected = Corrections(), FOUND.points.tolist()
    for serial, (edit, pick) in enumerate(edits):
        fresh = [100.0 + 20 * serial, 5.0]
        if edit == "add":
            corrections = corrections.add(fresh)
        elif not expected:
            continue
        else:
            old = expected.pop(pick % len(expected))
            corrections = (
                corrections.move(old, fresh) if edit == "move" else corrections.delete(old)
            )
        expected += [] if edit == "delete" else [fresh]
    assert sorted(apply_corrections(FOUND, corrections, 12).points.tolist()) == sorted(expected)


def test_adding_a_deleted_detection_back_undoes_the_deletion():
    assert len(Corrections().delete((10, 10)).add((10, 10))) == 0


def test_regions_count_like_a_reference():
    rng = np.random.default_rng(0)
    points, polygon = rng.uniform(0, 100, (500, 2)), rng.uniform(0, 100, (9, 2))
    assert count_regions(points, [polygon], IMAGE)[0].count == points_in_poly(points, polygon).sum()


def test_a_point_on_a_shared_edge_counts_once():
    regions = count_regions(FOUND.points, [box(0, 0, 99, 50), box(0, 50, 99, 99)], IMAGE)
    assert sum(region.count for region in regions) == 3


def test_density_is_over_the_area_on_the_image():
    mapped = SimpleNamespace(shape=(100, 200), pixel_size=0.5, georeference=True)
    (region,) = count_regions(FOUND.points, [box(-50, -50, 500, 500)], mapped)
    assert region == (3, pytest.approx(0.5), pytest.approx(6), "ha")
    slide = SimpleNamespace(shape=(100, 200), pixel_size=2e-6, georeference=None)
    (region,) = count_regions(FOUND.points, [box(0, 0, 25, 100)], slide)
    assert region == (2, pytest.approx(0.01), pytest.approx(200), "mm²")
    bow_tie = np.array([[0, 0], [0, 40], [40, 0], [40, 40]])
    assert count_regions(FOUND.points, [bow_tie], IMAGE)[0].area == pytest.approx(800e-6)
    assert np.isnan(count_regions(FOUND.points, [box(300, 0, 400, 9)], IMAGE)[0].density)
