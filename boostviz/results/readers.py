"""Reading a table of points back as detections."""

from pathlib import Path

from boostviz.data.annotation_files.points_csv import read_scored_points
from boostviz.results.table import Detections


def load_frames(path: str | Path) -> dict[int | None, Detections]:
    """A table's objects by frame, best first. Without a frame column, the one key is None."""
    frames = {}
    for frame, (centres, confidence, classes) in read_scored_points(path).items():
        frames[frame] = Detections(centres, confidence, {"class": classes} if classes.any() else {})
    return frames
