"""What every benchmark needs: the data, a clock and a table."""

import os
import sys
import time
from pathlib import Path


def data_root():
    return Path(os.environ.get("BOOSTVIZ_DATA") or sys.exit("Set BOOSTVIZ_DATA to the data sets."))


def timed(function, *args, **kwargs):
    """The function's result, and the seconds it took."""
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return result, time.perf_counter() - start


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
