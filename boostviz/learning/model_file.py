"""The model file: a zip of `model.json` and the raw arrays that it refers to."""

import json
import math
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from boostviz.data.files.atomic import atomic_write
from boostviz.data.files.reading import brief
from boostviz.errors import BoostvizError

# Plain JSON values, with numpy arrays anywhere among them.
Stored = dict[str, Any]
Built = TypeVar("Built")

FORMAT_VERSION = 5
MAX_JSON_BYTES = 32 * 2**20
MAX_ARRAY_BYTES = 256 * 2**20

_INDEX, _ARRAYS = "model.json", "arrays.bin"
_DTYPES = ("|u1", "<i4", "<i8", "<f2", "<f4", "<f8")
_LARGEST_NUMBER = 1e9
# What zipfile, json, numpy and pydantic raise on content of the wrong form.
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, RuntimeError,
    ValueError, LookupError, TypeError, AttributeError, OverflowError,
)  # fmt: skip


def write_model_file(path: str | Path, stored: Stored) -> None:
    arrays = bytearray()

    def refer(array: np.ndarray) -> Stored:
        require(array.dtype.str in _DTYPES, f"{array.dtype} cannot be stored")
        reference = {"$array": len(arrays), "dtype": array.dtype.str, "shape": array.shape}
        arrays.extend(array.tobytes())
        return reference

    index = json.dumps({"format": "boostviz", "version": FORMAT_VERSION, **stored}, default=refer)
    with atomic_write(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        # ZipInfo's fixed date makes equal models equal files.
        archive.writestr(zipfile.ZipInfo(_INDEX), index, zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo(_ARRAYS), bytes(arrays), zipfile.ZIP_DEFLATED)


def read_model_file(path: str | Path, build: Callable[[Stored], Built]) -> Built:
    """`build` of the file's content. Whatever is wrong with either becomes one clear error."""
    try:
        with zipfile.ZipFile(path) as archive:
            index = _member(archive, _INDEX, MAX_JSON_BYTES)
            arrays = _member(archive, _ARRAYS, MAX_ARRAY_BYTES)
        header = json.loads(index)
        require(header["format"] == "boostviz", "it is another program's file")
        if header["version"] > FORMAT_VERSION:
            raise BoostvizError("it was saved by a newer boostviz. Upgrade boostviz to open it.")
        return build(_migrated(json.loads(index, object_hook=_array_reader(arrays))))
    except BoostvizError as error:
        raise BoostvizError(f"{path}: {error}") from None
    except OSError as error:
        cause = error.strerror or "unreadable"
        raise BoostvizError(f"{path}: cannot read the model ({cause}). Check the path.") from None
    except _DAMAGE as error:
        cause = brief(error)
        raise BoostvizError(
            f"{path}: not a boostviz model, or damaged ({cause}). Use another copy, or retrain."
        ) from None


def _migrated(stored: Stored) -> Stored:
    """The content of a file of any format, as the newest format has it."""
    if stored["version"] == 1:
        stored["settings"]["brightness"] = "auto"
        stored["brightness"] = None  # so each image sets its own black and white
        stored["pages_as_channels"] = False
        stored["readouts"], stored["mark_confidences"] = {}, []
        stored.setdefault("pixel_size", None)  # only object models had one
    if stored["version"] < 3:
        if stored["task"] == "objects" and "features_per_tree" in stored["settings"]:
            stored["settings"]["rejection"] = "late"
            stored["scorer"]["maker"] = {"alternates": False}
        stored |= dict.fromkeys(("thickness", "channel_choice", "outliner", "looks", "regions"))
    if stored["version"] < 4:
        for group in stored.get("groups", ()):
            length = group["finder"]["settings"]["size"]
            group["naming_scale"] = min(max(length, 16), 24) / length
            group["trust"] = 1 / 3 if group["verifies"] else 1
    if stored["version"] < 5:
        stored["is_continued"] = "start" in stored.get("train_options", ())
        for group in stored.get("groups", ()):
            group.setdefault("is_size_rough", False)
            for part in (group["finder"], *group["namers"]):
                part["is_continued"] = False
        for finder in [group["finder"] for group in stored.get("groups", ())] or [stored]:
            if stored["task"] == "objects" and "features_per_tree" in finder["settings"]:
                finder["scorer"]["maker"]["is_halved"] = False
    return stored


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def stored_number(
    value: Any, low: float = -_LARGEST_NUMBER, high: float = _LARGEST_NUMBER
) -> float:
    require(isinstance(value, int | float) and low <= value <= high, "a number is out of range")
    return float(value)


def stored_array(
    value: Any,
    dtype: type,
    shape: tuple[int | None, ...],
    low: float = -_LARGEST_NUMBER,
    high: float = _LARGEST_NUMBER,
) -> np.ndarray:
    """`value`, if it is an array of this type, shape (None is any length) and range."""
    require(isinstance(value, np.ndarray) and value.dtype == dtype, "an array has the wrong type")
    fits = all(wanted in (None, found) for wanted, found in zip(shape, value.shape, strict=True))
    require(fits, "an array has the wrong shape")
    in_range = not value.size or low <= float(value.min()) <= float(value.max()) <= high
    require(in_range, "an array is out of range")
    return np.asarray(value)


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    entry = archive.getinfo(name)
    require(entry.file_size <= limit, f"{name} is over the limit of {limit >> 20} MB")
    require(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "odd compression")
    with archive.open(entry) as member:
        return member.read(entry.file_size)


def _array_reader(arrays: bytes) -> Callable[[Stored], Any]:
    unclaimed = len(arrays)

    def resolve(entry: Stored) -> Any:
        nonlocal unclaimed
        if "$array" not in entry:
            return entry
        shape = entry["shape"]
        require(entry["dtype"] in _DTYPES, "an array has an unknown type")
        require(len(shape) <= 8, "an array has too many axes")
        require(all(isinstance(n, int) and 0 <= n <= len(arrays) for n in shape), "odd array shape")
        array = np.frombuffer(arrays, entry["dtype"], math.prod(shape), entry["$array"])
        unclaimed -= array.nbytes
        require(unclaimed >= 0, "arrays overlap")
        return array.reshape(shape).copy()

    return resolve
