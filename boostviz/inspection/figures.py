"""Curves as matplotlib figures. Nothing here touches pyplot, so any thread may draw."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from boostviz.boundaries.scoring import f_measure
from boostviz.data.files.atomic import atomic_write
from boostviz.errors import BoostvizError
from boostviz.inspection.colours import NEUTRAL, SERIES
from boostviz.inspection.curves import ISO_F_LEVELS, iso_f
from boostviz.objects.scoring import MOST_FALSE_PER_IMAGE

Curves = Mapping[str, tuple[ArrayLike, ArrayLike]]

_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")


def new_figure(width: float, height: float) -> Figure:
    """A figure of that many inches, ready to draw off screen."""
    figure = Figure((width, height), dpi=110, layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def save_figure(figure: Figure, path: str | Path) -> None:
    """Write a matplotlib figure as PNG, SVG, PDF or JPEG, according to the ending of `path`."""
    path = Path(path)
    if path.suffix.lower() not in _SUFFIXES:
        raise BoostvizError(f"{path}: a figure's name must end in {', '.join(_SUFFIXES)}.")
    with atomic_write(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:].lower())


def plain(text: str) -> str:
    """Keep matplotlib from reading a user's text as a formula."""
    return text.replace("$", r"\$")


def boundary_pr_figure(curves: Curves) -> Figure:
    """Plot precision against recall, over lines of equal F-measure. It suits objects too.

    `curves` maps each label to its arrays of (recall, precision).
    """
    figure = new_figure(5, 5)
    axes = figure.subplots()
    for level in ISO_F_LEVELS:
        recall, precision = iso_f(level)
        axes.plot(recall, precision, color=NEUTRAL, linewidth=0.5, alpha=0.6)
        axes.text(1.01, precision[-1], f"F {level:.1f}", color=NEUTRAL, size=7, va="center")
    lines, labels = [], []
    for (label, curve), colour in zip(curves.items(), cycle(SERIES)):
        points = np.asarray(curve, float)
        # A threshold that nothing passes has no precision; it would pull the curve to the origin.
        recall, precision = points[:, points[0] > 0]
        lines += axes.plot(recall, precision, color=colour, linewidth=2, clip_on=False, zorder=3)
        scores = f_measure(recall, precision)
        labels.append(f"{plain(label)} (F {scores.max(initial=0):.3f})")
        if len(scores):
            best = scores.argmax()
            axes.plot(recall[best], precision[best], "o", color=colour, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1.005), xlabel="Recall", ylabel="Precision", aspect="equal")
    axes.legend(lines, labels, loc="lower left", fontsize=9)
    return figure


def roc_figure(curves: Curves) -> Figure:
    """Plot the share of objects found against the false alarms in an image.

    `curves` maps each label to its arrays of (false alarms per image, recall).
    """
    figure = new_figure(5, 5)
    axes = figure.subplots()
    _draw_lines(axes, curves)
    axes.set_xlim(-0.5, MOST_FALSE_PER_IMAGE)
    axes.set(ylim=(0, 1.02), xlabel="False alarms per image", ylabel="Share of objects found")
    axes.set_box_aspect(1)
    return figure


def timeline_figure(losses: Curves, scores: Curves, score_name: str) -> Figure:
    """Plot the training loss by round and, beside it, the held-out score called `score_name`.

    `losses` and `scores` map labels to what `loss_curve` and `held_out_curve` give.
    """
    figure = new_figure(10 if scores else 5, 3)
    panels = figure.subplots(1, 2 if scores else 1, squeeze=False)[0]
    titles = ("Training loss (not accuracy)", f"{score_name} on held-out labels")
    for axes, curves, title in zip(panels, (losses, scores), titles, strict=False):
        _draw_lines(axes, curves)
        axes.set(xlabel="Round", ylabel=title)
    return figure


def _draw_lines(axes: Axes, curves: Curves) -> None:
    lines = [
        axes.plot(*curve, color=colour, linewidth=2)[0]
        for curve, colour in zip(curves.values(), cycle(SERIES))
    ]
    axes.grid(alpha=0.3)
    if len(lines) > 1:
        axes.legend(lines, map(plain, curves), fontsize=9)
