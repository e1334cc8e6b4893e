"""Applying a model to many files."""

from collections.abc import Generator, Iterable, Iterator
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
from boostviz.data.files.tables import write_table
from boostviz.data.image import Image
from boostviz.errors import BoostvizError
from boostviz.learning.model import Model
from boostviz.results import record
from boostviz.results.table import Edits

if TYPE_CHECKING:
    from boostviz.data.project import Project


class BatchOptions(NamedTuple):
    threshold: float | None = None  # in place of the model's own
    size: float | None = None  # the objects' length in these images
    formats: tuple[Format, ...] = ()  # written as well as the CSV or PNG files
    scheduler: str | None = None  # a Dask cluster's address
    recursive: bool = False
    corrections: "Project | None" = None  # applied to those of its images that the batch covers


class BatchProgress(NamedTuple):
    done: float  # files, the last one perhaps in part
    total: int


class Outcome(NamedTuple):
    """One plane's result, or one file's failure."""

    name: str
    source: Path
    frame: int | None = None
    count: int | None = None  # type: ignore[assignment]  # hides tuple.count; None for boundaries
    edits: Edits | None = None  # the user's corrections, which the count includes
    error: str | None = None
    resumed: bool = False


@dataclass
class _Plan:
    """One file's work, and what comes of it: its `planes` or an `error`."""

    job: Job
    planes: list[record.PlaneRecord] | None  # known from the start if an earlier run holds
    images: list[Image] = field(default_factory=list)
    tiles: list[Tile] = field(default_factory=list)
    error: str | None = None


def run_batch(
    model: Model,
    inputs: Iterable["str | Path | Project"],
    out: str | Path,
    options: BatchOptions | None = None,
) -> Generator[BatchProgress | Outcome, None, None]:
    """Detect in files, folders and projects, writing each file's results as it is finished.

    A project's corrections are applied to the points of its images. A bad file gives an `Outcome`
    with an error, and the rest go on. Close the generator to cancel; the same call later skips
    what was finished. It refuses to start if it would overwrite anything but its own results.
    """
    out, options = Path(out), options or BatchOptions()
    jobs = list_jobs(inputs, options.recursive, options.corrections)
    product = PRODUCTS[model.task](model, options.threshold, options.size, options.formats)
    failures = []
    with open_ledger(out, model.task, jobs) as ledger:
        summary = _begin(product, ledger)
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
                    figures = plane.frame, plane.count, plane.edits
                    yield Outcome(job.name, job.source, *figures, resumed=resumed)
                yield BatchProgress(number + 1, len(jobs))
        if failures:
            write_table(ledger.staging / record.FAILURES, ["image", "file", "error"], failures)
        if model.task == "objects":
            record.write_counts(ledger.staging / record.COUNTS, summary.planes)
        summary.finished = True
        record.save_batch(ledger.staging / record.SUMMARY, summary)
        ledger.publish()


def _begin(product: Product, ledger: Ledger) -> record.BatchRecord:
    """Take over the output folder, and say there which model and threshold the results are of."""
    model, copy = product.model, ledger.staging / record.MODEL_COPY
    model.save(copy)
    summary = record.BatchRecord(
        version=version("boostviz"),
        task=model.task,
        model_sha256=file_digest(copy),
        preset=model.settings.preset,
        rounds=len(model.rounds),
        threshold=product.least_confidence,
    )
    recipe = summary.model_dump(), product.size, sorted(product.formats)
    ledger.begin(recipe, (product.folder, *product.formats))
    record.save_batch(ledger.staging / record.SUMMARY, summary)
    ledger.publish()
    return summary


def _plan(job: Job, product: Product, ledger: Ledger) -> _Plan:
    plan = _Plan(job, ledger.finished(job))
    if plan.planes is None:
        try:
            plan.images = product.model.load_planes(job.source)
            for image in plan.images:
                tiles = product.tiles(image)
                plan.tiles += tiles
                if len(tiles) > 1:  # settles the value range once, for all its tiles
                    product.model.matched(image)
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
        yield from own  # the next file's results come after them
    else:
        ledger.commit(plan.job, planes)
        plan.planes = planes
    ledger.clear_staging()
