"""The default preset beside a U-Net: accuracy, the time to reach the network's, and speed.

Usage: network.py [SET ...] [--steps N]. It needs the `network` extra.
Training is timed in core-seconds.
"""

import argparse
import time

import boostviz
from tests.benchmarks import network_peer as peer
from tests.benchmarks.common import print_table, timed
from tests.benchmarks.object_sets import NUCLEI, SETS
from tests.benchmarks.objects import (
    POINTS_ONLY,
    detect_all,
    megapixels,
    score,
    seconds_to_pass,
    train_timed,
)
from tests.benchmarks.speed import examples_of

EVERY_SET = SETS | {NUCLEI.name: NUCLEI}


def run_network(data, train, test, steps):
    """Its best F1 over several smoothings, core-seconds of training, and megapixels a second."""
    start = time.process_time()
    network = peer.fit(train, data.size, steps)
    seconds = time.process_time() - start
    peer.heat_map(network, test[0].image, data.size)  # its first call sets things up
    maps, mapping = timed(lambda: [peer.heat_map(network, e.image, data.size) for e in test])
    mapping += timed(lambda: [peer.maxima(m, data.size, peer.SMOOTHINGS[1]) for m in maps])[1]
    options = ([peer.maxima(m, data.size, width) for m in maps] for width in peer.SMOOTHINGS)
    return max(score(data, test, o).best for o in options), seconds, megapixels(test) / mapping


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(EVERY_SET))
    parser.add_argument("--steps", type=int, default=600)
    options = parser.parse_args(argv)
    boostviz.warm_up("objects")
    rows = []
    for data in map(EVERY_SET.get, options.sets):
        train, test = examples_of(data, data.train), examples_of(data, data.test)
        rival, rival_seconds, rival_speed = run_network(data, train, test, options.steps)
        size = {} if data is NUCLEI else {"size": data.size}  # the nuclei are of many sizes
        settings = boostviz.preset("objects", **size, **POINTS_ONLY)
        model, snapshot, ended, seconds = train_timed(train, settings, time.process_time)
        best = score(data, test, detect_all(model, test, threshold=0.003)[0]).best
        speed = megapixels(test) / detect_all(model, test)[1]
        passed = seconds_to_pass(rival, data, test, snapshot, ended)
        times = (f"{value:.1f}" for value in (rival_seconds, seconds, passed, rival_speed, speed))
        rows.append((data.name, rival, best, *times))
        print(rows[-1], flush=True)
    header = ("Set", "Network's F1", "Best F1", "Network's training, s", "Training, s")
    print_table((*header, "To the network's F1, s", "Network's Mpx/s", "Mpx/s"), rows)


if __name__ == "__main__":
    main()
