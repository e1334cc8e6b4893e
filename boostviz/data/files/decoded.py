"""Bounded caches of what has been read from files, so that open images cost no memory."""

import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TypeVar

import numpy as np
from cachetools import LRUCache, cached

BUDGET = 384 * 2**20

Version = tuple[str, int, int]
Content = TypeVar("Content")

# An array over the budget displaces all others, but is kept, or each window would decode it anew.
_arrays: LRUCache[Hashable, np.ndarray] = LRUCache(BUDGET, lambda array: min(array.nbytes, BUDGET))


def file_version(path: Path) -> Version:
    """A key that changes when the file does."""
    status = path.stat()
    return str(path), status.st_mtime_ns, status.st_size


def until_changed(read: Callable[[Path], Content], files: int = 8) -> Callable[[Path], Content]:
    """Keep what `read` gives for the last few files, for as long as each is unchanged."""
    return cached(LRUCache(files), key=file_version, lock=threading.Lock())(read)


@cached(_arrays, key=lambda key, decode: key, condition=threading.Condition())
def remembered(key: Hashable, decode: Callable[[], np.ndarray]) -> np.ndarray:
    """The read-only result of `decode`. Threads that want one piece decode it once."""
    array = decode()
    array.flags.writeable = False
    return array
