"""One self-contained HTML page about a model and its data."""

import base64
import io
from collections.abc import Mapping, Sequence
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
from boostviz.inspection.colours import FOUND, OUTCOME_COLOURS
from boostviz.inspection.comparison import summarise
from boostviz.inspection.counts import apply_corrections
from boostviz.inspection.figures import boundary_pr_figure, roc_figure, timeline_figure
from boostviz.inspection.judges import judge_of
from boostviz.inspection.judges.base import Judge
from boostviz.inspection.needle_figure import needle_figure
from boostviz.inspection.pictures import result_picture
from boostviz.inspection.rounds import fit_window
from boostviz.inspection.timeline import held_out_curve, loss_curve
from boostviz.learning.model import Model
from boostviz.window import Window

_PICTURES_OF_A_KIND = 4
_PICTURE_SIDE = 900
_PICTURE_INSTANCES = 1_300_000


def write_report(
    path: str | Path,
    model: Model,
    examples: Sequence[Example],
    corrections: Mapping[Image, Corrections] | None = None,
    others: Sequence[Image] = (),
    checks: Sequence[CountCheck] = (),
) -> None:
    """Write the data, settings, curves, needles, example results and counts as one page.

    `examples` are the annotated images, and `others` further images to count on.
    """
    complete(report_steps(path, model, examples, corrections, others, checks))


def report_steps(
    path: str | Path,
    model: Model,
    examples: Sequence[Example],
    corrections: Mapping[Image, Corrections] | None = None,
    others: Sequence[Image] = (),
    checks: Sequence[CountCheck] = (),
) -> Steps[None]:
    """`write_report`, in steps that may be abandoned."""
    images: list[tuple[Image, Annotation | None]] = [(e.image, e.annotation) for e in examples]
    images += [(image, None) for image in others]
    pictured = {*_spread(0, len(examples)), *_spread(len(examples), len(images))}
    rows, pictures = [], []
    for index, (image, annotation) in enumerate(images):
        yield Progress("Writing the report", index / (len(images) + 1))
        judge = judge_of(model, image, annotation)
        row: dict[str, Any] = {"name": _name(image), "shape": image.shape, "marks": _marks(judge)}
        if judge.size:
            changes = (corrections or {}).get(image, Corrections())
            row |= apply_corrections(model.detect(image), changes, judge.size).tally()
        rows.append(row)
        if index in pictured:
            pictures.append(_example(judge))
    yield Progress("Drawing the figures", len(images) / (len(images) + 1))
    source = resources.files("boostviz.inspection").joinpath("report.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    described = type(model.settings).model_fields
    page = template.render(
        model=model,
        version=metadata.version("boostviz"),
        facts=summarise(model),
        settings=[(name, value, described[name].description) for name, value in model.settings],
        rows=rows,
        checks=[(check.title, check.estimate()) for check in checks if check.answers],
        pictures=pictures,
        colours={outcome.title: colour for outcome, colour in OUTCOME_COLOURS.items()},
        unjudged=FOUND,
        **_figures(model),
    )
    with atomic_write(path) as temporary:
        # A file name that is not valid Unicode must not cost the whole report.
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _spread(start: int, stop: int) -> list[int]:
    return np.linspace(start, stop - 1, min(_PICTURES_OF_A_KIND, stop - start), dtype=int).tolist()


def _name(image: Image) -> str:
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


def _figures(model: Model) -> dict[str, Any]:
    numbers, scores = held_out_curve(model)
    held_out = model.held_out
    scored = {"": (numbers, scores)} if len(numbers) else {}
    curves = []
    if held_out:
        curves.append(boundary_pr_figure({"held out": (held_out.recall, held_out.precision)}))
        if held_out.false_per_image is not None:
            curves.append(roc_figure({"held out": (held_out.false_per_image, held_out.recall)}))
    score_name = held_out.name if held_out else "Score"
    return {
        "timeline": _embedded(timeline_figure({"": loss_curve(model)}, scored, score_name)),
        "curves": [_embedded(figure) for figure in curves],
        "needles": _embedded(needle_figure(model)),
    }


def _embedded(figure: Figure) -> str:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", metadata={"Software": None})
    return _address("png", stream)


def _address(kind: str, stream: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(stream.getvalue()).decode()}"
