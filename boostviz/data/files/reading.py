"""What all readers share: limits, one-line errors and text."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from boostviz.data.files.decoded import until_changed
from boostviz.errors import BoostvizError

MAX_VALUES_AT_ONCE = 2**29  # pixels times bands
MAX_SIDE = 1_000_000
MAX_BANDS = 512
MAX_PLANES = 100_000
MAX_TEXT_BYTES = 2**30


class UnknownFormatError(BoostvizError):
    """The file is not damaged, but of a format that is not read. It may be a harmless sidecar."""


def brief(error: BaseException) -> str:
    """Another library's error, short enough to quote in a one-line message."""
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    return " ".join(cause.split())[:160].rstrip(".") or type(error).__name__


@contextmanager
def reading(source: object, kind: str) -> Iterator[None]:
    """Turn whatever a decoder raises on a damaged file into one line that names the file."""
    try:
        yield
    except BoostvizError:
        raise
    except FileNotFoundError as error:
        raise BoostvizError(f"{source}: no such file. Check the path.") from error
    except Exception as error:
        raise BoostvizError(
            f"{source}: cannot be read as {kind} ({brief(error)}). "
            "If it is damaged or cut short, copy or export it again."
        ) from error


def unread_format(source: object, cause: str) -> BoostvizError:
    """The error for an image that may be sound, but is of a kind that is not read."""
    return BoostvizError(f"{source}: {cause}. Convert it to an ordinary TIFF or PNG.")


def check_exists(path: Path) -> None:
    with reading(path, "a file"):
        if path.stat().st_size == 0 and not path.is_dir():
            raise BoostvizError(f"{path}: the file is empty. Copy or export it again.")


def check_fits(source: object, values: int, remedy: str = "Save it as a tiled TIFF.") -> None:
    """Refuse, before allocating, to hold more values than the limit."""
    if values > MAX_VALUES_AT_ONCE:
        raise BoostvizError(
            f"{source}: needs {values:,} pixel values in memory at once, and the limit is "
            f"{MAX_VALUES_AT_ONCE:,}. {remedy}"
        )


def check_shape(source: object, shape: tuple[int, ...], expected: tuple[int, ...], of: str) -> None:
    if tuple(shape) != tuple(expected):
        raise BoostvizError(
            f"{source}: is for {shape[1]}x{shape[0]} pixels, but image {of} has "
            f"{expected[1]}x{expected[0]}. Use the annotation made for this image, at its size."
        )


def check_size(path: Path, unpacked: int = 0) -> None:
    """Refuse an annotation file that is, or unpacks to, more than the limit."""
    if max(path.stat().st_size, unpacked) > MAX_TEXT_BYTES:
        raise BoostvizError(f"{path}: is over the limit of {MAX_TEXT_BYTES:,} bytes. Split it.")


def read_bytes(path: Path) -> bytes:
    """A whole annotation file."""
    check_size(path)
    return path.read_bytes()


def read_text(path: Path) -> str:
    """A text file in any of the encodings that spreadsheets and editors save."""
    from charset_normalizer import from_bytes

    # With so small a sample, the first encoding that decodes the whole file is taken. Judged on
    # more, rare Chinese characters in UTF-8 would pass for Western text.
    encodings = ["utf_8", "utf_16", "cp1252"]
    text = from_bytes(read_bytes(path), steps=1, chunk_size=1, cp_isolation=encodings).best()
    if text is None:
        raise BoostvizError(f"{path}: is not a text file. Save it as UTF-8 text.")
    return str(text)


@partial(until_changed, files=1)
def read_json(path: Path) -> Any:
    """The last file's content is kept, as its format is told first and then it is read."""
    return json.loads(read_text(path))
