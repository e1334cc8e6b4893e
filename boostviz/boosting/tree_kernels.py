"""The compiled loops behind `trees`. Unsigned indices spare numba its negative-index checks."""

import numpy as np
from numba import uint64

from boostviz.compiled import kernel

BINS = 32

_LEAST_CURVATURE = 1e-2
_BLOCK = 1024


@kernel
def choose_bins(features: np.ndarray, stride: int, bins: np.ndarray) -> None:
    """Bins of equal root count: fine where values are common, yet rare ones can be split."""
    counts = np.empty(256, np.float64)
    for feature in range(len(features)):
        for value in range(256):
            counts[value] = 0
        for row in range(0, features.shape[1], stride):
            counts[features[feature, row]] += 1
        spread = 0.0
        for value in range(256):
            counts[value] = np.sqrt(counts[value])
            spread += counts[value]
        below = 0.0
        for value in range(256):
            bins[feature, value] = min(BINS - 1, int(BINS * below / max(spread, 1.0)))
            below += counts[value]


@kernel
def gather_bins(
    features: np.ndarray, bins: np.ndarray, chosen: np.ndarray, rows: np.ndarray, binned: np.ndarray
) -> None:
    for slot in range(len(chosen)):
        values, bin_of, out = features[chosen[slot]], bins[chosen[slot]], binned[slot]
        for index in range(len(rows)):
            out[index] = bin_of[values[uint64(rows[index])]]


@kernel(error_model="numpy")
def search_level(
    binned: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    pairs: np.ndarray,
    is_counted: np.ndarray,
    level: int,
    penalty: float,
    histograms: np.ndarray,
    gains: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """For each feature and each node of the level, the best cut and its gain."""
    first, end = 2**level - 1, 2 ** (level + 1) - 1
    for slot in range(len(binned)):
        histogram, bin_of_row = histograms[slot], binned[slot]
        for node in range(first, end):
            for cell in range(BINS):
                histogram[node, cell, 0] = histogram[node, cell, 1] = 0
        for index in range(len(rows)):
            node_index, bin_index = nodes[index], bin_of_row[rows[index]]
            gradient = histogram[node_index, bin_index, 0] + pairs[index, 0]
            curvature = histogram[node_index, bin_index, 1] + pairs[index, 1]
            histogram[node_index, bin_index, 0] = gradient
            histogram[node_index, bin_index, 1] = curvature
        for node in range(first, end):
            here = histogram[node]
            if not is_counted[node]:
                parent = histogram[(node - 1) // 2]
                sibling = histogram[node + 1 if node % 2 else node - 1]
                for cell in range(BINS):
                    here[cell, 0] = parent[cell, 0] - sibling[cell, 0]
                    here[cell, 1] = parent[cell, 1] - sibling[cell, 1]
            all_gradient = all_curvature = 0.0
            for cell in range(BINS):
                all_gradient += here[cell, 0]
                all_curvature += here[cell, 1]
            unsplit = all_gradient**2 / (all_curvature + penalty)
            best, best_cut = unsplit, BINS - 1
            left_gradient = left_curvature = 0.0
            for cell in range(BINS - 1):
                left_gradient += here[cell, 0]
                left_curvature += here[cell, 1]
                right_curvature = all_curvature - left_curvature
                score = left_gradient**2 / (left_curvature + penalty)
                score += (all_gradient - left_gradient) ** 2 / (right_curvature + penalty)
                if score > best and min(left_curvature, right_curvature) > _LEAST_CURVATURE:
                    best, best_cut = score, cell
            gains[slot, node] = best - unsplit if best > unsplit else 0.0
            cuts[slot, node] = best_cut


@kernel
def split_level(
    binned: np.ndarray,
    pairs: np.ndarray,
    level: int,
    gains: np.ndarray,
    cuts: np.ndarray,
    best: np.ndarray,
    cut: np.ndarray,
    node_of_row: np.ndarray,
    counted_rows: np.ndarray,
    counted_nodes: np.ndarray,
    counted_pairs: np.ndarray,
    is_counted: np.ndarray,
) -> int:
    """Take each node's best split, move the rows down, and list those in the smaller children."""
    first, end = 2**level - 1, 2 ** (level + 1) - 1
    surplus_right = np.empty(end, np.int64)
    for node in range(first, end):
        for slot in range(len(gains)):
            if gains[slot, node] > gains[best[node], node]:
                best[node] = slot
        cut[node] = cuts[best[node], node]
        surplus_right[node] = 0
    for row in range(len(node_of_row)):
        parent = node_of_row[row]
        right = np.int64(binned[uint64(best[parent]), row] > cut[parent])
        node_of_row[row] = 2 * parent + 1 + right
        surplus_right[parent] += 2 * right - 1
    for node in range(first, end):
        is_counted[2 * node + 1] = surplus_right[node] > 0
        is_counted[2 * node + 2] = surplus_right[node] <= 0
    count = 0
    for row in range(len(node_of_row)):
        counted_rows[count], counted_nodes[count] = row, node_of_row[row]
        counted_pairs[count, 0], counted_pairs[count, 1] = pairs[row, 0], pairs[row, 1]
        count += is_counted[node_of_row[row]]
    return count


@kernel
def respond(
    features: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    leaves: np.ndarray,
    start: int,
    response: np.ndarray,
) -> None:
    """Every node is asked of every row, as byte-wide vector code beats following one path."""
    place = np.empty(_BLOCK, np.uint8)
    moved = np.empty(_BLOCK, np.uint8)
    for block in range(0, len(response), _BLOCK):
        count = min(_BLOCK, len(response) - block)
        for index in range(count):
            place[index] = 0
        first = 0
        while first < len(feature):
            for index in range(count):
                moved[index] = 2 * place[index]
            for node in range(first, 2 * first + 1):
                values = features[feature[node], start + block : start + block + count]
                own, limit = np.uint8(node - first), threshold[node]
                for index in range(count):
                    moved[index] |= np.uint8((place[index] == own) & (values[index] > limit))
            place, moved = moved, place
            first = 2 * first + 1
        out = response[block : block + count]
        for index in range(count):
            out[index] = leaves[place[index]]
