"""What a file or folder opens as. These functions read the disk, so they belong in a worker."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, get_args

from boostviz.data.annotation_files import load_boundaries
from boostviz.data.annotation_files.mask_kinds import MaskKind
from boostviz.data.annotation_files.names import split_role
from boostviz.data.annotations import Annotation, ObjectAnnotation
from boostviz.data.annotations.classes import marked_classes
from boostviz.data.dataset import Dataset, NoAnnotationError, read_dataset
from boostviz.data.dataset.layouts import (
    Layout,
    Pairing,
    find_annotations,
    find_images,
    read_layout,
)
from boostviz.data.dataset.selection import task_in, usable_files
from boostviz.data.files.listing import is_folder
from boostviz.data.image import Image
from boostviz.data.image_files import IMAGE_FORMATS, list_images, load_planes
from boostviz.data.project import Entry, Marks, Role
from boostviz.data.samples import SAMPLES, sample_folder
from boostviz.errors import BoostvizError, plural
from boostviz.inspection.dataset_summary import object_size, summary_line
from boostviz.settings import Task
from napari_boostviz.state.images import Item

_FILES_SURVEYED = 40


@dataclass(frozen=True)
class Reading:
    """How the user wants files to be read, where there are more ways than one."""

    classes: tuple[str, ...] = ()
    mask_kind: MaskKind | None = None
    pages_as_channels: bool = False


@dataclass
class Opened:
    items: list[Item]
    task: Task | None = None  # None if nothing is annotated
    settings: dict[str, Any] = field(default_factory=dict)
    classes: list[str] = field(default_factory=list)  # that all count as the object
    summary: str = ""  # what was understood of a data set
    problems: list[str] = field(default_factory=list)  # of files that were left out


def _marks_of(annotation: Annotation) -> Marks:
    if isinstance(annotation, ObjectAnnotation):
        return Marks(objects=annotation)
    return Marks(boundaries=annotation)


def layout_of(path: Path) -> Layout:
    """The images that a path stands for: a folder's, an annotation file's, or just itself."""
    if not path.exists():
        raise BoostvizError(f"{path}: no such file or folder. Check the path.")
    if is_folder(path):
        if (layout := read_layout(path)).pairings:
            return layout
        raise BoostvizError(f"{path}: has no images. Choose the folder that holds them.")
    if pairings := find_images(path):
        return Layout(path, pairings, {}, [])
    if path.suffix.lower() in IMAGE_FORMATS:
        return Layout(path, [Pairing(path, find_annotations(path))], {}, [])
    raise BoostvizError(
        f"{path}: cannot tell which image it belongs to. Open the image, then choose "
        "Open > Annotations for this image."
    )


def classes_in(path: Path) -> list[str]:
    """The classes of the first few images of a data set, if they can be read unaided."""
    layout = layout_of(path)
    first = [pairing for pairing in layout.pairings if pairing.annotations][:_FILES_SURVEYED]
    with suppress(BoostvizError):
        return _read_all_splits(layout._replace(pairings=first), Reading()).classes
    return []


def _read_all_splits(layout: Layout, reading: Reading) -> Dataset:
    return read_dataset(layout, "objects", splits=layout.splits, **vars(reading))


def read_paths(paths: Sequence[Path], reading: Reading) -> Opened:
    layouts = [layout_of(path) for path in paths]
    pairings = list(dict.fromkeys(pairing for own in layouts for pairing in own.pairings))
    layout = layouts[0]._replace(pairings=pairings)
    opened = Opened([], task_in(pairings))
    if opened.task == "objects":
        try:
            # Read together, as one mask may only make sense beside the others.
            pairings = _add_objects(opened, _read_all_splits(layout, reading), reading)
        except BoostvizError as error:
            if is_folder(paths[0]) and not isinstance(error, NoAnnotationError):
                raise
            # The images are worth opening all the same.
            opened.task, opened.summary = None, str(error)
            pairings = [pairing._replace(annotations=()) for pairing in pairings]
    elif opened.task:
        marked = sum(bool(pairing.annotations) for pairing in pairings)
        opened.summary = f"{plural(len(pairings), 'image')}, {marked:,} with boundaries."
    for pairing in pairings:
        try:
            opened.items += _lazy_items(pairing, reading, check=not is_folder(paths[0]))
        except BoostvizError as error:
            opened.problems.append(str(error))
    if not opened.items:
        raise BoostvizError(opened.problems[0])
    order: dict[Path | None, int] = {p.image: index for index, p in enumerate(layout.pairings)}
    opened.items.sort(key=lambda item: (get_args(Role).index(item.role), order.get(item.path, 0)))
    return opened


def _add_objects(opened: Opened, dataset: Dataset, reading: Reading) -> list[Pairing]:
    """Take in the examples, and give the images that are left without marks."""
    opened.items = [
        Item(Entry(e.image, None, split_role(e.split) or "train", _marks_of(e.annotation)))
        for e in dataset.examples
    ]
    # A volume that is marked in a few planes is opened whole.
    marked = {example.image for example in dataset.examples}
    roles = {item.image.volume: item.role for item in opened.items if item.image.volume}
    for volume, role in roles.items():
        opened.items += [Item(Entry(p, role=role)) for p in volume.planes if p not in marked]
    opened.items.sort(key=lambda item: item.frame or 0)
    opened.classes = dataset.classes
    unused = Dataset(dataset.path, "objects", passed_over=dataset.passed_over).notes()
    unmarked = len(dataset.unannotated)
    notes = [f"{unmarked:,} more have no annotation."] * bool(unmarked) + unused
    opened.summary = " ".join([summary_line(dataset), *notes])
    size = object_size(dataset.examples) if len(opened.classes) < 2 else None
    opened.settings = {"size": size} if size else {}
    names = set(reading.classes) or {*marked_classes(e.annotation for e in dataset.examples)} - {""}  # type: ignore[misc]
    if len(names) == 1 and not min(names).isdecimal():
        opened.settings["class_name"] = min(names)
    return [pairing._replace(annotations=()) for pairing in dataset.unannotated]


def read_sample(name: str) -> Opened:
    folder, sample = sample_folder(name), SAMPLES[name]
    opened = read_paths([folder], Reading())
    # The squarest image first, as it fills the canvas best.
    opened.items.sort(key=lambda item: max(item.image.shape) / min(item.image.shape))
    opened.summary = ""
    for path in list_images(folder / "detect"):
        opened.items += _lazy_items(Pairing(path, ()), Reading(), check=False)
    for item in opened.items:
        item.sample = True
    if sample.task == "objects":
        opened.settings = {"size": sample.size, "class_name": sample.class_name}
    return opened


def _lazy_items(pairing: Pairing, reading: Reading, check: bool) -> list[Item]:
    """Pictures and their boundaries are not read until they are needed, unless `check` says so."""
    files = usable_files(pairing.annotations, "boundaries")
    read = partial(_read_boundaries, files) if files else None
    may_be_stack = IMAGE_FORMATS[pairing.image.suffix.lower()] != "pictures"
    sources: Sequence[Path | Image] = [pairing.image]
    if check or may_be_stack:
        sources = load_planes(pairing.image, pages_as_channels=reading.pages_as_channels)
    role = split_role(pairing.split) or "train"
    return [Item(Entry(source, role=role), read) for source in sources]


def _read_boundaries(files: Sequence[Path], image: Image) -> Marks:
    return Marks(boundaries=load_boundaries(files, image))
