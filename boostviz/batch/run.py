"""Applying a model to many files."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

from boostviz.batch.jobs import Job, list_jobs
from boostviz.batch.ledger import Counts, Ledger, open_ledger, recipe_key
from boostviz.batch.options import BatchOptions, BatchProgress, Edits, Outcome
from boostviz.batch.products import BoundaryProduct, PointProduct
from boostviz.batch.schedulers import Tile, run_tiles
from boostviz.data.files.tables import write_table
from boostviz.data.image_files import load_planes
from boostviz.errors import BoostvizError
from boostviz.learning.model import Model

if TYPE_CHECKING:
    from boostviz.data.project import Project

__all__ = ["BatchOptions", "BatchProgress", "Outcome", "run_batch"]

COUNTS, FAILURES = "counts.csv", "failed.csv"

_PRODUCTS: dict[str, Any] = {"objects": PointProduct, "boundaries": BoundaryProduct}
Product = PointProduct | BoundaryProduct


@dataclass
class _Plan:
    job: Job
    key: str
    counts: Counts | None  # of an earlier run that still holds
    tiles: list[Tile] = field(default_factory=list)
    error: BoostvizError | None = None


def run_batch(
    model: Model,
    inputs: Iterable["str | Path | Project"],
    out: str | Path,
    options: BatchOptions | None = None,
) -> Generator[BatchProgress | Outcome, None, None]:
    """Detect in files, folders and projects, writing each file's results as it is finished.

    A project's corrections are applied to the points of its images.
    A bad file gives an `Outcome` with an error, and the rest go on. Close the generator to cancel;
    the same call later skips what was finished. The table of counts is written last.
    """
    out, options = Path(out), options or BatchOptions()
    jobs = list_jobs(inputs, out, options.recursive)
    product: Product = _PRODUCTS[model.task](model, options)
    recipe = recipe_key(model, [options.threshold, options.size, sorted(options.formats)])
    product.check_options()
    outcomes: list[Outcome] = []
    with open_ledger(out, recipe) as ledger:
        for job in jobs:
            product.check_output(job, ledger)
        tables = [COUNTS, FAILURES] if model.task == "objects" else [FAILURES]
        for name in tables:  # an earlier run's would pass for this one's if it is interrupted
            (out / name).unlink(missing_ok=True)
        yield BatchProgress(0, len(jobs))
        ahead, plans = tee(_plan(job, product, ledger) for job in jobs)
        tiles = (tile for plan in ahead for tile in plan.tiles)
        with closing(run_tiles(product.detect, tiles, options.scheduler)) as results:
            for number, plan in enumerate(plans):
                for event in _carry_out(plan, product, results, ledger):
                    if isinstance(event, Outcome):
                        outcomes.append(event)
                        yield event
                    else:
                        yield BatchProgress(number + event, len(jobs))
        _write_tables(out, outcomes, COUNTS in tables)


def _plan(job: Job, product: Product, ledger: Ledger) -> _Plan:
    key = ledger.key(job)
    plan = _Plan(job, key, ledger.finished(job, key))
    if plan.counts is None:
        try:
            for image in load_planes(job.source):
                windows = product.tiles(image)
                plan.tiles += [Tile(image, window) for window in windows]
                if len(windows) > 1:  # settles the value range once, for all its tiles
                    product.model.check_channels(image)
        except BoostvizError as error:
            plan.tiles, plan.error = [], error
    return plan


def _carry_out(
    plan: _Plan, product: Product, results: Iterator[Any], ledger: Ledger
) -> Iterator[float | Outcome]:
    """Yield the share of the file that is done, and then its outcomes."""
    job, counts, error, tiles = plan.job, plan.counts, plan.error, plan.tiles
    writer = product.writer(job, ledger.staging)
    # Results are fetched outside the guard: a lost cluster ends the batch, a bad file does not.
    for done, (tile, result) in enumerate(zip(tiles, results, strict=False), 1):
        if error is None:
            try:
                if isinstance(result, BoostvizError):
                    raise result
                writer.add(*tile, result)
                if done == len(tiles):
                    counts = writer.finish()
                    ledger.commit(job, plan.key, counts)
            except BoostvizError as failure:
                error = failure
        yield done / len(tiles)
    ledger.clear_staging()
    if counts is None:
        ledger.retract(job)
        yield Outcome(job.name, job.source, error=str(error))
    for count in counts or ():
        yield Outcome(job.name, job.source, *count, resumed=not tiles)
    if not tiles:
        yield 1.0


def _write_tables(out: Path, outcomes: Sequence[Outcome], counted: bool) -> None:
    if failed := [(o.name, o.source, o.error) for o in outcomes if o.error]:
        write_table(out / FAILURES, ["image", "file", "error"], failed)
    if counted:
        good = [outcome for outcome in outcomes if not outcome.error]
        framed = any(outcome.frame is not None for outcome in good)
        edited = any(outcome.edits is not None for outcome in good)
        titles = ["image", *["frame"] * framed, "count", *Edits._fields * edited]
        rows = (
            [o.name, *[o.frame] * framed, o.count, *(o.edits or Edits()) * edited] for o in good
        )
        write_table(out / COUNTS, titles, rows)
