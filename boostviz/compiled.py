"""Compiling kernels with numba, with a cache on disk that never stands in the way."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache


class _ForgivingCache(FunctionCache):
    """Damaged files and full disks raise all kinds of errors. The cure for each is to compile."""

    def load_overload(self, *key: Any) -> Any:
        try:
            return super().load_overload(*key)
        except Exception:
            with suppress(OSError):
                self.flush()  # so that what is compiled now can be saved
            return None

    def save_overload(self, *entry: Any) -> None:
        with suppress(Exception):
            super().save_overload(*entry)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function on its first use, so that it runs without the GIL.

    Use it as `@kernel`, or as `@kernel(fastmath=True)` with any of numba's options.
    """
    if function is None:
        return partial(kernel, **options)
    compiled: Any = njit(nogil=True, **options)(function)
    # numba raises this where it can write to no folder. Each process then compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = _ForgivingCache(function)
    return compiled
