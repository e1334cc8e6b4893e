"""The rule that no output replaces what the user made.

A command may replace a file only if the same command wrote it from the same inputs, and nobody has
changed it since. A hidden record in the output folder says which files those are.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from boostviz.data.files.atomic import unwritable
from boostviz.errors import BoostvizError

RECORD = ".boostviz-outputs"


class Outputs:
    """The files that one command may write in a folder, given the paths of its inputs.

    It also trusts the records of `subfolders`, where a file may have been exported by itself.
    """

    def __init__(
        self, folder: Path, command: str, inputs: Iterable[Path], subfolders: Iterable[str] = ()
    ) -> None:
        self._folder, self._command = folder, command
        self._inputs = set(map(os.path.realpath, inputs))
        self._makers: dict[tuple[Path, str], tuple[str, list[str]]] = {}
        self.recorded: set[Path] = set()  # every path in the folder's own record
        for place in (folder, *(folder / name for name in subfolders)):
            with suppress(OSError):  # without a record, every file is the user's
                for line in (place / RECORD).read_bytes().splitlines():
                    with suppress(ValueError, TypeError):  # cut short by an interruption
                        name, digest, maker, made_from = json.loads(line)
                        self._makers[place / name, digest] = maker, made_from
                        if place == folder:
                            self.recorded.add(place / name)

    def check(self, path: Path, remedy: str = "Choose another name") -> None:
        """Refuse if there is something at `path` that this command may not replace."""
        if not os.path.lexists(path):
            return
        maker, made_from = self._makers.get((path, file_digest(path)), (None, []))
        if maker is None and path in self.recorded:
            cause = "has been changed since boostviz wrote it"
        elif maker is None:
            cause = "is not recorded as an output of boostviz"
        elif maker != self._command:
            cause = f"was written by another command ({maker})"
        elif others := set(made_from) - self._inputs:
            cause = f"was made from {min(others)}, which is not an input now"
        else:
            return
        raise BoostvizError(
            f"{path}: {cause}, and must not be overwritten. {remedy}, or move or delete the file."
        )

    def record(self, path: Path, made_from: Iterable[Path], content: Path | None = None) -> None:
        """Note that this command wrote `path`, or is about to move the file `content` there."""
        name, digest = path.relative_to(self._folder).as_posix(), file_digest(content or path)
        maker = self._makers[path, digest] = self._command, list(map(os.path.realpath, made_from))
        line = json.dumps([name, digest, *maker])
        try:
            with (self._folder / RECORD).open("a") as file:
                file.write(f"\n{line}")
        except OSError as error:
            raise unwritable(self._folder / RECORD, error) from error


@contextmanager
def protected_output(path: Path | None, command: str, *inputs: Path) -> Iterator[None]:
    """Wrap all the work of a command that writes `path`, so that it refuses before it starts."""
    if path is None:
        yield
        return
    outputs = Outputs(path.parent, command, inputs)
    outputs.check(path)
    yield
    outputs.record(path, inputs)


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, or "" for a folder or anything else that cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
