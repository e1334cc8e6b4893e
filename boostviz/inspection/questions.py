"""The questions of one tree, and the places on the image that they read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boosting.trees import NO_SPLIT, Tree
from boostviz.features.reads import ReadTable
from boostviz.inspection.placed import image_points
from boostviz.learning.forest import gather_features
from boostviz.learning.forest_scorer import ForestScene


class Question(NamedTuple):
    """A node of a tree: a question, or at the end of a branch an output."""

    node: int  # its number in the `Tree`
    parent: int | None  # the `node` of the question above it
    answer: bool  # to that question, which leads here
    text: str
    feature: int | None  # None for an output
    output: float  # added to the margin; for a question, the mean of its two answers


def tree_questions(table: ReadTable, round: Round) -> list[Question]:
    """Every node that can be reached, each before the nodes under it."""
    tree, outputs = round.weak, round.step * node_outputs(round.weak)

    def visit(node: int, parent: int | None, answer: bool) -> Iterator[Question]:
        while node < len(tree.feature) and tree.threshold[node] == NO_SPLIT:
            node = 2 * node + 1
        output = float(outputs[node])
        if node >= len(tree.feature):
            yield Question(node, parent, answer, f"{output:+.3f}", None, output)
            return
        feature = int(tree.feature[node])
        text = f"{table.describe(feature)} > {tree.threshold[node]}"
        yield Question(node, parent, answer, text, feature, output)
        yield from visit(2 * node + 2, node, True)
        yield from visit(2 * node + 1, node, False)

    return list(visit(0, None, False))


def node_outputs(tree: Tree) -> np.ndarray:
    """For each node, inner ones first: a leaf's value, or the mean of the node's two sides."""
    levels = [tree.leaves.astype(float)]
    for level in reversed(range(tree.depth)):
        no, yes = levels[0][::2], levels[0][1::2]
        asks = tree.threshold[2**level - 1 : 2 ** (level + 1) - 1] != NO_SPLIT
        levels.insert(0, np.where(asks, (no + yes) / 2, no))
    return np.concatenate(levels)


def path_of(tree: Tree, features: np.ndarray, node: int = 0) -> list[int]:
    """The nodes that an instance with these features passes, from `node` down to a leaf."""
    path = [node]
    while node < len(tree.feature):
        node = 2 * node + 1 + int(features[tree.feature[node]] > tree.threshold[node])
        path.append(node)
    return path


def read_features(
    scene: ForestScene, features: Sequence[int], pixels: np.ndarray, margins: np.ndarray
) -> np.ndarray:
    """Uint8 (features, n) at the scene's (n, 2) pixels, each in its winning pose."""
    rows, columns = pixels.T
    table, chosen = scene.table, list(features)
    table = ReadTable(table.channels, table.turns, table.mixes[chosen], table.reads[chosen])
    poses = scene.field.poses[rows, columns, margins[rows, columns].argmax(axis=1)]
    return gather_features(table, scene.field, scene.field.positions(rows, columns), poses)


def sample_points(scene: ForestScene, feature: int, pixel: np.ndarray, pose: int) -> np.ndarray:
    """The one or two image points that a feature reads, for a pixel of the scene in a pose."""
    reads = len(scene.table.pair(feature))
    return image_points(scene, pixel + scene.table.placements[feature, pose, :reads, 1:])
