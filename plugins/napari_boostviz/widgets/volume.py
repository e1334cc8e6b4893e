"""The slider through a volume's planes, and its 3-D view."""

from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QWidget

from napari_boostviz.state.volume_count import items_of_volume
from napari_boostviz.widgets.common import label, row, set_quietly, slider, toggle
from napari_boostviz.workbench import Workbench


class VolumeRow(QWidget):
    """Shown only for a plane of a volume."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._images, self._dims = bench.session.images, bench.viewer.dims
        self.title = label()
        self.plane = slider("The plane on screen. Mark a few, at several depths.", self._open)
        self.in_3d = toggle(
            "3-D", "Show the whole volume, with its objects.", bench.volume_view.set_shown
        )
        self.setLayout(row(self.title, self.plane, self.in_3d, grow=self.plane))
        self._images.current_changed.connect(self._update)
        self._dims.events.ndisplay.connect(self._update)
        self._update()

    def _open(self, z: int) -> None:
        item = self._images.current
        if item and (plane := items_of_volume(item, self._images.items).get(z)):
            self._images.open(plane)

    def _update(self) -> None:
        item = self._images.current
        volume = item and item.image.volume
        self.setHidden(not volume)
        if item and volume:
            last, in_3d = len(volume.planes) - 1, self._dims.ndisplay == 3
            self.title.setText(f"plane {item.image.z}")
            self.title.setFixedWidth(self.fontMetrics().horizontalAdvance(f"plane {last}00"))
            self.in_3d.setChecked(in_3d)
            self.plane.setEnabled(not in_3d)
            with QSignalBlocker(self.plane):
                self.plane.setMaximum(last)
            if not self.plane.isSliderDown():
                set_quietly(self.plane, item.image.z)
