"""What a project's JSON files share. Their places are x, y."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, FiniteFloat

Point = tuple[FiniteFloat, FiniteFloat]


def swapped(points: Any) -> np.ndarray:
    """(row, column) to x, y, and back."""
    return np.asarray(points, float)[..., ::-1]


def write_json(path: Path, content: BaseModel) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.model_dump_json().encode())
