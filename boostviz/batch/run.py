"""Applying a model to many files."""

import logging
import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from importlib.metadata import version
from itertools import islice, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from boostviz.batch import Format
from boostviz.batch.jobs import Job, list_jobs
from boostviz.batch.ledger import Ledger, open_ledger
from boostviz.batch.products import PRODUCTS, Product
from boostviz.batch.schedulers import ClusterError, Tile, run_tiles
from boostviz.data.files.outputs import file_digest
from boostviz.data.files.reading import check_exists
from boostviz.data.files.tables import write_table
from boostviz.data.image.volume import StackKind
from boostviz.errors import BoostvizError, import_extra
from boostviz.learning.model import Model
from boostviz.results import record
from boostviz.results.columns import Subject
from boostviz.results.filters import Filter, as_filters
from boostviz.results.table import Edits

if TYPE_CHECKING:
    from boostviz.data.project import Project

_log = logging.getLogger(__name__)


class BatchOptions(NamedTuple):
    """What `run_batch` does beyond its defaults. Each field is an option of `boostviz detect`."""

    threshold: float | None = None  # in place of the model's own
    size: float | None = None  # the objects' length in these images
    formats: tuple[Format, ...] = ()  # written as well as the CSV or PNG files
    scheduler: str | None = None  # a Dask cluster's address
    recursive: bool = False
    corrections: "Project | None" = None  # applied to those of its images that the batch covers
    filters: Sequence[Filter | str] = ()  # only the objects that pass them all are counted
    regions: "str | Path | Project | None" = None  # to count in: a file, a folder or a project's
    outlines: bool = False  # outline and measure, even with a model that gives points or lines
    level: float | None = None  # at which a boundary model's regions close
    stack: StackKind | None = None  # whether an unnamed axis is depth, or every plane stands alone


class BatchProgress(NamedTuple):
    done: float  # files, the last one perhaps in part
    total: int


class Outcome(NamedTuple):
    """What `run_batch` reports: the result for one image, frame or volume, or a file's `error`.

    It has the `name`, `frame` and `count`, the count of each of several `classes`, and in `flags`
    a sentence for each way in which the image is unlike the training images.
    """

    name: str
    source: Path
    frame: int | None = None
    count: int | None = None  # type: ignore[assignment]  # hides tuple.count; None for boundaries
    edits: Edits | None = None  # the user's corrections, which the count includes
    error: str | None = None
    resumed: bool = False
    classes: Mapping[str, int] = {}  # the count of each, if there are several
    flags: Sequence[str] = ()  # a sentence for each way in which it is unlike the training images
    unwritten: Sequence[str] = ()  # why any further formats are missing, though its table is not


@dataclass
class _Plan:
    """One file's work, and what comes of it: its `planes` or an `error`."""

    job: Job
    planes: list[record.PlaneRecord] | None  # known from the start if an earlier run holds
    images: Sequence[Subject] = field(default_factory=list)
    tiles: list[Tile] = field(default_factory=list)
    error: str | None = None


def run_batch(
    model: Model,
    inputs: Iterable["str | Path | Project"],
    out: str | Path,
    options: BatchOptions | None = None,
) -> Generator[BatchProgress | Outcome, None, None]:
    """Detect in files, folders and projects, and write the results into the folder `out`.

    Nothing happens until you iterate. It yields progress, and an `Outcome` for each result. A bad
    file gives one with an `error`, and the rest go on. A project's corrections are applied to
    its images, and its filters to all. Close the generator to cancel; the same call later skips
    what was finished. It refuses to start if it would overwrite anything but its own results.

    ```python
    for event in boostviz.run_batch(model, ["images"], "results"):
        if isinstance(event, boostviz.Outcome):
            print(event.name, event.error or event.count)
    ```
    """
    out, options = Path(out), options or BatchOptions()
    inputs = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    for project in (given for given in inputs if not isinstance(given, str | os.PathLike)):
        options = _as_in_the_dock(options, project) if project.task == model.task else options
    product = _product(model, options)
    jobs = list_jobs(inputs, options.recursive, options.corrections, options.regions)
    if not any(os.path.lexists(job.source) for job in jobs):  # a slip leaves no folder of results
        check_exists(jobs[0].source)
    _check_filters(product, jobs)
    failures = []
    with open_ledger(out, model.task, jobs) as ledger:
        summary = _begin(model, product, ledger)
        yield BatchProgress(0, len(jobs))
        ahead, plans = tee(_plan(job, product, ledger) for job in jobs)
        tiles = (tile for plan in ahead for tile in plan.tiles)
        with closing(run_tiles(product.detect, tiles, options.scheduler)) as results:
            for number, plan in enumerate(plans):
                job, resumed = plan.job, not plan.tiles
                for done, _ in enumerate(_carry_out(plan, product, results, ledger), 1):
                    yield BatchProgress(number + done / len(plan.tiles), len(jobs))
                if plan.error:
                    failures.append((job.name, job.source, plan.error))
                    yield Outcome(job.name, job.source, error=plan.error)
                for plane in plan.planes or ():
                    summary.planes.append(plane)
                    failures += [(job.name, job.source, cause) for cause in plane.unwritten]
                    yield _outcome(job, plane, resumed)
                yield BatchProgress(number + 1, len(jobs))
        if failures:
            write_table(ledger.staging / record.FAILURES, ["image", "file", "error"], failures)
        if "points" in product.folders:
            _write_counts([plane for plane in summary.planes if plane.count is not None], ledger)
        if flags := [(p.name, p.frame, *flag) for p in summary.planes for flag in p.flags.items()]:
            write_table(ledger.staging / record.FLAGS, ["image", "frame", "unlike", "how"], flags)
        summary.finished = True
        record.save_batch(ledger.staging / record.SUMMARY, summary)
        ledger.publish()


def _as_in_the_dock(options: BatchOptions, project: "Project") -> BatchOptions:
    """With the project's filters and guessed outlines, on which its counts depend."""
    if project.filters:
        _log.warning(
            "Only objects that pass the project's %s count.", " and ".join(project.filters)
        )
    filters = tuple(dict.fromkeys(as_filters([*project.filters, *options.filters])))
    return options._replace(filters=filters, outlines=options.outlines or project.guesses_outlines)


def _product(model: Model, options: BatchOptions) -> Product:
    if "geopackage" in options.formats:  # refused now, and not once for every image
        import_extra("pyogrio", "gis", "GeoPackage")
    filters = as_filters(options.filters)
    chosen = options.threshold, options.size, tuple(options.formats), filters
    product = PRODUCTS[model.task](
        model, *chosen, options.outlines, options.level, bool(options.regions), options.stack
    )
    for rule in filters:
        rule.check(list(product.class_thresholds))
    return product


def _check_filters(product: Product, jobs: Sequence[Job]) -> None:
    """Refuse filters that suit none of the files, before any earlier results are removed."""
    problems = []
    for job in jobs if product.filters else ():
        try:
            image = product.open(job)[0]
        except BoostvizError:
            continue  # it is reported in its turn
        try:
            return product.tables(image).check_filters(job, image)
        except BoostvizError as error:
            problems.append(error)
    if problems:
        raise problems[0]


def _outcome(job: Job, plane: record.PlaneRecord, resumed: bool) -> Outcome:
    figures = plane.frame, plane.count, plane.edits, None, resumed, plane.classes
    return Outcome(job.name, job.source, *figures, tuple(plane.flags.values()), plane.unwritten)


def _write_counts(planes: list[record.PlaneRecord], ledger: Ledger) -> None:
    record.write_counts(ledger.staging / record.COUNTS, planes)
    names = dict.fromkeys(plane.name for plane in planes)
    if regions := [part for name in names for part in record.load_region_counts(ledger.out, name)]:
        record.write_region_counts(ledger.staging / record.REGIONS, regions)
        if not any(table["area"].any() for *_, table in regions):
            _log.warning(
                "No region lies on any of the images. Check that the regions were made for them, "
                "and that a GeoJSON on a map is in WGS 84 or names its crs."
            )


def _begin(model: Model, product: Product, ledger: Ledger) -> record.BatchRecord:
    """Take over the output folder, and say there which model and threshold the results are of."""
    copy = ledger.staging / record.MODEL_COPY
    model.save(copy)
    summary = record.BatchRecord(
        version=version("boostviz"),
        task=model.task,
        model_sha256=file_digest(copy),
        preset=model.settings.preset,
        rounds=len(model.rounds),
        threshold=product.least_confidence,
        class_thresholds=product.class_thresholds,
        filters=list(map(str, product.filters)),
    )
    recipe = (
        summary.model_dump(),
        product.size,
        sorted(product.formats),
        product.outlines,
        product.level,
        product.folders,
        product.stack,
    )
    ledger.begin(recipe, (*product.folders, *product.formats))
    record.save_batch(ledger.staging / record.SUMMARY, summary)
    ledger.publish()
    return summary


def _plan(job: Job, product: Product, ledger: Ledger) -> _Plan:
    plan = _Plan(job, ledger.finished(job))
    if plan.planes is None:
        try:
            plan.images = product.open(job)
            for image in plan.images:
                tiles = product.tiles(image)
                plan.tiles += tiles
                if len(tiles) > 1:  # settles the value range once, for all its tiles
                    product.model.matched(tiles[0].image)
        except BoostvizError as error:
            plan.tiles, plan.error = [], str(error)
    return plan


def _carry_out(
    plan: _Plan, product: Product, results: Iterator[Any], ledger: Ledger
) -> Iterator[object]:
    """Take a file's share of the results, yielding once a tile, and publish what they give."""
    if not plan.tiles:
        return
    own = islice(results, len(plan.tiles))
    try:
        planes = yield from product.write(plan.job, plan.images, own, ledger.staging, ledger.out)
    except ClusterError:
        raise
    except BoostvizError as error:
        plan.error = str(error)
        ledger.clear_staging()
        yield from own  # the next file's results come after them
    else:
        ledger.commit(plan.job, planes)
        plan.planes = planes
