"""Write settings.md from the settings' own fields. A test checks that it is current."""

from pathlib import Path

from boostviz import PRESETS

INTRODUCTION = """# Settings

The defaults suit most images. The settings that you are most likely to change are `size`, `goal`,
`channels` and `brightness`, and the [glossary](glossary.md) explains the words in the others.

A setting has the same name under **Settings** in the dock, as a keyword of `boostviz.train`, and as
an option of `boostviz train` (with `-` for `_`). Each preset has a column of its values, in which a
blank means that it has no such setting.
"""


def shown(settings, name):
    if name not in type(settings).model_fields:
        return ""
    value = getattr(settings, name)
    if isinstance(value, tuple | dict):
        return ", ".join(map(str, value)) or "none"
    if value is None:
        return "not set"
    return str(value) if isinstance(value, int | float | str) else "built in"


def page():
    lines = [INTRODUCTION]
    for task, presets in PRESETS.items():
        lines += [f"## {task.title()}\n", f"| Setting | {' | '.join(presets)} | Meaning |"]
        lines.append("|---" * (len(presets) + 2) + "|")
        fields = {}
        for settings in reversed(presets.values()):
            fields = {**type(settings).model_fields, **fields, **type(settings).model_fields}
        for name, field in fields.items():
            if name != "preset":
                values = " | ".join(shown(settings, name) for settings in presets.values())
                lines.append(f"| `{name}` | {values} | {field.description} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("settings.md").write_text(page(), "utf-8")
