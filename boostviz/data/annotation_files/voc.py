"""Pascal VOC XML."""

from pathlib import Path
from xml.etree import ElementTree

from boostviz.data.files.reading import check_shape, read_bytes
from boostviz.data.image import Image
from boostviz.data.marks import MarkList, box_mark


def _root(path: Path) -> ElementTree.Element:
    root = ElementTree.fromstring(read_bytes(path).lstrip())
    if root.tag != "annotation":
        raise ValueError(f"Pascal VOC begins with <annotation>, not <{root.tag}>")
    return root


def _number(parent: ElementTree.Element, tag: str) -> float:
    text = parent.findtext(tag)
    if text is None:
        raise KeyError(tag)
    return float(text.replace(",", "."))


def named_images(path: Path) -> list[str]:
    return [element.text for element in _root(path).findall("filename") if element.text]


def read_marks(path: Path, image: Image) -> MarkList:
    root = _root(path)
    height, width = (int(float(root.findtext(f"size/{n}") or 0)) for n in ("height", "width"))
    if height and width:
        check_shape(path, (height, width), image.shape, str(image))
    return MarkList(
        [
            box_mark(
                (entry.findtext("name") or "").strip(),
                *(_number(entry, f"bndbox/{edge}") for edge in ("xmin", "ymin", "xmax", "ymax")),
            )
            for entry in root.findall("object")
        ]
    )
