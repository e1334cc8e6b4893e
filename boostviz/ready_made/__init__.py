"""The models that come with boostviz. A page beside each says how it was made, and from what."""

from pathlib import Path

from boostviz.boundaries.shipped import SHIPPED_MODEL

READY_MADE = {
    "nuclei": Path(__file__).with_name("nuclei.boostviz"),
    "trees": Path(__file__).with_name("trees.boostviz"),
    "berkeley": SHIPPED_MODEL,
}
"""The paths of the trained models that come with boostviz, by the names that `load_model` takes."""
