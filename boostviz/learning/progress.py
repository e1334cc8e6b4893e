"""Threaded work cut into short steps, so that a run can report on it and stop soon."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from boostviz.boosting.loop import Progress, Steps
from boostviz.threads import parallel_map, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")


def batches(
    items: Sequence[Item], size: int | None = None
) -> Iterator[tuple[float, Sequence[Item]]]:
    """Yield (share done so far, next batch). By default a batch has two items a thread."""
    size = size or 2 * thread_count()
    for first in range(0, len(items), size):
        yield first / len(items), items[first : first + size]


def map_in_steps(
    function: Callable[[Item], Result], items: Sequence[Item], message: str, size: int | None = None
) -> Steps[list[Result]]:
    """Map a function over the items on all threads, and report progress between batches."""
    results: list[Result] = []
    for done, batch in batches(items, size):
        yield Progress(message, done)
        results += parallel_map(function, batch)
    return results
