"""A bounded store of features, so that retraining after a stroke recomputes none."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Value = TypeVar("Value")


class FeatureCache:
    """Holds values that have `nbytes`. Key them by the `Image` object and all else they need."""

    def __init__(self, limit: int = 640 * 2**20) -> None:
        self.limit = limit
        self._held: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            if key in self._held:
                self._held.move_to_end(key)
                return self._held[key][0]  # type: ignore[no-any-return]
        value: Any = compute()
        with self._lock:
            if key not in self._held:
                self._held[key] = value, value.nbytes
                self._bytes += self._held[key][1]
            while self._bytes > self.limit:
                self._bytes -= self._held.popitem(last=False)[1][1]
        return value  # type: ignore[no-any-return]
