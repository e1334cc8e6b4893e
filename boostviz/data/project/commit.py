"""Changing several files of a folder all at once, whenever the process is killed.

New files are written under `.saving`. Renaming that to `.saved` is the moment of commit. The files
are then moved into place, by whoever next finds them there if this process dies first.
"""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from boostviz.errors import BoostvizError

_STAGING, _COMMITTED, _LOCK = ".saving", ".saved", ".saving.lock"
_PATIENCE = 60  # seconds


@contextmanager
def transaction(folder: Path) -> Iterator[Path]:
    """Yield a staging folder whose files replace those of `folder` if the block succeeds."""
    staging = folder / _STAGING
    with _exclusive(folder):
        _move_into_place(folder)
        shutil.rmtree(staging, ignore_errors=True)
        try:
            staging.mkdir()
            yield staging
            for path in _files(staging):
                # Whatever needs disk space happens before the commit.
                (folder / path).parent.mkdir(exist_ok=True)
                with (staging / path).open("rb+") as file:
                    os.fsync(file.fileno())
            staging.rename(folder / _COMMITTED)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        _move_into_place(folder)


def drop_unchanged(staging: Path) -> bool:
    """Unstage the files that are already in place. Whether any are left."""
    for path in _files(staging):
        current = staging.parent / path
        if current.is_file() and filecmp.cmp(staging / path, current, shallow=False):
            (staging / path).unlink()
    return bool(_files(staging))


def is_pending(folder: Path) -> bool:
    return (folder / _COMMITTED).is_dir()


def finish_pending(folder: Path) -> None:
    """Complete a commit that was interrupted, or wait for one that is under way."""
    if is_pending(folder):
        with _exclusive(folder):
            _move_into_place(folder)


@contextmanager
def _exclusive(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK, timeout=_PATIENCE):
            yield
    except Timeout:
        raise BoostvizError(f"{folder}: another window is still saving here. Try again.") from None
    except OSError as error:
        raise BoostvizError(
            f"{folder}: cannot be saved ({error.strerror or error}); its last good state is kept. "
            "Free some space, or save to a folder that you may write to."
        ) from error


def _move_into_place(folder: Path) -> None:
    committed = folder / _COMMITTED
    if is_pending(folder):
        if committed.is_symlink():
            raise BoostvizError(f"{committed}: is a link to another folder. Delete the link.")
        for path in _files(committed):
            (committed / path).replace(folder / path)
        shutil.rmtree(committed)


def _files(root: Path) -> list[Path]:
    """Relative paths, the deepest first, so that an index follows the files that it lists."""
    walk = os.walk(root, topdown=False)
    return [Path(parent, name).relative_to(root) for parent, _, names in walk for name in names]
