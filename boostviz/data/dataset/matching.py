"""Which of a folder's files annotate which of its images."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from boostviz.data.annotation_files import ANNOTATION_SUFFIXES, BOUNDARY_FOLDERS, yolo
from boostviz.data.annotation_files.map_layers import covers
from boostviz.data.annotation_files.mark_formats import MAP_FORMATS, MARK_FORMATS, mark_format
from boostviz.data.annotation_files.names import closest_paths, name_key, split_role, split_word
from boostviz.data.dataset.folders import FoundFile
from boostviz.data.dataset.splits import is_split_list, listed_splits
from boostviz.data.files.reading import reading
from boostviz.data.image_files import IMAGE_FORMATS, load_planes
from boostviz.errors import BoostvizError

# The masks that ilastik and Cellpose compute. The earliest is used, and only if there is no other.
_COMPUTED_MASKS = ("object identities", "simple segmentation", "cp_masks")
_ANNOTATION_ENDING = re.compile(
    rf"[-_. ]?({'|'.join(_COMPUTED_MASKS)}|masks?|labels?|points|dots|gt|truth|seg|annotations?"
    "|markup|boundaries|regions|table|boostviz)$"
)
# The other pictures that those two, and the dock, write beside an image.
_EXTRA_ENDING = re.compile(
    r"_(flows(_\d)?|dp|cellprob|cp_output|(cp_)?outlines|(object |pixel )?probabilities"
    r"|object predictions|uncertainty|features)$|-(detected|strength)$"
)
_IMAGEJ_SUFFIXES = (".roi", ".zip", ".xml")
_IMAGEJ_AFFIX = re.compile(r"^(cellcounter|roiset|rois)[-_. ]+|[-_. ]*(roiset|rois?)$")
_IMAGE_ENDING = re.compile(r"[-_. ]?(cell|image|img)$")
_ANNOTATOR_ENDING = re.compile(r"[-_]\d{1,2}$")
_OTHER_COCO_TASKS = re.compile(r"(captions|person_keypoints|stuff|panoptic|image_info)_.*\.json")


def image_keys(annotation: Path) -> Iterator[str]:
    """The `name_key` that its image may have, likeliest first."""
    key = name_key(annotation.stem)
    yield key
    yield name_key(_ANNOTATION_ENDING.sub("", key))  # QuPath writes a.tif-points.tsv
    if annotation.suffix.lower() in _IMAGEJ_SUFFIXES:
        yield name_key(_IMAGEJ_AFFIX.sub("", key))
    if any(part.casefold() in BOUNDARY_FOLDERS for part in annotation.parts[-3:-1]):
        yield _ANNOTATOR_ENDING.sub("", key)


def _split_of(file: FoundFile) -> str:
    return next(filter(split_word, file.place), "")


class Matching:
    """The images among some files, each with its annotation files and its split."""

    def __init__(self, files: Sequence[FoundFile]) -> None:
        self.annotations: dict[FoundFile, list[Path]] = {}
        self.splits: dict[Path, str] = {}
        self.unmatched: dict[Path, BoostvizError | None] = {}  # with the cause, if it has one
        self.extras: set[Path] = set()
        self._open = cache(lambda path: load_planes(path)[0])  # once, for all the map layers
        self._by_key: dict[str, list[FoundFile]] = defaultdict(list)
        pictures = [file for file in files if file.path.suffix.lower() in IMAGE_FORMATS]
        self._index([file for file in pictures if file.content != "annotations"])
        candidates = [
            file
            for file in files
            if file.path.suffix.lower() in ANNOTATION_SUFFIXES and file not in self.annotations
        ]
        loose = [file for file in candidates if not self._match_by_name(file)]
        has_instances = any(file.path.name.startswith("instances_") for file in loose)
        for file in loose:
            if has_instances and _OTHER_COCO_TASKS.fullmatch(file.path.name):
                self.extras.add(file.path)
            elif not is_split_list(file):
                self._match_by_content(file)
        self._drop_computed_masks()
        used = set(candidates) - set(loose)
        self.splits |= listed_splits([file for file in files if file not in used], self._by_key)
        for image in self.annotations:
            said = [_split_of(image), self.splits.get(image.path, ""), *image.place[:1]]
            tests = [split for split in said if split_role(split) == "test"]
            self.splits[image.path] = next(filter(None, tests + said), "")

    def _index(self, pictures: list[FoundFile]) -> None:
        """Take as images the pictures that are not named after another, as masks and extras are."""
        keys = {file: name_key(file.path.name) for file in pictures}
        names = {(f.place, k) for f, key in keys.items() for k in (key, _IMAGE_ENDING.sub("", key))}
        for file, key in keys.items():
            mask_of, extra_of = (
                name_key(e.sub("", key)) for e in (_ANNOTATION_ENDING, _EXTRA_ENDING)
            )
            if extra_of != key and (file.place, extra_of) in names:
                self.extras.add(file.path)
            elif mask_of == key or (file.place, mask_of) not in names:
                self.annotations[file] = []
                self._by_key[key].append(file)
        exact = set(self._by_key)
        for file in self.annotations:  # 001cell.png goes with 001dots.png
            if (short := _IMAGE_ENDING.sub("", keys[file])) not in exact:
                self._by_key[short].append(file)
        self._places = {f.place[:k] for f in self.annotations for k in range(len(f.place) + 1)}

    def _owners(self, file: FoundFile, key: str, split: str, written: str) -> list[FoundFile]:
        """The images of one name that a file is for. `written` is the name as the file has it."""
        place = file.place
        while file.content == "annotations" and place and place not in self._places:
            place = place[:-1]  # such as the folder of one annotator
        # Unless they only name splits, two other folders are not each other's.
        role, is_filed = split_role(split), not all(map(split_word, file.place[len(place) :]))
        images = [
            image
            for image in self._by_key.get(key, ())
            if image.place[: len(place)] == place
            and (not is_filed or all(map(split_word, image.place[len(place) :])))
            and (not role or split_role(_split_of(image)) in (None, role))
        ]
        closest = closest_paths(written, [image.path for image in images])
        images = [image for image in images if image.path in closest]
        # Among namesakes: those beside the file, those at its place, or those in a folder it names.
        images = [i for i in images if i.path.parent == file.path.parent] or images
        images = [i for i in images if i.place == place] or images
        if key not in image_keys(file.path):
            images = [i for i in images if i.place and i.place[-1] in file.path.stem] or images
        if len({image.path.parent for image in images}) > 1:
            raise BoostvizError(
                f"{file.path}: may be for {images[0].path} or for {images[-1].path}. "
                "Put it in a folder named as its images' is, or name the images with their folders."
            )
        return images

    def _give(self, file: FoundFile, images: Sequence[FoundFile], split: str) -> None:
        for image in images:
            if file.path not in self.annotations[image]:
                self.annotations[image].append(file.path)
            if split and split_role(self.splits.get(image.path, "")) != "test":
                self.splits[image.path] = split

    def _match_by_name(self, file: FoundFile) -> bool:
        """Whether the file is dealt with."""
        path, split = file.path, _split_of(file)
        by_colour = path.parts[-4:-3] == ("human",) and (path.parents[2] / "color").is_dir()
        if by_colour and path.parts[-3] != "color":  # Berkeley annotators who saw it in grey
            self.extras.add(path)
        if path in self.extras:
            return True
        written = _ANNOTATION_ENDING.sub("", path.stem)
        try:
            found = (self._owners(file, key, split, written) for key in image_keys(path))
            images = next(filter(None, found), [])
        except BoostvizError as error:
            self.unmatched[path] = error
            return True
        if not images and path.name.casefold() == "roiset.zip":  # the ROI Manager's own name
            beside = [image for image in self.annotations if image.path.parent == path.parent]
            images = beside if len(beside) == 1 else []
        self._give(file, images, split)
        return bool(images)

    def _match_by_content(self, file: FoundFile) -> None:
        """Give a file to the images that it names, or that it lies on."""
        path, owners = file.path, []
        split = _split_of(file) or split_word(path.stem)
        self.unmatched[path] = None
        if path.suffix.lower() not in MARK_FORMATS or path.name == "classes.txt":
            return
        try:
            with reading(path, "an annotation"):
                module = mark_format(path)
                for name, stated in module.named_images(path).items():
                    own = stated or split
                    owners += [(i, own) for i in self._owners(file, name_key(name), own, name)]
                if module in MAP_FORMATS:  # beside other marks, it is likelier the surveyed area
                    layers = module.read_layers(path)
                    bare = [i for i, own in self.annotations.items() if not _has_marks(own)]
                    owners = [(i, split) for i in bare if covers(layers, self._open(i.path), path)]
        except BoostvizError as error:
            self.unmatched[path] = error
            return
        for image, own in owners:
            self._give(file, [image], own)
            self.unmatched.pop(path, None)

    def _drop_computed_masks(self) -> None:
        def rank(mask: Path) -> int:
            key = name_key(mask.name)
            return next((k for k, end in enumerate(_COMPUTED_MASKS) if key.endswith(end)), -1)

        for files in self.annotations.values():
            ranks = {file: rank(file) for file in files if file.suffix.lower() in IMAGE_FORMATS}
            for mask in ranks:
                if ranks[mask] > min(ranks.values()):
                    files.remove(mask)
                    self.extras.add(mask)

    def yolo_backgrounds(self) -> set[Path]:
        """The images that YOLO takes to be empty: those without a file in `labels/`."""
        labelled = {
            image.path.parent: file
            for image, files in self.annotations.items()
            for file in files
            if file.suffix == ".txt" and "labels" in file.parts[-3:-1]
        }
        for folder, file in list(labelled.items()):
            with reading(file, "an annotation"):
                if mark_format(file) is not yolo:
                    del labelled[folder]
        bare = (image.path for image, files in self.annotations.items() if not files)
        return {path for path in bare if path.parent in labelled}


def _has_marks(files: Sequence[Path]) -> bool:
    return any(file.suffix.lower() in MARK_FORMATS for file in files)
