"""An animation of a run's rounds."""

from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from boostviz.boosting.loop import Progress, Steps
from boostviz.data.atomic import atomic_write
from boostviz.data.dataset import Example
from boostviz.errors import BoostvizError
from boostviz.inspection.colours import FOUND, POSITIVE
from boostviz.inspection.pictures import mark_points, picture, tint, tint_signed
from boostviz.inspection.placed import Placed
from boostviz.inspection.rounds import RoundView, RoundViewer, complete
from boostviz.learning.model import Model
from boostviz.objects.model import ObjectModel
from boostviz.window import Window

_FRAMES = 36
_PANEL_SIDE, _CAPTION_HEIGHT, _GAP = 480, 26, 6
_FRAME_MS, _LAST_FRAME_MS = 220, 2_000


def write_animation(
    path: str | Path, model: Model, example: Example, window: Window | None = None
) -> None:
    """Write a GIF of the weights beside the result, as they change over the rounds."""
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
        backdrop = backdrop or picture(example.image, viewer.window, _PANEL_SIDE)
        frames.append(_frame(view, backdrop, len(model.rounds)))
    # With one palette for all frames, a frame stores only the pixels that change.
    palette = Pillow.fromarray(np.vstack([frames[0], frames[-1]])).quantize(
        255, Pillow.Quantize.FASTOCTREE
    )
    first, *rest = (frame.quantize(palette=palette, dither=Pillow.Dither.NONE) for frame in frames)
    durations = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
    with atomic_write(path) as temporary:
        first.save(temporary, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def _frame(view: RoundView, backdrop: Placed, rounds: int) -> Pillow.Image:
    weights, result = (
        backdrop._replace(values=np.uint8(backdrop.values * dim)) for dim in (0.6, 0.85)
    )
    tint_signed(weights, view.weights)
    if isinstance(view.model, ObjectModel):
        tint(result, view.confidence, POSITIVE)
        mark_points(result, view.detections.points, view.model.size / 2, FOUND)
        found = f"{len(view.detections)} found"
    else:
        result.values[:] = backdrop.values * 0.45
        tint(result, view.thinned._replace(values=np.sqrt(view.thinned.values)), FOUND)
        found = "boundary strength"
    height, width = backdrop.values.shape[:2]
    frame = Pillow.new("RGB", (2 * max(width, 300) + _GAP, height + _CAPTION_HEIGHT))
    captions = "Weights: red wants more, blue less", f"Round {view.number} of {rounds}: {found}"
    for side, (panel, caption) in enumerate(zip((weights, result), captions, strict=True)):
        left = side * (frame.width + _GAP) // 2
        frame.paste(Pillow.fromarray(panel.values), (left, _CAPTION_HEIGHT))
        ImageDraw.Draw(frame).text((left + 4, 4), caption, "white", ImageFont.load_default(15))
    return frame
