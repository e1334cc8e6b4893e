"""Which annotation files belong to which images, in the folder layouts that people use."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from boostviz.data.annotation_files import (
    ANNOTATION_SUFFIXES,
    BOUNDARY_FOLDERS,
    BOUNDARY_SUFFIXES,
    MARK_FORMATS,
    geojson,
    mark_format,
)
from boostviz.data.annotation_files.names import name_key
from boostviz.data.files.reading import reading
from boostviz.data.image_files import IMAGE_FORMATS, list_files, list_images, load_planes
from boostviz.errors import BoostvizError

_IMAGE_FOLDERS = ("images", "jpegimages")
_ANNOTATION_FOLDERS = ("annotations", "labels", "masks", "dots", "points", *BOUNDARY_FOLDERS)
_WRAPPERS = ("bsr", "bsds500", "bsds300", "data")  # what the Berkeley archives unpack to
_DEEPEST = 4  # human/color/USER/NAME.seg
_ANNOTATION_ENDING = re.compile(
    r"[-_. ]?(masks?|labels?|points|dots|gt|seg|annotations?|markup|boundaries|regions)$"
)
_IMAGE_ENDING = re.compile(r"[-_. ]?(cell|image|img)$")
_ANNOTATOR_ENDING = re.compile(r"[-_]\d{1,2}$")


class Pairing(NamedTuple):
    image: Path
    annotations: tuple[Path, ...]
    split: str = ""  # the folder under images/ that holds it


class Layout(NamedTuple):
    pairings: list[Pairing]
    unreadable: list[BoostvizError]  # of files that might have annotated several images


def _subfolders(folder: Path) -> dict[str, Path]:
    try:
        return {path.name.casefold(): path for path in sorted(folder.iterdir()) if path.is_dir()}
    except OSError:
        return {}


def _images_folder(root: Path) -> Path | None:
    return next((path for name in _IMAGE_FOLDERS if (path := _subfolders(root).get(name))), None)


def _root_above(folder: Path) -> tuple[Path, Path] | None:
    """The data set that a folder of images or annotations is part of, and the way down to it."""
    folder = folder if folder.is_absolute() else folder.resolve()
    for inner in (folder, *folder.parents)[: _DEEPEST - 1]:
        known = inner.name.casefold() in (*_IMAGE_FOLDERS, *_ANNOTATION_FOLDERS)
        if known and _images_folder(inner.parent):
            by_annotator = inner.name.casefold() == "human"
            return inner.parent, Path() if by_annotator else folder.relative_to(inner)
    return None


def _root_below(folder: Path) -> Path | None:
    if _images_folder(folder):
        return folder
    inner = (_root_below(path) for name, path in _subfolders(folder).items() if name in _WRAPPERS)
    return next(filter(None, inner), None)


def read_layout(folder: str | Path) -> Layout:
    """Every image of a folder with its annotation files, which may be none. Reads no pixels."""
    folder = Path(folder)
    if not folder.is_dir():
        raise BoostvizError(f"{folder}: no such folder. Give one with images/ and annotations.")
    below = _root_below(folder)
    above = None if below else _root_above(folder)
    root, within = (below, Path()) if below else above or (None, Path())
    if root and (images := _images_folder(root)) and (images / within).is_dir():
        return _nested(root, images, within)
    nested = [path for path in _subfolders(folder).values() if _images_folder(path)]
    if nested and not list_images(folder):  # train/images, val/images
        layouts = {path.name: read_layout(path) for path in nested}
        pairings = [p._replace(split=name) for name, lay in layouts.items() for p in lay.pairings]
        return Layout(pairings, [error for lay in layouts.values() for error in lay.unreadable])
    return _match(folder, list_images(folder), _files_beside(folder, folder))


def _files_beside(folder: Path, root: Path) -> list[tuple[Path, Path | None]]:
    """Annotation files among the images, and those in the annotation folders of `root`.

    Each comes with the folder, under the images' own, in which its image is expected.
    """
    found: list[tuple[Path, Path | None]] = [
        (path, path.parent.relative_to(folder))
        for path in list_files(folder, ANNOTATION_SUFFIXES, recursive=folder != root)
        if path.suffix.lower() not in IMAGE_FORMATS
        or _ANNOTATION_ENDING.search(name_key(path.name))
    ]
    if folder != root:
        found += [(path, None) for path in list_files(root, MARK_FORMATS)]
    folders = _subfolders(root)
    for name in (name for name in _ANNOTATION_FOLDERS if name in folders):
        top = folders[name]
        if name == "human":  # those who saw the colour image, if any did
            top = _subfolders(top).get("color", top)
        for path in list_files(top, ANNOTATION_SUFFIXES, recursive=True):
            found.append((path, None if name == "human" else path.parent.relative_to(top)))
    return found


def _nested(root: Path, images: Path, within: Path) -> Layout:
    layout = _match(images, list_images(images, recursive=True), _files_beside(images, root))
    kept = [pairing for pairing in layout.pairings if pairing.image.is_relative_to(images / within)]
    return layout._replace(pairings=[p._replace(split="") if within.parts else p for p in kept])


def _image_keys(annotation: Path) -> Iterator[str]:
    key = name_key(annotation.stem)
    yield key
    yield _ANNOTATION_ENDING.sub("", key)
    if any(part.casefold() in BOUNDARY_FOLDERS for part in annotation.parts[-3:-1]):
        yield _ANNOTATOR_ENDING.sub("", key)


def _match(top: Path, images: list[Path], files: Sequence[tuple[Path, Path | None]]) -> Layout:
    by_key: dict[str, list[Path]] = defaultdict(list)
    for image in images:
        by_key[name_key(image.name)].append(image)
    exact = set(by_key)
    for image in images:  # 001cell.png goes with 001dots.png
        if (short := _IMAGE_ENDING.sub("", name_key(image.name))) not in exact:
            by_key[short].append(image)
    folders = {image.parent for image in images}
    matched: dict[Path, list[Path]] = {image: [] for image in images}
    loose = []
    for file, expected in files:
        place = top / expected if expected is not None and top / expected in folders else None
        options = (
            [
                image
                for image in by_key.get(key, ())
                if image != file and place in (None, image.parent)
            ]
            for key in _image_keys(file)
        )
        owners = next(filter(None, options), [])
        for image in owners if len({owner.parent for owner in owners}) == 1 else ():
            matched[image].append(file)
        if not owners and file.suffix.lower() in MARK_FORMATS:
            loose.append(file)
    for mask in {file for found in matched.values() for file in found}.intersection(matched):
        del matched[mask]
    unreadable = _match_by_content(loose, matched, by_key)
    splits = {folder: next(iter(folder.relative_to(top).parts), "") for folder in folders}
    pairings = [Pairing(path, tuple(found), splits[path.parent]) for path, found in matched.items()]
    return Layout(pairings, unreadable)


def _match_by_content(
    files: list[Path], matched: dict[Path, list[Path]], by_key: dict[str, list[Path]]
) -> list[BoostvizError]:
    """Give files that name their images, or lie on them, to the images with no marks so far."""
    bare = {
        image
        for image, found in matched.items()
        if not any(file.suffix.lower() in MARK_FORMATS for file in found)
    }
    unreadable = []
    for file in files if bare else ():
        try:
            with reading(file, "an annotation"):
                module = mark_format(file)
                keys = {name_key(name) for name in module.named_images(file)}
                owners = bare.intersection(image for key in keys for image in by_key.get(key, ()))
                if module is geojson:
                    owners = {one for one in bare if geojson.covers(file, load_planes(one)[0])}
        except BoostvizError as error:
            unreadable += [error] * (file.suffix.lower() != ".txt")  # such as a list of classes
            continue
        for image in owners:
            matched[image].append(file)
    return unreadable


def _layout_around(path: Path) -> list[Pairing]:
    folder = path.absolute().parent
    above = _root_above(folder)
    root = above[0] if above else folder if _images_folder(folder) else None
    pairings = read_layout(root).pairings if root else []
    if not any(path.absolute() in (pairing.image, *pairing.annotations) for pairing in pairings):
        key = name_key(path.stem)
        if path.suffix.lower() == ".seg":  # of an annotator who saw the image in grey
            named = [p for p in pairings if name_key(p.image.name) == key]
            if named:
                return [pairing._replace(annotations=(path.absolute(),)) for pairing in named]
        pairings = _match(folder, list_images(folder), _files_beside(folder, folder)).pairings
    return pairings


def find_annotations(image: str | Path) -> tuple[Path, ...]:
    """The annotation files that go with an image file."""
    image = Path(image).absolute()
    return next((p.annotations for p in _layout_around(image) if p.image == image), ())


def find_images(annotation: str | Path) -> list[Pairing]:
    """The images that a file annotates, each with all its files. Empty for an ordinary image."""
    annotation = Path(annotation).absolute()
    return [pairing for pairing in _layout_around(annotation) if annotation in pairing.annotations]


def boundary_files(folder: str | Path, images: Iterable[str] = ()) -> dict[str, list[Path]]:
    """The boundary ground truth under a folder, by its own name or that of one of `images`."""
    names = {name_key(name): name for name in images}
    folder = Path(folder)
    for name in ("groundtruth", "human", "color"):
        folder = _subfolders(_root_below(folder) or folder).get(name, folder)
    files = defaultdict(list)
    for path in list_files(folder, (*BOUNDARY_SUFFIXES, ".png", ".bmp", ".tif", ".tiff"), True):
        owners = (names[key] for key in _image_keys(path.absolute()) if key in names)
        files[next(owners, path.stem)].append(path)
    return dict(files)
