"""Annotated images, and the account of the folder that they came from."""

from dataclasses import dataclass, field
from pathlib import Path

from boostviz.data.annotations import Annotation
from boostviz.data.dataset.layouts import Pairing
from boostviz.data.files.listing import is_folder
from boostviz.data.image import Image
from boostviz.errors import some_of
from boostviz.settings import Task


@dataclass(frozen=True, eq=False)
class Example:
    """An image with its annotation: what `train` learns from. A stack has one for each plane.

    `split` names the part of its data set that it came from, such as "train", if there is one.
    """

    image: Image
    annotation: Annotation
    split: str = ""


@dataclass(eq=False)
class Dataset:
    """The examples in a folder, and what else was met there."""

    path: Path
    task: Task
    examples: list[Example] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)  # to choose from, if there are several
    unannotated: list[Pairing] = field(default_factory=list)
    passed_over: dict[Path, str] = field(default_factory=dict)  # each with the reason
    test_splits: list[str] = field(default_factory=list)  # that were left out
    sparse_volumes: list[str] = field(default_factory=list)  # marked in a few planes
    unnamed_stacks: list[str] = field(default_factory=list)  # that may be volumes

    def notes(self) -> list[str]:
        """A sentence for each kind of thing that the user may not expect."""
        bare = [pairing.image.name for pairing in self.unannotated]
        unused = [path.name for path in self.passed_over if not is_folder(path)]
        notes = {
            "The test split is left out ({}); name it to use it.": self.test_splits,
            "Left out for want of annotation: {}. To learn one as empty, give it a table with only "
            "the line x,y.": bare,
            "Passed over {}. 'boostviz check' says why.": unused,
            "Only a few planes of {} have marks, so the others are left out.": self.sparse_volumes,
            "The pages of {} are taken as separate images. If they are the planes of a volume, "
            "add --stack volume.": self.unnamed_stacks,
        }
        return [text.format(some_of(names)) for text, names in notes.items() if names]
