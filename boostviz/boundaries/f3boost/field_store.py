"""The training set's channels, kept on disk so that memory does not grow with the images."""

import shutil
import tempfile
import threading
import weakref
from typing import NamedTuple

import numpy as np

from boostviz.boundaries.f3boost.channels import F3Channels, bag_field
from boostviz.boundaries.patches import holds_data
from boostviz.data.image import Image
from boostviz.features.reads import Field
from boostviz.features.resample import Grid
from boostviz.window import Window

MAX_DISK_BYTES = 16 * 2**30


class _Slot(NamedTuple):
    offset: int
    shape: tuple[int, ...]


class FieldStore:
    """Computes each field once. Fields that find no room are computed again when asked for.

    The file has no name, so it goes with the process even if that is killed.
    """

    def __init__(self, maker: F3Channels, pad: int, room: int = MAX_DISK_BYTES) -> None:
        self.maker, self.pad = maker, pad
        self._room = min(room, shutil.disk_usage(tempfile.gettempdir()).free // 2)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._slots: dict[tuple[Image, Window], _Slot] = {}
        self._used = 0
        self._lock = threading.Lock()

    def field(self, image: Image, window: Window) -> Field:
        if slot := self._slots.get((image, window)):
            with self._lock:  # mapped, as a round reads only some of the planes
                planes = np.memmap(self._file, np.uint8, "c", *slot)
            return bag_field(np.asarray(planes), self.pad, holds_data(image, window))
        field = self.maker.field(image, Grid(image.shape), window, self.pad)
        with self._lock:
            if self._used + field.planes.nbytes <= self._room:
                self._keep((image, window), field.planes)
        return field

    def _keep(self, key: tuple[Image, Window], planes: np.ndarray) -> None:
        try:
            self._file.seek(self._used)
            self._file.write(planes.data)
            self._file.flush()
        except OSError:  # Something else filled the disk.
            self._room = 0
        else:
            self._slots[key] = _Slot(self._used, planes.shape)
            self._used += planes.nbytes
