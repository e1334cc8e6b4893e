import numpy as np
import pytest

from boostviz.boosting.loop import Round
from boostviz.boosting.trees import Tree
from boostviz.features.gathering import gather_features
from boostviz.features.reads import Channel, Field, HalvedField, Mix, Read, ReadTable
from boostviz.features.resample import Grid
from boostviz.learning.forest import Forest
from boostviz.learning.forest_kernels import REJECTED
from boostviz.learning.forest_scorer import ForestScene, HalvedScene
from boostviz.window import Window

# With 21 planes, a pixel has two pieces, and the last channel lies across both.
CHANNELS = (Channel("plain"), Channel("oriented", 8), Channel("finely oriented", 12))
PLAIN_MIXES = {
    Mix.VALUE: lambda a, b: a,
    Mix.DIFFERENCE: lambda a, b: np.clip(a - b + 128, 0, 255),
    Mix.CONTRAST: lambda a, b: abs(a - b),
    Mix.MINIMUM: min,
    Mix.MAXIMUM: max,
    Mix.MEAN: lambda a, b: (a + b) // 2,
}


def interleaved(planes):
    return planes.transpose(1, 2, 0).copy().transpose(2, 0, 1)


@pytest.fixture(params=["plain", "interleaved", "halved"])
def scene(request):
    rng = np.random.default_rng(0)
    places = rng.uniform(-3, 3, (20, 2))

    def read():
        channel = rng.integers(3)
        return Read(*rng.choice(places), channel, rng.integers(CHANNELS[channel].directions))

    table = ReadTable.of(CHANNELS, 16, [(mix, read(), read()) for mix in list(Mix) * 5])
    planes = rng.integers(0, 256, (21, 40, 44), np.uint8)
    poses = rng.integers(0, 32, (16, 17, 2), np.uint8).repeat(2, axis=0).repeat(2, axis=1)[1:-1]
    scored = poses, rng.random((30, 34)) < 0.9
    field = {
        "plain": Field(planes, 5, *scored),
        "interleaved": Field(interleaved(planes), 5, *scored),
        "halved": HalvedField(interleaved(planes[:, :22, :23]), 3, *scored, (1, 0)),
    }[request.param]
    kind = HalvedScene if request.param == "halved" else ForestScene
    return kind(Grid((30, 34)), Window(0, 0, 30, 34), field.valid, field, table)


def random_rounds(count=20, depth=3):
    rng, nodes = np.random.default_rng(1), 2**depth - 1

    def tree():
        threshold = rng.choice([0, 60, 128, 200, 254, 255], nodes).astype(np.uint8)
        leaves = rng.normal(size=nodes + 1).astype(np.float32)
        return Tree(rng.integers(0, 30, nodes, np.int32), threshold, leaves, leaves[:nodes])

    return [Round(number, tree(), 0.5, 0.0) for number in range(1, count + 1)]


def test_features_are_the_mixes_of_their_reads(scene):
    field, (rows, columns) = scene.field, np.random.default_rng(3).integers(0, 30, (2, 70))
    poses = field.poses[rows, columns, 0]
    found = gather_features(scene.table, field, field.positions(rows, columns), poses)
    if field.shrink == 2:
        rows, columns = (rows + 1) // 2, columns // 2
    for (feature, index), value in np.ndenumerate(found):
        places = scene.table.shrunk(field.shrink).placements[feature, poses[index]]
        places = places + (0, rows[index] + field.pad, columns[index] + field.pad)
        reads = (int(field.planes[tuple(place)]) for place in places)
        assert value == PLAIN_MIXES[scene.table.mixes[feature]](*reads)


def test_the_predictor_agrees_with_walking_each_tree(scene):
    rounds = random_rounds()
    response = scene.respond(rounds)
    for row, column in np.random.default_rng(2).integers(0, 30, (60, 2)):
        walked = scene.respond_at(rounds, row, column).sum(axis=0)
        np.testing.assert_allclose(response[row, column], walked, atol=1e-5)


@pytest.mark.parametrize(
    ("count", "depth"),
    [(3, 3), (60, 3), (60, 6), (60, 7)],
    ids=["walked", "swept", "swept with permuted leaves", "swept with too many to permute"],
)
def test_rejection_drops_just_those_that_dip_under_the_floor(scene, count, depth):
    rounds = random_rounds(count, depth)
    running = np.cumsum([scene.respond([entry])[scene.valid] for entry in rounds], axis=0)
    floor = np.median(running.min(axis=0))
    found = Forest.of(scene.table, rounds).bag_margins(
        scene.field, *np.nonzero(scene.valid), floors=floor
    )
    expected = np.where(running.min(axis=0) < floor, REJECTED, running[-1])
    assert 0.1 < np.mean(expected == REJECTED) < 0.9
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("move", "directions", "pose"),
    [
        (lambda planes: np.rot90(planes, -1, (1, 2)), lambda n: (np.arange(n) - n // 2) % n, 3 + 4),
        (lambda planes: planes[:, ::-1], lambda n: -np.arange(n) % n, 16 + 13),
    ],
    ids=["quarter turn", "mirror"],
)
def test_moving_the_image_and_the_pose_together_changes_no_feature(scene, move, directions, pose):
    def centre_features(planes, pose):
        field = Field(np.ascontiguousarray(planes), 5, None, None)
        return gather_features(scene.table, field, field.positions(*np.zeros((2, 1), int)), [pose])

    patch = scene.field.planes[:, :11, :11]
    moved = move(patch)[[0, *(1 + directions(8)), *(9 + directions(12))]]
    np.testing.assert_array_equal(centre_features(patch, 3), centre_features(moved, pose))
