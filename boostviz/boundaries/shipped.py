"""The boundary model that comes with boostviz; berkeley.md gives its terms and how it was made."""

from pathlib import Path

SHIPPED_MODEL = Path(__file__).with_name("berkeley.boostviz")
"""The path of the ready-made boundary model, which `load_model("berkeley")` also opens."""
