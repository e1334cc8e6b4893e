"""Learning from a few clicks once some of the model's mistakes are marked too."""

import cv2
import numpy as np
import pytest

import boostviz
from boostviz import Example, Label, ObjectAnnotation
from boostviz.objects.abundance import estimate_abundance
from boostviz.objects.forest import mining
from boostviz.objects.labels import ImageLabels
from tests.objects.scenes import xy
from tests.objects.test_first_model import guessed, nuclei


def corrected_scores(seed):
    """Of 100 objects that shade into clutter: the marks, most of them on misses, and the rest."""
    rng = np.random.default_rng(seed)
    objects, clutter = np.sort(abs(rng.normal(2, 0.8, 100))), np.sort(abs(rng.normal(0, 0.8, 600)))
    is_marked = np.isin(np.arange(100), [*range(20), *rng.choice(100, 10)])
    is_confuser = np.isin(np.arange(600), 599 - rng.choice(100, 30))
    unmarked = np.append(objects[~is_marked], clutter[~is_confuser])
    return objects[is_marked], unmarked, clutter[is_confuser]


def test_confusers_undo_much_of_what_corrected_misses_add_to_the_total():
    cases = [corrected_scores(seed) for seed in range(9)]
    assert np.median([estimate_abundance(*case[:2]).expected for case in cases]) > 200
    assert 70 < np.median([estimate_abundance(*case).expected for case in cases]) < 160


def test_confusers_that_look_nothing_like_the_objects_leave_the_total_alone():
    marked, unmarked, _ = corrected_scores(0)
    total = estimate_abundance(marked[-8:], unmarked).expected
    assert estimate_abundance(marked[-8:], unmarked, np.zeros(20)).expected == pytest.approx(
        total, rel=0.05
    )


@pytest.mark.parametrize("are_ignored", [False, True])
def test_a_peak_beside_a_confuser_is_wrong_unless_it_is_a_marked_object(are_ignored):
    mask = np.zeros((100, 200), np.uint8)
    for centre in (50, 30), (50, 100):
        cv2.circle(mask, xy(centre), 5, Label.CONFUSER, -1)
    annotation = ObjectAnnotation(mask, [(50, 109)], confuser_points=[(50, 170)])
    marks = ImageLabels.of(annotation, 20, are_ignored)
    wrong, right = [(50, 30), (58, 30), (50, 178)], [(50, 44), (50, 108), (50, 184)]
    assert (marks.is_confuser(np.array(wrong, float)) != are_ignored).all()
    assert not marks.is_confuser(np.array(right, float)).any()


def test_a_confuser_on_a_candidate_contests_the_guesses_and_lowers_the_threshold():
    image, centres = nuclei(14, spacing=3)
    plain = ObjectAnnotation(points=centres[:20])
    corrected = ObjectAnnotation(points=centres[:20], confuser_points=centres[-1:])
    assert not guessed(image, plain, 14).guesses.is_contested
    assert guessed(image, corrected, 14).guesses.is_contested
    first, second = (
        boostviz.train([Example(image, marks)], size=14, rounds=40) for marks in (plain, corrected)
    )
    assert second.threshold < 0.9 * first.threshold


def test_doubted_guesses_that_fit_badly_give_their_weight_to_the_others():
    confidence = np.array([0.01, 0.8, 0.9, 0.01, 0.01])
    is_centre, is_doubted = np.arange(5) < 4, np.arange(5) < 3
    candidates = mining._Candidates(np.arange(5), np.ones(5), is_centre, confidence, is_doubted)
    weight = mining._favouring_sure_guesses(candidates).weight
    assert weight[0] < 0.1 and weight[1] == weight[2]
    assert weight[:3].sum() == pytest.approx(3) and (weight[3:] == 1).all()
