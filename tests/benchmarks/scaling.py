"""How the time and memory of default training grow with the number of images."""

import multiprocessing
import resource
import time

import boostviz
from tests.benchmarks.common import print_table, timed
from tests.benchmarks.object_sets import SETS

TREES = SETS["urban-trees"]


def train(step):
    examples = TREES.load("train")[:120:step]
    boostviz.warm_up("objects")
    start = time.process_time()
    _, seconds = timed(boostviz.train, examples, size=TREES.size)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    objects = sum(len(example.annotation.points) for example in examples)
    return len(examples), objects, seconds, time.process_time() - start, peak


def main():
    # A process for each run, so that the peak of memory is its own.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = pool.map(train, (10, 1), chunksize=1)
    print_table(["Images", "Trees", "Seconds", "CPU seconds", "Peak GB"], rows)


if __name__ == "__main__":
    main()
