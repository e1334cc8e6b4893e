"""The images of a data set and their annotation files, in the folder layouts that people use."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from boostviz.data.annotation_files import BOUNDARY_SUFFIXES
from boostviz.data.annotation_files.mark_formats import unsupported
from boostviz.data.annotation_files.names import name_key, split_role, split_word
from boostviz.data.dataset.folders import (
    content_of,
    is_output,
    root_above,
    root_below,
    subfolders,
    walk,
)
from boostviz.data.dataset.matching import Matching, image_keys
from boostviz.data.dataset.splits import is_split_list
from boostviz.data.files.listing import is_folder
from boostviz.data.files.reading import UnknownFormatError
from boostviz.data.image_files import IMAGE_FORMATS, UNREAD_FORMATS, list_files, list_images
from boostviz.errors import BoostvizError

_UNKNOWN_LEVELS = 2  # of folders that are searched for a data set, as in VOCdevkit/VOC2012
# Files that nobody takes for images or annotations, and so are not named as passed over.
_UNREMARKABLE = re.compile(
    r"(readme|licen[cs]e|credits).*|thumbs\.db|desktop\.ini|classes\.txt|.*\.(md|ya?ml|names|boostviz)"
    r"|.*\.(shx|dbf|prj|cpg|qix|qmd|sb[nx]|shp\.xml|gpkg-(wal|shm))"  # parts of a map layer
)

EXTRA = "is an extra file of the tool that made the annotations."


class Pairing(NamedTuple):
    image: Path
    annotations: tuple[Path, ...]
    split: str = ""
    empty: bool = False  # it has no annotation file, which in its format means no objects


class Layout(NamedTuple):
    folder: Path
    pairings: list[Pairing]
    passed_over: dict[Path, str]  # the files and folders that are not used, each with the reason
    errors: list[BoostvizError]  # of files that are damaged, or may be for several namesakes

    @property
    def splits(self) -> list[str]:
        return sorted({pairing.split for pairing in self.pairings})

    @property
    def annotated(self) -> bool:
        return any(pairing.annotations for pairing in self.pairings)


def read_layout(folder: str | Path, levels: int = _UNKNOWN_LEVELS) -> Layout:
    """Every image of a folder with its annotation files, which may be none. Reads no pixels.

    `levels` limits how deep a data set is looked for in subfolders of no telling name.
    """
    folder = Path(folder)
    if not folder.is_dir():
        cause = "is a file" if folder.exists() else "no such folder"
        raise BoostvizError(f"{folder}: {cause}. Give a folder of images and their annotations.")
    below = root_below(folder)
    if not below and (above := root_above(folder)) and (part := _part_of(above, folder)).pairings:
        return part
    top = folder if list_images(folder) else below or folder
    layout, whole_path = _search(top, levels), Path(os.path.abspath(folder))
    if not layout.annotated and split_word(whole_path.name):  # COCO's val2017/
        part = _part_of(whole_path.parent, folder)
        return part if part.annotated else layout
    return layout


def _search(top: Path, levels: int) -> Layout:
    """The layout at the least depth that has annotations, or else at the least that has images."""
    layouts: list[Layout] = []
    has_own = bool(root_below(top) or list_images(top))
    for depth in range(0 if has_own else min(1, levels), levels + 1):
        layouts.append(_layout(top, depth))
        if layouts[-1].annotated:
            return layouts[-1]
        if not any(map(is_folder, layouts[-1].passed_over)):
            break
    return next((layout for layout in layouts if layout.pairings), layouts[0])


def _layout(top: Path, depth: int) -> Layout:
    files = list(walk(top, depth))
    matching = Matching([file for file in files if not is_folder(file.path)])
    annotated = {image.path.parent for image, own in matching.annotations.items() if own}
    filed = {image.place for image in matching.annotations if image.content}
    backgrounds = matching.yolo_backgrounds()
    pairings = [
        Pairing(image.path, tuple(own), matching.splits[image.path], image.path in backgrounds)
        for image, own in matching.annotations.items()
        # Pictures beside `images/`, or in a folder of no telling name, need annotations to count.
        if image.content
        or image.path.parent in annotated
        or (image.place not in filed and (not image.place or split_word(image.place[-1])))
    ]
    # A lone `test.csv` does not make a test split of its images.
    in_folders = any(split_word(part) for image in matching.annotations for part in image.place)
    if not in_folders and {split_role(p.split) for p in pairings if p.annotations} == {"test"}:
        pairings = [pairing._replace(split="") for pairing in pairings]
    used = {path for pairing in pairings for path in (pairing.image, *pairing.annotations)}
    passed_over = {}
    for file in files:
        path = file.path
        is_list = is_split_list(file) or "ImageSets" in path.parts[-3:]
        if not (path in used or is_list or _UNREMARKABLE.fullmatch(path.name.casefold())):
            passed_over[path] = _why_unused(path, matching)
    errors = [e for e in matching.unmatched.values() if e and not isinstance(e, UnknownFormatError)]
    return Layout(top, pairings, passed_over, errors)


def _why_unused(path: Path, matching: Matching) -> str:
    if path in matching.extras:
        return EXTRA
    if path in matching.unmatched:
        error = matching.unmatched[path]
        return reason_of(path, error) if error else "matches no image."
    if is_folder(path) or path.suffix.lower() in IMAGE_FORMATS:
        return "is not part of the data set."
    remedy = "Convert it to TIFF" if path.suffix.lower() in UNREAD_FORMATS else ""
    return reason_of(path, unsupported(path, remedy))


def reason_of(path: Path, error: BoostvizError) -> str:
    """The message without the name of its file."""
    return str(error).removeprefix(str(path)).lstrip(":, ")


def _part_of(root: Path, folder: Path) -> Layout:
    """What a data set has in one of its folders: images, or annotations with their images."""
    layout, inner = _layout(root, 0), os.path.abspath(folder)
    pairings = []
    for pairing in layout.pairings:
        own = tuple(file for file in pairing.annotations if file.is_relative_to(inner))
        if pairing.image.is_relative_to(inner):
            pairings.append(pairing)
        elif own:
            pairings.append(pairing._replace(annotations=own))
    if len({pairing.split for pairing in pairings}) == 1:  # the user has chosen this split
        pairings = [pairing._replace(split="") for pairing in pairings]
    unused = {path: why for path, why in layout.passed_over.items() if path.is_relative_to(inner)}
    return Layout(folder, pairings, unused, layout.errors)


def dataset_images(folder: Path, recursive: bool = False) -> list[Path]:
    """The images of a plain folder or of a data set, without masks and other tools' pictures."""
    own = list_images(folder, recursive)
    layout = _search(folder, _UNKNOWN_LEVELS) if own else read_layout(folder)
    others = {file for pairing in layout.pairings for file in pairing.annotations}
    others |= {path for path, why in layout.passed_over.items() if why == EXTRA}
    outputs = set(filter(is_output, {path.parent for path in own} - {folder}))
    own = [path for path in own if path not in others and path.parent not in outputs]
    pairings = layout.pairings if layout.annotated or not own else []
    # Marks in `control/` must not make it stand for an experiment that has `treated/` too.
    is_plain = not any(split_word(p.split) or content_of(p.image.parent)[0] for p in pairings)
    left_out = layout.passed_over.keys() - others
    if is_plain and any(path.suffix.lower() in IMAGE_FORMATS for path in left_out):
        pairings = []
    return list(dict.fromkeys(own + [pairing.image for pairing in pairings]))


def _pairings_around(path: Path) -> list[Pairing]:
    """Those of the data set that a file is part of, or else of its own folder."""
    for folder in filter(None, (root_above(path.parent), path.parent)):
        pairings = read_layout(folder, levels=0).pairings
        if any(path in (pairing.image, *pairing.annotations) for pairing in pairings):
            return pairings
        named = [p for p in pairings if name_key(p.image.name) == name_key(path.stem)]
        if named and path.suffix.lower() == ".seg":  # of an annotator who saw the image in grey
            return [pairing._replace(annotations=(path,)) for pairing in named]
    return []


def find_annotations(image: str | Path) -> tuple[Path, ...]:
    """The annotation files that go with an image file."""
    image = Path(os.path.abspath(image))
    return next((p.annotations for p in _pairings_around(image) if p.image == image), ())


def find_images(annotation: str | Path) -> list[Pairing]:
    """The images that a file annotates, each with all its files. Empty for an ordinary image."""
    annotation = Path(os.path.abspath(annotation))
    return [p for p in _pairings_around(annotation) if annotation in p.annotations]


def boundary_files(folder: str | Path, images: Iterable[str] = ()) -> dict[str, list[Path]]:
    """The boundary ground truth under a folder, by its own name or that of one of `images`."""
    names = {name_key(name): name for name in images}
    folder = Path(folder)
    for name in ("groundtruth", "human", "color"):
        folder = subfolders(root_below(folder) or folder).get(name, folder)
    files = defaultdict(list)
    for path in list_files(folder, (*BOUNDARY_SUFFIXES, ".png", ".bmp", ".tif", ".tiff"), True):
        owners = (names[key] for key in image_keys(path.absolute()) if key in names)
        files[next(owners, path.stem)].append(path)
    return dict(files)
