"""Training and loading models of either task."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

from boostviz import presets
from boostviz.compiled import compile_ahead
from boostviz.data.annotations import BoundaryAnnotation
from boostviz.data.dataset import Example
from boostviz.errors import BoostvizError
from boostviz.learning.cache import FeatureCache
from boostviz.learning.method import Method
from boostviz.learning.model import Model
from boostviz.learning.model_file import Stored, read_model_file
from boostviz.learning.training import Training
from boostviz.ready_made import READY_MADE
from boostviz.settings import Settings, Task


def train(
    examples: Sequence[Example],
    preset: str = "default",
    validation: Sequence[Example] | None = None,
    **changes: object,
) -> Model:
    """Train a model on annotated images, and return it ready to use.

    The annotations decide whether it finds objects or boundaries. `preset` names one of
    `PRESETS`, and keywords change its settings, such as `size`, the objects' length in pixels.
    `validation` has further examples on which to choose the threshold. Without them, part of
    the labels is held out where there are enough.

    ```python
    examples = boostviz.load_dataset(boostviz.sample_folder("cars"))
    model = boostviz.train(examples, "fast", size=34)
    model.save("cars.boostviz")
    ```
    """
    if isinstance(examples, str | Path):
        raise BoostvizError(f"{examples}: is a path. Give train the result of load_dataset.")
    task = _task_of(examples[0]) if examples else "objects"
    return start_training(examples, presets.preset(task, preset, **changes), validation).run()


def start_training(
    examples: Sequence[Example],
    settings: Settings,
    validation: Sequence[Example] | None = None,
    cache: FeatureCache | None = None,
) -> Training:
    """Set up a `Training`, which can be watched round by round, stopped and resumed.

    It does no work until it is iterated over. `settings` comes from `preset`. Pass an earlier
    run's `cache` to reuse the features that it computed.

    ```python
    training = boostviz.start_training(examples, boostviz.preset("objects", "fast"))
    for event in training:
        if isinstance(event, boostviz.Round):
            print(event.number, event.loss)
    model = training.finish()
    ```
    """
    _check_task((*examples, *(validation or ())), settings.task)
    compile_ahead("training")
    start: Callable[..., Training] = _engine(settings.task).start_training
    return start(_method_of(settings), examples, settings, validation, cache)


def continue_training(
    model: Model,
    examples: Sequence[Example],
    rounds: int = 100,
    validation: Sequence[Example] | None = None,
    cache: FeatureCache | None = None,
    **changes: object,
) -> Training:
    """Set up a `Training` that adds `rounds` to an object model, learning from new examples.

    Use it to adapt a ready-made model to your images. It keeps the model's settings, of which
    keywords may change `seed`, `class_name` and `outlines`. Marks of several classes are
    refused, unless `merge_classes` is set.
    """
    from boostviz.objects.continuing import ContinuedTraining

    _check_task((*examples, *(validation or ())), "objects")
    return ContinuedTraining(model, examples, rounds, validation, cache, **changes)


def load_model(path: str | Path) -> Model:
    """Open a saved model, or one of `READY_MADE` by name. Nothing in the file is run as code.

    ```python
    model = boostviz.load_model("nuclei")
    count = len(model.detect(image))
    ```
    """
    if str(path) in READY_MADE and not Path(path).is_file():
        path = READY_MADE[str(path)]
    if not Path(path).suffix and not Path(path).exists():
        raise BoostvizError(f"{path}: is no model file. Give one, or {', '.join(READY_MADE)}.")
    return read_model_file(path, _restore)


def register_preset(name: str, method: type[Method], settings: Settings) -> None:
    """Offer a learner of your own as a preset, with the settings that it starts from.

    The settings must be of a class of their own, as that class selects the learner. Models store
    only the name, so register it again before loading one.
    """
    methods, known = _engine(settings.task).METHODS, presets.PRESETS[settings.task]
    if any(type(other) is type(settings) for key, other in known.items() if key != name):
        raise BoostvizError(
            f"Another preset uses {type(settings).__name__}. Give {name!r} a subclass of it."
        )
    methods[type(settings)], known[name] = method, settings.changed(preset=name)


def warm_up(task: Task) -> None:
    """Compile the code that a task needs now, so that the first training does not wait for it.

    `task` is "objects" or "boundaries". What is compiled is kept on disk for later runs.
    """
    compile_ahead("training", "outlines")
    _engine(task).warm_up()


def _check_task(examples: Sequence[Example], task: Task) -> None:
    for example in examples:
        if _task_of(example) != task:
            raise BoostvizError(
                f"{example.image.name}: its annotation marks {_task_of(example)}, not "
                f"{task}. Train {_task_of(example)} instead."
            )


def _restore(stored: Stored) -> Model:
    known, name = presets.PRESETS[stored["task"]], stored["settings"]["preset"]
    if name not in known:
        raise BoostvizError(f"The preset {name!r} is unknown: call register_preset for it first.")
    settings = known[name].model_validate(stored["settings"])
    model_type: type[Model] = _engine(settings.task).model_type(stored)
    return model_type.restore(stored, _method_of(settings)(settings))


def _method_of(settings: Settings) -> type[Method]:
    method: type[Method] = _engine(settings.task).METHODS[type(settings)]
    return method


def _engine(task: Task) -> ModuleType:
    # Imported on demand, so that one task does not wait for the other's libraries.
    return import_module(f"boostviz.{task}.engine")


def _task_of(example: Example) -> Task:
    return "boundaries" if isinstance(example.annotation, BoundaryAnnotation) else "objects"
