"""How near the hot kernels are to what one core can do. Run it with BOOSTVIZ_THREADS=1.

Each is set beside a loop that makes the same memory accesses, from the nearest cache, and
nothing else.
"""

from time import process_time
from timeit import repeat

import numpy as np
from numba import njit, uint64

import boostviz
from boostviz.boosting import tree_kernels
from boostviz.data.samples import sample_folder
from boostviz.features.filters import blur
from boostviz.features.gathering import gather_features
from boostviz.learning.forest import Forest
from boostviz.learning.forest_kernels import LANES, sweep_trees
from tests.benchmarks.common import print_table


@njit
def bare_lookups(planes, offsets, nodes, repeats):
    """A question's chain of dependent loads: its record, two offsets and two bytes."""
    for _ in range(repeats):
        for index in range(len(nodes)):
            read = uint64(offsets[nodes[index]])
            a, b = planes[uint64(offsets[read])], planes[uint64(offsets[read + uint64(1)])]
            nodes[index] = a ^ b


@njit
def bare_reads(planes, offsets, out, repeats):
    for _ in range(repeats):
        for index in range(len(offsets)):
            out[index] = planes[offsets[index]]


@njit
def bare_answers(features, answers, repeats):
    for threshold in range(repeats):
        for index in range(LANES):
            answers[index] |= features[index] > np.uint8(threshold)


@njit
def bare_counts(bins, cells, repeats):
    for _ in range(repeats):
        for index in range(len(bins)):
            cells[bins[index], 0] += np.float32(1)
            cells[bins[index], 1] += np.float32(1)


def nanoseconds(count, function, *args):
    seconds = repeat(lambda: function(*args), timer=process_time, repeat=7, number=1)
    return min(seconds) / count * 1e9


def main():
    rng = np.random.default_rng(0)
    examples = boostviz.load_dataset(sample_folder("cars"))
    model = boostviz.train(examples, rounds=50)
    scene, forest = model.scene(examples[1].image), Forest.of(model.scorer.table, model.rounds)
    rows, columns = 2 * np.indices(np.floor_divide(scene.shape, 2)).reshape(2, -1)
    questions = len(rows) * len(model.rounds) * model.rounds[0].weak.depth
    small = rng.integers(0, 256, 512, np.uint8), rng.integers(0, 256, 512, np.uint32)
    sites = rows[: 8 * LANES], columns[: 8 * LANES]
    where = forest.table, scene.field, scene.field.positions(*sites), scene.field.poses[*sites, 0]
    reads, nodes = 8 * LANES * len(forest.table.distinct[0]), LANES * forest.features.size
    sweep = (
        *(gather_features(*where)[:, :LANES].copy(), forest.features, forest.thresholds),
        *(forest.leaves, np.full(len(forest.leaves), -np.inf, "f4"), np.zeros(LANES, "f4")),
    )

    binned = rng.integers(0, tree_kernels.BINS, (160, 25_000), np.uint8)
    search = (
        *(binned, np.arange(25_000, dtype=np.uint32), np.zeros(25_000, np.uint32)),
        *(rng.random((25_000, 2), np.float32), np.ones(3, bool), 0, 1.0),
        np.empty((160, 1, tree_kernels.BINS, 2), np.float32),
        *(np.zeros((160, 1)), np.zeros((160, 1), np.uint8)),
    )
    planes = rng.random((5, 448, 448), np.float32)
    figures = {
        "Walking trees, a question": (
            nanoseconds(questions, forest.bag_margins, scene.field, rows, columns),
            nanoseconds(512 * 5_000, bare_lookups, *small, small[1].copy(), 5_000),
        ),
        "Gathering features, a read": (
            nanoseconds(reads, gather_features, *where),
            nanoseconds(512 * 5_000, bare_reads, *small, small[0].copy(), 5_000),
        ),
        "Sweeping trees, a node": (
            nanoseconds(nodes, sweep_trees, *sweep),
            nanoseconds(LANES * 50_000, bare_answers, small[0], small[0].copy(), 50_000),
        ),
        "Histograms, a value": (
            nanoseconds(binned.size, tree_kernels.search_level, *search),
            nanoseconds(binned.size, bare_counts, binned[0], np.zeros((32, 2), np.float32), 160),
        ),
        "Fine blur, a pixel (beside a copy)": (
            nanoseconds(planes.size, blur, planes, 0.8),
            nanoseconds(planes.size, np.copy, planes),
        ),
    }
    rows = [
        (name, f"{ns:.3g}", f"{bare:.3g}", f"{ns / bare:.1f}")
        for name, (ns, bare) in figures.items()
    ]
    print_table(("Kernel", "ns", "Bare loop, ns", "Ratio"), rows)


if __name__ == "__main__":
    main()
