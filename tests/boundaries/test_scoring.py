import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from skimage.morphology import thin

from boostviz.boundaries.matching import match_levels
from boostviz.boundaries.scoring import evaluate_boundaries, match_map, score_image
from boostviz.boundaries.suppression import ridge_orientation, suppress
from boostviz.boundaries.thinning import thin_levels
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.errors import BoostvizError
from boostviz.results.matches import Match


def line(column, shape=(40, 60)):
    drawn = np.zeros(shape, bool)
    drawn[5:35, column] = True
    return drawn


@pytest.mark.parametrize("sigma", [0, 1, 3])
def test_thinning_equals_skimage_at_every_threshold(sigma):
    strength = gaussian_filter(np.random.default_rng(sigma).random((45, 57)), sigma)
    thresholds = np.quantile(strength, np.linspace(0.1, 0.95, 9))
    pixels, shown = thin_levels(strength, thresholds)
    for threshold, row in zip(thresholds, shown, strict=True):
        thinned = np.zeros(strength.shape, bool)
        thinned[tuple(pixels[row].T)] = True
        assert np.array_equal(thinned, thin(strength >= threshold))


@pytest.mark.parametrize("seed", range(5))
def test_matching_is_the_least_cost_assignment_as_pixels_come_and_go(seed):
    rng = np.random.default_rng(seed)
    pixels, marked = np.argwhere(rng.random((24, 30)) < 0.25), rng.random((1, 24, 30)) < 0.12
    shown = rng.random((6, len(pixels))) < np.linspace(0.8, 0.1, 6)[:, None]
    votes, recalled, found = match_levels(pixels, shown, marked, 2.5)

    def best(chosen, marks):
        distance = cdist(chosen, marks)
        gain = np.where(distance <= 2.5, np.rint(100 * (500 - distance)), 0)
        gains = gain[linear_sum_assignment(gain, maximize=True)]
        return np.count_nonzero(gains), gains.sum()

    for level in range(6):
        optimum = best(pixels[shown[level]], np.argwhere(marked[0]))
        assert recalled[level] == votes[level].sum() == optimum[0]
        assert best(pixels[votes[level] > 0], np.argwhere(marked[0])) == optimum
    assert best(pixels[votes[0] > 0], np.argwhere(found[0])) == best(
        pixels[shown[0]], np.argwhere(marked[0])
    )


def test_recall_sums_over_annotators_and_any_annotator_makes_a_pixel_right():
    annotation = BoundaryAnnotation(np.stack([line(10), line(30)]))
    curve = score_image(0.9 * line(11) + 0.3 * line(50), annotation, 3, tolerance=2)
    assert curve.recall.tolist() == [0.5, 0.5, 0.5]
    assert curve.precision.tolist() == [0.5, 1, 1]


def test_an_unlabelled_area_holds_no_false_pixels():
    labelled = np.zeros((40, 60), bool)
    labelled[:, 10] = labelled[:, 35:45] = True
    annotation = BoundaryAnnotation(np.stack([line(10) | line(20)]), labelled)
    strength = 0.9 * (line(11) | line(40) | line(50))
    assert score_image(strength, annotation, 1, tolerance=2).precision[0] == 0.5
    outcome = match_map(strength, annotation, 0.5, tolerance=2)
    expected = [0, Match.HIT, Match.MISS, Match.FALSE_ALARM, 0]
    assert outcome[20, [10, 11, 20, 40, 50]].tolist() == expected


def test_empty_maps_and_annotations_score_zero():
    nothing = np.zeros((40, 60))
    annotations = [BoundaryAnnotation(line(10)[None]), BoundaryAnnotation(nothing[None] > 0)]
    scores = evaluate_boundaries([nothing, line(10) * 1.0], annotations)
    assert (scores.ods, scores.ois, scores.ap) == (0, 0, 0)


@pytest.mark.parametrize(
    ("strength", "message"),
    [(np.zeros((60, 40)), r"\(60, 40\).*\(40, 60\)"), (255.0 * line(3), "above 1")],
)
def test_unusable_maps_are_refused(strength, message):
    with pytest.raises(BoostvizError, match=message):
        score_image(strength, BoundaryAnnotation(line(10)[None]))


@pytest.mark.parametrize("angle", np.arange(0.1, np.pi, 0.5))
def test_suppression_keeps_the_crest_of_a_ridge(angle):
    rows, columns = np.mgrid[-30:31, -30:31]
    across = rows * np.cos(angle) - columns * np.sin(angle)
    ridge = np.exp(-(across**2) / 8)
    assert ridge_orientation(ridge)[30, 30] == pytest.approx(angle, abs=0.05)
    for orientation in (None, np.full(ridge.shape, angle)):
        kept = suppress(ridge, orientation)[8:-8, 8:-8] > 0
        assert kept[np.abs(across[8:-8, 8:-8]) < 0.3].all()
        assert not kept[np.abs(across[8:-8, 8:-8]) > 0.8].any()


def test_suppression_leaves_nothing_of_a_plain():
    assert np.array_equal(suppress(0.2 + 0.5 * line(30)) > 0, line(30))
