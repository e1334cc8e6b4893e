"""The small data sets that come with the package."""

from pathlib import Path
from typing import NamedTuple

from boostviz.errors import BoostvizError
from boostviz.settings import Task


class Sample(NamedTuple):
    title: str
    task: Task
    class_name: str
    size: float | None  # the object's length in pixels


SAMPLES = {
    "cars": Sample("Cars (aerial, painted)", "objects", "car", 34.0),
    "trees": Sample("Trees (four bands, points)", "objects", "tree", 12.0),
    "nuclei": Sample("Nuclei (fluorescent, outlined)", "objects", "nucleus", None),
    "embryo": Sample("Embryo nuclei (a volume, outlined)", "objects", "nucleus", None),
    "boundaries": Sample("Boundaries (photo collages)", "boundaries", "boundary", None),
}


def sample_folder(name: str) -> Path:
    """The folder of a sample data set: "cars", "trees", "nuclei", "embryo" or "boundaries".

    Give it to `load_dataset`. Its `detect/` holds further images, without labels.
    """
    if name not in SAMPLES:
        raise BoostvizError(f"There is no sample {name!r}. Choose from {', '.join(SAMPLES)}.")
    package = Path(__file__).resolve().parents[1]
    # A wheel holds the samples inside the package, a checkout beside it.
    root = package if (package / "sample_data").is_dir() else package.parent
    return root / "sample_data" / name
