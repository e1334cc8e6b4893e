"""A button that stays down while its layer's tool is in hand."""

from collections.abc import Callable

from qtpy.QtWidgets import QPushButton

from napari_boostviz.layers.tools import Tools
from napari_boostviz.widgets.common import Slot, toggle


def tool_button(
    tools: Tools, text: str, tip: str, take_up: Slot, in_hand: Callable[[], bool]
) -> QPushButton:
    """The tip's first sentence says how to use the tool. Pressing it again puts the tool down."""

    def press(down: bool) -> None:
        tools.prompt(tip.partition(". ")[0].rstrip(".") + "." if down else "")
        take_up() if down else tools.pick(None)
        follow()

    def follow() -> None:
        widget.setChecked(in_hand())

    widget = toggle(text, tip, press)
    tools.changed.connect(follow)
    widget.destroyed.connect(lambda: tools.changed.disconnect(follow))
    return widget
