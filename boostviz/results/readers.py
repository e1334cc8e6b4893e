"""Reading a table of points back as detections."""

from pathlib import Path

import numpy as np

from boostviz.data.annotation_files.points_csv import read_scored_points
from boostviz.results.table import Detections


def load_frames(path: str | Path) -> dict[int | None, Detections]:
    """A table's objects by frame, best first. Without a frame column, the one key is None."""
    frames = {}
    for frame, rows in read_scored_points(path).items():
        marks, confidence = zip(*rows, strict=True)
        classes = np.array([mark.label for mark in marks], object)
        columns = {"class": classes} if classes.any() else {}
        centres = np.array([mark.centre for mark in marks])
        frames[frame] = Detections(centres, np.array(confidence), columns)
    return frames
