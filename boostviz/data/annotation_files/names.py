"""How the names of images and splits are compared with what annotation files call them."""

import os
import re
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path, PureWindowsPath
from typing import Literal, TypeVar

from boostviz.data.image import Image
from boostviz.data.image_files import IMAGE_FORMATS
from boostviz.errors import BoostvizError, some_of

Role = Literal["train", "validate", "test"]
Name = TypeVar("Name", str, Path)

SPLIT_WORD = re.compile(
    r"(?<![a-z])(train(?:val|ing)?|val(?:id|idate|idation)?|test(?:ing)?)(?:set|[ab])?(?![a-z])"
)


def split_word(name: str) -> str:
    """The word in a name such as `instances_val2017` or `TestSet` that names one split, or ""."""
    words = set(SPLIT_WORD.findall(re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold()))
    return words.pop() if len(words) == 1 else ""


def split_role(name: str) -> Role | None:
    """What the images of a split are for, if its name says."""
    roles: dict[str, Role] = {"tra": "train", "val": "validate", "tes": "test"}
    return roles.get(split_word(name)[:3])


def name_key(name: str) -> str:
    """A file's name without folders, image suffix, letter case or macOS's split accents."""
    key = unicodedata.normalize("NFC", PureWindowsPath(name.strip()).name).casefold()
    stem, dot, suffix = key.rpartition(".")
    return (stem if dot + suffix in IMAGE_FORMATS else key).removesuffix(".ome")


def closest_paths(target: str | Path, paths: Iterable[Name]) -> list[Name]:
    """Those of `paths` that have the most in common with `target`, going back from their ends."""

    def backwards(path: str | Path) -> tuple[str, ...]:
        return PureWindowsPath(str(path).casefold()).parts[::-1]

    shared = {p: len(os.path.commonprefix([backwards(target), backwards(p)])) for p in paths}
    most = max(shared.values(), default=0)
    return [path for path, count in shared.items() if count == most]


class NameIndex:
    """The image names in a file that annotates several."""

    def __init__(self, names: Collection[str]) -> None:
        self._names: dict[str, list[str]] = {}
        for name in names:
            self._names.setdefault(name_key(name), []).append(name)

    def find(self, image: Image, source: Path) -> str:
        """What `source` calls the image."""
        path = image.path or Path(image.name)
        # The same name may be there for several folders, or with several suffixes.
        names = closest_paths(path.absolute(), self._names.get(name_key(path.name), []))
        if not names and len(self._names) == 1 and name_key(source.stem) == name_key(path.name):
            names = next(iter(self._names.values()))  # both files were renamed together
        if len(names) != 1:
            known = some_of([names[0] for names in self._names.values()], 3) or "no image"
            raise BoostvizError(
                f"{source}: has no single entry for image {path.name}; it names {known}. "
                "Use the file made for this image."
            )
        return names[0]
