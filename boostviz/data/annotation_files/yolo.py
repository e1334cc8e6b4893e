"""YOLO text: a class number and a box or polygon a line, as fractions of the image."""

from pathlib import Path

import numpy as np

from boostviz.data.files.reading import read_text
from boostviz.data.image import Image
from boostviz.data.marks import MarkList, box_mark, outline_mark
from boostviz.errors import BoostvizError


def _class_names(path: Path) -> list[str]:
    """From `classes.txt` or a `.names` file, beside the labels or up to two folders above."""
    for folder in path.absolute().parents[:3]:
        for listing in (*folder.glob("classes.txt"), *sorted(folder.glob("*.names"))):
            return [line.strip() for line in read_text(listing).splitlines()]
    return []


def named_images(path: Path) -> list[str]:
    return []


def read_marks(path: Path, image: Image) -> MarkList:
    names, marks = _class_names(path), []
    height, width = image.shape
    for number, line in enumerate(read_text(path).splitlines(), 1):
        values = np.array(line.partition("#")[0].replace(",", ".").split(), float)
        if not len(values):
            continue
        is_box = len(values) in (5, 6)  # predictions end in a confidence
        fractions = values[1:5] if is_box else values[1:]
        well_formed = (is_box or (len(values) >= 7 and len(values) % 2)) and values[0] >= 0
        if not well_formed or values[0] % 1 or not (np.abs(fractions - 0.5) <= 1).all():
            raise BoostvizError(
                f"{path}, line {number}: is not a YOLO class and box in fractions of the image. "
                "For points in pixels, put the line x,y first."
            )
        kind = int(values[0])
        label = names[kind] if kind < len(names) else str(kind)
        pairs = fractions.reshape(-1, 2) * (width, height)
        if is_box:
            marks.append(box_mark(label, *pairs[0] - pairs[1] / 2, *pairs[0] + pairs[1] / 2))
        else:
            marks.append(outline_mark(label, [[pairs[:, ::-1] - 0.5]]))
    return MarkList(marks)
