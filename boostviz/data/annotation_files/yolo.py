"""YOLO text: a class number and a box, polygon or pose a line, as fractions of the image."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from boostviz.data.files.decoded import until_changed
from boostviz.data.files.reading import UnknownFormatError, read_text, reading
from boostviz.data.image import Image
from boostviz.data.marks import Mark, MarkList, box_mark, from_corner, outline_mark
from boostviz.errors import BoostvizError

_SETTINGS_PATTERNS = ("data.yaml", "*.yaml", "*.yml", "classes.txt", "*.names", "*.labels")
_KEYPOINT_SLACK = 0.05  # of the image; a keypoint may lie a little outside its box


@until_changed
def _settings_files(folder: Path) -> list[Path]:
    return [path for pattern in _SETTINGS_PATTERNS for path in sorted(folder.glob(pattern))]


@until_changed
def _read_settings(path: Path) -> dict[str, Any]:
    import yaml

    with reading(path, "YOLO's settings"):
        if path.suffix not in (".yaml", ".yml"):
            return {"names": [line.strip() for line in read_text(path).splitlines()]}
        text = read_text(path)
        # Every value stays text, so that a class named `no` is not read as False.
        settings = yaml.load(text, yaml.BaseLoader) if "names" in text else None
    return settings if isinstance(settings, dict) and "names" in settings else {}


def read_settings(folder: Path) -> dict[str, Any]:
    """A folder's `data.yaml` or the like, or the `names` in its list of classes; otherwise {}."""
    return next(filter(None, map(_read_settings, _settings_files(folder))), {})


def named_images(path: Path) -> dict[str, str]:
    return {}


def _are_poses(rows: list[np.ndarray]) -> bool:
    """Whether the rows are boxes followed by keypoints, which can be as long as polygons are."""
    if len({len(row) for row in rows}) != 1 or len(rows[0]) < 7:
        return False
    table = np.array(rows)
    centres, sizes, rest = table[:, None, 1:3], table[:, None, 3:5], table[:, 5:]
    with_visibility = rest.shape[1] % 3 == 0 and np.isin(rest[:, 2::3], (0, 1, 2)).all()
    if not with_visibility and rest.shape[1] % 2:
        return False
    if with_visibility and (rest.shape[1] % 2 or (rest[:, 2::3] == 2).any()):
        return True
    keypoints = rest.reshape(len(rows), -1, 3 if with_visibility else 2)[..., :2]
    inside = (np.abs(keypoints - centres) <= sizes / 2 + _KEYPOINT_SLACK).all(axis=2)
    # Read as a polygon's second corner, the size would lie near the first.
    apart = (np.abs(sizes - centres) > sizes / 2 + _KEYPOINT_SLACK).any()
    return bool((inside | ~keypoints.any(axis=2)).all() and apart and sizes.all())


def read_marks(path: Path, image: Image) -> MarkList:
    settings = next(filter(None, map(read_settings, path.absolute().parents[:4])), {})
    names = settings.get("names", {})
    names = names if isinstance(names, dict) else {str(k): name for k, name in enumerate(names)}
    lines = enumerate(read_text(path).replace(",", ".").splitlines(), 1)
    rows = {k: np.array(words, float) for k, line in lines if (words := line.split("#")[0].split())}
    poses = "kpt_shape" in settings or _are_poses(list(rows.values()))
    marks: list[Mark] = []
    for number, values in rows.items():
        is_box = len(values) in (5, 6) or (poses and len(values) > 6)
        fractions = values[1:5] if is_box else values[1:]
        well_formed = (is_box or (len(values) >= 7 and len(values) % 2)) and values[0] >= 0
        if not well_formed or values[0] % 1 or not (np.abs(fractions - 0.5) <= 1).all():
            raise (BoostvizError if marks else UnknownFormatError)(
                f"{path}, line {number}: is not a YOLO class and box in fractions of the image. "
                "For points in pixels, put the line x,y first."
            )
        kind, pairs = str(int(values[0])), fractions.reshape(-1, 2) * image.shape[::-1]
        if is_box:
            mark = box_mark("", *pairs[0] - pairs[1] / 2, *pairs[0] + pairs[1] / 2)
        else:
            mark = outline_mark("", shapely.Polygon(from_corner(pairs)))
        marks.append(mark._replace(label=str(names.get(kind, kind)), aliases=(kind,)))
    # A sixth number is a detector's confidence, unless it is a tracker's whole number.
    return MarkList(marks, predicted=any(len(row) == 6 and row[5] % 1 for row in rows.values()))
