"""The JSON file in which a project keeps one image's corrections. Places are x, y and then z."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from boostviz.data.annotations.corrections import Corrections
from boostviz.data.files.reading import read_bytes
from boostviz.data.project.json_files import Point, swapped
from boostviz.data.project.outline_files import StoredOutline, check_boxes

_POINT_LISTS = "added", "deleted", "moved"


class _OutlineEdits(BaseModel):
    drawn: list[StoredOutline] = []
    erased: list[StoredOutline] = []

    @classmethod
    def of(cls, corrections: Corrections) -> "_OutlineEdits":
        return _OutlineEdits(
            drawn=list(map(StoredOutline.of, corrections.drawn)),
            erased=list(map(StoredOutline.of, corrections.erased)),
        )

    def restored(self, path: Path) -> Corrections:
        check_boxes(path, (*self.drawn, *self.erased))
        return Corrections(
            drawn=tuple(map(StoredOutline.restored, self.drawn)),
            erased=tuple(map(StoredOutline.restored, self.erased)),
        )


class _CorrectionFile(_OutlineEdits):
    added: list[Point]
    deleted: list[Point]
    moved: list[tuple[Point, Point]]
    classes: list[tuple[Point, str]] = []
    regions: _OutlineEdits | None = None  # without it, the outlines above are of regions too
    volume: "_CorrectionFile | None" = None


def corrections_text(corrections: Corrections) -> str:
    return _stored(corrections).model_dump_json(exclude_none=True)


def _stored(corrections: Corrections) -> _CorrectionFile:
    lists = {name: swapped(getattr(corrections, name)).tolist() for name in _POINT_LISTS}
    return _CorrectionFile(
        **lists,
        classes=list(zip(swapped(corrections.named).tolist(), corrections.names, strict=True)),
        **dict(_OutlineEdits.of(corrections)),
        regions=_OutlineEdits.of(corrections.of_regions),
        volume=_stored(corrections.volume) if corrections.volume else None,
    )


def write_corrections(path: Path, corrections: Corrections) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(corrections_text(corrections).encode())


def read_corrections(path: Path) -> Corrections:
    return _restored(_CorrectionFile.model_validate_json(read_bytes(path)), path)


def _restored(stored: _CorrectionFile, path: Path) -> Corrections:
    lists = {name: getattr(stored, name) for name in _POINT_LISTS}
    lists["named"] = [place for place, _ in stored.classes]
    places: dict[str, Any] = {name: swapped(points) for name, points in lists.items() if points}
    return replace(
        stored.restored(path),
        **places,
        names=tuple(name for _, name in stored.classes),
        regions=(stored.regions or stored).restored(path) or None,
        volume=_restored(stored.volume, path) if stored.volume else None,
    )
