"""One self-contained HTML page about a model and its data."""

import base64
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from importlib import metadata, resources
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure
from PIL import Image as Pillow

from boostviz.audit.check import CountCheck
from boostviz.boosting.loop import Progress, Steps, complete
from boostviz.data.annotations import Annotation
from boostviz.data.annotations.corrections import Corrections
from boostviz.data.dataset import Example
from boostviz.data.files.atomic import atomic_write
from boostviz.data.image import Image
from boostviz.data.image.volume import Volume
from boostviz.errors import plural
from boostviz.inspection.colours import FOUND, OUTCOME_COLOURS
from boostviz.inspection.comparison import class_models, summarise
from boostviz.inspection.counts import apply_corrections
from boostviz.inspection.figures import boundary_pr_figure, roc_figure, timeline_figure
from boostviz.inspection.judges import judge_of
from boostviz.inspection.judges.base import Judge
from boostviz.inspection.needle_figure import needle_figure
from boostviz.inspection.pictures import result_picture
from boostviz.inspection.rounds import fit_window
from boostviz.inspection.timeline import held_out_curve, loss_curve
from boostviz.inspection.volume_counts import correct_volume
from boostviz.learning.model import Model
from boostviz.results.columns import Subject
from boostviz.results.filters import Filter, filter_objects
from boostviz.results.measurements import measure
from boostviz.results.table import Detections
from boostviz.volumes.detection import thickness_in
from boostviz.window import Window

_PICTURES_OF_A_KIND = 4
_PICTURE_SIDE = 900
_PICTURE_INSTANCES = 1_300_000

_Marked = list[tuple[Image, Annotation | None]]


def write_report(
    path: str | Path,
    model: Model,
    examples: Sequence[Example],
    corrections: Mapping[Image, Corrections] | None = None,
    others: Sequence[Image] = (),
    checks: Sequence[CountCheck] = (),
    filters: Sequence[Filter | str] = (),
) -> None:
    """Write one HTML page with a model's data, settings, curves, example results and counts.

    `examples` are the annotated images, and `others` further images to count on. The counts
    include each image's `corrections`, and only the objects that pass the `filters`. The totals
    of any `checks` are shown beside them.
    """
    complete(report_steps(path, model, examples, corrections, others, checks, filters))


def report_steps(
    path: str | Path,
    model: Model,
    examples: Sequence[Example],
    corrections: Mapping[Image, Corrections] | None = None,
    others: Sequence[Image] = (),
    checks: Sequence[CountCheck] = (),
    filters: Sequence[Filter | str] = (),
) -> Steps[None]:
    """`write_report`, in steps that may be abandoned."""
    images: _Marked = [(e.image, e.annotation) for e in examples]
    images += [(image, None) for image in others]
    subjects = _by_subject(images, in_volumes=model.task == "objects")
    rows, classes = [], class_models(model)
    totals: Counter[str] = Counter()
    for index, (subject, planes) in enumerate(subjects):
        yield Progress("Writing the report", index / (len(subjects) + 1))
        judge = judge_of(model, *planes[0])
        marks = _marked_planes(planes) if isinstance(subject, Volume) else _marks(judge)
        row: dict[str, Any] = {"name": _name(subject), "shape": subject.shape, "marks": marks}
        if judge.size:
            changes = {
                plane.z: (corrections or {}).get(plane, Corrections()) for plane, _ in planes
            }
            found = _counted(model, subject, changes, judge.size, filters)
            counts = found.rows_by_class(list(classes)).items()
            row |= (
                {"drawn": 0}
                | found.tally()
                | {"classes": {name: int(own.sum()) for name, own in counts}}
            )
            totals.update(row["classes"])
        rows.append(row)
    pictures = []
    for index in (*_spread(0, len(examples)), *_spread(len(examples), len(images))):
        yield Progress("Drawing the figures", len(subjects) / (len(subjects) + 1))
        pictures.append(_example(judge_of(model, *images[index])))
    source = resources.files("boostviz.inspection").joinpath("report.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    described = type(model.settings).model_fields
    page = template.render(
        model=model,
        version=metadata.version("boostviz"),
        facts=summarise(model),
        settings=[(name, value, described[name].description) for name, value in model.settings],
        rows=rows,
        filters=filters,
        classes=totals,
        checks=[row for check in checks if check.answers for row in check.estimates()],
        pictures=pictures,
        colours={outcome.title: colour for outcome, colour in OUTCOME_COLOURS.items()},
        unjudged=FOUND,
        **_figures(classes or {"": model}),
    )
    with atomic_write(path) as temporary:
        # A file name that is not valid Unicode must not cost the whole report.
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _spread(start: int, stop: int) -> list[int]:
    return np.linspace(start, stop - 1, min(_PICTURES_OF_A_KIND, stop - start), dtype=int).tolist()


def _by_subject(images: _Marked, in_volumes: bool) -> list[tuple[Subject, _Marked]]:
    """What gets a row of counts, with its planes: each volume once, and each other image."""
    subjects: dict[object, tuple[Subject, _Marked]] = {}
    for index, (image, annotation) in enumerate(images):
        volume = image.volume if in_volumes else None
        # Planes that were opened at different times do not share one `Volume`.
        key = (volume.path or volume, volume.frame) if volume else index
        subjects.setdefault(key, (volume or image, []))[1].append((image, annotation))
    return list(subjects.values())


def _counted(
    model: Any,
    subject: Subject,
    by_z: dict[int, Corrections],
    size: float,
    filters: Sequence[Filter | str],
) -> Detections:
    model = model.with_outlines() if filters else model
    found = model.detect(subject)
    if isinstance(subject, Volume):
        changes = [by_z.get(z, Corrections()) for z in range(len(subject.planes))]
        found = correct_volume(found, changes, size, thickness_in(model, subject))
    else:
        found = apply_corrections(found, by_z[subject.z], size, partial(model.outlined, subject))
    return filter_objects(measure(found, subject, size), filters) if filters else found


def _marked_planes(planes: _Marked) -> str:
    marked = sum(annotation is not None for _, annotation in planes)
    return f"in {plural(marked, 'plane')}" if marked else "none"


def _name(image: Subject) -> str:
    name = image.name or "unnamed"
    return name if image.frame is None else f"{name}, frame {image.frame}"


def _marks(judge: Judge) -> str:
    if judge.annotation is None:
        return "none"
    extent = "complete" if judge.annotation.complete else "partly marked"
    return f"{judge.describe_marks()}, {extent}"


def _example(judge: Judge) -> dict[str, Any]:
    image, whole = judge.image, Window.whole(judge.image.shape)
    window = fit_window(judge.model, image, whole, _PICTURE_INSTANCES)
    result = result_picture(image, window, _PICTURE_SIDE, judge.detect(window))
    stream = io.BytesIO()
    Pillow.fromarray(result).save(stream, "JPEG", quality=88, subsampling=0)
    return {
        "name": _name(image) + ("" if window == whole else " (the middle of it)"),
        "annotated": judge.annotation is not None,
        "source": _address("jpeg", stream),
    }


def _figures(parts: Mapping[str, Model]) -> dict[str, Any]:
    """`parts` has the model of each class, or only the model itself under the name ""."""
    scored = {name: held_out_curve(part) for name, part in parts.items()}
    scored = {name: curve for name, curve in scored.items() if len(curve[0])}
    held = {name or "held out": part.held_out for name, part in parts.items() if part.held_out}
    curves = []
    if held:
        curves.append(boundary_pr_figure({n: (h.recall, h.precision) for n, h in held.items()}))
    if rates := {
        n: (h.false_per_image, h.recall) for n, h in held.items() if h.false_per_image is not None
    }:
        curves.append(roc_figure(rates))
    score_name = next((own.name for own in held.values()), "Score")
    losses = {name: loss_curve(part) for name, part in parts.items()}
    return {
        "timeline": _embedded(timeline_figure(losses, scored, score_name)),
        "curves": [_embedded(figure) for figure in curves],
        "needles": {name: _embedded(needle_figure(part)) for name, part in parts.items()},
    }


def _embedded(figure: Figure) -> str:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", metadata={"Software": None})
    return _address("png", stream)


def _address(kind: str, stream: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(stream.getvalue()).decode()}"
