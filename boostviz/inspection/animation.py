"""An animation of a run's rounds."""

from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from boostviz.boosting.loop import Progress, Steps, complete
from boostviz.data.dataset import Example
from boostviz.data.files.atomic import atomic_write
from boostviz.errors import BoostvizError
from boostviz.inspection.colours import FOUND
from boostviz.inspection.pictures import draw_results, picture, tint_signed
from boostviz.inspection.placed import Placed
from boostviz.inspection.round_views import RoundView
from boostviz.inspection.rounds import RoundViewer
from boostviz.learning.model import Model
from boostviz.window import Window

_FRAMES = 36
_PANEL_AREA, _LONGEST_SIDE = 200_000, 1_000
_LEAST_WIDTH, _CAPTION_HEIGHT, _GAP = 300, 26, 6
_FRAME_MS, _LAST_FRAME_MS = 220, 2_000


def write_animation(
    path: str | Path, model: Model, example: Example, window: Window | None = None
) -> None:
    """Write a GIF of one example over the rounds: the result beside the weights of its labels.

    `window` picks a part of the example's image.
    """
    complete(animation_steps(path, model, example, window))


def animation_steps(
    path: str | Path, model: Model, example: Example, window: Window | None = None
) -> Steps[None]:
    """`write_animation`, in steps that may be abandoned."""
    if Path(path).suffix.lower() != ".gif":
        raise BoostvizError(f"{path}: an animation's name must end in .gif.")
    viewer = RoundViewer(example.image, window, example.annotation)
    # Early rounds change the most, so they get most of the frames.
    numbers = np.unique(np.rint(np.geomspace(1, len(model.rounds), _FRAMES)).astype(int)).tolist()
    frames, backdrop = [], None
    for number in numbers:
        yield Progress("Drawing the rounds", number / len(model.rounds))
        view = viewer.at(model, number)
        side = max(viewer.window.shape) * (_PANEL_AREA / viewer.window.area) ** 0.5
        backdrop = backdrop or picture(example.image, viewer.window, min(int(side), _LONGEST_SIDE))
        frames.append(_frame(view, backdrop, len(model.rounds)))
    # With one palette for all frames, a frame stores only the pixels that change.
    palette = Pillow.fromarray(np.vstack([np.asarray(frames[0]), np.asarray(frames[-1])])).quantize(
        255, Pillow.Quantize.FASTOCTREE
    )
    first, *rest = (frame.quantize(palette=palette, dither=Pillow.Dither.NONE) for frame in frames)
    durations = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
    with atomic_write(path) as temporary:
        first.save(temporary, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def _frame(view: RoundView, backdrop: Placed, rounds: int) -> Pillow.Image:
    grey = backdrop.values.mean(axis=2, keepdims=True).astype(np.uint8) // 2
    weights = backdrop._replace(values=grey.repeat(3, axis=2))
    tint_signed(weights, view.weights)
    result = backdrop._replace(values=backdrop.values.copy())
    caption = f"Round {view.number} of {rounds}"
    if view.judge.size:
        caption += f": {len(view.points)} found"
    else:
        result.values[:] //= 2
    draw_results(result, view.points, view.judge.size, FOUND)
    height, width = backdrop.values.shape[:2]
    cell = max(width, _LEAST_WIDTH), height + _CAPTION_HEIGHT
    second = (0, cell[1]) if width > 1.6 * height else (cell[0] + _GAP, 0)
    frame = Pillow.new("RGB", (second[0] + cell[0], second[1] + cell[1]))
    panels = ((0, 0), result, caption), (second, weights, "Weights: red asks for more, blue less")
    for (left, top), panel, text in panels:
        frame.paste(Pillow.fromarray(panel.values), (left, top + _CAPTION_HEIGHT))
        ImageDraw.Draw(frame).text((left + 4, top + 4), text, "white", ImageFont.load_default(15))
    return frame
