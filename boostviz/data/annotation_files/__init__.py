"""The one loader and saver of annotation files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from boostviz.data.annotation_files import mat, points_csv, seg
from boostviz.data.annotation_files.boundary_masks import boundary_annotation
from boostviz.data.annotation_files.mark_formats import MARK_FORMATS, read_marks
from boostviz.data.annotation_files.mask_files import (
    load_mask,
    save_mask,
    save_paint,
    stated_content,
)
from boostviz.data.annotation_files.mask_kinds import MaskKind, MaskStyle
from boostviz.data.annotation_files.object_files import (
    check_classes,
    image_objects,
    is_empty,
    read_object_file,
)
from boostviz.data.annotations import Annotation, BoundaryAnnotation, ObjectAnnotation
from boostviz.data.annotations.masks import Label
from boostviz.data.files.reading import check_exists, check_shape, read_bytes, reading
from boostviz.data.image import Image
from boostviz.data.image_files import IMAGE_FORMATS
from boostviz.errors import BoostvizError
from boostviz.settings import Task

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


def list_classes(path: str | Path, image: Image) -> list[str]:
    """What `classes` can choose from: names of marks, or the values of another tool's mask."""
    path = Path(path)
    if path.suffix.lower() in MARK_FORMATS:
        return sorted(read_marks(path, image).classes)
    if task_of(path) == "boundaries":
        return []
    return load_mask(path, image).class_names


def load_annotation(
    path: str | Path | Sequence[Path],
    image: Image,
    *,
    task: Task | None = None,
    classes: Classes = None,
    mask_kind: MaskKind | None = None,
) -> Annotation:
    """Read an annotation of `image` from a file of points, boxes, outlines or a mask.

    Several files are joined, such as a mask with its points, or the boundaries of several
    annotators. `task` is told from the file unless it is given. `classes` picks the class names,
    or a mask's values, that are wanted; by default all are. `mask_kind` says what a mask's values
    mean, where that cannot be told. A detector's results are read as marks, but never as
    complete ones.
    """
    paths = _paths(path)
    if (task or task_of(paths[0])) == "boundaries":
        return load_boundaries(paths, image)
    names, files = class_names(classes), {one: read_object_file(one, image) for one in paths}
    objects = image_objects(files, image, names, MaskStyle(mask_kind))
    # An empty image lacks no class.
    if not objects.found and not all(map(is_empty, files.values())):
        check_classes(paths[0], names, objects.found, objects.present)
    return objects.annotation


def load_boundaries(
    path: str | Path | Sequence[Path], image: Image | None = None
) -> BoundaryAnnotation:
    """From `.mat` or `.seg` files, or images of lines or regions. Each file adds its annotators."""
    paths = _paths(path)
    parts = [_read_boundaries(one, image) for one in paths]
    for one, part in zip(paths, parts, strict=True):
        shape = image.shape if image else parts[0].boundaries.shape[1:]
        check_shape(one, part.boundaries.shape[1:], shape, str(image or paths[0].stem))
    if len(parts) == 1:
        return parts[0]
    areas = [part.labelled for part in parts if part.labelled is not None]
    labelled = np.any(areas, axis=0) if len(areas) == len(parts) else None
    return BoundaryAnnotation(np.concatenate([part.boundaries for part in parts]), labelled)


def _paths(given: str | Path | Sequence[Path]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | Path) else list(map(Path, given))


def _read_boundaries(path: Path, image: Image | None) -> BoundaryAnnotation:
    check_exists(path)
    suffix = path.suffix.lower()
    with reading(path, "boundary ground truth"):
        if suffix == ".mat":
            return mat.read_boundaries(path)
        if suffix == ".seg":
            regions = seg.parse_regions(read_bytes(path))
            if image:
                check_shape(path, regions.shape, image.shape, str(image))
            return BoundaryAnnotation.from_regions(regions)
        if suffix in IMAGE_FORMATS:
            return boundary_annotation(load_mask(path, image))
    raise BoostvizError(f"{path}: does not mark boundaries. Use a .mat, .seg or .png file.")


def save_annotation(path: str | Path, annotation: Annotation) -> None:
    """Write an annotation in a file that also says which parts of the image are complete.

    For objects, a name that ends in `.csv` gets the points and one in `.png` the mask.
    Boundaries go in a `.mat` file or, if there is one annotator, in a `.png`.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if isinstance(annotation, ObjectAnnotation):
        if suffix == ".csv":
            return points_csv.write_points(path, annotation)
        if suffix == ".png" and annotation.mask is not None:
            return save_paint(path, annotation, "objects")
        raise BoostvizError(f"{path}: save points as .csv, and a mask, if there is one, as .png.")
    if suffix == ".mat":
        return mat.write_boundaries(path, annotation)
    if suffix != ".png" or len(annotation.boundaries) != 1:
        raise BoostvizError(f"{path}: save boundaries as .mat, or those of one annotator as .png.")
    background = 0 if annotation.labelled is None else annotation.labelled * Label.BACKGROUND
    mask = np.where(annotation.boundaries[0], Label.OBJECT, background).astype(np.uint8)
    return save_mask(path, mask, annotation.complete, "boundaries")
