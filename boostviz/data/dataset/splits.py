"""The splits that a data set lists in files: Pascal VOC's ImageSets, and YOLO's lists."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath

from boostviz.data.annotation_files.names import SPLIT_WORD, closest_paths, name_key, split_role
from boostviz.data.annotation_files.yolo import read_settings
from boostviz.data.dataset.folders import FoundFile
from boostviz.data.files.reading import read_text, reading

# For an image that is in several lists. One that is listed for testing is never learned from.
_PRECEDENCE = {None: 0, "validate": 1, "train": 2, "test": 3}


def is_split_list(file: FoundFile) -> bool:
    """Such as `train.txt`, but not VOC's `car_train.txt`, which is for classifiers."""
    return file.path.suffix == ".txt" and SPLIT_WORD.fullmatch(file.path.stem) is not None


def listed_splits(
    files: Sequence[FoundFile], by_key: Mapping[str, list[FoundFile]]
) -> dict[Path, str]:
    """The split of each image that a list or a `data.yaml` names. `by_key` has the images."""
    named = [
        (file.path.stem, image)
        for file in filter(is_split_list, files)
        for image in _listed(file.path, by_key)
        if image.is_relative_to(_top_of(file.path))
    ]
    images = {image.path for own in by_key.values() for image in own}
    for folder in {file.path.parent for file in files if file.path.suffix in (".yaml", ".yml")}:
        settings = read_settings(folder)
        given = {split: settings.get(split) or [] for split in ("train", "val", "test")}
        for split, paths in given.items():
            # Without a split of its own, a data set names the training images again.
            if split == "train" or paths != given["train"]:
                for entry in [paths] if isinstance(paths, str) else paths:
                    named += [(split, image) for image in _named(folder, entry, images, by_key)]
    named.sort(key=lambda pair: _PRECEDENCE[split_role(pair[0])] * (pair[0] != "trainval"))
    return {image: split for split, image in named}


def _top_of(listing: Path) -> Path:
    sets = (folder for folder in listing.parents[:2] if folder.name.casefold() == "imagesets")
    return next(sets, listing).parent


def _listed(listing: Path, by_key: Mapping[str, list[FoundFile]]) -> Iterator[Path]:
    with reading(listing, "a list of images"):
        lines = read_text(listing).splitlines()
    for line in filter(None, map(str.strip, lines)):
        # A number may follow the name.
        images = by_key.get(name_key(line)) or by_key.get(name_key(line.split()[0]), [])
        yield from closest_paths(line, [image.path for image in images])


def _named(
    folder: Path, entry: str, images: set[Path], by_key: Mapping[str, list[FoundFile]]
) -> list[Path]:
    """The images of a path in `data.yaml`, which often begins where its author kept the data."""
    parts = [part for part in PureWindowsPath(entry).parts if part.strip("./\\")]
    endings = (folder.joinpath(*parts[start:]) for start in range(len(parts)))
    path = next((path for path in endings if path.exists()), None)
    if path and path.is_file():
        return list(_listed(path, by_key))
    return [image for image in images if path and image.is_relative_to(path)]
