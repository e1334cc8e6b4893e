from functools import cache

import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

import boostviz
from boostviz import BoostvizError, BoundaryAnnotation, Example, ObjectAnnotation, Window
from boostviz.data.image import Image
from boostviz.data.image.calibration import Calibration
from boostviz.data.image.pixels import ArrayPixels
from boostviz.inspection.rounds import RoundViewer
from boostviz.learning.rescaling import rescaled
from tests.quick_models import SIZE, discs


def magnified(seed, times, task="objects"):
    """The same discs through a stronger objective, with their labels."""
    pixels, centres, mask = discs(seed)
    pixels, mask = (
        cv2.resize(plane.astype(np.uint8), None, fx=times, fy=times, interpolation=method)
        for plane, method in ((pixels, cv2.INTER_LINEAR), (mask, cv2.INTER_NEAREST_EXACT))
    )
    image = Image(ArrayPixels(pixels, "YX"), calibration=Calibration(1e-6 / times, 1e-6 / times))
    if task == "boundaries":
        return Example(image, BoundaryAnnotation.from_regions(mask))
    return Example(image, ObjectAnnotation(points=(centres + 0.5) * times - 0.5, complete=True))


@cache
def trained(task):
    examples = [magnified(seed, times, task) for seed, times in enumerate((3, 1, 1))]
    size = {"size": SIZE} if task == "objects" else {}
    return examples, boostviz.train(examples, "fast", rounds=20, **size)


@pytest.mark.parametrize("times", [1, 4])
def test_objects_are_learned_and_found_at_any_magnification(times):
    model, new = trained("objects")[1], magnified(7, times)
    found, truth = model.detect(new.image).points, new.annotation.points
    assert (model.pixel_size, model.size_in(new.image)) == (1e-6, SIZE * times)
    assert len(found) == len(truth) and KDTree(truth).query(found)[0].max() < SIZE * times / 4


def test_paint_and_regions_are_rescaled_with_their_image():
    mask = np.zeros(magnified(0, 2).image.shape, np.uint8)
    mask[20:40, 60:100] = 2
    marks = ObjectAnnotation(mask, size=30, complete_regions=(Window(0, 0, 40, 60).outline,))
    small = rescaled(Example(magnified(0, 2).image, marks), 1e-6)
    assert Window.around(np.argwhere(small.annotation.mask == 2)) == Window(10, 30, 20, 50)
    assert small.annotation.size == 15
    np.testing.assert_allclose(small.annotation.complete_regions[0], Window(0, 0, 20, 30).outline)
    assert np.corrcoef(small.image.read().ravel(), discs(0)[0].ravel())[0, 1] > 0.95


def test_the_inspector_shows_a_magnified_image_in_its_own_pixels():
    examples, model = trained("objects")
    view = RoundViewer(examples[0].image, annotation=examples[0].annotation, example=0).at(model)
    assert view.drawn.max() > 2 * max(examples[1].image.shape)
    shares = [
        np.mean(model.targets(model.scene(e.image), e.annotation)[0] > 0)
        for e in (examples[0], magnified(0, 1))
    ]
    assert shares[0] == pytest.approx(shares[1], rel=0.05)


@pytest.mark.parametrize("times", [0.75, 3])
def test_boundaries_come_back_as_thin_lines_in_the_images_pixels(times):
    model, new = trained("boundaries")[1], magnified(7, times, "boundaries")
    thinned = model.detect(new.image, threshold=model.threshold).thinned
    found, truth = np.argwhere(thinned), np.argwhere(new.annotation.boundaries[0])
    for these, those in (found, truth), (truth, found):
        assert np.mean(KDTree(those).query(these)[0] <= 2 * max(1, times)) > 0.85
    assert len(found) == pytest.approx(len(truth), rel=0.4)
    window = Window(20, 31, 60, 70)
    part = model.detect(new.image, threshold=model.threshold, window=window).thinned
    np.testing.assert_allclose(part, thinned[window.slices], atol=1e-5)
    view = RoundViewer(new.image, annotation=new.annotation).at(model)
    assert view.scene.shape == discs(7)[0].shape
    assert np.mean(view.outcomes.outcome == 1) > 0.5


def test_an_absurd_difference_in_pixel_size_is_refused():
    image = Image(ArrayPixels(discs(0)[0], "YX"), "map", calibration=Calibration(0.5, 0.5))
    with pytest.raises(BoostvizError, match=r"map: its pixels are 0\.5 m"):
        trained("objects")[1].detect(image)
