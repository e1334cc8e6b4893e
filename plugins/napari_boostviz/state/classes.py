"""The classes of object: which there are, which is being marked, and changes to them."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from typing import Any

from psygnal import Signal

from boostviz.data.annotations import Label, ObjectAnnotation
from boostviz.data.annotations.classes import PAINT_VALUES
from boostviz.data.project import Marks
from boostviz.data.project.classes import ClassChange, ClassList, ObjectClass, class_colour
from boostviz.errors import BoostvizError
from boostviz.settings import Settings
from napari_boostviz.state.history import Change
from napari_boostviz.state.images import Item
from napari_boostviz.state.workspace import Workspace

_LANE = "changing the classes"


class Classes:
    """`named` stays empty while there is just one class, whose name is then a setting."""

    changed = Signal()  # the list, or which class is current
    picked = Signal()  # the user chose a class, perhaps the current one again
    changing = Signal(ClassChange)  # listeners add their own changes to the same undo step
    edited = Signal()  # the user changed the list, so there is something to save

    def __init__(self, session: Workspace) -> None:
        self.named = ClassList()
        self._session = session
        self._current = ""

    @property
    def all(self) -> ClassList:
        name = getattr(self._session.settings, "class_name", "") or "object"
        return self.named or ClassList((ObjectClass(name, class_colour(0), int(Label.OBJECT)),))

    @property
    def several(self) -> bool:
        return len(self.named) > 1 and self._session.settings.task == "objects"

    @property
    def current(self) -> ObjectClass:
        return self.all[self._current] if self._current in self.all else self.all.classes[0]

    @property
    def name_for_marks(self) -> str:
        """The class that a new mark stores."""
        return self.current.name if self.named else ""

    def resolve(self, name: str) -> str:
        """The listed name of the class that a mark stores, which may be ""."""
        return ClassChange(self.all, self.all).new_name(name) or self.all.names[0]

    def colour_of(self, name: str) -> str:
        name = self.resolve(name)
        if name in self.all:
            return self.all[name].colour
        used = [entry.colour for entry in self.all]  # a model may still count a deleted class
        return next(colour for colour in map(class_colour, count()) if colour not in used)

    def paint_classes(self, annotation: ObjectAnnotation) -> dict[int, str]:
        """A value of paint for every class on one image. Those that it has already stay."""
        values = {value: self.resolve(name) for value, name in annotation.paint_classes.items()}
        values.setdefault(int(Label.OBJECT), self.resolve(""))
        for name in self.all.names:
            if name not in values.values():
                wanted = self.all[name].paint, *PAINT_VALUES
                values[next(value for value in wanted if value not in values)] = name
        return values

    def differ_from(self, learned: list[str]) -> bool:
        """Whether a model has learned other classes than those that are listed."""
        several = max(len(learned), len(self.all)) > 1
        return bool(learned) and several and set(learned) != set(self.all.names)

    def choose(self, name: str, picked: bool = True) -> None:
        self._current = name
        self.changed.emit()
        if picked:
            self.picked.emit()

    def reset(self, named: ClassList) -> None:
        self.named = named
        self.changed.emit()

    def include(self, names: Iterable[str]) -> None:
        """List the classes that marks from a file, or a model, have brought."""
        try:
            if (named := self.including(list(names))) != self.named:
                self.reset(named)
        except BoostvizError as error:
            self._session.failed.emit(str(error))

    def including(self, names: list[str]) -> ClassList:
        """The list with these classes too. It raises if they are too many."""
        named = self.all if "" in names and any(names) else self.named
        for name in filter(None, names):
            named = named if name in named else named.add(name)
        return named

    def add(self, name: str) -> None:
        if self._relist(lambda: self.all.add(name)):
            self.choose(self.named.names[-1])

    def recolour(self, name: str, colour: str) -> None:
        self._relist(lambda: self.all.recolour(name, colour))

    def rename(self, name: str, new_name: str) -> None:
        self._change(lambda: self.all.rename(name, new_name))

    def merge(self, name: str, into: str) -> None:
        self._change(lambda: self.all.merge(name, into))

    def delete(self, name: str) -> None:
        self._change(lambda: self.all.delete(name))

    def _relist(self, make: Callable[[], ClassList]) -> bool:
        """Make a change that leaves the marks as they are, and say whether it could be made."""
        try:
            self._commit(ClassChange(self.all, make()), {})
        except BoostvizError as error:
            self._session.failed.emit(str(error))
            return False
        return True

    def _change(self, make: Callable[[], ClassChange]) -> None:
        items, listed = list(self._session.images.items), self.named

        def work() -> tuple[ClassChange, dict[Marks, Marks]]:
            change = make()
            return change, {marks: change.apply(marks) for marks in (i.marks for i in items)}

        def commit(result: tuple[ClassChange, dict[Marks, Marks]]) -> None:
            change, done = result
            if self.named is not listed:
                return self._change(make)
            # The user may have gone on marking meanwhile.
            now = {item: item.marks for item in self._session.images.items if item.touched}
            return self._commit(change, {i: done.get(m) or change.apply(m) for i, m in now.items()})

        self._session.perform(_LANE, work, commit)

    def _commit(self, change: ClassChange, marks: dict[Item, Marks]) -> None:
        session, settings = self._session, self._session.settings
        fields = _settings_after(change, settings)
        before = {name: getattr(settings, name) for name in fields}
        current = change.new_name(self.current.name) or ""
        old_marks = {item: item.marks for item in marks}
        undo = partial(self._become, self.named, self._current, before, old_marks)
        redo = partial(self._become, change.after, current, fields, marks)
        with session.history.one_step():
            session.history.push(Change(undo, redo))
            redo()
            if change.renamed:
                self.changing.emit(change)

    def _become(
        self, named: ClassList, current: str, fields: dict[str, Any], marks: dict[Item, Marks]
    ) -> None:
        self.named, self._current = named, current
        for item, own in marks.items():
            item.marks = own
        if self._session.settings.task == "objects":
            self._session.use_settings(self._session.settings.changed(**fields))
        if (shown := self._session.images.current) in marks:
            self._session.images.annotated.emit(shown)
        self.changed.emit()
        self.edited.emit()


def _settings_after(change: ClassChange, settings: Settings) -> dict[str, Any]:
    """One class has its name and size in the settings, and several have a size each."""
    sizes = dict(getattr(settings, "class_sizes", {}))
    if len(change.before) == 1 and (size := getattr(settings, "size", None)):
        sizes = {change.before.names[0]: size}
    sizes = change.of_values(sizes)
    if len(change.after) > 1:
        return {"size": None, "class_sizes": sizes}
    (name,) = change.after.names
    return {"size": sizes.get(name), "class_sizes": {}, "class_name": name}
