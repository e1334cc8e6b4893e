"""Saving layers as annotation files, in the coordinates of their own data.

Only names that end in `.boostviz.csv` or `.boostviz.png` come here, so that napari saves a plain
`.csv` in its own way.
"""

from pathlib import Path
from typing import Any

import numpy as np

from boostviz.data.annotation_files import save_annotation
from boostviz.data.annotations import Label, ObjectAnnotation
from boostviz.errors import BoostvizError
from boostviz.results.table import Detections


def write(path: str, layers: list[tuple[Any, dict[str, Any], str]]) -> list[str]:
    """A Points layer as `NAME.boostviz.csv`, a Labels layer as `NAME.boostviz.png`, or both."""
    stem, written = path.rpartition(".")[0], []
    for data, attributes, kind in layers:
        suffix, save = (".csv", _write_points) if kind == "points" else (".png", _write_paint)
        written.append(stem + suffix)
        save(stem + suffix, data, attributes)
    return written


def _write_points(path: str, data: np.ndarray, attributes: dict[str, Any]) -> None:
    """Detections as `x,y,confidence`, and any other points as marks that are not complete."""
    if data.shape[1] != 2:
        raise BoostvizError(f"{path}: the points are not 2-D. Use napari's own CSV writer.")
    features = attributes.get("features", {})
    if "confidence" in features:
        columns = {name: np.asarray(features[name]) for name in features if name != "confidence"}
        Detections(data, np.asarray(features["confidence"])).save(path, columns=columns)
    else:
        labels = np.asarray(features["label"] if "label" in features else [""] * len(data))
        confusers = labels == "confuser"
        save_annotation(path, ObjectAnnotation(None, data[~confusers], data[confusers]))


def _write_paint(path: str, data: Any, attributes: dict[str, Any]) -> None:
    """A mask that says that it is not complete, so that no unpainted object becomes background."""
    mask = np.asarray(data)
    if mask.ndim != 2 or not 0 <= mask.min() <= mask.max() <= max(Label):
        raise BoostvizError(f"{path}: {attributes.get('name')} is no 2-D mask of labels 0 to 3.")
    save_annotation(Path(path), ObjectAnnotation(mask.astype(np.uint8)))
