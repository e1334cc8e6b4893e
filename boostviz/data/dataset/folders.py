"""The files under a data set's folder, each with what the names of its folders say of it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from boostviz.data.annotation_files import BOUNDARY_FOLDERS
from boostviz.data.annotation_files.names import split_word
from boostviz.data.files.listing import entries, is_folder, leads_back
from boostviz.data.image_files import list_images

_CONTENTS = {
    "images": re.compile(r"(jpeg|png)?images|image|imgs?"),
    "annotations": re.compile(
        "annotations?|annots?|labels?|masks?|dots|points|rois|roisets|labeltxt.*|gt|imagesets|"
        + "|".join(BOUNDARY_FOLDERS)
    ),
}
_WRAPPERS = ("bsr", "bsds500", "bsds300", "data")  # what the Berkeley archives unpack to
_BATCH_RECORD, _PROJECT_INDEX = ".batch", "project.json"
_BATCH_FOLDERS = ("boundaries", "geotiff", "coco", "geojson")
_DEEPEST = 8  # folders


class FoundFile(NamedTuple):
    """A file, or a folder that was not entered.

    Its `place` is the way down to it without the folders that only say what they hold. So
    `images/train/a.png`, `train/masks/a.png` and `train_labels/a.txt` all have the place `train`.
    """

    path: Path
    place: tuple[str, ...]
    content: str  # "images" or "annotations" if one of its folders says so, or else ""


def subfolders(folder: Path) -> dict[str, Path]:
    """By name in lower case. A folder that may not be read has none."""
    return {name.casefold(): folder / name for name in sorted(next(os.walk(folder), ("", []))[1])}


def content_of(folder: Path) -> tuple[str, str]:
    """What a folder's name says that it holds, and the split that the name has too, or ""."""
    split = split_word(folder.name)
    rest = folder.name.casefold().replace(split, "").strip("-_ ")
    content = next((kind for kind, name in _CONTENTS.items() if name.fullmatch(rest)), "")
    # `human` holds the Berkeley annotators' files, or else it is one species among others.
    if rest == "human" and "images" not in subfolders(folder.parent):
        return "", ""
    return content, split


def has_images_folder(folder: Path) -> bool:
    return any(_CONTENTS["images"].fullmatch(name) for name in subfolders(folder))


def root_below(folder: Path) -> Path | None:
    """The folder itself if it has `images/`, or the one that an archive wraps it in."""
    if has_images_folder(folder):
        return folder
    inner = (root_below(path) for name, path in subfolders(folder).items() if name in _WRAPPERS)
    return next(filter(None, inner), None)


def root_above(folder: Path) -> Path | None:
    """The data set that a folder of images or annotations is part of."""
    folder = Path(os.path.abspath(folder))
    for inner in (folder, *folder.parents)[:3]:  # human/color/USER
        content, split = content_of(inner)
        if content and (split or has_images_folder(inner.parent)):
            return inner.parent
    return None


def is_output(folder: Path) -> bool:
    """Whether boostviz wrote the folder: a project, a batch's results, or maps among those."""
    if folder.name in _BATCH_FOLDERS and os.path.isdir(folder.parent / _BATCH_RECORD):
        return True
    if os.path.isdir(folder / _BATCH_RECORD):  # it may have been told to write beside its images
        return not (has_images_folder(folder) or list_images(folder))
    return os.path.isfile(folder / _PROJECT_INDEX)


def walk(
    folder: Path, depth: int, place: tuple[str, ...] = (), content: str = ""
) -> Iterator[FoundFile]:
    """Enter the folders of images, annotations and splits, and `depth` levels of any others."""
    for path in entries(folder):
        if not is_folder(path):
            yield FoundFile(path, place, content)
            continue
        own, split = content_of(path)
        own = own if content in ("", own) else ""  # a folder of images may have any name
        is_known = bool(content or own or split)
        is_open = os.access(path, os.R_OK | os.X_OK) and len(place) < _DEEPEST
        if (is_known or depth) and is_open and not leads_back(path) and not is_output(path):
            name = split if own else path.name
            inner = (*place, name) if name else place
            yield from walk(path, depth if is_known else depth - 1, inner, content or own)
        else:
            yield FoundFile(path, place, "")
