"""Write-then-rename, so that a crash or a full disk leaves the last good file."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from boostviz.errors import BoostvizError


def unwritable(path: Path, error: OSError) -> BoostvizError:
    return BoostvizError(
        f"{path}: cannot be written ({error.strerror or error}). "
        "Choose a folder that you may write to and that has free space."
    )


@contextmanager
def atomic_write(path: str | Path) -> Iterator[Path]:
    """Yield a hidden path with the same suffix, which replaces `path` if the block succeeds."""
    path = Path(path)
    temporary = path.parent / f".partial-{secrets.token_hex(6)}{path.suffix}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch()
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        with suppress(OSError):
            temporary.unlink()
