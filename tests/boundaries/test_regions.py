"""Basins, the hierarchy and the scores, on boundary maps that are made by hand."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt, gaussian_filter, label
from scipy.stats import entropy
from skimage import metrics

from boostviz import BoostvizError, BoundaryAnnotation, Window, as_image, evaluate_regions, measure
from boostviz.boundaries.method import thinned_map
from boostviz.boundaries.patches import cut_patches
from boostviz.boundaries.regions import merger as merger_module
from boostviz.boundaries.regions import stitching
from boostviz.boundaries.regions.basins import basin_reach, find_basins
from boostviz.boundaries.regions.hierarchy import Hierarchy, HierarchyBuilder
from boostviz.boundaries.regions.learning import (
    MarkedBasins,
    choose_level,
    learn_merger,
    marked_regions,
)
from boostviz.boundaries.regions.merger import Merger
from boostviz.data.dataset import Example
from tests.boundaries.cells import cells

PLAIN = Merger(0.25)


def walls(regions, height=0.8):
    lines = BoundaryAnnotation.from_regions(regions).boundaries[0]
    return np.float32(height * np.exp(-0.125 * distance_transform_edt(~lines) ** 2))


def rough(seed, shape):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return np.float32(noise.clip(0))


def tile_of(strength, window, pixels=None):
    image, found = as_image(strength if pixels is None else pixels), thinned_map(strength)
    context = window.grown(basin_reach(1)).overlap(Window.whole(strength.shape))
    part = found._make(plane[context.slices] for plane in found)
    return find_basins(part, image, 1, context, window)


def hierarchy_of(strength, side=999):
    builder = HierarchyBuilder(strength.shape, PLAIN)
    for window in Window.whole(strength.shape).tiles(side):
        builder.add(window, tile_of(strength, window))
    return builder.finish()


@pytest.fixture(scope="module")
def regions():
    return cells(0)[1]


@pytest.fixture(scope="module")
def strength(regions):
    return np.maximum(walls(regions), rough(0, regions.shape))


def test_a_gap_in_a_wall_is_closed(regions, strength):
    broken = strength.copy()
    broken[50:56] *= 0.1
    figures = evaluate_regions([hierarchy_of(broken).labels(0.5)], [regions])
    assert figures["accuracy"] == 1
    assert figures["covering"] > 0.92


def test_levels_are_nested_and_every_region_is_in_one_piece(strength):
    hierarchy = hierarchy_of(strength)
    cuts = [hierarchy.labels(level) for level in (0, 0.04, 0.5, 0.78, 1)]
    assert cuts[0].max() > cuts[1].max() > cuts[2].max() > cuts[-1].max() == 1
    for fine, coarse in pairwise(cuts):
        assert len(np.unique(fine * 10_000 + coarse)) == fine.max()
        assert all(label(coarse == number)[1] == 1 for number in np.unique(coarse))


def test_tiles_and_small_batches_leave_no_seams(strength, monkeypatch):
    whole = hierarchy_of(strength)
    monkeypatch.setattr(stitching, "_LARGEST_UNCOMPRESSED", 0)
    monkeypatch.setattr(merger_module, "_BORDERS_AT_ONCE", 7)
    tiled = hierarchy_of(strength, 41)
    for level in 0.02, 0.1, 0.5, 0.8:
        assert np.array_equal(tiled.labels(level), whole.labels(level))


def test_the_table_agrees_with_the_labels_and_its_points_lie_inside(monkeypatch):
    monkeypatch.setattr("boostviz.boundaries.regions.hierarchy.TILE", 13)
    monkeypatch.setattr("boostviz.results.packed._BATCH_PIXELS", 1_000)
    radius = np.hypot(*np.mgrid[-40:41, -40:41])
    hierarchy = hierarchy_of(np.maximum(walls(radius < 12), walls(radius < 28, 0.5)))
    found, labels = hierarchy.regions(0.5), hierarchy.labels(0.5)
    assert found.columns["id"].tolist() == [1, 2, 3]
    assert np.array_equal(found.label_image(as_image(radius)), labels)
    assert labels[tuple(np.rint(found.points).astype(int).T)].tolist() == [1, 2, 3]
    areas = measure(found, as_image(radius)).columns["area"]
    assert np.array_equal(areas, np.bincount(labels.ravel())[1:])
    assert (np.diff(found.confidence) <= 0).all()
    monkeypatch.setattr("boostviz.boundaries.regions.hierarchy.MAX_BOX_PIXELS", radius.size)
    with pytest.raises(BoostvizError, match="nested"):
        hierarchy.regions(0.5)


def test_the_merger_learns_what_strength_cannot_tell():
    """Every wall is as strong, but only those between unlike tones are real."""

    def marked(seed):
        pieces = cells(seed)[1]
        tones = np.random.default_rng(seed).integers(2, size=99)[pieces]
        truth = np.where(tones, label(tones)[0], 100 + label(1 - tones)[0])
        tile = tile_of(walls(pieces), Window.whole(pieces.shape), np.float32(0.2 + 0.6 * tones))
        return MarkedBasins.of(tile, [truth]), truth

    learned = learn_merger([marked(seed)[0] for seed in range(6)], 0.25, seed=0)
    new, truth = marked(9)
    covering = [
        evaluate_regions([Hierarchy.of(*new[:2], merger).labels(0.5)], [truth])["covering"]
        for merger in (PLAIN, learned)
    ]
    assert covering[0] < 0.6 < 0.9 < covering[1]


def test_the_level_follows_the_marks(regions):
    whole = Window.whole(regions.shape)

    def level_for(strength, truth):
        return choose_level([MarkedBasins.of(tile_of(strength, whole), [truth])] * 4, PLAIN)

    assert level_for(walls(regions, 0.2), regions) < 0.45
    assert level_for(walls(regions), regions) == 0.5
    coarse = 1 + (regions - 1) // 4
    assert level_for(np.maximum(walls(coarse, 1), walls(regions, 0.42)), coarse) > 0.5


def test_only_complete_and_closed_lines_give_true_regions(regions):
    lines = BoundaryAnnotation.from_regions(regions).boundaries
    dashes = lines & (np.indices(regions.shape).sum(axis=0) % 16 < 8)
    image, unsure = as_image(np.zeros(regions.shape)), regions != 1

    def truth(*fields):
        return marked_regions(cut_patches([Example(image, BoundaryAnnotation(*fields))])[0])

    assert evaluate_regions(truth(lines), [regions])["accuracy"] == 1
    assert not truth(dashes)
    assert not truth(lines, unsure)


def test_scores_equal_their_definitions():
    rng = np.random.default_rng(0)
    found, first, second = rng.integers(1, 4, (3, 4, 5)).repeat(2, 1).repeat(2, 2)
    second = np.where(rng.random(found.shape) < 0.8, found, second)
    plain = []
    for truth in first, second:
        same = [
            np.equal.outer(x.ravel(), x.ravel())[np.triu_indices(80, 1)] for x in (found, truth)
        ]
        ious = np.array(
            [
                [
                    ((truth == t) & (found == f)).sum() / ((truth == t) | (found == f)).sum()
                    for f in (1, 2, 3)
                ]
                for t in (1, 2, 3)
            ]
        )
        hits = (ious > 0.5).sum()
        plain.append(
            [
                np.average(ious.max(axis=1), weights=np.bincount(truth.ravel())[1:]),
                np.mean(same[0] == same[1]),
                metrics.variation_of_information(truth, found).sum(),
                hits / (6 - hits),
                1 - metrics.adapted_rand_error(truth, found)[0],
            ]
        )
    figures = evaluate_regions([found], [np.array([first, second])])
    assert list(figures.values()) == pytest.approx(np.mean(plain, axis=0))


def test_covering_pools_annotators_and_the_rest_average_images():
    one, halves = np.ones((2, 2), int), np.array([[1, 1], [2, 2]])
    figures = evaluate_regions([one, one], [np.array([one] * 3), halves])
    assert figures["covering"] == pytest.approx((3 + 0.5) / 4)
    assert figures["vi"] == pytest.approx(entropy([1, 1], base=2) / 2)


def test_pixels_in_no_true_region_are_left_out():
    truth = np.array([[1, 1, 0, 2, 2]])
    figures = evaluate_regions([np.array([[5, 5, 5, 9, 9]])], [truth])
    assert list(figures.values()) == pytest.approx([1, 1, 0, 1, 1])
    with pytest.raises(BoostvizError, match="all 0"):
        evaluate_regions([truth], [0 * truth])
