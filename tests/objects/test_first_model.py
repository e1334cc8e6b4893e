"""Learning from a few clicks, with most objects unmarked."""

import cv2
import numpy as np
import pytest

import boostviz
from boostviz import Example, Grid, Label, Locator, ObjectAnnotation, Window, as_image
from boostviz.boosting.loop import complete
from boostviz.objects.abundance import estimate_abundance, plausible_totals
from boostviz.objects.forest.channels import ObjectChannels
from boostviz.objects.forest.sizing import choose_sizing
from boostviz.objects.forest.targets import Role, roles
from boostviz.objects.forest.template import Template
from boostviz.objects.forest.unmarked import guess_unmarked
from boostviz.objects.labels import ImageLabels
from boostviz.objects.locators import density, locate
from boostviz.objects.method import Marked
from boostviz.objects.scoring import match_nearest
from boostviz.objects.size import estimate_size
from tests.objects.scenes import SIZE, CarPark, xy


def nuclei(diameter, spacing=2.0, side=9, seed=0):
    """Bright discs on a jittered lattice, and their centres."""
    rng, step = np.random.default_rng(seed), spacing * diameter
    centres = (np.indices((side, side)).reshape(2, -1).T + 0.5) * step
    centres = np.rint(centres + rng.uniform(-1, 1, centres.shape) * (step - diameter) / 4)
    pixels = np.full((round(side * step),) * 2, 30, np.float32)
    for centre in centres:
        cv2.circle(pixels, xy(centre), diameter // 2, rng.uniform(150, 220), -1)
    pixels = cv2.GaussianBlur(pixels, (0, 0), 1) + rng.normal(0, 4, pixels.shape)
    return as_image(pixels.clip(0, 255).astype(np.uint8)), centres


def guessed(image, annotation, size):
    marked = [Marked(0, image, ImageLabels.of(annotation, size))]
    return complete(
        guess_unmarked(marked, ObjectChannels(1), choose_sizing(size, 24, False), [size])
    )[0].marks


@pytest.mark.parametrize(("clicks", "is_guessed"), [(1, False), (30, True)])
def test_objects_are_guessed_only_in_images_with_their_share_of_the_marks(clicks, is_guessed):
    marked = []
    for example, count in enumerate((70, clicks)):
        image, centres = nuclei(14, seed=example)
        marks = ImageLabels.of(ObjectAnnotation(points=centres[:count]), 14)
        marked.append(Marked(example, image, marks))
    sizing = choose_sizing(14, 24, False)
    first, second = complete(guess_unmarked(marked, ObjectChannels(1), sizing, [14]))
    assert first.marks.guesses
    assert bool(second.marks.guesses) == is_guessed


@pytest.mark.parametrize("clicks", [1, 3, 12])
def test_clicks_alone_count_the_rest(clicks):
    image, centres = nuclei(14)
    model = boostviz.train(
        [Example(image, ObjectAnnotation(points=centres[::6][:clicks]))], rounds=30
    )
    assert model.size == pytest.approx(14, rel=0.3)
    assert len(model.detect(nuclei(14, seed=1)[0])) == pytest.approx(len(centres), abs=2)
    assert model.marks_found == (clicks, clicks)


def test_clicking_only_the_clearest_nuclei_still_counts_the_others():
    rng, centres = np.random.default_rng(0), np.indices((8, 8)).reshape(2, -1).T * 32 + 16
    pixels = rng.normal(30, 4, (256, 256))
    for centre, clearness in zip(rng.permutation(centres), np.linspace(1, 0, 64), strict=True):
        cv2.circle(pixels, xy(centre), 7, 80 + 150 * clearness, -1)
    image = as_image(cv2.GaussianBlur(pixels, (0, 0), 1).astype(np.uint8))
    clearest = centres[np.argsort(image.read()[(*centres.T, 0)])[-10:]]
    model = boostviz.train([Example(image, ObjectAnnotation(points=clearest))], rounds=100)
    assert len(model.detect(image)) == pytest.approx(64, abs=4)


def test_unmarked_clutter_is_learned_as_background_and_unmarked_cars_are_not():
    park, unseen = CarPark(2, cells=6), CarPark(1, cells=5)
    clicks = ObjectAnnotation(points=park.points[::4])
    assert unseen.f1(boostviz.train([Example(park.image, clicks)], size=SIZE, rounds=40)) > 0.92


@pytest.mark.parametrize("seed", range(4))
def test_no_unmarked_object_is_taught_as_background(seed):
    image, centres = nuclei(14, seed=seed)
    clicks = np.random.default_rng(seed).permutation(centres)[:6]
    marks, grid = guessed(image, ObjectAnnotation(points=clicks), 14), Grid(image.shape)
    role = roles(marks, grid, grid.whole, choose_sizing(14, 24, False))
    assert (role[tuple(centres.astype(int).T)] <= Role.LIKELY).all()
    assert (role == Role.PRESUMED).mean() > 0.6
    assert len(marks.guesses.likely) > 15
    assert (match_nearest(marks.guesses.likely, centres, 3) >= 0).all()


def test_the_template_learns_to_reject_look_alikes():
    rng, one, other = np.random.default_rng(0), *np.eye(30)[:2]
    anywhere, marks = rng.normal(size=(2_000, 30)), rng.normal(5 * one, 0.3, (20, 30))
    look_alikes = rng.normal(4 * one + 6 * other, 0.3, (10, 30))
    plain, warned = (
        Template.fit(marks, anywhere, part).weights for part in (marks[:0], look_alikes[:5])
    )
    assert (look_alikes[5:] @ plain).mean() > 0.7 * (marks @ plain).mean()
    assert (look_alikes[5:] @ warned).mean() < 0.35 * (marks @ warned).mean()


def test_a_complete_region_is_background_but_for_its_rim():
    region = Window(20, 20, 80, 80).outline
    marks = ImageLabels.of(ObjectAnnotation(points=[(50, 50)], complete_regions=(region,)), 20)
    grid = Grid((100, 100), 0.5)
    is_background = marks.label_image(grid, grid.whole) == Label.BACKGROUND
    assert Window.around(np.argwhere(is_background)) == Window(13, 13, 37, 37)
    assert marks.is_labelled(np.array([(22.0, 22), (18, 22)])).tolist() == [True, False]


@pytest.mark.parametrize("total", [40, 200, 3_000])
def test_the_ranks_of_the_marks_give_the_total(total):
    rng, errors = np.random.default_rng(0), []
    for _ in range(20):
        objects, clutter = rng.normal(4, 1, total), rng.normal(0, 1, 5 * total)
        totals, chances = plausible_totals(objects[:25], np.append(objects[25:], clutter))
        errors.append(chances @ np.log(totals / total))
    assert abs(np.mean(errors)) < 0.15 and np.std(errors) < 0.2


def test_optimism_is_what_leaving_a_mark_out_costs():
    rng = np.random.default_rng(0)
    anywhere, marks, none = (
        rng.normal(size=(500, 30)),
        rng.normal(0.5, 1, (8, 30)),
        np.empty((0, 30)),
    )
    whole, without = (Template.fit(part, anywhere, none) for part in (marks, marks[1:]))
    lost = (marks[0] - whole.usual) @ (whole.weights - without.weights)
    assert whole.optimism(marks)[0] == pytest.approx(lost) and lost > 0.1


@pytest.mark.parametrize("diameter", [8, 14, 30, 90])
def test_the_size_is_read_from_the_image_round_the_clicks(diameter):
    image, centres = nuclei(diameter, side=4)
    size = estimate_size([Example(image, ObjectAnnotation(points=centres[:5]))])
    assert size == pytest.approx(diameter + 1, rel=0.3)  # OpenCV draws a disc a pixel wider


@pytest.mark.parametrize("length", [24, 48, 120])
def test_winged_objects_give_their_length_and_not_that_of_the_body_under_the_click(length):
    rng = np.random.default_rng(0)
    centres = (np.indices((3, 3)).reshape(2, -1).T + rng.uniform(0.3, 0.7, (9, 2))) * 3 * length
    pixels = np.full((9 * length,) * 2, 70, np.float32)
    for centre in centres:
        for angle in rng.uniform(0, np.pi) + np.array([0, np.pi / 2]):
            arm = length / 2 * np.array([np.sin(angle), np.cos(angle)])
            cv2.line(pixels, xy(centre - arm), xy(centre + arm), 220, length // 12)
    image = as_image((pixels + rng.normal(0, 4, pixels.shape)).astype(np.uint8))
    size = estimate_size([Example(image, ObjectAnnotation(points=centres))])
    assert 0.8 * length < size < 1.5 * length


@pytest.mark.parametrize("level", [0, 90, 255])
def test_clicks_on_a_flat_image_give_no_size(level):
    image = as_image(np.full((60, 60), level, np.uint8))
    assert estimate_size([Example(image, ObjectAnnotation(points=[(0, 0), (30, 30)]))]) is None


@pytest.mark.parametrize("brush", [3, 8])
def test_a_stroke_over_several_nuclei_gives_the_size_of_one(brush):
    image, centres = nuclei(10, spacing=1.4)
    mask = cv2.line(np.zeros(image.shape, np.uint8), xy(centres[10]), xy(centres[12]), 1, brush)
    assert estimate_size([Example(image, ObjectAnnotation(mask))]) == pytest.approx(10, rel=0.3)


def test_a_filled_rod_gives_its_length():
    mask = cv2.line(np.zeros((80, 80), np.uint8), (15, 40), (60, 40), 1, 7)
    example = Example(as_image(mask * np.uint8(180) + 20), ObjectAnnotation(mask))
    assert estimate_size([example]) == pytest.approx(53, abs=3)


def test_a_slope_that_rises_to_the_border_is_weaker_than_an_object_that_it_cuts():
    confidence = np.zeros((60, 60), np.float32)
    confidence[:2, 10:16] = 0.8
    cv2.circle(confidence, (45, 2), 3, 0.8, -1)
    found = locate(confidence, Locator(width=0.12, border="empty"), 24, 0.2)
    np.testing.assert_allclose(found.points, [(2.5, 45)], atol=1)
    assert len(locate(confidence, Locator(width=0.12), 24, 0.2)) == 2


def test_objects_cut_by_the_border_are_found():
    image, centres = nuclei(14)
    model = boostviz.train(
        [Example(image, ObjectAnnotation(points=centres[::5]))], size=14, rounds=30
    )
    pixels = np.full((60, 200), 30, np.uint8)
    cut = np.array([(1.0, 30), (2, 80), (4, 130), (57, 170)])
    for centre in cut:
        cv2.circle(pixels, xy(centre), 7, 190, -1)
    found = model.detect(cv2.GaussianBlur(pixels, (0, 0), 1))
    assert len(found) == 4 and (match_nearest(cut, found.points, 4) >= 0).all()


def test_mass_counts_objects_that_lie_on_top_of_one_another():
    centres = np.array([(10.0, 10), (30, 30), (30.5, 31), (50, 20), (50, 20), (51, 21)])
    pixels = np.indices((64, 48)).reshape(2, -1).T
    confidence = density(pixels, centres, 8).reshape(64, 48)
    found = locate(confidence, Locator(kind="mass"), 8, 0.4)
    assert len(found) == 6 and (match_nearest(centres, found.points, 1.5) >= 0).all()
    assert len(locate(confidence, Locator(), 8, 0.1)) == 3


def test_counting_specks_that_overlap_gives_their_number():
    def specks(seed):
        centres = np.random.default_rng(seed).uniform(4, 156, (160, 2))
        down, across = (np.exp(-(((np.arange(160) - c[:, None]) / 2.5) ** 2)) for c in centres.T)
        pixels = np.clip(10 + 80 * down.T @ across, 0, 255).astype(np.uint8)
        return Example(as_image(pixels), ObjectAnnotation(points=centres, complete=True))

    model = boostviz.train([specks(0), specks(1)], size=7, goal="counting", rounds=60)
    image = specks(2).image
    whole = model.detect(image)
    assert len(whole) == pytest.approx(160, abs=8)
    assert len(model.with_readout(Locator(), 0.1).detect(image)) < 148
    parts = [model.detect(image, window=tile) for tile in Window.whole(image.shape).tiles(55)]
    np.testing.assert_array_equal(whole.concatenate(parts).confidence, whole.confidence)


def test_ripples_on_one_object_give_one_point():
    confidence = np.zeros((40, 40), np.float32)
    confidence[[16, 20, 24, 20], [10, 10, 10, 20]] = 0.8, 0.9, 0.8, 0.5
    found = locate(confidence, Locator(width=0, spacing=0.17), 24)
    np.testing.assert_array_equal(found.points, [(20, 10), (20, 20)])
    assert len(locate(confidence, Locator(width=0), 24)) == 4


def test_marks_on_the_best_objects_alone_do_not_lower_the_total():
    rng = np.random.default_rng(0)
    objects, clutter = np.sort(rng.uniform(1, 4, 100)), abs(rng.normal(0, 0.25, 400))
    total, most, _ = estimate_abundance(objects[-12:], np.append(objects[:-12], clutter))
    assert total == pytest.approx(100, abs=10) and most >= 100
