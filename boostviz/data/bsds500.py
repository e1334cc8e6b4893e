"""Fetching the Berkeley Segmentation Data Set, whose terms do not let it ship with boostviz."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from boostviz.errors import BoostvizError

MIRROR = (
    "https://raw.githubusercontent.com/BIDS/BSDS500/"
    "a04b7c6c3a9f0ace74bf205c72a43d32e1c72722/BSDS500/data/"
)
REGISTRY = Path(__file__).with_name("bsds500_registry.txt")
_CONNECTIONS = 8


def download_bsds500(
    folder: str | Path | None = None,
    progress: Callable[[int, int], object] | None = None,
    *,
    mirror: str = MIRROR,
    registry: Path = REGISTRY,
) -> Path:
    """Download the Berkeley Segmentation Data Set, and return its folder.

    By default `folder` is in the user's cache. Only missing files are fetched, and every hash is
    checked. `progress(done, total)` is called after each file; raise from it to cancel.
    """
    import pooch

    folder = Path(pooch.os_cache("boostviz") / "bsds500" if folder is None else folder)
    store = pooch.create(folder, mirror.rstrip("/") + "/", retry_if_failed=1)
    store.load_registry(registry)

    def fetch(name: str) -> None:
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            store.fetch(name)
        except ValueError as error:
            raise BoostvizError(
                f"{mirror}{name}: is not the file that was published, so it was not kept. "
                "Try again on another network."
            ) from error
        except OSError as error:
            raise BoostvizError(
                f"{folder}: cannot download {name} ({error.strerror or type(error).__name__}). "
                "Check the connection and the folder, and try again: finished files are kept."
            ) from error

    logger, pool = pooch.get_logger(), ThreadPoolExecutor(_CONNECTIONS)
    level = logger.level
    logger.setLevel(logging.ERROR)  # it would announce each of a thousand files
    try:
        for done, _ in enumerate(pool.map(fetch, store.registry), 1):
            if progress:
                progress(done, len(store.registry))
    finally:
        pool.shutdown(cancel_futures=True)
        logger.setLevel(level)
    return folder
