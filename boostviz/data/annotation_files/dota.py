"""DOTA text: a turned box a line, as four corners in pixels, a class and a difficulty."""

import re
from pathlib import Path

import numpy as np
import shapely

from boostviz.data.files.reading import read_text
from boostviz.data.image import Image
from boostviz.data.marks import MarkList, from_corner, outline_mark

START = re.compile(r"\s*(imagesource:|gsd:|(-?[\d.]+[ \t]+){8}[^\W\d])")


def named_images(path: Path) -> dict[str, str]:
    return {}


def read_marks(path: Path, image: Image) -> MarkList:
    marks = []
    for words in map(str.split, read_text(path).splitlines()):
        if words and ":" not in words[0]:  # the header has lines such as gsd:0.25
            corners = from_corner(np.array(words[:8], float).reshape(4, 2))
            mark = outline_mark(words[8], shapely.Polygon(corners))
            marks.append(mark._replace(outline=None))  # a box does not outline its object
    return MarkList(marks)
