"""A project's `project.json`: which images it has, and which files hold their annotations."""

import json
import logging
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from boostviz.data.annotation_files.names import Role
from boostviz.data.image.volume import StackKind
from boostviz.data.project.commit import is_pending
from boostviz.errors import BoostvizError
from boostviz.settings import Task

FORMAT_VERSION = 3  # older versions only lack some fields, which have defaults
INDEX, BACKUP = "project.json", ".project.backup"
MAX_INDEX_BYTES = 64 * 2**20

_log = logging.getLogger(__name__)

# Names that cannot lead out of the project's folder.
_NAME = r"[^/\\:.\x00-\x1f][^/\\:\x00-\x1f]{0,200}"
Key = Annotated[str, StringConstraints(pattern=f"^{_NAME}$")]
OwnFile = Annotated[str, StringConstraints(pattern=f"^[a-z_]+/{_NAME}$")]
AnyPath = Annotated[str, StringConstraints(pattern=r"^[^\x00]+$", max_length=4_000)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class PartRecord(_Record):
    files: tuple[OwnFile, ...] = Field((), max_length=3)
    complete: bool = False
    size: float | None = Field(None, gt=0)
    complete_regions: list[list[tuple[float, float]]] = []  # polygons of x, y
    paint_classes: dict[int, str] = {}  # by value in its mask


class ImageRecord(_Record):
    key: Key  # the stem of its annotation files
    path: AnyPath  # relative to the project
    last_seen: AnyPath | None = None  # absolute, for a project that moves without its images
    frame: int | None = Field(None, ge=0)
    stack: StackKind | None = None
    role: Role = "train"
    marks: dict[str, PartRecord] = {}


class RunRecord(_Record):
    name: str
    model: OwnFile
    settings: dict[str, Any] = {}


class ClassRecord(_Record):
    name: str = Field(min_length=1)
    colour: str = Field(pattern="^#[0-9a-fA-F]{6}$")
    paint: int = Field(ge=1, le=255)  # its value in masks


class ProjectIndex(_Record):
    format: Literal["boostviz project"]
    version: int = Field(ge=1)
    revision: str  # new at every save, so that a window notices another's
    task: Task
    settings: dict[str, Any] = {}
    classes: tuple[ClassRecord, ...] = ()
    images: tuple[ImageRecord, ...] = ()
    runs: tuple[RunRecord, ...] = ()
    checks: tuple[dict[str, Any], ...] = ()
    filters: tuple[str, ...] = ()
    guesses_outlines: bool = False
    shown_channels: dict[str, bool] = {}


def is_project(path: str | Path) -> bool:
    """Whether this is a project's folder, or its index."""
    path = Path(path)
    if path.name == INDEX:
        path = path.parent
    return (path / INDEX).is_file() or (path / BACKUP).is_file() or is_pending(path)


def write_index(folder: Path, index: ProjectIndex) -> None:
    for name in (INDEX, BACKUP):
        (folder / name).write_bytes(index.model_dump_json(indent=1).encode())


def read_index(folder: Path) -> ProjectIndex:
    """The index or, if that is damaged or lost, its copy."""
    if not is_project(folder):
        raise BoostvizError(f"{folder}: is not a project, as it has no {INDEX}. Check the path.")
    causes: list[str] = []
    for name in (INDEX, BACKUP):
        try:
            index = _parse(folder / name)
            if causes:
                _log.warning("%s: is damaged or missing, so its copy was opened.", folder / INDEX)
            return index
        except ValidationError as error:
            problem = error.errors()[0]
            causes.append(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}")
        except (OSError, ValueError, RecursionError) as error:
            causes.append(str(error))
    raise BoostvizError(
        f"{folder / INDEX}: is damaged ({' '.join(causes[0].split())[:120]}), and so is its copy. "
        "The annotations in the folders beside it are ordinary files: open them with their images."
    )


def _parse(path: Path) -> ProjectIndex:
    if path.stat().st_size > MAX_INDEX_BYTES:
        raise ValueError(f"it is over the limit of {MAX_INDEX_BYTES >> 20} MB")
    content = json.loads(path.read_bytes())
    version = content.get("version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise BoostvizError(f"{path}: was saved by a newer boostviz. Upgrade boostviz to open it.")
    index = ProjectIndex.model_validate(content)
    index.model_dump_json()  # refuses what could not be saved again, such as broken Unicode
    if len({record.key.casefold() for record in index.images}) < len(index.images):
        raise ValueError("two images have the same key")
    return index
