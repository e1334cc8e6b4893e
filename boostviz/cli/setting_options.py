"""A command's options for a task's settings, made from the fields of its presets."""

from collections import defaultdict
from inspect import Parameter
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer

from boostviz.presets import PRESETS
from boostviz.settings import Task


def setting_parameters(task: Task) -> list[Parameter]:
    """One keyword for each field that any preset has. None leaves the preset's own value."""
    fields: dict[str, Any] = {}
    for settings in PRESETS[task].values():
        for name, field in type(settings).model_fields.items():
            fields.setdefault(name, field)
    return [_parameter(task, name, field) for name, field in fields.items()]


def _parameter(task: Task, name: str, field: Any) -> Parameter:
    if name == "preset":
        kind: Any = Literal[tuple(PRESETS[task])]
        words = field.description
    else:
        kind, words = _option_type(field.annotation), f"{field.description} {_defaults(task, name)}"
    metavar = "NAME" if kind == list[str] else None
    words += " Repeatable." if metavar else ""
    option = Annotated[kind | None, typer.Option(help=words, metavar=metavar, show_default=False)]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option)


def _option_type(annotation: Any) -> Any:
    """Of several types, the first; a tuple is a repeatable option, checked by the settings."""
    if get_origin(annotation) in (Union, UnionType):
        return _option_type(get_args(annotation)[0])
    return list[str] if get_origin(annotation) in (tuple, dict) else annotation


def _defaults(task: Task, name: str) -> str:
    presets = defaultdict(list)
    for preset, settings in PRESETS[task].items():
        if name in type(settings).model_fields:
            value = getattr(settings, name)
            shown = " ".join(map(str, value)) if isinstance(value, tuple | dict) else value
            presets["unset" if shown in (None, "") else str(shown)].append(preset)
    if list(presets.values()) == [list(PRESETS[task])]:
        return "" if "unset" in presets else f"[{next(iter(presets))}]"
    groups = (f"{', '.join(names)}: {value}" for value, names in presets.items())
    return f"[{'; '.join(groups)}]"
