"""The XML marker files of ImageJ's Cell Counter."""

import html
import re
from pathlib import Path
from xml.etree import ElementTree

from boostviz.data.annotation_files.imagej_stacks import StackPosition, marks_on_plane
from boostviz.data.files.decoded import until_changed
from boostviz.data.files.reading import read_text
from boostviz.data.image import Image
from boostviz.data.marks import Mark, MarkList

ROOT = b"<CellCounter_Marker_File"
# Cell Counter writes what the user typed as it is, even a & or a <.
_TYPED = re.compile(r"(?<=<Name>).*?(?=</Name>)|(?<=<Image_Filename>).*?(?=</Image_Filename>)")


@until_changed
def _parse(path: Path) -> tuple[str, list[tuple[StackPosition, Mark]]]:
    """The title of the image, and the markers, whose x and y are those of a pixel."""
    text = _TYPED.sub(lambda m: html.escape(html.unescape(m[0])), read_text(path))
    root, placed = ElementTree.fromstring(text.lstrip()), []
    for counter in root.iter("Marker_Type"):
        number = counter.findtext("Type", "").strip()
        name = counter.findtext("Name", "").strip() or f"Type {number}"
        for marker in counter.iter("Marker"):
            x, y = (float(marker.findtext(f"Marker{axis}", "")) for axis in "XY")
            position = StackPosition(int(marker.findtext("MarkerZ", "0")))
            placed.append((position, Mark(name, (y, x), aliases=(number,))))
    return root.findtext("Image_Properties/Image_Filename", ""), placed


def named_images(path: Path) -> dict[str, str]:
    title, _ = _parse(path)
    return {title: ""} if title else {}


def read_marks(path: Path, image: Image) -> MarkList:
    return MarkList(marks_on_plane(_parse(path)[1], image, path))
