"""Saving a window's work after every change, and finding it again after a crash."""

import os
import secrets
import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_data_path

from boostviz.data.project import Project
from boostviz.data.project_folder import ProjectFolder, is_project, load_project
from boostviz.errors import BoostvizError

# Marks an autosave whose work is safe in a project. It stays until its window closes, as marks
# and models that were not loaded yet are still read from it.
_SUPERSEDED = ".superseded"


def recovery_root() -> Path:
    chosen = os.environ.get("BOOSTVIZ_AUTOSAVE")
    return Path(chosen) if chosen else user_data_path("boostviz", appauthor=False) / "autosave"


@dataclass(frozen=True)
class Recovery:
    """Work that was never saved to a project. Its folder is a project like any other."""

    folder: Path
    saved_at: datetime
    image_names: tuple[str, ...]

    def discard(self) -> None:
        _delete(self.folder, _claim(self.folder))


def recoverable() -> list[Recovery]:
    """What closed or crashed windows left unsaved, newest first."""
    found = []
    for folder in recovery_root().glob("*/"):
        with suppress(BoostvizError, OSError):  # in use, or beyond recovery
            lock = _claim(folder)
            try:
                if (folder / _SUPERSEDED).exists():
                    _delete(folder, lock)
                elif is_project(folder):
                    names = tuple(entry.name for entry in load_project(folder).entries)
                    saved_at = datetime.fromtimestamp(folder.stat().st_mtime)
                    found.append(Recovery(folder, saved_at, names))
            finally:
                lock.release()
    return sorted(found, key=lambda recovery: recovery.saved_at, reverse=True)


class ProjectSaver:
    """Saves for one window: to its project or, while that is not possible, to a folder of its own.

    Any thread may call it.
    """

    def __init__(self) -> None:
        self._turn = threading.RLock()
        self._project: ProjectFolder | None = None
        self._spare: ProjectFolder | None = None
        self._claims: dict[Path, BaseFileLock] = {}

    @property
    def folder(self) -> Path | None:
        """The project's folder; None before the first save."""
        return self._project.path if self._project else None

    def open(self, path: str | Path) -> Project:
        """Turn to another project. Unsaved work on the last one stays recoverable."""
        with self._turn:
            folder = ProjectFolder(path)
            project = folder.open()
            self.close()
            self._project = folder
            return project

    def recover(self, recovery: Recovery) -> Project:
        """Carry on with unsaved work."""
        with self._turn:
            folder = ProjectFolder(recovery.folder)
            project, lock = folder.open(), _claim(folder.path)
            self.close()
            self._spare, self._claims[folder.path] = folder, lock
            return project

    def save(self, project: Project, path: str | Path | None = None) -> None:
        """Save to the project's folder, or to `path`, which then becomes that."""
        with self._turn:
            target = ProjectFolder(path) if path else self._project
            if target is None:
                raise BoostvizError("This project has no folder yet. Choose one to save it in.")
            if self._project and target.path == self._project.path:
                target = self._project
            try:
                target.save(project)
            except BoostvizError as error:
                try:
                    self._save_spare(project)
                except BoostvizError:
                    raise error from None
                raise BoostvizError(f"{error} Meanwhile your work is autosaved.") from error
            self._project = target
            if self._spare:
                with suppress(OSError):  # at worst it is offered for recovery needlessly
                    (self._spare.path / _SUPERSEDED).touch()
                self._spare = None

    def autosave(self, project: Project) -> None:
        with self._turn:
            if self._project:
                self.save(project)
            else:
                self._save_spare(project)

    def close(self) -> None:
        """Let go of every folder. Unsaved work stays recoverable."""
        with self._turn:
            for folder, lock in self._claims.items():
                if (folder / _SUPERSEDED).exists():
                    _delete(folder, lock)
                lock.release()
            self._project, self._spare, self._claims = None, None, {}

    def _save_spare(self, project: Project) -> None:
        if self._spare is None:
            name = f"{datetime.now():%Y-%m-%d-%H%M%S}-{secrets.token_hex(3)}"
            spare = ProjectFolder(recovery_root() / name)
            self._claims[spare.path] = _claim(spare.path)
            self._spare = spare
        self._spare.save(project)


def _claim(folder: Path) -> BaseFileLock:
    """Hold a folder against other windows. The system lets go if the process dies."""
    lock = FileLock(f"{folder}.lock", timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise BoostvizError(f"{folder}: another window has this work open. Go on there.") from None
    except OSError as error:
        raise BoostvizError(
            f"{folder.parent}: cannot autosave here ({error.strerror}). Save the project now."
        ) from error
    return lock


def _delete(folder: Path, lock: BaseFileLock) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    lock.release()
    with suppress(OSError):
        Path(lock.lock_file).unlink()
