"""Which files a batch works on, and the name that each one's results get."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from boostviz.data.annotations.corrections import Corrections
from boostviz.data.image_files import IMAGE_FORMATS, list_images
from boostviz.errors import BoostvizError

if TYPE_CHECKING:
    from boostviz.data.project import Project

_LONGEST_NAME = 200  # bytes; file systems take 255, and suffixes need room


class Job(NamedTuple):
    source: Path
    name: str
    corrections: Mapping[int | None, Corrections]  # by frame


def list_jobs(
    inputs: Iterable["str | Path | Project"], out: Path, recursive: bool = False
) -> list[Job]:
    """One job for each file, in the order given. A file that is given twice is done once."""
    sources: dict[Path, Path] = {}
    corrections: dict[Path, dict[int | None, Corrections]] = defaultdict(dict)
    for given in inputs:
        if isinstance(given, str | os.PathLike):
            for path in _images_in(Path(given), out, recursive):
                sources.setdefault(Path(os.path.abspath(path)), path)
            continue
        for entry in given.entries:
            if entry.path and not entry.missing:
                sources.setdefault(entry.path, entry.path)
                if changes := entry.load_corrections():
                    corrections[entry.path][entry.frame] = changes
    if not sources:
        raise BoostvizError("There are no images to work on. Give at least one file or folder.")
    names = _distinct_names(list(sources))
    return [Job(path, names[key], corrections[key]) for key, path in sources.items()]


def _images_in(path: Path, out: Path, recursive: bool) -> list[Path]:
    if not os.path.isdir(path) or path.suffix.lower() == ".zarr":
        return [path]
    if (path / "images").is_dir() and not list_images(path):  # a data set: leave its masks alone
        path, recursive = path / "images", True
    own = {(out / name).resolve() for name in ("boundaries", "geotiff")} - {path.resolve()}
    images = list_images(path, recursive)
    results = {folder for folder in {image.parent for image in images} if folder.resolve() in own}
    if images := [image for image in images if image.parent not in results]:
        return images
    remedy = "Pick a subfolder, or add --recursive" if list_images(path, True) else "Check the path"
    raise BoostvizError(f"{path}: holds no images ({', '.join(IMAGE_FORMATS)}). {remedy}.")


def _stem(path: Path) -> str:
    return path.stem.removesuffix(".ome")


def _distinct_names(paths: list[Path]) -> dict[Path, str]:
    """The stem, with as much of its folders and suffix as tells it from its namesakes."""
    namesakes = defaultdict(list)
    for path in paths:
        namesakes[_stem(path).casefold()].append(path)
    taken = {stem for stem, group in namesakes.items() if len(group) == 1}
    names = {group[0]: _stem(group[0]) for group in namesakes.values() if len(group) == 1}
    for group in (sorted(group) for group in namesakes.values() if len(group) > 1):
        folders = [path.parent.parts for path in group]
        first = len(os.path.commonprefix(folders))
        shared_end = len(os.path.commonprefix([parts[first:][::-1] for parts in folders]))
        for path, parts in zip(group, folders, strict=True):
            suffix = [path.suffix[1:]] * (folders.count(parts) > 1)
            words = (*parts[max(1, first) : len(parts) - shared_end], _stem(path), *suffix)
            name = os.fsencode("_".join(words))[-_LONGEST_NAME:].decode(errors="ignore")
            numbered = (name if number == 1 else f"{name}_{number}" for number in count(1))
            names[path] = next(name for name in numbered if name.casefold() not in taken)
            taken.add(names[path].casefold())
    return names
