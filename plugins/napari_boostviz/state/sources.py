"""What a file or folder opens as. These functions read the disk, so they belong in a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, get_args

from boostviz.data.annotation_files import (
    MARK_FORMATS,
    list_classes,
    load_annotation,
    task_of,
)
from boostviz.data.annotation_files.object_masks import MaskKind
from boostviz.data.annotations import Annotation, ObjectAnnotation
from boostviz.data.dataset import load_dataset
from boostviz.data.dataset.layouts import Pairing, find_annotations, find_images, read_layout
from boostviz.data.image import Image
from boostviz.data.image_files import IMAGE_FORMATS, list_images, load_planes
from boostviz.data.project import Entry, Marks, Role
from boostviz.data.samples import SAMPLES, sample_folder
from boostviz.errors import BoostvizError
from boostviz.objects.centres import estimate_size
from boostviz.settings import Task
from napari_boostviz.state.images import Item

_ROLES: dict[str, Role] = {
    "val": "validate",
    "valid": "validate",
    "validation": "validate",
    "test": "test",
}
_STACK_FORMATS = ("tiff", "zarr_store")
_FILES_SURVEYED = 40


@dataclass(frozen=True)
class Reading:
    """The user's word on annotation files that can be read in more ways than one."""

    classes: tuple[str, ...] = ()
    mask_kind: MaskKind | None = None


@dataclass
class Opened:
    items: list[Item]
    task: Task | None = None  # None if nothing is annotated
    settings: dict[str, Any] = field(default_factory=dict)
    classes: list[str] = field(default_factory=list)  # that there were to choose from
    problems: list[str] = field(default_factory=list)  # of files that were left out


def marks_of(annotation: Annotation) -> Marks:
    if isinstance(annotation, ObjectAnnotation):
        return Marks(objects=annotation)
    return Marks(boundaries=annotation)


def pairings_of(path: Path) -> list[Pairing]:
    """The images that a path stands for: a folder's, an annotation file's, or just itself."""
    if not path.exists():
        raise BoostvizError(f"{path}: no such file or folder. Check the path.")
    if is_folder(path):
        if pairings := read_layout(path).pairings:
            return pairings
        raise BoostvizError(f"{path}: has no images. Choose the folder that holds them.")
    if annotated := find_images(path):
        return annotated
    if path.suffix.lower() in IMAGE_FORMATS:
        return [Pairing(path, find_annotations(path))]
    raise BoostvizError(
        f"{path}: cannot tell which image it belongs to. Open the image, then choose "
        "Open > Annotations for this image."
    )


def is_folder(path: Path) -> bool:
    return path.is_dir() and path.suffix.lower() not in IMAGE_FORMATS


def task_in(pairings: Sequence[Pairing]) -> Task | None:
    return next((task_of(file) for pairing in pairings for file in pairing.annotations), None)


def classes_in(pairings: Sequence[Pairing]) -> list[str]:
    """The class names in the first few files of marks."""
    files = [
        (file, pairing.image)
        for pairing in pairings
        for file in pairing.annotations
        if file.suffix.lower() in MARK_FORMATS
    ]
    found = (list_classes(file, load_planes(image)[0]) for file, image in files[:_FILES_SURVEYED])
    return sorted({name for names in found for name in names})


def read_paths(paths: Sequence[Path], reading: Reading) -> Opened:
    pairings = [pairing for path in paths for pairing in pairings_of(path)]
    task = task_in(pairings)
    opened = Opened([], task)
    if task == "objects" and is_folder(paths[0]) and all(p.annotations for p in pairings):
        opened.items = _dataset_items(paths[0], pairings, reading)
    else:
        for pairing in pairings:
            try:
                opened.items += _lazy_items(pairing, task, reading, check=not is_folder(paths[0]))
            except BoostvizError as error:
                opened.problems.append(str(error))
    if not opened.items:
        raise BoostvizError(opened.problems[0])
    opened.items.sort(key=lambda item: get_args(Role).index(item.role))
    if task == "objects":
        opened.classes = classes_in(pairings)
        size = estimate_size(item.objects for item in opened.items[:_FILES_SURVEYED])
        opened.settings = {"size": size} if size else {}
        if len(names := reading.classes or opened.classes) == 1 and not names[0].isdecimal():
            opened.settings["class_name"] = names[0]
    return opened


def read_sample(name: str) -> Opened:
    folder, sample = sample_folder(name), SAMPLES[name]
    opened = read_paths([folder], Reading())
    # The squarest image first, as it fills the canvas best.
    opened.items.sort(key=lambda item: max(item.image.shape) / min(item.image.shape))
    opened.items += [Item(Entry(path)) for path in list_images(folder / "detect")]
    for item in opened.items:
        item.sample = True
    if sample.task == "objects":
        opened.settings = {"size": sample.size, "class_name": sample.class_name}
    return opened


def _role(pairing: Pairing) -> Role:
    return _ROLES.get(pairing.split.casefold(), "train")


def _dataset_items(folder: Path, pairings: Sequence[Pairing], reading: Reading) -> list[Item]:
    """Read together, as one mask may only make sense beside the others."""
    roles = {pairing.image.absolute(): _role(pairing) for pairing in pairings}
    splits = sorted({pairing.split for pairing in pairings})
    examples = load_dataset(folder, "objects", splits=splits, **vars(reading))
    return [
        Item(
            Entry(e.image, None, roles[Path(e.image.path or "").absolute()], marks_of(e.annotation))
        )
        for e in examples
    ]


def _lazy_items(pairing: Pairing, task: Task | None, reading: Reading, check: bool) -> list[Item]:
    """A folder's pictures are not opened until they are needed, unless `check` says so."""
    files = [file for file in pairing.annotations if task_of(file) == task]
    read = partial(_read_marks, files, task, reading) if files else None
    may_be_stack = IMAGE_FORMATS[pairing.image.suffix.lower()] in _STACK_FORMATS
    planes = load_planes(pairing.image) if check or may_be_stack else []
    sources: Sequence[Path | Image] = planes or [pairing.image]
    return [Item(Entry(source, role=_role(pairing)), read) for source in sources]


def _read_marks(files: list[Path], task: Task | None, reading: Reading, image: Image) -> Marks:
    return marks_of(load_annotation(files, image, task=task, **vars(reading)))
