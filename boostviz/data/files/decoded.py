"""One bounded store for decoded files, strips and tiles, so that open images cost no memory."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path

import numpy as np

BUDGET = 384 * 2**20

_arrays: OrderedDict[Hashable, np.ndarray] = OrderedDict()
_bytes = 0
_lock = threading.Lock()
_decoding = [threading.Lock() for _ in range(61)]


def file_version(path: Path) -> tuple[str, int, int]:
    """A key that changes when the file does."""
    status = path.stat()
    return str(path), status.st_mtime_ns, status.st_size


def remembered(key: Hashable, decode: Callable[[], np.ndarray]) -> np.ndarray:
    """The read-only result of `decode`, which must not itself call this function."""
    global _bytes
    with _decoding[hash(key) % len(_decoding)]:  # threads that want one piece decode it once
        with _lock:
            if key in _arrays:
                _arrays.move_to_end(key)
                return _arrays[key]
        array = decode()
        array.flags.writeable = False
        with _lock:
            _arrays[key] = array
            _bytes += array.nbytes
            while _bytes > BUDGET and len(_arrays) > 1:
                _bytes -= _arrays.popitem(last=False)[1].nbytes
        return array
