"""A bounded store of features, so that retraining after a stroke recomputes none."""

import threading
from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Any, TypeVar

from cachetools import LRUCache

Value = TypeVar("Value")


class FeatureCache:
    """Holds values that have `nbytes`. Key them by the `Image` object and all else they need."""

    def __init__(self, limit: int = 640 * 2**20) -> None:
        self._held: LRUCache[Hashable, Any] = LRUCache(limit, attrgetter("nbytes"))
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            value = self._held.get(key)
        if value is None:
            value = compute()
            if value.nbytes <= self._held.maxsize:  # type: ignore[attr-defined]
                with self._lock:
                    self._held[key] = value
        return value
