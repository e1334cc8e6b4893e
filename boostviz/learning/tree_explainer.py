"""Explaining trees: their questions, the places that those read, and how much each counts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from boostviz.boosting.loop import Round
from boostviz.boosting.trees import NO_SPLIT, Tree
from boostviz.features.gathering import gather_features
from boostviz.features.reads import Mix, Read, ReadTable
from boostviz.learning.explainer import Explainer, Influence, NeedleSet, Node, RoundState
from boostviz.learning.forest_scorer import ForestScene
from boostviz.window import Window

_LEAST_RADIUS = 4.0


class TreeExplainer(Explainer):
    diagram = "tree"
    needle_legend = (
        "Where the trees read each channel, around {thing} that lies left to right. Red: more "
        "of it speaks for; blue: against. Longer is more useful; a cross has no direction."
    )

    @property
    def reach(self) -> float:
        return self.scorer.table.reach + 3

    def nodes(self, state: RoundState, pixel: np.ndarray) -> list[Node]:
        """Every node that can be reached, each before the nodes under it."""
        scene, tree = state.scene, state.round.weak
        winner = state.margins[*pixel].argmax()
        path = tree.path(scene.features_at(*pixel)[:, winner])

        def visit(node: int, above: tuple[int, ...], answer: str) -> Iterator[Node]:
            while node < len(tree.feature) and tree.threshold[node] == NO_SPLIT:
                node = 2 * node + 1
            if node >= len(tree.feature):
                output = float(state.round.step * tree.leaves[node - len(tree.feature)])
                yield Node(node, f"{answer}{output:+.3f}", above, node in path, output=output)
                return
            label = f"{answer}{scene.table.describe(tree.feature[node])} > {tree.threshold[node]}"
            reads = _reads(scene, tree.feature[node], pixel, winner)
            yield Node(node, label, above, node in path, reads)
            yield from visit(2 * node + 2, (node,), "yes: ")
            yield from visit(2 * node + 1, (node,), "no: ")

        return list(visit(0, (), ""))

    def node_images(
        self, state: RoundState, nodes: Sequence[int], window: Window
    ) -> list[np.ndarray]:
        if not nodes:
            return []
        return list(_images(state, _asked(state, nodes), window))

    def split(
        self, state: RoundState, node: int, pixels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        tree, line = state.round.weak, [node]
        while line[-1]:
            line.append((line[-1] - 1) // 2)
        values = _values(state, _asked(state, line), *pixels.T)
        reached = np.ones(len(pixels), bool)
        for child, parent, asked in zip(line, line[1:], values[1:], strict=False):
            reached &= (asked > tree.threshold[parent]) == (child == 2 * parent + 2)
        return values[0], reached, tree.threshold[node] + 0.5

    def pose(self, scene: ForestScene, pixel: np.ndarray, winner: int) -> tuple[float, bool]:
        pose = scene.field.poses[*pixel, winner]
        return float(scene.table.angle(pose)), bool(pose >= scene.table.turns)

    def influences(
        self,
        scene: ForestScene,
        rounds: Sequence[Round],
        parts: np.ndarray,
        pixel: np.ndarray,
        winner: int,
    ) -> list[Influence]:
        """A question's share goes by how much of the tree's part the other answer would lose."""
        features = scene.features_at(*pixel)[:, winner]
        amounts: dict[int, float] = defaultdict(float)
        for entry, part in zip(rounds, parts, strict=True):
            tree, path = entry.weak, entry.weak.path(features)
            siblings = (node + 1 if node % 2 else node - 1 for node in path[1:])
            ends = [tree.path(features, node)[-1] - len(tree.feature) for node in siblings]
            asks = tree.threshold[path[:-1]] != NO_SPLIT
            stakes = np.maximum(np.sign(part) * (part - entry.step * tree.leaves[ends]), 0) * asks
            if not stakes.any():
                stakes = asks if asks.any() else np.ones(len(asks))
            for node, share in zip(path, stakes / stakes.sum(), strict=False):
                if share:
                    amounts[int(tree.feature[node])] += float(part * share)
        return [
            Influence(scene.table.describe(feature), amount, _reads(scene, feature, pixel, winner))
            for feature, amount in amounts.items()
        ]

    def needles(self, rounds: Sequence[Round]) -> list[NeedleSet]:
        """A read weighs the root of the loss that its questions removed, signed by their lean."""
        table = self.scorer.table
        gains, leans = np.zeros((2, len(table)))
        for entry in rounds:
            tree, outputs = entry.weak, entry.step * _node_outputs(entry.weak)
            gain = abs(entry.step) * np.maximum(tree.gain, 0) * (tree.threshold != NO_SPLIT)
            np.add.at(gains, tree.feature, gain)
            np.add.at(leans, tree.feature, gain * np.sign(outputs[2::2] - outputs[1::2]))
        totals: dict[Read, np.ndarray] = defaultdict(lambda: np.zeros(2))
        for feature in np.flatnonzero(gains).tolist():
            reads = table.pair(feature)
            signs = (1, -1 if table.mixes[feature] == Mix.DIFFERENCE else 1)
            for read, sign in zip(reads, signs, strict=False):
                nearest = read._replace(along=round(read.along), across=round(read.across))
                totals[nearest] += np.array([gains[feature], sign * leans[feature]]) / len(reads)
        sets, radius = [], max(float(table.reach), _LEAST_RADIUS)
        for index, channel in enumerate(table.channels):
            if own := [(*read, *total) for read, total in totals.items() if read.channel == index]:
                along, across, _, direction, gain, lean = np.transpose(own)
                turn = channel.period / channel.directions if channel.directions > 1 else np.nan
                lines = np.column_stack([across, along]), direction * turn
                weights, share = np.copysign(np.sqrt(gain), lean), float(gain.sum() / gains.sum())
                sets.append(NeedleSet(channel.name, *lines, weights, radius, share, index))
        return sorted(sets, key=lambda needles: -(needles.share or 0))

    def needle_response(self, state: RoundState, needles: NeedleSet) -> np.ndarray:
        table, read = state.scene.table, Read(0, 0, needles.key)
        table = ReadTable.of(table.channels, table.turns, [(Mix.VALUE, read, read)])
        return _images(state, table, Window.whole(state.scene.shape))[0]


def _asked(state: RoundState, nodes: Sequence[int]) -> ReadTable:
    """The features that these nodes of the round's tree ask about."""
    table, features = state.scene.table, state.round.weak.feature[list(nodes)]
    return replace(table, mixes=table.mixes[features], reads=table.reads[features])


def _values(
    state: RoundState, table: ReadTable, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Uint8 (features, n) at these pixels, each in its winning pose."""
    field = state.scene.field
    poses = field.poses[rows, columns, state.margins[rows, columns].argmax(axis=1)]
    return gather_features(table, field, field.positions(rows, columns), poses)


def _images(state: RoundState, table: ReadTable, window: Window) -> np.ndarray:
    rows, columns = np.mgrid[window.slices].reshape(2, -1)
    return _values(state, table, rows, columns).reshape(-1, *window.shape)


def _reads(scene: ForestScene, feature: int, pixel: np.ndarray, winner: int) -> np.ndarray:
    """The one or two offsets at which a feature reads, for one instance of a pixel."""
    pose, count = scene.field.poses[*pixel, winner], len(scene.table.pair(feature))
    shrink = scene.field.shrink
    return shrink * scene.table.shrunk(shrink).placements[feature, pose, :count, 1:]


def _node_outputs(tree: Tree) -> np.ndarray:
    """For each node, inner ones first: a leaf's value, or the mean of the node's two sides."""
    levels = [tree.leaves.astype(float)]
    for level in reversed(range(tree.depth)):
        no, yes = levels[0][::2], levels[0][1::2]
        asks = tree.threshold[2**level - 1 : 2 ** (level + 1) - 1] != NO_SPLIT
        levels.insert(0, np.where(asks, (no + yes) / 2, no))
    return np.concatenate(levels)
