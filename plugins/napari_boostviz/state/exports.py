"""Writing the current model and its results. Each export takes what is on show when asked."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, cast

from boostviz.audit.check import CountCheck, write_checked_counts
from boostviz.batch import Format
from boostviz.batch.jobs import Job, distinct_names
from boostviz.batch.ledger import batch_command
from boostviz.batch.products import BoundaryProduct, ObjectProduct, Product
from boostviz.boosting.loop import Steps
from boostviz.data.annotation_files import save_annotation
from boostviz.data.dataset import Example
from boostviz.data.files.outputs import Outputs
from boostviz.data.project import ClassList
from boostviz.errors import BoostvizError
from boostviz.results.record import write_counts, write_region_counts
from boostviz.results.table import Detections
from boostviz.settings import Task
from boostviz.window import Window
from napari_boostviz.state.files import MODEL_SUFFIX
from napari_boostviz.state.images import Item
from napari_boostviz.state.region_counts import count_in_regions
from napari_boostviz.state.session import Session, examples_of
from napari_boostviz.state.table import TableOptions


class Subject(NamedTuple):
    """The session as it was when the user asked."""

    model: Any
    item: Item
    items: list[Item]
    window: Window | None
    task: Task
    project: Path | None
    checks: list[CountCheck]
    table: TableOptions
    classes: ClassList

    @property
    def product(self) -> Product:
        return self.table.product(self.model)


class ResultFormat(NamedTuple):
    title: str
    name: str  # of a file; {} is the image's
    tip: str


class Export(NamedTuple):
    write: Callable[[Path, Subject], Any]
    name: str  # suggested; {} is the image's
    kinds: str
    task: Task | None = None
    needs_model: bool = True
    needs_image: bool = True
    needs_project: bool = False
    tip: str = ""  # of its button. Without one it is listed in the menu


def export(session: Session, chosen: Export, path: Path, project: Path | None = None) -> None:
    """Write to a `path` from the file dialog, which has asked before replacing that very file."""
    subject = Subject(
        session.runs.model,
        cast(Item, session.images.current),
        [item for item in session.images.items if not item.missing],
        session.preview.frame.window if session.preview.frame else session.window,
        session.task,
        project,
        [check for check in session.checking.checks if check.answers],
        session.table.options,
        session.classes.named,
    )
    if not path.suffix and (path := path.with_suffix(Path(chosen.name).suffix)).exists():
        session.failed.emit(f"{path}: exists already. Choose another name, or give it in full.")
        return
    session.perform(f"writing {path.name}", lambda: chosen.write(path, subject), f"Wrote {path}")


def _jobs(items: list[Item]) -> dict[Item, Job]:
    """Each item's name and corrections as a batch has them. A stack's planes share one job."""
    stacks = defaultdict(list)
    for item in items:
        stacks[item if item.frame is None else item.stack].append(item)
    names = distinct_names([planes[0].path for planes in stacks.values() if planes[0].path])
    jobs: dict[Item, Job] = {}
    for planes in stacks.values():
        source = planes[0].path or Path(planes[0].image.name)
        corrections = {plane.frame: plane.corrections for plane in planes if plane.corrections}
        jobs |= dict.fromkeys(planes, Job(source, names.get(source, str(source)), corrections))
    return jobs


def _whole(item: Item, task: Task) -> Any:
    """What the item's objects are counted in: its volume, if it is a plane of one."""
    return (task == "objects" and item.image.volume) or item.image


def _wholes(jobs: dict[Item, Job], task: Task) -> list[tuple[Any, Job]]:
    """Each image with its job, and each volume once."""
    wholes = ((_whole(item, task), job) for item, job in jobs.items())
    return list({(id(job), image.frame): (image, job) for image, job in wholes}.values())


def _find(product: Product, image: Any, job: Job) -> Steps[Detections]:
    return product.find(image, corrections=job.corrections_of(image))


def _record_as_batch(path: Path, subject: Subject, *jobs: Job) -> None:
    """A batch over the same images and corrections writes the same file, so it may replace it."""
    made_from = dict.fromkeys(source for job in jobs for source in job.made_from)
    Outputs(path.parent, batch_command(subject.task), ()).record(path, made_from)


def _objects(path: Path, subject: Subject) -> Steps[None]:
    """In the format that the path ends in. A stack's planes go in one file, unless a picture."""
    jobs, planes, suffix = _jobs(subject.items), {}, path.suffix.lower()
    is_labels = suffix in (".tif", ".tiff")
    product = replace(subject.product, outlines=True) if is_labels else subject.product
    job = jobs[subject.item]
    chosen = [subject.item] if suffix == ".png" else [item for item in jobs if jobs[item] is job]
    for image, _ in _wholes(dict.fromkeys(chosen, job), subject.task):
        planes[image] = yield from _find(product, image, job)
    product.save_table(path, planes)
    _record_as_batch(path, subject, job)


def _counts(path: Path, subject: Subject) -> Steps[None]:
    product, jobs, planes = subject.product, _jobs(subject.items), []
    if subject.checks:
        write_checked_counts(path.with_name(f"{path.stem}-checked.csv"), subject.checks)
    for image, job in _wholes(jobs, subject.task):
        planes.append(product.record(job.name, image, (yield from _find(product, image, job))))
    write_counts(path, planes)
    _record_as_batch(path, subject, *jobs.values())


def _region_counts(path: Path, subject: Subject) -> Steps[None]:
    tables = []
    for item, job in _jobs(subject.items).items():
        image, known = _whole(item, subject.task), None
        if item.marks.polygons and image is not item.image:  # they run through all its planes
            known = yield from _find(subject.product, image, job)
        everywhere = Window.whole(item.image.shape)
        tallies = enumerate(
            (yield from count_in_regions(subject.product, item, known, everywhere)), 1
        )
        tables += [
            (job.name, image.frame, one.as_row(number)) for number, one in tallies if one.area
        ]
    if not tables:
        raise BoostvizError("There are no regions to count in. Draw one with Count in region.")
    write_region_counts(path, tables)


def _mask(path: Path, subject: Subject) -> Steps[None]:
    product, item = cast(ObjectProduct, subject.product), subject.item
    image = _whole(item, subject.task)
    product.save_mask(path, image, (yield from product.candidates(image)), item.corrections)


def _boundary_map(path: Path, subject: Subject) -> Steps[None]:
    yield from BoundaryProduct(subject.model).save_map([path], subject.item.image)
    _record_as_batch(path, subject, _jobs([subject.item])[subject.item])


def _marks(path: Path, subject: Subject) -> None:
    annotation = subject.item.annotation(subject.task, subject.classes)
    if annotation is None:
        raise BoostvizError(f"{subject.item.name}: has no marks to export. Paint some first.")
    save_annotation(path, annotation)


def _report(path: Path, subject: Subject) -> Steps[None]:
    from boostviz.inspection.report import report_steps

    examples = examples_of(subject.items, subject.task, classes=subject.classes)
    marked = {example.image for example in examples}
    others = [item.image for item in subject.items if item.image not in marked]
    corrections = {item.image: item.corrections for item in subject.items}
    model, filters = subject.product.model, subject.table.filters
    return report_steps(path, model, examples, corrections, others, subject.checks, filters)


def _animation(path: Path, subject: Subject) -> Steps[None]:
    from boostviz.inspection.animation import animation_steps

    item = subject.item
    example = Example(item.image, cast(Any, item.annotation(subject.task, subject.classes)))
    return animation_steps(path, subject.model, example, subject.window)


def _script(path: Path, subject: Subject) -> None:
    from boostviz.inspection.script import write_script

    write_script(path, subject.model.settings, cast(Path, subject.project), kept=subject.model)


_RASTERS = "PNG (*.png);;GeoTIFF (*.tif)"
FORMATS: dict[Format, ResultFormat] = {
    "labels": ResultFormat("Label image", "{}-labels.tif", "Each object's id on its pixels."),
    "overlay": ResultFormat("Picture", "{}-overlay.png", "The image, its objects and their count."),
    "imagej": ResultFormat("ImageJ ROIs", "{}-rois.zip", "A set for Fiji's ROI Manager."),
    "geojson": ResultFormat("GeoJSON", "{}.geojson", "For QuPath, with classes and measurements."),
    "geopackage": ResultFormat(
        "GeoPackage", "{}.gpkg", "For QGIS, in the image's map coordinates."
    ),
    "coco": ResultFormat("COCO", "{}.json", "Boxes and outlines, for training other detectors."),
}
_TABLE = ResultFormat("Table", "{}.csv", "A row for each object, with its measurements, as CSV.")
EXPORTS = {
    **{
        title: Export(_objects, name, f"{title} (*{Path(name).suffix})", tip=tip)
        for title, name, tip in (_TABLE, *FORMATS.values())
    },
    "Counts of all images": Export(_counts, "counts.csv", "CSV (*.csv)"),
    "Counts by region": Export(_region_counts, "regions.csv", "CSV (*.csv)", "objects"),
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
