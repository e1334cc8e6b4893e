"""The needles as a figure, laid out like Figure 1 of the F³-boost paper."""

import textwrap

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from boostviz.inspection.colours import NEUTRAL
from boostviz.inspection.figures import new_figure, plain
from boostviz.inspection.needles import needle_legend, needle_sets, strokes_of
from boostviz.learning.model import Model

_MOST_CHANNELS = 12
_PANEL_INCHES = 2.6


def needle_figure(model: Model) -> Figure:
    """Plot where a model looks round a pixel: a panel for each of its main `needle_sets`."""
    sets = needle_sets(model)
    if columns := len({entry.column for entry in sets if entry.column}):
        depth = len(sets) // columns
        sets = [entry for row in range(depth) for entry in sets[row::depth]]
    else:
        sets = sets[:_MOST_CHANNELS]
        columns = int(np.clip(len(sets), 1, 4))
    rows, width = max(1, -(-len(sets) // columns)), max(2, columns) * _PANEL_INCHES
    figure = new_figure(width, rows * (_PANEL_INCHES + 0.2) + 0.5)
    for position, entry in enumerate(sets, 1):
        axes, strokes = figure.add_subplot(rows, columns, position), strokes_of(entry)
        for share in entry.rings:
            axes.add_patch(Circle((0, 0), share * entry.radius, fill=False, color=NEUTRAL, lw=0.3))
        lines = list(strokes.ends[..., ::-1])
        axes.add_collection(LineCollection(lines, colors=strokes.colours, linewidths=1.1))
        limit = 1.17 * entry.radius
        axes.set(xlim=(-limit, limit), ylim=(limit, -limit), aspect="equal")
        axes.set_title(plain(entry.title), size=10)
        axes.set_axis_off()
    figure.supxlabel(textwrap.fill(needle_legend(model), int(14 * width)), size=9)
    return figure
