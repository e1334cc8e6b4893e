import numpy as np
import pytest

from boostviz.boosting.loop import Round
from boostviz.boosting.trees import Tree
from boostviz.boundaries.tree_sums import BLOCK, sum_of_trees


@pytest.mark.parametrize(("depth", "trees"), [(1, 2), (2, 0), (3, 4), (5, 7), (8, 1)])
def test_the_sum_is_that_of_the_leaves_that_each_instance_reaches(depth, trees):
    rng, nodes = np.random.default_rng(depth), 2**depth - 1
    features = rng.integers(256, size=(9, BLOCK + 37), dtype=np.uint8)
    rounds, expected = [], np.full(features.shape[1], -2.0)
    for number in range(trees):
        questions = rng.integers(9, size=nodes), rng.integers(256, size=nodes, dtype=np.uint8)
        tree = Tree(*questions, rng.random(nodes + 1, np.float32), np.zeros(nodes))
        rounds.append(Round(number + 1, tree, 0.3, 0))
        expected += [0.3 * tree.leaves[tree.path(column)[-1] - nodes] for column in features.T]
    np.testing.assert_allclose(sum_of_trees(rounds, features, -2), expected, atol=1e-5)
