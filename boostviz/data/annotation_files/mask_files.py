"""The values in a mask file, before any meaning is given to them."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from boostviz.data.annotation_files.label_png import NOTE_KEY, read_sparse, write_label_png
from boostviz.data.annotations import ObjectAnnotation, as_points, masks
from boostviz.data.annotations.masks import LABEL_COLOURS, Mask, new_mask, painted_blocks
from boostviz.data.files.reading import check_exists, check_shape, reading
from boostviz.data.image import Image
from boostviz.data.image.pixels import PalettePixels
from boostviz.data.image_files import IMAGE_FORMATS, load_frame, load_planes
from boostviz.data.image_files.pictures import decode_picture, open_picture
from boostviz.errors import BoostvizError, plural
from boostviz.window import Window

FORMAT_VERSION = 1
Content = Literal["objects", "boundaries", "regions"]

_LABEL_OF_COLOUR = {0: 0} | {int(code[1:], 16): int(label) for label, code in LABEL_COLOURS.items()}


@dataclass(frozen=True, eq=False)
class StoredMask:
    """A mask as its file has it. With `coloured`, the values are colours, as 0xRRGGBB.

    Only boostviz's own files state their `content`, `complete`, `size`, `regions`, `predicted` and
    `paint_classes`.
    """

    path: Path
    values: Mask
    content: Content | None = None
    complete: bool = False
    size: float | None = None
    coloured: bool = False
    regions: tuple[np.ndarray, ...] = ()  # that are complete
    predicted: bool = False  # by a detector, and so not to be taken for the truth
    no_data: float | None = None
    image: Image | None = None  # that it marks
    paint_classes: Mapping[int, str] = field(default_factory=dict)

    @cached_property
    def counts(self) -> dict[int, int]:
        """Pixels of each value present, in order of value."""
        counts: dict[int, int] = {}
        for _, block in painted_blocks(self.values):
            for value, count in zip(*np.unique(block[block != 0], return_counts=True), strict=True):
                counts[int(value)] = counts.get(int(value), 0) + int(count)
        zeros = self.values.shape[0] * self.values.shape[1] - sum(counts.values())
        return dict(sorted((counts | ({0: zeros} if zeros else {})).items()))

    def without(self, void: Collection[int]) -> "StoredMask":
        """With 0 in place of these values."""
        if not void:
            return self
        dense = isinstance(self.values, np.ndarray)
        values = np.zeros_like(self.values) if dense else new_mask(self.values.shape, sparse=True)
        for window, block in painted_blocks(self.values):
            values[window.slices] = np.where(np.isin(block, list(void)), 0, block)
        return replace(self, values=values)

    def is_chosen_by(self, classes: Collection[str]) -> bool:
        """Whether `classes` picks values of this mask, and not names of marks in other files."""
        if self.content:
            return bool(self.paint_classes)
        return any(name.isdecimal() or name.startswith("#") for name in classes)

    @property
    def class_names(self) -> list[str]:
        """What `classes` can choose from."""
        return list(self.paint_classes.values() if self.content else map(self.name, self.counts))

    def name(self, value: int) -> str:
        return f"#{value:06x}" if self.coloured else str(value)


def save_mask(
    path: str | Path,
    mask: Mask,
    complete: bool,
    content: Content = "objects",
    size: float | None = None,
    regions: Sequence[np.ndarray] = (),
    predicted: bool = False,
    paint_classes: Mapping[int, str] | None = None,
) -> None:
    """Write a palette PNG that says what it holds, and whether it or which regions are complete."""
    note: dict[str, Any] = {
        "version": FORMAT_VERSION,
        "content": content,
        "complete": bool(complete),
    }
    if predicted:
        note["predicted"] = True
    if paint_classes:
        note["classes"] = dict(paint_classes)
    if regions:
        note["complete_regions"] = [region[:, ::-1].tolist() for region in regions]
    write_label_png(Path(path), mask, note | ({"size": float(size)} if size else {}))


def save_paint(path: Path, paint: ObjectAnnotation, content: Content) -> None:
    """Write an annotation's mask with all that the annotation says of it."""
    facts = paint.complete, content, paint.size, paint.complete_regions
    save_mask(path, paint.mask, *facts, paint_classes=paint.paint_classes)


def load_mask(path: str | Path, image: Image | None = None) -> StoredMask:
    """A mask's values; sparse if it is huge. Its size is checked against `image` first."""
    path = Path(path)
    check_exists(path)
    with reading(path, "a mask"):
        is_picture = IMAGE_FORMATS.get(path.suffix.lower()) == "pictures"
        stored = (_from_picture if is_picture else _from_planes)(path, image)
    return stored if image and image.path == path else replace(stored, image=image)


def stated_content(path: Path) -> Content | None:
    """What a PNG that boostviz wrote holds."""
    with reading(path, "a mask"), open_picture(path) as picture:
        return _note(picture.info, path).get("content")


def _note(info: dict[Any, Any], path: Path) -> dict[str, Any]:
    if NOTE_KEY not in info:
        return {}
    note = json.loads(info[NOTE_KEY])
    if note["version"] > FORMAT_VERSION:
        raise BoostvizError(f"{path}: was written by a newer boostviz. Upgrade to open it.")
    size = float(note["size"]) if note.get("size") else None
    regions = tuple(as_points(region)[:, ::-1] for region in note.get("complete_regions", ()))
    flags = {name: note.get(name) is True for name in ("complete", "predicted")}
    classes = {int(value): str(name) for value, name in note.get("classes", {}).items()}
    facts = {"content": note["content"], "size": size, "regions": regions}
    return facts | flags | {"paint_classes": classes}


def _check_size(path: Path, shape: tuple[int, ...], image: Image | None) -> None:
    if image is not None:
        check_shape(path, shape[:2], image.shape, str(image))


def _from_picture(path: Path, image: Image | None) -> StoredMask:
    with open_picture(path) as picture:
        shape, note = picture.size[::-1], _note(picture.info, path)
        plain = picture.format == "PNG" and picture.tile[0].args in ("L", "P")
        if shape[0] * shape[1] > masks.DENSE_AREA and plain and not picture.info.get("interlace"):
            _check_size(path, shape, image)
            return StoredMask(path, read_sparse(path, shape), **note)
    values, palette = decode_picture(path, indices=True)
    _check_size(path, values.shape, image)
    if note and palette is not None:
        return StoredMask(path, values[..., 0].copy(), **note)
    return _from_bands(path, values, palette)


def _from_planes(path: Path, image: Image | None) -> StoredMask:
    frame = image.frame if image else None
    plane = load_planes(path)[0] if frame is None else load_frame(path, frame)
    if plane is None or plane.frame != frame:
        count = len(load_planes(path))
        raise BoostvizError(
            f"{path}: has {plural(count, 'plane')}. Give one for each of the image's."
        )
    pixels, palette = plane.pixels, None
    if isinstance(pixels, PalettePixels):
        colours = pixels.colours if pixels.colours.max() < 256 else pixels.colours >> 8
        pixels, palette = pixels.indices, colours[:, :3] if colours.shape[1] >= 3 else None
    _check_size(path, pixels.shape, image)
    whole = Window.whole(pixels.shape)
    if whole.area <= masks.DENSE_AREA:
        return replace(_from_bands(path, pixels.read(whole), palette), no_data=plane.no_data)
    mask = new_mask(whole.shape)
    for window in masks.aligned_windows(whole.shape, 4 * masks.TILE):
        block = _whole_numbers(pixels.read(window)[..., :3]).max(axis=2)
        if block.any():
            mask[window.slices] = block if block.itemsize == 1 else block.clip(0, 255)
    return StoredMask(path, mask, no_data=plane.no_data and min(plane.no_data, 255))


def _whole_numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, nan=-1, posinf=-1, neginf=-1).clip(-1)  # no data
        if (values % 1).any():
            raise ValueError("it holds fractions, and a mask holds whole numbers")
        return values.astype(np.int64)
    return values.astype(np.uint8) if values.dtype.kind == "b" else values


def _codes(colours: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(colours.astype(np.int32), -1, 0)
    return red << 16 | green << 8 | blue


def _from_bands(path: Path, bands: np.ndarray, palette: np.ndarray | None) -> StoredMask:
    """One value a pixel, whether the file has greys, palette indices or colours."""
    bands = _whole_numbers(bands)
    indices = None
    if palette is not None:
        indices, bands = bands[..., 0], palette.take(bands[..., 0], axis=0, mode="clip")
    if bands.shape[2] in (2, 4):
        shown, bands = bands[..., -1:] != 0, bands[..., :-1]
        bands = bands * shown if (bands * shown).any() or shown.all() else shown.astype(np.uint8)
    if (bands == bands[..., :1]).all():
        return StoredMask(path, bands[..., 0].copy())
    if bands.shape[2] != 3:
        raise ValueError(f"it has {bands.shape[2]} bands")
    codes = _codes(bands if bands.max() < 256 else bands >> 8)
    if np.isin(codes, list(_LABEL_OF_COLOUR)).all():  # boostviz's own, saved again by an editor
        labels = sum((codes == code) * np.uint8(label) for code, label in _LABEL_OF_COLOUR.items())
        return StoredMask(path, labels, "objects")
    if indices is not None and not indices[codes == 0].any():
        return StoredMask(path, indices.copy())
    return StoredMask(path, codes, coloured=True)
