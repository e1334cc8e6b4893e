"""Running the examples of the page on extending, and taking back what they register."""

import re
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import boostviz
from boostviz.boundaries import engine as boundaries
from boostviz.features import channels
from boostviz.features.grammar import operators
from boostviz.objects import engine as objects

PAGE = Path(__file__).parents[1] / "docs/extending.md"


def examples_of(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@contextmanager
def passing_registrations():
    tables = operators.OPERATORS, channels._EXTRA_CHANNELS, objects.METHODS, boundaries.METHODS
    with ExitStack() as stack:
        for table in (*tables, *boostviz.PRESETS.values()):
            stack.enter_context(patch.dict(table))
        yield


def run_examples(examples):
    """The names that they define."""
    script = {"__name__": "__main__"}
    exec("\n".join(examples), script)
    return script


def outside_learner():
    """Runs the section that adds a learner, and so registers the preset "blurs"."""
    examples = examples_of(PAGE)
    first = next(k for k, example in enumerate(examples) if "class BlurScene" in example)
    return run_examples(["import boostviz, cv2, numpy as np", *examples[first:]])
