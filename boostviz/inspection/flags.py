"""Flags on the images whose counts deserve a look, as they are unlike the training images."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from boostviz.features.resample import Grid
from boostviz.learning.model import HeldOut, Model
from boostviz.learning.rescaling import image_on, zoom_to
from boostviz.results.columns import planes_of
from boostviz.results.record import WEAKEST
from boostviz.results.table import Detections

if TYPE_CHECKING:
    from boostviz.objects.model import ObjectModel

_OTHER_RESOLUTION = 1.5  # times the training images' pixel size
_USUAL_DOUBT = 0.4  # allowed to a model that has no held-out curve to tell its own
_MORE_DOUBT, _DEVIATIONS = 0.1, 2.5


def image_flags(model: Model, image: Any, zoom: float = 1) -> dict[str, str]:
    """Say how an image is unlike a model's training images, which may make its count wrong.

    The result has a sentence under "brightness", under "scale", both or neither. `zoom` is how
    much the user has the model enlarge the image. A volume is judged by its middle plane.
    """
    planes = planes_of(model.as_subject(image))
    plane, flags = model.matched(planes[len(planes) // 2]), {}
    coarser = zoom_to(model.pixel_size, plane)
    if model.looks:
        rule, is_shared = model.settings.brightness, model.brightness and model.brightness.shared
        is_stretched = rule == "own" or (rule == "auto" and not is_shared)
        seen = image_on(Grid(plane.shape, coarser * zoom), plane)
        flags = model.looks.differences(seen, is_stretched)
    if zoom == 1 and not 1 / _OTHER_RESOLUTION < coarser < _OTHER_RESOLUTION:
        flags["scale"] = f"Its pixels are {coarser:.2g} times as large as the training images'."
    return flags


def confidence_flags(model: "ObjectModel", candidates: Detections) -> dict[str, str]:
    """A sentence on `confidence`, if far more candidates than usual just miss the threshold."""
    by_class = candidates.rows_by_class() or {model.class_names[0]: np.ones(len(candidates), bool)}
    found = near = expected = 0.0
    for name, rows in by_class.items():
        own, confidence = model.of_class(name), candidates.confidence[rows]
        low = max(own.threshold / 2, min(own.threshold, WEAKEST))
        considered = np.sum(confidence >= low)
        found += np.sum(confidence >= own.threshold)
        near += np.sum((confidence >= low) & (confidence < own.threshold))
        expected += considered * _usual_doubt(own.held_out, low, own.threshold)
    total = found + near
    chance = math.sqrt(max(1, expected * (1 - expected / max(1, total))))
    if near <= expected + _MORE_DOUBT * total + _DEVIATIONS * chance:
        return {}
    counts = f"{near:,.0f} places just miss the threshold, and {found:,.0f} reach it"
    return {"confidence": f"The model is unusually unsure: {counts}."}


def _usual_doubt(held_out: HeldOut | None, low: float, threshold: float) -> float:
    """Of the held-out candidates from `low` up, the share that missed the threshold."""
    if held_out is None or not len(held_out.thresholds):
        return _USUAL_DOUBT
    order = np.argsort(held_out.thresholds)
    per_object = held_out.recall / held_out.precision.clip(1e-9)  # detections for each true object
    considered, found = np.interp([low, threshold], held_out.thresholds[order], per_object[order])
    return 1 - found / considered if considered else _USUAL_DOUBT
