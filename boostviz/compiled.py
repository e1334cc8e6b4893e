"""Compiling kernels with numba, with a cache on disk that never stands in the way."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from boostviz.threads import thread_count

_wanted_soon: list[str] = []
_ever_wanted: set[str] = set()  # a second process for the same group would only take a core


class _ForgivingCache(FunctionCache):
    """Damaged files and full disks raise all kinds of errors. The cure for each is to compile."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # numba's own method first imports all that compiling needs, a third of a start.
            rtsys.initialize(context)
            loaded = self._load_overload(signature, context)
        except Exception:
            loaded = None
            with suppress(OSError):
                self.flush()  # so that what is compiled now can be saved
        if _wanted_soon and loaded is None:
            Thread(target=_compile_elsewhere, args=tuple(_wanted_soon), daemon=True).start()
        _wanted_soon.clear()
        return loaded

    def save_overload(self, *entry: Any) -> None:
        with suppress(Exception):
            super().save_overload(*entry)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function on its first use, so that it runs without the GIL.

    Use it as `@kernel`, or as `@kernel(fastmath=True)` with any of numba's options.
    """
    if function is None:
        return partial(kernel, **options)
    options |= {"nogil": True, "no_cfunc_wrapper": True}  # no C code calls a kernel
    compiled: Any = njit(**options)(function)
    # numba raises this where it can write to no folder. Each process then compiles for itself.
    with suppress(RuntimeError):
        compiled._cache = _ForgivingCache(function)
    return compiled


def compile_ahead(*groups: str) -> None:
    """Say which groups of `boostviz.precompile` will be needed soon.

    numba compiles one kernel at a time in a process. So if the next kernel is not in the cache, as
    after a fresh install, a second process compiles these groups into the cache meanwhile.
    """
    # In a program that embeds Python, such as QGIS, the executable is that program.
    if thread_count() > 1 and Path(sys.executable or "").name.lower().startswith("python"):
        _wanted_soon.extend(group for group in groups if group not in _ever_wanted)
        _ever_wanted.update(groups)


def _compile_elsewhere(*groups: str) -> None:
    # With -P, no file in the current folder is taken for a module.
    command = [sys.executable, "-P", "-m", "boostviz.precompile", *groups]
    with suppress(OSError):
        subprocess.run(
            command, env=os.environ | {"BOOSTVIZ_THREADS": "1"}, input=b"", capture_output=True
        )
