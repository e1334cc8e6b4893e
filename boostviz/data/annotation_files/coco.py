"""COCO JSON: boxes, polygons, keypoints and run-length masks.

Run lengths are unpacked here because pycocotools makes an array of the whole image for each object.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from boostviz.data.annotation_files.names import NameIndex
from boostviz.data.files.decoded import until_changed
from boostviz.data.files.reading import check_fits, check_shape, read_json
from boostviz.data.image import Image
from boostviz.data.marks import Mark, MarkList, box_mark, from_corner, outline_mark, pixel_mark
from boostviz.window import Window


class _Index(NamedTuple):
    images: dict[str, list[Any]]  # by file name; a stack has an entry for each frame
    names: NameIndex
    annotations: dict[str, list[Any]]  # by image id
    categories: dict[str, str]
    predicted: bool


def _id(value: object) -> str:
    return str(value).removesuffix(".0")


@until_changed
def _parse(path: Path) -> _Index:
    data = read_json(path)
    images, annotations = defaultdict(list), defaultdict(list)
    for entry in data["images"]:
        images[entry["file_name"]].append(entry)
    for entry in data["annotations"]:
        annotations[_id(entry["image_id"])].append(entry)
    named = (entry for entry in data.get("categories") or () if entry.get("name") is not None)
    categories = {_id(entry["id"]): str(entry["name"]).strip() for entry in named}
    predicted = any(float(entry.get("score") or 1) % 1 for entry in data["annotations"])
    return _Index(images, NameIndex(images), annotations, categories, predicted)


def named_images(path: Path) -> dict[str, str]:
    return dict.fromkeys(_parse(path).images, "")


def read_marks(path: Path, image: Image) -> MarkList:
    index = _parse(path)
    entries = index.images[index.names.find(image, path)]
    entries = [entry for entry in entries if image.frame in (None, entry.get("frame"))]
    if len(entries) != 1:
        raise ValueError(f"it has {len(entries)} entries for {image}")
    [entry] = entries
    if entry.get("height") and entry.get("width"):
        check_shape(path, (int(entry["height"]), int(entry["width"])), image.shape, str(image))
    marks = []
    for annotation in index.annotations.get(_id(entry["id"]), ()):
        category = _id(annotation.get("category_id", ""))
        mark = _mark(index.categories.get(category, category), annotation, image, path)
        is_crowd = annotation.get("iscrowd") in (1, "1")
        marks.append(mark._replace(centre=None, length=None) if is_crowd else mark)
    return MarkList(marks, predicted=index.predicted)


def _mark(label: str, annotation: Any, image: Image, path: Path) -> Mark:
    outline = annotation.get("segmentation") or []
    if isinstance(outline, dict):
        check_shape(path, tuple(map(int, outline["size"])), image.shape, str(image))
        window, pixels = _covered(outline["counts"], image.shape, path)
        if pixels.any():
            return pixel_mark(label, window, pixels)
    elif rings := [np.array(ring, float).reshape(-1, 2) for ring in outline if len(ring) >= 6]:
        return outline_mark(label, shapely.MultiPolygon([(from_corner(r), []) for r in rings]))
    if not annotation.get("bbox") and annotation.get("keypoints"):
        keypoints = np.reshape(annotation["keypoints"], (-1, 3))  # x, y and 0 if it is not marked
        x, y = np.average(keypoints[:, :2], axis=0, weights=keypoints[:, 2] > 0)
        return Mark(label, (y, x))
    left, top, width, height = map(float, annotation["bbox"])
    return box_mark(label, left, top, left + width, top + height)


def _covered(
    counts: str | list[int], shape: tuple[int, int], path: Path
) -> tuple[Window, np.ndarray]:
    """Runs go down the columns and alternate, starting with background."""
    height, width = shape
    runs = np.array(_unpack(counts) if isinstance(counts, str) else counts, np.int64)
    if not ((runs >= 0) & (runs <= height * width)).all() or runs.sum() != height * width:
        raise ValueError("a run-length mask does not cover its image")
    if not runs[1::2].any():
        return Window(0, 0, 0, 0), np.zeros((0, 0), bool)
    # Only the columns that the object touches are unpacked.
    ends = runs.cumsum()
    left, right = int(ends[0] // height), int(-(-ends[1::2][-1] // height))
    check_fits(path, (right - left) * height, "Outline single objects.")
    lengths = np.diff(ends.clip(left * height, right * height), prepend=left * height)
    pixels = np.repeat(np.arange(len(runs)) % 2 == 1, lengths).reshape(-1, height).T
    top, last = np.flatnonzero(pixels.any(axis=1))[[0, -1]].tolist()
    return Window(top, left, last + 1, right), pixels[top : last + 1].copy()


def _unpack(text: str) -> list[int]:
    """Five bits a character, low ones first; from the fourth on, runs are differences."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        code = ord(character) - 48
        value |= (code & 31) << shift
        shift += 5
        if shift > 60:
            raise ValueError("a run-length mask is garbled")
        if not code & 32:
            value -= 1 << shift if code & 16 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
