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
    """Each batch, with the share of the items before it. By default, two items for each thread."""
    size = size or 2 * thread_count()
    for first in range(0, len(items), size):
        yield first / len(items), items[first : first + size]


def map_in_steps(
    function: Callable[[Item], Result], items: Sequence[Item], message: str, size: int | None = None
) -> Steps[list[Result]]:
    """`parallel_map`, with a `Progress` before each of the `batches`."""
    results: list[Result] = []
    for done, batch in batches(items, size):
        yield Progress(message, done)
        results += parallel_map(function, batch)
    return results
