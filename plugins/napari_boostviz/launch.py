"""Opening napari with the dock."""

import gc
from pathlib import Path

import napari
from qtpy.QtWidgets import QDialog, QLabel

from boostviz.data.samples import sample_folder
from boostviz.errors import BoostvizError
from napari_boostviz.dock import Dock


def launch(path: Path | None = None, sample: str | None = None) -> None:
    """Open a file, folder, project or sample, and return when the window closes."""
    if path and not path.exists():
        raise BoostvizError(f"{path}: no such file or folder. Check the path.")
    if sample:
        sample_folder(sample)  # refuses an unknown name before any window opens
    open_window(path, sample)
    napari.run()


def open_window(path: Path | None = None, sample: str | None = None) -> Dock:
    dock = show_dock(napari.Viewer(title="boostviz"))
    window = dock.bench.window
    window.resize(window.screen().availableSize())  # for where nothing manages windows
    window.showMaximized()
    # napari 0.9 greets every user with the news that PyQt5 is deprecated. The console has it too.
    for notice in window.findChildren(QDialog):
        if any("PyQt5" in line.text() for line in notice.findChildren(QLabel)):
            notice.close()
    # napari collects garbage whenever a layer goes. This spares it the modules and the window.
    gc.freeze()
    if path:
        dock.bench.files.open([path])
    elif sample:
        dock.bench.files.open_sample(sample)
    return dock


def show_dock(viewer: napari.Viewer) -> Dock:
    frame, dock = viewer.window.add_plugin_dock_widget("boostviz", "Detector")
    frame.show()
    return dock


def download_berkeley(viewer: napari.Viewer) -> None:
    """The menu entry."""
    show_dock(viewer).bench.files.download_berkeley()
