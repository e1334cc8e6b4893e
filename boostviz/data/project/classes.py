"""The named classes of a project, and the changes to them that its marks must follow."""

import colorsys
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from boostviz.data.annotations import LABEL_COLOURS, Label, ObjectAnnotation
from boostviz.data.annotations.classes import (
    MAX_CLASSES,
    MAX_NAME,
    PAINT_VALUES,
    class_key,
    marked_classes,
    with_class_names,
)
from boostviz.data.marks import NOT_OBJECTS
from boostviz.data.project.marks import Marks
from boostviz.errors import BoostvizError

# The rest of Okabe and Ito's palette, without the colours of background and confusers.
_FIRST_COLOURS = (LABEL_COLOURS[Label.OBJECT], "#009e73", "#56b4e9", "#f0e442", "#d55e00")


def class_colour(index: int) -> str:
    """The colour, as #rrggbb, of the class at this place in a list, until the user picks one."""
    if index < len(_FIRST_COLOURS):
        return _FIRST_COLOURS[index]
    parts = colorsys.hsv_to_rgb((0.66 + index * 0.618034) % 1, 0.9 - 0.4 * (index % 2), 0.95)
    return "#" + bytes(int(255 * part) for part in parts).hex()


class ObjectClass(NamedTuple):
    name: str
    colour: str  # #rrggbb
    paint: int  # its value in masks


@dataclass(frozen=True)
class ClassList:
    """A project's classes, each with a `name`, a `colour` and a value of `paint` in masks.

    It is empty while there is one kind of object, and that has no name. A mark that names no
    class belongs to the class that is painted with `Label.OBJECT`. `rename`, `merge` and `delete`
    return a change, which `Project.with_class_change` applies to all the marks.
    """

    classes: tuple[ObjectClass, ...] = ()

    def __iter__(self) -> Iterator[ObjectClass]:
        return iter(self.classes)

    def __len__(self) -> int:
        return len(self.classes)

    def __contains__(self, name: str) -> bool:
        return class_key(name) in map(class_key, self.names)

    def __getitem__(self, name: str) -> ObjectClass:
        for entry in self:
            if class_key(entry.name) == class_key(name):
                return entry
        known = ", ".join(self.names) or "those of a project that has several"
        raise BoostvizError(f"There is no class {name}. Choose from {known}.")

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self]

    @property
    def paint_classes(self) -> dict[int, str]:
        """For an annotation whose mask is painted with these classes' values."""
        return {entry.paint: entry.name for entry in self}

    def add(self, name: str, colour: str | None = None) -> Self:
        if len(self) >= MAX_CLASSES:
            raise BoostvizError(
                f"Class {name} would pass the limit of {MAX_CLASSES} classes. Merge or delete some."
            )
        used = [entry.colour for entry in self]
        colour = colour or next(c for c in map(class_colour, range(len(self) + 1)) if c not in used)
        paint = next(value for value in PAINT_VALUES if value not in self.paint_classes)
        entry = ObjectClass(self._new_name(name), _checked_colour(colour), paint)
        return replace(self, classes=(*self, entry))

    def including(self, annotations: Iterable[ObjectAnnotation]) -> Self:
        """With every class that these name, too. Marks that name none get a class of their own."""
        names, extended = marked_classes(annotations), self
        if any(names) and "" in names and not self:
            extended = extended.add("object")
        for name in filter(None, names):
            extended = extended if name in extended else extended.add(name)
        return extended

    def recolour(self, name: str, colour: str) -> Self:
        return self._with(self[name], self[name]._replace(colour=_checked_colour(colour)))

    def adopt(self, marks: Marks) -> Marks:
        """The marks with these classes' own spelling and paint values."""
        return ClassChange(self, self).apply(marks)

    def rename(self, name: str, new_name: str) -> "ClassChange":
        """A name that is taken is refused, so that two classes are never merged by a slip."""
        old = self[name]
        new = old._replace(name=self._with(old, None)._new_name(new_name))
        return ClassChange(self, self._with(old, new), {old.name: new.name})

    def merge(self, name: str, into: str) -> "ClassChange":
        """Give one class's marks to another."""
        old, new = self[name], self[into]
        if old == new:
            raise BoostvizError(f"Class {name} cannot be merged into itself. Choose another.")
        return ClassChange(self, self._with(old, None), {old.name: new.name})

    def delete(self, name: str) -> "ClassChange":
        """Drop a class and its marks."""
        return ClassChange(self, self._with(self[name], None), {self[name].name: None})

    def _with(self, old: ObjectClass, new: ObjectClass | None) -> Self:
        entries = (new if entry == old else entry for entry in self)
        return replace(self, classes=tuple(entry for entry in entries if entry))

    def _new_name(self, name: str) -> str:
        name = name.strip()
        if not 0 < len(name) <= MAX_NAME or re.search(r"[\x00-\x1f]", name):
            raise BoostvizError(
                f"Give the class {name[:30]!r} a name of one line and 1 to {MAX_NAME} letters."
            )
        if class_key(name) in NOT_OBJECTS:
            raise BoostvizError(f"{name} marks what is not an object. Choose another name.")
        if name in self:
            raise BoostvizError(f"There is a class {name} already. Merge them, or rename one.")
        return name


@dataclass(frozen=True)
class ClassChange:
    """A list of classes before and after a change, and what becomes of each old class's marks."""

    before: ClassList
    after: ClassList
    renamed: Mapping[str, str | None] = field(default_factory=dict)  # None deletes the marks

    def new_name(self, name: str) -> str | None:
        """The class that a mark of this one has afterwards, or None if it is deleted."""
        name = name or self.before.paint_classes.get(Label.OBJECT, "")
        name = self.before[name].name if name in self.before else name
        return self.renamed.get(name, name)

    def of_values(self, by_name: Mapping[str, float]) -> dict[str, float]:
        """Values by class under the new names. A class that takes in another keeps its own."""
        kept = {name: value for name, value in by_name.items() if name not in self.renamed}
        moved = ((self.renamed[name], by_name[name]) for name in by_name.keys() & self.renamed)
        return {name: value for name, value in moved if name and name not in self.before} | kept

    def apply(self, marks: Marks) -> Marks:
        """One image's marks and corrections, following the change."""
        values = {entry.name: entry.paint for entry in self.after}
        objects = marks.objects and with_class_names(marks.objects, self.new_name, values)
        corrections = marks.corrections.with_class_names(self.new_name)
        return replace(marks, objects=objects, corrections=corrections)


def _checked_colour(colour: str) -> str:
    if not re.fullmatch("#[0-9a-fA-F]{6}", colour):
        raise BoostvizError(f"{colour} is not a colour. Give one such as #e69f00.")
    return colour.lower()
