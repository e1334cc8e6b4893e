"""A strip at the foot of the dock for what needs the user's decision."""

from functools import partial

from qtpy.QtWidgets import QFrame

from napari_boostviz.state.images import Item
from napari_boostviz.state.stacks import answer, is_in_doubt
from napari_boostviz.widgets.common import (
    Slot,
    as_tip,
    ask_files,
    button,
    column,
    in_role,
    label,
    row,
)
from napari_boostviz.widgets.importing import reopen_with_classes
from napari_boostviz.workbench import Workbench

_NAMES_SHOWN = 3


class Banner(QFrame):
    """It shows only the most pressing notice."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self._slots: list[Slot] = []
        self._sample_wanted = False
        self.text = label(wrap=True)
        self.buttons = [button("", "", partial(self._press, index)) for index in range(3)]
        layout = column(self.text, row(None, *self.buttons))
        layout.setContentsMargins(6, 4, 6, 4)
        in_role(self, "banner").setLayout(layout)
        runs = bench.session.runs
        bench.files.changed.connect(self._update)
        bench.session.images.changed.connect(self._update)
        bench.session.images.current_changed.connect(self._update)
        bench.session.imported.changed.connect(self._update)
        for signal in (runs.model_changed, runs.finished, bench.session.images.annotated):
            signal.connect(self._update, max_args=0)
        self._update()

    def _update(self) -> None:
        text, actions = self._notice()
        self.text.setText(text)
        self._slots = list(actions.values())
        for widget, title in zip(self.buttons, [*actions, "", "", ""], strict=False):
            widget.setText(title)
            widget.setToolTip(as_tip(text))
            widget.setVisible(bool(title))
        self.setHidden(not text)

    def _notice(self) -> tuple[str, dict[str, Slot]]:
        files, images = self._bench.files, self._bench.session.images
        samples = [item for item in images.items if item.sample]
        if files.opening:
            return "Opening…", {}
        if missing := [item for item in images.items if item.missing]:
            names = _some([item.path.name if item.path else item.name for item in missing])
            return f"Missing from the project: {names}. The marks are kept.", {
                "Find it…": lambda: self._relink(missing[0])
            }
        if (item := images.current) and self._bench.session.task == "objects" and is_in_doubt(item):
            tell = partial(answer, self._bench.session, item)
            return f"{item.image.name} does not say what its planes are.", {
                "Depth: one volume": lambda: tell("volume"),
                "Time, or separate images": lambda: tell("planes"),
            }
        runs = self._bench.session.runs
        if (run := runs.current) and run.final and runs.round != (kept := run.default_round):
            return f"The count and the exports are those of round {runs.round}.", {
                f"Back to round {kept}": partial(runs.choose_round, kept)
            }
        imported = self._bench.session.imported
        if imported.doubt and imported.complete and not runs.active:
            return (
                f"The count may be far too low: {imported.doubt}, and all that your files leave "
                "unmarked was learned as background. Is every object marked?"
            ), {"No: train again": self._train_on_partial_marks, "Yes": imported.acknowledge}
        if mixed := files.mixed_classes:
            return f"{files.summary} Each class is counted by itself.", {
                "Pick classes…": lambda: reopen_with_classes(self, self._bench, mixed[0]),
                "Keep all": files.dismiss,
            }
        if 0 < len(samples) < len(images.items) and not self._sample_wanted:
            return "Train still learns from the sample's marks too.", {
                "Close the sample": lambda: images.remove(samples),
                "Keep it": self._keep_sample,
            }
        if not imported.is_announced and (complete := imported.complete):
            which = f"{complete[0].name} is" if len(complete) == 1 else "The images are"
            taken = f"{which} taken as fully marked, so all the rest is learned as background."
            return f"{files.summary} {taken}".lstrip(), {
                "OK": partial(self._answer_import, imported.acknowledge),
                "Only some are marked": partial(
                    self._answer_import, imported.take_as_partly_marked
                ),
            }
        if files.summary:
            return files.summary, {"OK": files.dismiss}
        if last := files.offered:
            return f"Unsaved work from {last.saved_at:%d %b, %H:%M}: {_some(last.image_names)}.", {
                "Recover": lambda: files.recover(last),
                "Delete it": lambda: files.discard(last),
                "Later": files.put_off_recovery,
            }
        return "", {}

    def _press(self, index: int) -> None:
        self._slots[index]()

    def _answer_import(self, answer: Slot) -> None:
        answer()
        self._bench.files.dismiss()

    def _train_on_partial_marks(self) -> None:
        self._answer_import(self._bench.session.imported.take_as_partly_marked)
        self._bench.session.train()

    def _keep_sample(self) -> None:
        self._sample_wanted = True
        self._update()

    def _relink(self, item: Item) -> None:
        if paths := ask_files(self, f"Where is {item.name} now?"):
            self._bench.files.relink(item, paths[0])


def _some(names: list[str] | tuple[str, ...]) -> str:
    names = list(dict.fromkeys(names))  # the planes of a stack share a name
    rest = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {rest} more" if rest > 0 else "")
