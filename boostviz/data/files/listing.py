"""What a folder holds."""

import os
import re
from pathlib import Path

from boostviz.data.files.reading import reading


def entries(folder: Path) -> list[Path]:
    """In natural order, so that 2 comes before 10, and without what is hidden."""
    with reading(folder, "a folder"):
        names = [name for name in os.listdir(folder) if not name.startswith((".", "__MACOSX"))]
    return [folder / name for name in sorted(names, key=_natural_order)]


def is_folder(path: Path) -> bool:
    """A zarr store is an image, and no folder."""
    return os.path.isdir(path) and path.suffix.lower() != ".zarr"


def leads_back(path: Path) -> bool:
    """Whether this is a link to a folder that the way to it has passed through."""
    above = (parent.resolve() for parent in Path(os.path.abspath(path)).parents)
    return path.is_symlink() and any(folder.is_relative_to(path.resolve()) for folder in above)


def _natural_order(name: str) -> tuple[list[int | str], str]:
    parts = re.split("([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
