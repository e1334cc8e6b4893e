"""Running a paper's comparisons over seeds, as printed and by default, and resuming them."""

import argparse
import json
import time
from pathlib import Path

import numpy as np

METHODS = {"printed": "As printed", "default": "The default"}


def parse_options(arguments, **size):
    """The options, and those of them that set the size of a run."""
    parser = argparse.ArgumentParser(formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("results", help="a file that finished runs are added to, and read from")
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=list(METHODS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    for name, value in size.items():
        parser.add_argument(f"--{name}", type=type(value), default=value, help="of each run")
    options = parser.parse_args(arguments)
    return options, {name: getattr(options, name) for name in size}


def recorded(path, run, measure):
    """The figures of the run that a dict describes.

    They are measured only if the file lacks them, and are then appended to it as a line of JSON.
    """
    path = Path(path)
    for entry in map(json.loads, path.read_text().splitlines() if path.exists() else ()):
        if entry["run"] == run:
            return entry["figures"]
    start, figures = time.process_time(), measure()
    entry = {"run": run, "core-seconds": round(time.process_time() - start), "figures": figures}
    with path.open("a") as file:
        print(json.dumps(entry), file=file)
    return figures


def over_seeds(values, sign=""):
    """The mean, with the standard deviation if there are several seeds."""
    spread = f" ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else ""
    return f"{np.mean(values):{sign}.3f}{spread}"


def paired(values, others):
    """The gain over another run with the same seeds, and in how many of them it is one."""
    gains = np.subtract(values, others)
    return f"{over_seeds(gains, '+')} ({np.count_nonzero(gains > 0)}/{len(gains)})"
