"""Writing the current model and its results. Each export takes what is on show when asked."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, cast

from boostviz.boosting.loop import Progress, Steps
from boostviz.boundaries.map_files import save_boundary_map
from boostviz.data.annotation_files import save_annotation
from boostviz.data.annotation_files.mask_files import save_mask
from boostviz.data.annotations.masks import aligned_windows, new_mask
from boostviz.data.dataset import Example
from boostviz.data.exports import save_raster
from boostviz.data.files.tables import write_table
from boostviz.errors import BoostvizError
from boostviz.inspection.counts import apply_corrections, count_regions
from boostviz.learning.model import Model
from boostviz.objects.model import ObjectModel
from boostviz.results.table import Detections
from boostviz.results.writers import write_objects
from boostviz.settings import Task
from boostviz.window import Window
from napari_boostviz.state.census import detect_in_steps
from napari_boostviz.state.files import MODEL_SUFFIX
from napari_boostviz.state.images import Item
from napari_boostviz.state.session import Session, examples_of

_BLOCK = 4096
_TIFF = (".tif", ".tiff")


class Subject(NamedTuple):
    """The session as it was when the user asked."""

    model: Model
    item: Item
    items: list[Item]
    window: Window | None
    task: Task
    project: Path | None


class Export(NamedTuple):
    write: Callable[[Path, Subject], Any]
    name: str  # suggested; {} is the image's
    kinds: str
    task: Task | None = None
    needs_model: bool = True
    needs_image: bool = True
    needs_project: bool = False


def export(session: Session, chosen: Export, path: Path, project: Path | None = None) -> None:
    subject = Subject(
        cast(Model, session.runs.model),
        cast(Item, session.images.current),
        [item for item in session.images.items if not item.missing],
        session.preview.frame.window if session.preview.frame else session.window,
        session.task,
        project,
    )
    path = path if path.suffix else path.with_suffix(Path(chosen.name).suffix)
    session.perform(f"writing {path.name}", lambda: chosen.write(path, subject), f"Wrote {path}")


def corrected_points(model: Model, item: Item, window: Window | None = None) -> Steps[Detections]:
    """What the model finds on an image, or in a window of it, with the user's corrections."""
    found = yield from detect_in_steps(model, item, window)
    return apply_corrections(found, item.corrections, cast(ObjectModel, model).size_in(item.image))


def _points(path: Path, subject: Subject) -> Steps[None]:
    """A stack's planes go in one file, with a frame column."""
    model, item, planes = cast(ObjectModel, subject.model), subject.item, []
    for plane in subject.items:
        if plane is item or (item.frame is not None and plane.stack == item.stack):
            points = yield from corrected_points(model, plane)
            planes.append((plane.image, points.as_dict()))
    name = model.settings.class_name
    write_objects(path, planes, size=model.size_in(item.image), class_name=name)


def _counts(path: Path, subject: Subject) -> Steps[None]:
    header = ["image", "frame", "role", "region", "count", "detected", "added", "moved", "deleted"]
    header += ["area", "density", "unit"]
    rows: list[dict[str, object]] = []
    for item in subject.items:
        points = yield from corrected_points(subject.model, item)
        plane = {"image": item.path or item.image.name, "frame": item.frame, "role": item.role}
        rows.append({**plane, **points.tally()})
        regions = count_regions(points.points, item.zones, item.image)
        rows += [{**plane, "region": k, **one._asdict()} for k, one in enumerate(regions, 1)]
    write_table(path, header, ([row.get(title) for title in header] for row in rows))


def _mask(path: Path, subject: Subject) -> Steps[None]:
    model, image = cast(ObjectModel, subject.model), subject.item.image
    if path.suffix.lower() in _TIFF:
        return save_raster(path, lambda window: model.mask(image, window), image)
    _require_suffix(path, ".png", *_TIFF)
    mask, windows = new_mask(image.shape), aligned_windows(image.shape, _BLOCK)
    for done, window in enumerate(windows):
        yield Progress("Drawing the mask", done / len(windows))
        mask[window.slices] = model.mask(image, window)
    return save_mask(path, mask, complete=True)


def _boundary_map(path: Path, subject: Subject) -> None:
    model, image = subject.model, subject.item.image
    if path.suffix.lower() in _TIFF:
        return save_raster(path, lambda window: model.detect(image, window=window).thinned, image)
    _require_suffix(path, ".png", *_TIFF)
    return save_boundary_map(path, model.detect(image).thinned)


def _marks(path: Path, subject: Subject) -> None:
    annotation = subject.item.annotation(subject.task)
    if annotation is None:
        raise BoostvizError(f"{subject.item.name}: has no marks to export. Paint some first.")
    save_annotation(path, annotation)


def _report(path: Path, subject: Subject) -> Steps[None]:
    from boostviz.inspection.report import report_steps

    examples = examples_of(subject.items, subject.task)
    marked = {example.image for example in examples}
    others = [item.image for item in subject.items if item.image not in marked]
    corrections = {item.image: item.corrections for item in subject.items}
    return report_steps(path, subject.model, examples, corrections, others)


def _animation(path: Path, subject: Subject) -> Steps[None]:
    from boostviz.inspection.animation import animation_steps

    item = subject.item
    example = Example(item.image, cast(Any, item.annotation(subject.task)))
    return animation_steps(path, subject.model, example, subject.window)


def _script(path: Path, subject: Subject) -> None:
    from boostviz.inspection.script import write_script

    write_script(path, subject.model.settings, cast(Path, subject.project), kept=subject.model)


def _require_suffix(path: Path, *suffixes: str) -> None:
    if path.suffix.lower() not in suffixes:
        raise BoostvizError(f"{path}: end the name in one of {', '.join(suffixes)}.")


_RASTERS = "PNG (*.png);;GeoTIFF (*.tif)"
EXPORTS = {
    "Points of this image": Export(
        _points, "{}.csv", "CSV (*.csv);;COCO (*.json);;GeoJSON (*.geojson)", "objects"
    ),
    "Counts of all images and regions": Export(_counts, "counts.csv", "CSV (*.csv)", "objects"),
    "Mask of the detections": Export(_mask, "{}-detected.png", _RASTERS, "objects"),
    "Boundary map": Export(_boundary_map, "{}-strength.png", _RASTERS, "boundaries"),
    "Your paint": Export(_marks, "{}-mask.png", "PNG (*.png)", "objects", needs_model=False),
    "Your points": Export(_marks, "{}-points.csv", "CSV (*.csv)", "objects", needs_model=False),
    "Your boundaries": Export(
        _marks, "{}.mat", "Berkeley (*.mat);;PNG (*.png)", "boundaries", needs_model=False
    ),
    "Model": Export(
        lambda path, subject: subject.model.save(path),
        f"model{MODEL_SUFFIX}",
        f"Model (*{MODEL_SUFFIX})",
        needs_image=False,
    ),
    "Report": Export(_report, "report.html", "HTML (*.html)"),
    "Animation of the rounds": Export(_animation, "rounds.gif", "GIF (*.gif)"),
    "Python script": Export(_script, "train.py", "Python (*.py)", needs_project=True),
}
