"""Pascal VOC XML."""

from pathlib import Path
from xml.etree import ElementTree

from boostviz.data.files.reading import UnknownFormatError, check_shape, read_bytes
from boostviz.data.image import Image
from boostviz.data.marks import MarkList, box_mark


def _root(path: Path) -> ElementTree.Element:
    root = ElementTree.fromstring(read_bytes(path).lstrip())
    if root.tag != "annotation":
        raise UnknownFormatError(
            f"{path}: is XML of an unsupported format, <{root.tag}>. "
            "Export the marks as Pascal VOC, or as a table of x,y."
        )
    return root


def _number(parent: ElementTree.Element, tag: str) -> float:
    text = parent.findtext(tag)
    if text is None:
        raise KeyError(tag)
    return float(text.replace(",", "."))


def named_images(path: Path) -> dict[str, str]:
    return {element.text: "" for element in _root(path).findall("filename") if element.text}


def read_marks(path: Path, image: Image) -> MarkList:
    root = _root(path)
    height, width = (int(float(root.findtext(f"size/{n}") or 0)) for n in ("height", "width"))
    if height and width:
        check_shape(path, (height, width), image.shape, str(image))
    entries = root.findall("object")
    boxes = [
        [_number(e, f"bndbox/{edge}") for edge in ("xmin", "ymin", "xmax", "ymax")] for e in entries
    ]
    # VOC gives a box's first and last pixel, counted from 1. A 0 shows a tool that gives edges.
    first = 1 if all(left >= 1 and top >= 1 for left, top, _, _ in boxes) else 0
    return MarkList(
        [
            box_mark((entry.findtext("name") or "").strip(), left - first, top - first, *far_corner)
            for entry, (left, top, *far_corner) in zip(entries, boxes, strict=True)
        ]
    )
