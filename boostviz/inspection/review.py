"""The queue of places to review, across a set of images."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import cast

from boostviz.boosting.loop import complete
from boostviz.boundaries.model import BoundaryModel
from boostviz.data.annotations import Annotation, BoundaryAnnotation, Label, ObjectAnnotation
from boostviz.data.image import Image
from boostviz.inspection.findings import Finding, Kind, Scan, boundary_findings, object_findings
from boostviz.inspection.outcomes import read_marks
from boostviz.learning.model import Model
from boostviz.objects.model import ObjectModel
from boostviz.objects.scoring import match_cueing
from boostviz.window import Window

MOST_OF_A_KIND = 100

_TILE = 1024  # working pixels

Annotated = tuple[Image, Annotation | None]


def review_queue(model: Model, images: Sequence[Annotated]) -> list[Finding]:
    """The least certain detections, surest false alarms and worst misses, taken in turn.

    `images` pairs each image with its annotation, or with None.
    """
    return complete(scan_for_review(model, images, len(images)))


def scan_for_review(
    model: Model, images: Iterable[Annotated], count: int
) -> Generator[Scan, None, list[Finding]]:
    """`review_queue` of `count` images, reporting after each tile."""
    best: dict[Kind, list[Finding]] = {"uncertain": [], "false alarm": [], "miss": []}
    queue: list[Finding] = []

    def urgency(finding: Finding) -> float:
        if finding.kind == "uncertain":
            return abs(finding.confidence - model.threshold)
        return finding.confidence if finding.kind == "miss" else -finding.confidence

    for index, (image, annotation) in enumerate(images):
        side = max(1, round(_TILE / model.grid(image).scale))
        tiles = Window.whole(image.shape).tiles(side)
        for done, batch in enumerate(_batches(model, image, annotation, tiles), 1):
            for kind, kept in best.items():
                fresh = [finding for finding in batch if finding.kind == kind]
                kept[:] = sorted(kept + fresh, key=urgency)[:MOST_OF_A_KIND]
            queue = [finding for turn in zip_longest(*best.values()) for finding in turn if finding]
            yield Scan((index + done / len(tiles)) / count, queue)
    return queue


def _batches(
    model: Model, image: Image, annotation: Annotation | None, tiles: list[Window]
) -> Iterator[list[Finding]]:
    if not isinstance(model, ObjectModel):
        known = cast(BoundaryAnnotation | None, annotation)
        for tile in tiles:
            found = cast(BoundaryModel, model).detect(image, window=tile)
            yield boundary_findings(image, known, found, tile, model.threshold)
        return
    marks = read_marks(model, cast(ObjectAnnotation, annotation or ObjectAnnotation()))

    def is_settled(finding: Finding) -> bool:
        """A detection on a confuser has been rejected already."""
        point = finding.point[None]
        near = match_cueing(point, marks.confusers, finding.size / 2)[0] >= 0
        return finding.kind != "miss" and (near or marks.paint_at(point)[0] == Label.CONFUSER)

    for tile in tiles:
        mapped = model.confidence_map(image, tile.grown(round(2 * model.size_in(image))))
        findings = object_findings(model, image, marks, mapped, tile)
        yield [finding for finding in findings if not is_settled(finding)]
