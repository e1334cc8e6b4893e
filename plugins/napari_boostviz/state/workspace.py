"""What the parts of a session may use of it, so that they need not import it."""

from collections.abc import Callable
from typing import Any, Protocol

from boostviz.settings import Settings
from boostviz.window import Window
from napari_boostviz.state.history import History
from napari_boostviz.state.images import Images
from napari_boostviz.state.runs import Runs
from napari_boostviz.state.table import ObjectTable
from napari_boostviz.state.worker import Worker


class Workspace(Protocol):
    worker: Worker
    history: History
    images: Images
    runs: Runs
    table: ObjectTable
    settings: Settings
    window: Window | None

    def use_settings(self, settings: Settings) -> None: ...

    @property
    def settings_changed(self) -> Any: ...

    @property
    def window_changed(self) -> Any: ...

    @property
    def task_changed(self) -> Any: ...

    @property
    def progressed(self) -> Any: ...

    @property
    def said(self) -> Any: ...

    @property
    def failed(self) -> Any: ...

    @property
    def perform(self) -> Callable[..., None]: ...
