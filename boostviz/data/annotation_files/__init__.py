"""The one loader and saver of annotation files."""

import re
from collections.abc import Iterable, Sequence
from functools import reduce
from pathlib import Path
from types import ModuleType

import numpy as np

from boostviz.data.annotation_files import coco, geojson, mat, points_csv, seg, voc, yolo
from boostviz.data.annotation_files.boundary_masks import boundary_annotation
from boostviz.data.annotation_files.mask_files import load_mask, save_mask, stated_content
from boostviz.data.annotation_files.object_masks import MaskKind, mask_annotation
from boostviz.data.annotations import Annotation, BoundaryAnnotation, ObjectAnnotation
from boostviz.data.annotations.masks import Label
from boostviz.data.files.reading import check_exists, check_shape, read_text, reading
from boostviz.data.image import Image
from boostviz.data.image_files import IMAGE_FORMATS
from boostviz.data.marks import MarkList, annotation_of
from boostviz.errors import BoostvizError
from boostviz.settings import Task

__all__ = ["load_annotation", "save_annotation"]

# Each module has `read_marks(path, image)` and `named_images(path)`.
MARK_FORMATS = {
    ".csv": points_csv,
    ".tsv": points_csv,
    ".txt": yolo,
    ".json": coco,
    ".geojson": geojson,
    ".xml": voc,
}
BOUNDARY_SUFFIXES = (".mat", ".seg")
ANNOTATION_SUFFIXES = (*IMAGE_FORMATS, *MARK_FORMATS, *BOUNDARY_SUFFIXES)
BOUNDARY_FOLDERS = ("groundtruth", "human", "boundaries", "regions")

Classes = Iterable[str | int] | str | int | None


def class_names(classes: Classes) -> tuple[str, ...]:
    listed = [classes] if isinstance(classes, str | int) else () if classes is None else classes
    return tuple(str(name).strip() for name in listed)


def task_of(path: str | Path) -> Task:
    """The task that an annotation file is for, going by its type, its own word and its folder."""
    path = Path(path)
    suffix = path.suffix.lower()
    content = stated_content(path) if suffix == ".png" else None
    if suffix in MARK_FORMATS or content == "objects":
        return "objects"
    filed = any(part.casefold() in BOUNDARY_FOLDERS for part in path.absolute().parent.parts[-2:])
    filed &= path.parent.name.casefold() not in ("masks", "points", "dots")
    return "boundaries" if content or filed or suffix in BOUNDARY_SUFFIXES else "objects"


def mark_format(path: Path) -> ModuleType:
    """The reader of a file of marks. Two suffixes are each shared by two formats."""
    module = MARK_FORMATS[path.suffix.lower()]
    if module is yolo and re.search(r"^[^#\n]*[a-df-z]|^#\W*[xy]\b", read_text(path), re.I | re.M):
        return points_csv
    if module is coco:
        with path.open("rb") as file:
            start = file.read(2**16).replace(b"\0", b"")
        return geojson if re.search(rb'"(FeatureCollection|Feature|coordinates)"', start) else coco
    return module


def read_marks(path: Path, image: Image) -> MarkList:
    if path.suffix.lower() != ".txt":  # an empty YOLO file is an image without objects
        check_exists(path)
    with reading(path, "an annotation"):
        module = mark_format(path)
        if image.frame is not None and module in (voc, yolo):
            raise BoostvizError(
                f"{path}: has no frames, but {image.name} is a stack. Use a CSV file."
            )
        return module.read_marks(path, image)


def list_classes(path: str | Path, image: Image) -> list[str]:
    """What `classes` can choose from: names of marks, or the values of another tool's mask."""
    path = Path(path)
    if path.suffix.lower() in MARK_FORMATS:
        return sorted(read_marks(path, image).classes)
    if task_of(path) == "boundaries":
        return []
    stored = load_mask(path, image)
    return [] if stored.content else [stored.name(value) for value in stored.counts]


def check_classes(source: object, classes: Sequence[str], present: Iterable[str]) -> None:
    present = sorted(present)
    if classes and present and not {*map(str.casefold, classes)} & {*map(str.casefold, present)}:
        raise BoostvizError(
            f"{source}: has no class {' or '.join(classes)}. Choose from {', '.join(present[:30])}."
        )


def load_annotation(
    path: str | Path | Sequence[Path],
    image: Image,
    *,
    task: Task | None = None,
    classes: Classes = None,
    mask_kind: MaskKind | None = None,
) -> Annotation:
    """What a file says of `image`. Several files are joined: a mask and points, or annotators.

    `classes` picks the names, or a mask's values, that count as the object; by default all do.
    """
    paths = [Path(path)] if isinstance(path, str | Path) else list(map(Path, path))
    if (task or task_of(paths[0])) == "boundaries":
        return load_boundaries(paths, image)
    names = class_names(classes)
    parts = []
    for one in paths:
        annotation, present = read_objects(one, image, names, mask_kind)
        check_classes(one, names, present)
        parts.append(annotation)
    return reduce(ObjectAnnotation.joined, parts)


def read_objects(
    path: Path, image: Image, classes: Sequence[str], mask_kind: MaskKind | None
) -> tuple[ObjectAnnotation, set[str]]:
    """One file's annotation, and the classes that there were to choose from."""
    suffix = path.suffix.lower()
    if suffix in MARK_FORMATS:
        marks = read_marks(path, image)
        with reading(path, "an annotation"):
            return annotation_of(marks, image, path, classes), marks.classes
    if suffix not in IMAGE_FORMATS:
        raise BoostvizError(
            f"{path}: does not mark objects. Use a mask image or one of {', '.join(MARK_FORMATS)}."
        )
    stored = load_mask(path, image)
    present = set(map(stored.name, stored.counts)) if stored.is_chosen_by(classes) else set()
    is_blank = present == {"0"}  # no class is missing from a mask without objects
    return mask_annotation(stored, classes, mask_kind), set() if is_blank else present


def load_boundaries(
    path: str | Path | Sequence[Path], image: Image | None = None
) -> BoundaryAnnotation:
    """From `.mat` or `.seg` files, or images of lines or regions. Each file adds its annotators."""
    paths = [Path(path)] if isinstance(path, str | Path) else list(map(Path, path))
    parts = [_read_boundaries(one, image) for one in paths]
    for one, part in zip(paths, parts, strict=True):
        shape = image.shape if image else parts[0].boundaries.shape[1:]
        check_shape(one, part.boundaries.shape[1:], shape, str(image or paths[0].stem))
    if len(parts) == 1:
        return parts[0]
    grounds = [part.labelled for part in parts if part.labelled is not None]
    labelled = np.any(grounds, axis=0) if len(grounds) == len(parts) else None
    return BoundaryAnnotation(np.concatenate([part.boundaries for part in parts]), labelled)


def _read_boundaries(path: Path, image: Image | None) -> BoundaryAnnotation:
    check_exists(path)
    suffix = path.suffix.lower()
    with reading(path, "boundary ground truth"):
        if suffix == ".mat":
            return mat.read_boundaries(path)
        if suffix == ".seg":
            regions = seg.read_regions(path)
            if image:
                check_shape(path, regions.shape, image.shape, str(image))
            return BoundaryAnnotation.from_regions(regions)
        if suffix in IMAGE_FORMATS:
            return boundary_annotation(load_mask(path, image))
    raise BoostvizError(f"{path}: does not mark boundaries. Use a .mat, .seg or .png file.")


def save_annotation(path: str | Path, annotation: Annotation) -> None:
    """Write an object annotation's mask (`.png`) or points (`.csv`), or boundaries (`.mat`; one
    annotator's also `.png`). The file says whether it is complete."""
    path = Path(path)
    suffix = path.suffix.lower()
    if isinstance(annotation, ObjectAnnotation):
        if suffix == ".csv":
            return points_csv.write_points(path, annotation)
        if suffix == ".png" and annotation.mask is not None:
            return save_mask(path, annotation.mask, annotation.complete, size=annotation.size)
        raise BoostvizError(f"{path}: save points as .csv, and a mask, if there is one, as .png.")
    if suffix == ".mat":
        return mat.write_boundaries(path, annotation)
    if suffix != ".png" or len(annotation.boundaries) != 1:
        raise BoostvizError(f"{path}: save boundaries as .mat, or those of one annotator as .png.")
    ground = 0 if annotation.labelled is None else annotation.labelled * Label.BACKGROUND
    mask = np.where(annotation.boundaries[0], Label.OBJECT, ground).astype(np.uint8)
    return save_mask(path, mask, annotation.complete, "boundaries")
