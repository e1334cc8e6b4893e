import numpy as np
import pytest

from boostviz.errors import BoostvizError
from boostviz.objects.scoring import evaluate_objects, match_cueing, match_nearest, score_curve
from boostviz.results.table import Detections


def found(points, confidence):
    return Detections(np.array(points, float).reshape(-1, 2), np.array(confidence, float))


def closest_pair_first(points, truth, radius):
    distances = np.linalg.norm(points[:, None] - truth, axis=2)
    partners = np.full(len(points), -1)
    while distances.size and distances.min() <= radius:
        point, target = np.unravel_index(distances.argmin(), distances.shape)
        partners[point] = target
        distances[point] = distances[:, target] = np.inf
    return partners


@pytest.mark.parametrize("seed", range(8))
def test_the_curve_equals_matching_afresh_at_each_threshold(seed):
    rng = np.random.default_rng(seed)
    digits = 0 if seed % 2 else 6  # whole pixels make ties in distance
    truths = [np.unique(rng.uniform(0, 30, (n, 2)).round(digits), axis=0) for n in (25, 0, 9)]
    detections = [
        found(rng.uniform(0, 30, (n, 2)).round(digits), -np.sort(-rng.random(n).round(1)))
        for n in (40, 5, 12)
    ]
    curve = score_curve(detections, truths, 5)
    for index, threshold in enumerate(curve.thresholds):
        kept = [each.points[each.confidence >= threshold] for each in detections]
        pairs = list(zip(kept, truths, strict=True))
        hits = sum((closest_pair_first(*pair, 5) >= 0).sum() for pair in pairs)
        total = sum(map(len, kept))
        assert curve.precision[index] == pytest.approx(hits / total)
        assert curve.recall[index] == pytest.approx(hits / sum(map(len, truths)))
        assert curve.false_per_image[index] == pytest.approx((total - hits) / 3)
        errors = [abs(len(points) - len(truth)) for points, truth in pairs]
        assert curve.count_error[index] == pytest.approx(np.mean(errors))
    pair = detections[0].points, truths[0]
    assert np.array_equal(match_nearest(*pair, 5), closest_pair_first(*pair, 5))


def test_cueing_forgives_a_second_point_and_nearest_does_not():
    detections, truths = [found([(5, 5), (5, 6), (50, 50)], [0.9, 0.8, 0.7])], [np.array([[5, 5]])]
    assert evaluate_objects(detections, truths, 3, "cueing")["precision"] == 1 / 2
    assert evaluate_objects(detections, truths, 3, "nearest")["precision"] == 1 / 3


def test_cueing_uses_a_delineation_where_there_is_one():
    outline = np.zeros((40, 40), bool)
    outline[9:12, 0:25] = True
    truth = np.array([[10.0, 10], [30, 30]])
    points = np.array([[10.0, 24], [12, 10], [31, 31], [-4, 90]])
    assert match_cueing(points, truth, 3, outline).tolist() == [0, -1, 1, -1]
    assert match_cueing(points, truth, 3).tolist() == [-1, 0, 1, -1]


def test_aroc_is_cut_at_thirty_false_positives():
    truth = np.array([[0.0, 0], [0, 100], [0, 200], [0, 300]])
    far = [(500, 9 * k) for k in range(15)]
    points = [truth[0], *far, truth[1], *far, *far, truth[2]]
    curve = score_curve([found(points, np.linspace(1, 0.1, len(points)))], [truth], 2)
    assert curve.aroc == pytest.approx((15 * 0.25 + 15 * 0.5) / 30)
    assert curve.ap == pytest.approx((1 + 2 / 17 + 3 / 48) / 4)
    assert score_curve([found(truth, [1] * 4)], [truth], 2).aroc == 1


def test_no_detections_score_zero():
    figures = evaluate_objects([found([], [])], [np.array([[1.0, 1], [9, 9]])], 3)
    assert figures.pop("count_error") == 2
    assert set(figures.values()) == {0}


def test_bad_arguments_are_refused():
    with pytest.raises(BoostvizError, match="radius"):
        score_curve([found([], [])], [np.empty((0, 2))], 0)
    with pytest.raises(BoostvizError, match="truth for 0"):
        score_curve([found([], [])], [], 3)
