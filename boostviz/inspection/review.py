"""The queue of places to review, across a set of images."""

from collections.abc import Generator, Iterable, Sequence
from itertools import zip_longest

from boostviz.boosting.loop import complete
from boostviz.data.annotations import Annotation
from boostviz.data.image import Image
from boostviz.inspection.findings import Finding, Kind, Scan
from boostviz.inspection.judges import judge_of
from boostviz.learning.model import Model
from boostviz.window import Window

MOST_OF_A_KIND = 100

_TILE = 1024  # working pixels

Annotated = tuple[Image, Annotation | None]


def review_queue(model: Model, images: Sequence[Annotated]) -> list[Finding]:
    """The places most worth a look: uncertain detections, false alarms and misses, in turn.

    `images` pairs each image with its annotation, or with None. Each finding has an `image`, a
    `kind`, a `point` as (row, column) and a `confidence`. With several classes it has a
    `class_name`, and an object of the wrong class is listed once, as a miss that was `taken_for`
    another. Settle a finding with `decide`.
    """
    return complete(scan_for_review(model, images, len(images)))


def scan_for_review(
    model: Model, images: Iterable[Annotated], count: int
) -> Generator[Scan, None, list[Finding]]:
    """Like `review_queue`, but yields the queue so far after each tile of the `count` images."""
    best: dict[Kind, list[Finding]] = {"uncertain": [], "false alarm": [], "miss": []}
    queue: list[Finding] = []
    thresholds = model.thresholds

    def urgency(finding: Finding) -> float:
        if finding.kind == "uncertain":
            return abs(finding.confidence - thresholds.get(finding.class_name, model.threshold))
        return finding.confidence if finding.kind == "miss" else -finding.confidence

    for index, (image, annotation) in enumerate(images):
        side = max(1, round(_TILE / model.grid(image).scale))
        tiles = Window.whole(image.shape).tiles(side)
        for done, batch in enumerate(map(judge_of(model, image, annotation).findings, tiles), 1):
            for kind, kept in best.items():
                fresh = [finding for finding in batch if finding.kind == kind]
                kept[:] = sorted(kept + fresh, key=urgency)[:MOST_OF_A_KIND]
            queue = [finding for turn in zip_longest(*best.values()) for finding in turn if finding]
            yield Scan((index + done / len(tiles)) / count, queue)
    return queue
