"""What the columns of a table of marks mean, in each tool's own words and conventions."""

import re
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from boostviz.data.annotation_files.planes import FRAME
from boostviz.data.files.tables import unescaped
from boostviz.data.files.text_tables import column_key, read_text_table
from boostviz.data.image.calibration import metres_in
from boostviz.errors import BoostvizError

_POINT_NAMES = (
    *("{}", "{}m", "centroid{}", "center{}", "centre{}", "{}center", "{}centre", "position{}"),
    *("pos{}", "{}pos", "{}coord", "{}coordinate", "locationcenter{}"),
)
_ILASTIK_CENTRES = ("centeroftheobject", "objectcenter", "regioncenter")
_ILASTIK_BOX = [f"boundingbox{end}{axis}" for end in ("minimum", "maximum") for axis in "01"]
# Column keys as (x, y), as (left, top, right, bottom), or for a geometry written as WKT.
_COORDINATES = [
    *((name.format("x"), name.format("y")) for name in _POINT_NAMES),
    ("column", "row"),
    ("col", "row"),
    *((f"{name}0", f"{name}1") for name in _ILASTIK_CENTRES),
    ("xmin", "ymin", "xmax", "ymax"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
    ("geometry",),
    ("wkt",),
]
_UNITS = ("\u03bcm", "um", "micron", "microns", "micrometers", "nm", "mm")
_WANTED = "x and y cannot be told. Put a line that names the columns, such as x,y, above pixels."

_IMAGE_KEYS = ("imagepath", "image", "imagename", "filename", "file", "imagefile", "imagefilename")
_CLASS_KEYS = ("class", "classname", "classification", "category", "label", "predictedclass")
_CLASS_KEY = re.compile(r"(?!object|shape|file|image).*(class|type|category|label|species)(id)?")
_WORDED_CLASS_KEYS = ("kind", "phenotype", "taxon", "population", "group")
_SCORE_KEYS = ("confidence", "score", "scores", "probability", "prob", "conf")
_YES, _NO = {"yes", "true", "1", "1.0"}, {"no", "false", "0", "0.0"}
# For the columns in which a tool gives its verdict on a row, the values that reject it.
_REJECTIONS = dict.fromkeys(("isvalid", "valid", "accepted", "keep", "include", "included"), _NO)
_REJECTIONS |= dict.fromkeys(("rejected", "invalid", "deleted", "exclude", "excluded"), _YES)


def _array_axes(keys: list[str]) -> list[int]:
    """napari's `axis-N` or scikit-image's `centroid-N` columns. The last two are y and x."""
    found = sorted(key for key in keys if re.fullmatch(r"(axis|centroid)\d", key))
    return [keys.index(key) for key in found]


def _coordinates(keys: list[str]) -> list[int]:
    if len(axes := _array_axes(keys)) >= 2:
        return [axes[-1], axes[-2]]
    options = ([name + unit for name in names] for unit in ("", *_UNITS) for names in _COORDINATES)
    return [keys.index(key) for key in next((own for own in options if {*own} <= {*keys}), ())]


class MarkTable:
    """A table with a row for each mark. Its properties give a value for each row."""

    def __init__(self, path: Path) -> None:
        self.text = text = read_text_table(path, _coordinates, _WANTED)
        self.keys = keys = [column_key(title) for title in text.titles]
        self.coordinates = _coordinates(keys)
        for column in self.coordinates:
            text.column(keys[column])  # refuses a name that is there twice
        x_key, x_title = keys[self.coordinates[0]], text.titles[self.coordinates[0]]
        # ImageJ's X and Y are a centre, and its BX and BY the corner.
        if x_key == "x" and {"width", "height"} <= set(keys) and "bx" not in keys:
            raise BoostvizError(
                f"{path}: cannot tell whether x,y is each box's centre or its corner. "
                "Give xmin,ymin,xmax,ymax, or centres without width and height."
            )
        self.image_column = text.column(*_IMAGE_KEYS)
        unit = next((unit for unit in _UNITS if x_key.endswith(unit)), "")
        self.unit = metres_in(unit)  # in metres, if the column's title states one
        self.is_own = "complete" in keys
        self.is_own_result = keys[:3] == ["x", "y", "confidence"]
        measured = not keys[0] or bool({"Area", "Mean", "Slice"} & {*text.titles})
        self.is_imagej = x_title in ("X", "XM") and measured and "isvalid" not in keys  # OpenCFU
        self.is_qupath = x_title.startswith("Centroid X") or (
            path.name.endswith("-points.tsv")
            or ("color" in keys and text.delimiter == "\t" and keys[:2] == ["x", "y"])
        )
        # ImageJ's Cell Counter, with its `Z-pos`, gives X and Y in pixels and then in units.
        self.is_in_pixels = self.is_own or self.is_own_result or {"cpos", "zpos"} <= set(keys)
        self.is_in_pixels |= x_key.removesuffix("0") in _ILASTIK_CENTRES
        self.is_in_pixels |= re.search("px|pix", x_title, re.IGNORECASE) is not None

    def texts(self, *keys: str) -> list[str]:
        return self.text.texts(self.text.column(*keys))

    def numbers(self, *keys: str) -> np.ndarray | None:
        """The first of these columns, or None if there is none or it is blank."""
        column = self.text.column(*keys)
        if column is None or not any(self.text.texts(column)):
            return None
        return self.text.numbers([column])[:, 0]

    @cached_property
    def lengths(self) -> np.ndarray:
        """Each object's length or NaN: from ilastik's boxes, or as boostviz's own tables say."""
        if {*_ILASTIK_BOX} <= {*self.keys}:
            edges = self.text.numbers([self.keys.index(key) for key in _ILASTIK_BOX])
            return (edges[:, 2:] - edges[:, :2]).max(axis=1).clip(1)
        if not self.is_own:
            return np.full(len(self.text), np.nan)
        usual, own = self.numbers("size"), self.text.optional_numbers("length")
        return np.where(np.isnan(own), np.nan if usual is None else usual, own)

    @cached_property
    def complete(self) -> bool:
        said = {text.casefold() for text in self.texts("complete")} - {""}
        return not self.is_own or (bool(said) and said <= _YES)

    @cached_property
    def scores(self) -> np.ndarray | None:
        return self.numbers(*_SCORE_KEYS)

    @cached_property
    def predicted(self) -> bool:
        """Whether a detector wrote it. People leave a score blank, or give a whole grade."""
        fraction = re.compile(r"\d*[.,]\d*[1-9].*|\d.*(%|e-\d+)")
        return self.is_own_result or any(map(fraction.fullmatch, self.texts(*_SCORE_KEYS)))

    @cached_property
    def accepted(self) -> np.ndarray:
        """False for the rows that the tool rejected, and for QuPath's parents of detections."""
        accepted = np.ones(len(self.text), bool)
        for key in _REJECTIONS.keys() & self.keys:
            accepted[[text.casefold() in _REJECTIONS[key] for text in self.texts(key)]] = False
        parents = np.isin(self.texts("objecttype"), ("Annotation", "TMA core", "Image"))
        return accepted if parents.all() else accepted & ~parents

    @cached_property
    def corner_offsets(self) -> np.ndarray:
        """0.5 where a point counts from the image's corner, and 0 where from a pixel's centre."""
        offsets = np.full(len(self.text), 0.5 * self.is_qupath)
        if self.is_imagej:  # centroids count from the corner, and clicks, which have no area, not
            areas = self.numbers("area")
            offsets += 0.5 * ("xm" in self.keys if areas is None else areas > 0)
        return offsets

    @cached_property
    def positions(self) -> dict[str, np.ndarray]:
        """Where each row lies along the axes of a stack, counted from 0."""
        if axes := _array_axes(self.keys):
            given = {self.keys[column]: self.numbers(self.keys[column]) for column in axes[:-2]}
        elif self.is_imagej:  # Cell Counter's Slice runs through the channels too
            both = {"T": self.numbers("tpos", "frame"), "Z": self.numbers("zpos", "slice")}
            given = {name: own - 1 for name, own in both.items() if own is not None}
        else:
            stem = self.keys[self.coordinates[0]]
            depth = self.numbers("z", "zindex", "plane", *_z_for(stem))
            if depth is None and (depth := self.numbers("slice")) is not None:
                depth = depth - 1
            times = self.numbers("frame", "t", "timestep", "timeindex")
            given = {FRAME if depth is None and "frame" in self.keys else "T": times, "Z": depth}
            if self.is_qupath:  # it leaves out a column that is 0 throughout
                zeros = np.zeros(len(self.text))
                given = {name: zeros if own is None else own for name, own in given.items()}
        return {name: own.round() for name, own in given.items() if own is not None}

    @cached_property
    def classes(self) -> list[tuple[str, tuple[str, ...]]]:
        """Each row's class, and the words in its other columns, any of which may be one too."""
        taken = {*self.coordinates, self.image_column, self.text.column("complete")}
        # ImageJ's Label is the window's title, and scikit-image's the object's own number.
        if self.is_imagej or "centroid0" in self.keys:
            taken.add(self.text.column("label"))
        others = [k for k in range(len(self.keys)) if k not in taken]
        worded = [k for k in others if any(cell[:1].isalpha() for cell in self.text.texts(k, 100))]
        named = [k for key in _CLASS_KEYS for k in others if self.keys[k] == key]
        named += [k for k in others if _CLASS_KEY.fullmatch(self.keys[k])]
        named += [k for k in worded if self.keys[k] in _WORDED_CLASS_KEYS]
        named = [k for k in named if not _are_numbering(self.text.texts(k))]
        labels = self.text.texts(next((k for k in named if self.keys[k] != "shapetype"), None))
        labels = list(map(cache(unescaped), labels))
        if "predictedclass" in self.keys:  # ilastik's User Label is 0 where the user gave none
            given = zip(self.texts("userlabel"), labels, strict=True)
            return [(label if own in ("", "0", "None") else own, ()) for own, label in given]
        if self.is_own:  # `label` tells objects from confusers
            roles = ("" if role == "object" else role for role in self.texts("label"))
            names = labels if "class" in self.keys else [""] * len(labels)
            return [(name or role, ()) for name, role in zip(names, roles, strict=True)]
        aliases = map(self.text.texts, others if len(others) == 1 else worded)
        rows = zip(labels, *aliases, strict=True)
        return list(map(cache(lambda row: (row[0], row[1:])), rows))  # equal rows share one entry


def _are_numbering(texts: list[str]) -> bool:
    """Whether a column gives each object a number of its own, as a label image does."""
    return len(texts) > 4 and all(map(str.isdecimal, texts)) and len(set(texts)) == len(texts)


def _z_for(x_key: str) -> list[str]:
    """The key of the depth that goes with an x in pixels, as `centroidz` does with `centroidx`."""
    if x_key.removesuffix("0") in _ILASTIK_CENTRES:
        return [f"{x_key[:-1]}2"]
    return [name.format("z") for name in _POINT_NAMES if name.format("x") == x_key]
