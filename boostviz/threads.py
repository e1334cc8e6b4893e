"""The thread pool that runs serial, GIL-free kernels side by side."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREAD_NAME = "boostviz"
_CORES = os.cpu_count() or 1  # asked once, since Linux reads a file to answer

# glibc hands each tile's arrays back to the system, and fetching them anew takes a fifth of
# detection. Once it has seen a block this large freed, it keeps twice as much (see mallopt(3)).
np.empty(31 * 2**20, np.uint8)


def thread_count() -> int:
    """`BOOSTVIZ_THREADS`, or else the number of cores."""
    return max(1, int(os.environ.get("BOOSTVIZ_THREADS") or _CORES))


@cache
def thread_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, _THREAD_NAME)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item, in order. A nested call runs serially, so it cannot deadlock."""
    items = list(items)
    nested = threading.current_thread().name.startswith(_THREAD_NAME)
    if nested or len(items) < 2 or thread_count() == 1:
        return [function(item) for item in items]
    return list(thread_pool(thread_count()).map(function, items))


def shares(count: int, least: int = 1) -> list[slice]:
    """Split `range(count)` into one slice per thread, each of at least `least` items."""
    parts = max(1, min(thread_count(), count // least))
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
