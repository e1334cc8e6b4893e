"""How the names of images are compared with what annotation files call them."""

import unicodedata
from collections.abc import Collection
from pathlib import Path, PureWindowsPath

from boostviz.data.image import Image
from boostviz.data.image_files import IMAGE_FORMATS
from boostviz.errors import BoostvizError


def name_key(name: str) -> str:
    """A file's name without folders, image suffix, letter case or macOS's split accents."""
    key = unicodedata.normalize("NFC", PureWindowsPath(name.strip()).name).casefold()
    stem, dot, suffix = key.rpartition(".")
    return (stem if dot + suffix in IMAGE_FORMATS else key).removesuffix(".ome")


class NameIndex:
    """The image names in a file that annotates several."""

    def __init__(self, names: Collection[str]) -> None:
        self._names: dict[str, list[str]] = {}
        for name in names:
            self._names.setdefault(name_key(name), []).append(name)

    def find(self, image: Image, source: Path) -> str:
        """What `source` calls the image."""
        path = image.path or Path(image.name)
        names = self._names.get(name_key(path.name), [])
        if len(names) > 1:  # the same name in several folders, or with several suffixes
            names = [name for name in names if _ends_with(path.absolute(), name)]
        if not names and len(self._names) == 1 and name_key(source.stem) == name_key(path.name):
            names = next(iter(self._names.values()))  # both files were renamed together
        if len(names) != 1:
            known = ", ".join(names[0] for names in list(self._names.values())[:3]) or "no image"
            raise BoostvizError(
                f"{source}: has no single entry for image {path.name}; it names {known}"
                f"{' and more' * (len(self._names) > 3)}. Use the file made for this image."
            )
        return names[0]


def _ends_with(path: Path, name: str) -> bool:
    parts = PureWindowsPath(name).parts
    return path.parts[-len(parts) :] == parts
