"""Running a stream of tiles on Dask, in order and with only a few in memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from boostviz.data.files.reading import brief
from boostviz.data.image import Image
from boostviz.errors import BoostvizError
from boostviz.threads import thread_count, thread_pool
from boostviz.window import Window

CONNECT_SECONDS = 15
_FEW_TILES = 8  # fewer are done in less time than Dask takes to import
_WAVE_AREA, _WAVE_TILES = 2**22, 32
_AREA_AT_ONCE, _SMALL_AREA = 2**21, 2**19


class ClusterError(BoostvizError):
    """The cluster is lost, which ends a batch where a bad file would not."""


class Tile(NamedTuple):
    image: Image
    window: Window


Work = Callable[[Image, Window], Any]
Results = Generator[Any, None, None]  # of each tile: what the work gave, or a BoostvizError


def run_tiles(work: Work, tiles: Iterable[Tile], scheduler: str | None = None) -> Results:
    """On the cluster at the address `scheduler`, or else on local threads."""
    tiles = iter(tiles)
    first = list(islice(tiles, _FEW_TILES))
    if scheduler and first:
        yield from _on_cluster(work, chain(first, tiles), scheduler)
    elif len(first) < _FEW_TILES or thread_count() == 1:
        yield from (_attempt(work, *tile) for tile in chain(first, tiles))
    else:
        yield from _on_threads(work, chain(first, tiles))


def _attempt(work: Work, image: Image, window: Window) -> Any:
    try:
        return work(image, window)
    except BoostvizError as error:
        return error
    except Exception as error:  # whatever one file sets off, the others go on
        return _failure(image, error)


def _failure(image: Image, error: BaseException) -> BoostvizError:
    cause = f"{type(error).__name__}: {brief(error)}"
    return BoostvizError(f"{image}: detection failed ({cause}). Try again.")


def _waves(tiles: Iterator[Tile]) -> Iterator[list[Tile]]:
    """Enough tiles to keep every thread busy, and few enough that cancelling is prompt."""
    while wave := list(islice(tiles, thread_count())):
        while sum(tile.window.area for tile in wave) < _WAVE_AREA and len(wave) < _WAVE_TILES:
            if not (more := list(islice(tiles, thread_count()))):
                break
            wave += more
        yield wave


def _on_threads(work: Work, tiles: Iterator[Tile]) -> Results:
    from dask.threaded import get

    def settle(result: Future, tile: Tile) -> None:
        result.set_result(_attempt(work, *tile))

    def run(wave: list[Tile], results: list[Future]) -> None:
        jobs = enumerate(zip(results[::-1], wave[::-1], strict=True))  # Dask starts at the last key
        graph = {f"tile-{k:03}": (partial(settle, *job),) for k, job in jobs}
        # A large tile spreads over the threads by itself, so more than two would only take memory.
        at_once = max(2, _AREA_AT_ONCE // (area := max(tile.window.area for tile in wave)))
        if at_once >= thread_count() and area <= _SMALL_AREA:
            get(graph, list(graph), pool=thread_pool(thread_count()))  # each stays on its thread
        else:
            get(graph, list(graph), num_workers=min(at_once, thread_count()))

    def taken(running: Future, results: list[Future]) -> Results:
        for result in results:
            wait([result, running], return_when=FIRST_COMPLETED)
            yield (result if result.done() else running).result()

    # The next wave is ready before this one ends, and results are written as they come.
    background, last = ThreadPoolExecutor(1), iter(())
    try:
        for wave in _waves(tiles):
            results: list[Future] = [Future() for _ in wave]
            running = background.submit(run, wave, results)
            yield from last
            last = taken(running, results)
        yield from last
    finally:
        background.shutdown(cancel_futures=True)


def _itself(work: Work) -> Work:
    return work


def _wait_for(future: Any, client: Any) -> Any:
    """Dask itself would wait for ever for a cluster that has lost all its workers."""
    while True:
        with suppress(TimeoutError):
            return future.result(timeout=CONNECT_SECONDS)
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise OSError("it has lost all its workers") from None


def _on_cluster(work: Work, tiles: Iterator[Tile], address: str) -> Results:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ClusterError(
            "A cluster needs the cluster extra. Run: pip install distributed"
        ) from None
    try:
        with Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            # A task, unlike scattered data, is made again if the workers that hold it die.
            shared = client.submit(_itself, work, pure=False)
            ahead = 3 * max(1, sum(client.nthreads().values()))
            waiting: deque[tuple[Image, Any]] = deque()
            while True:
                for image, window in islice(tiles, ahead - len(waiting)):
                    future = client.submit(_attempt, shared, image, window, pure=False)
                    waiting.append((image, future))
                if not waiting:
                    return
                image, future = waiting.popleft()
                try:
                    yield _wait_for(future, client)
                except KilledWorker as error:
                    yield _failure(image, error)
    except (OSError, ValueError, ImportError, CancelledError) as error:
        cause = brief(error)
        raise ClusterError(
            f"{address}: the cluster cannot be used ({cause}). Check the address, and that it has "
            "workers with boostviz installed. Finished files are kept."
        ) from error
