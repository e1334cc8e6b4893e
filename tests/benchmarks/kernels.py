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
from boostviz.lanes import LANES, aligned_bytes, load, store
from boostviz.learning.forest import Forest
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
def bare_vectors(source, starts, out, repeats):
    """One vector loaded from anywhere, and one stored."""
    for _ in range(repeats):
        for index in range(len(starts)):
            store(out, index * LANES, load(source, starts[index]))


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
    model = boostviz.train(examples, outlines=False)
    field, table = model.scene(examples[1].image).field, model.scorer.table
    rows, columns = 2 * np.indices(np.floor_divide(field.valid.shape, 2)).reshape(2, -1)
    where = field, field.positions(rows, columns), field.poses[rows, columns, 0]
    few, half, whole = (Forest.of(table, model.rounds[:count]) for count in (2, 200, 400))
    questions = len(rows) * len(few.leaves) * model.rounds[0].weak.depth
    nodes = len(rows) * (whole.features.size - half.features.size)
    small = rng.integers(0, 256, 512, np.uint8), rng.integers(0, 256, 512, np.uint32)
    vectors = aligned_bytes((128, LANES)), rng.permutation(128) * LANES, aligned_bytes((128, LANES))
    bare_vector = nanoseconds(128 * LANES * 5_000, bare_vectors, *vectors, 5_000)
    block = field, where[1][: 4 * LANES], where[2][: 4 * LANES]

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
            nanoseconds(questions, few.margins, *where),
            nanoseconds(512 * 5_000, bare_lookups, *small, small[1].copy(), 5_000),
        ),
        "Gathering features, a feature": (
            nanoseconds(4 * LANES * len(table), gather_features, table, *block),
            3 * bare_vector,  # its two reads, and itself
        ),
        "Sweeping trees, a node": (
            nanoseconds(nodes, whole.margins, *where) - nanoseconds(nodes, half.margins, *where),
            bare_vector,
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
