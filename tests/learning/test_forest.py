import numpy as np
import pytest

from boostviz.boosting.loop import Round
from boostviz.boosting.trees import Tree
from boostviz.features.reads import Channel, Field, Mix, Read, ReadTable
from boostviz.features.resample import Grid
from boostviz.learning.forest import Forest, gather_features
from boostviz.learning.forest_kernels import REJECTED
from boostviz.learning.forest_scorer import ForestScene
from boostviz.window import Window

CHANNELS = (Channel("plain"), Channel("oriented", 8))
PLAIN_MIXES = {
    Mix.VALUE: lambda a, b: a,
    Mix.DIFFERENCE: lambda a, b: np.clip(a - b + 128, 0, 255),
    Mix.CONTRAST: lambda a, b: abs(a - b),
    Mix.MINIMUM: min,
    Mix.MAXIMUM: max,
    Mix.MEAN: lambda a, b: (a + b) // 2,
}


@pytest.fixture
def scene():
    rng = np.random.default_rng(0)

    def read():
        return Read(*rng.uniform(-3, 3, 2), channel := rng.integers(2), channel * rng.integers(8))

    table = ReadTable.of(CHANNELS, 16, [(mix, read(), read()) for mix in list(Mix) * 5])
    planes = rng.integers(0, 256, (9, 40, 44), np.uint8)
    valid = rng.random((30, 34)) < 0.9
    field = Field(planes, 5, rng.integers(0, 32, (30, 34, 2), np.uint8), valid)
    return ForestScene(Grid((30, 34)), Window(0, 0, 30, 34), valid, field, table)


@pytest.fixture
def rounds():
    rng = np.random.default_rng(1)

    def tree():
        threshold = rng.choice([0, 60, 128, 200, 254, 255], 7).astype(np.uint8)
        leaves = rng.normal(size=8).astype(np.float32)
        return Tree(rng.integers(0, 30, 7, np.int32), threshold, leaves, leaves[:7])

    return [Round(number, tree(), 0.5, 0.0) for number in range(1, 21)]


def test_features_are_the_mixes_of_their_reads(scene):
    pose = scene.field.poses[7, 9, 0]
    for feature, value in enumerate(scene.features_at(7, 9)[:, 0]):
        places = scene.table.placements[feature, pose] + (0, 7 + 5, 9 + 5)
        reads = (int(scene.field.planes[tuple(place)]) for place in places)
        assert value == PLAIN_MIXES[scene.table.mixes[feature]](*reads)


def test_the_predictor_agrees_with_walking_each_tree(scene, rounds):
    response = scene.respond(rounds)
    for row, column in np.random.default_rng(2).integers(0, 30, (60, 2)):
        walked = scene.respond_at(rounds, row, column).sum(axis=0)
        np.testing.assert_allclose(response[row, column], walked, atol=1e-5)


@pytest.mark.parametrize(("repeats", "floor"), [(1, -1.0), (6, -6.0)], ids=["walked", "swept"])
def test_rejection_drops_just_those_that_dip_under_the_floor(scene, rounds, repeats, floor):
    rounds = rounds * repeats
    running = np.cumsum([scene.respond([entry])[scene.valid] for entry in rounds], axis=0)
    found = Forest.of(scene.table, rounds).bag_margins(
        scene.field, *np.nonzero(scene.valid), floors=floor
    )
    expected = np.where(running.min(axis=0) < floor, REJECTED, running[-1])
    assert 0.1 < np.mean(expected == REJECTED) < 0.9
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("move", "directions", "pose"),
    [
        (lambda planes: np.rot90(planes, -1, (1, 2)), (np.arange(8) - 4) % 8, 3 + 4),
        (lambda planes: planes[:, ::-1], -np.arange(8) % 8, 16 + 13),
    ],
    ids=["quarter turn", "mirror"],
)
def test_moving_the_image_and_the_pose_together_changes_no_feature(scene, move, directions, pose):
    def centre_features(planes, pose):
        field = Field(np.ascontiguousarray(planes), 5, None, None)
        return gather_features(scene.table, field, field.positions(*np.zeros((2, 1), int)), [pose])

    patch = scene.field.planes[:, :11, :11]
    moved = move(patch)[[0, *(1 + directions)]]
    np.testing.assert_array_equal(centre_features(patch, 3), centre_features(moved, pose))
