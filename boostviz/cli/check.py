"""`boostviz check`."""

from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from boostviz.cli import inputs
from boostviz.cli.terminal import print_facts, printable, say
from boostviz.data.files.outputs import protected_output
from boostviz.errors import some_of


def check(
    data: inputs.Data,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Draw marks on crops in this .png file.")
    ] = None,
    split: inputs.Splits = None,
    labels: inputs.Labels = None,
    classes: inputs.Classes = None,
    mask_kind: inputs.MaskKinds = None,
    partly_marked: inputs.PartlyMarked = False,
    pages_as_channels: inputs.PagesAsChannels = False,
    stack: inputs.Stack = None,
) -> None:
    """Say what is understood of a data set, before training on it."""
    from boostviz.inspection.dataset_summary import describe_dataset

    with protected_output(output, "check", data):
        choices = inputs.choices(labels, classes, mask_kind, pages_as_channels, stack)
        choices |= {"splits": split, "partly_marked": partly_marked}
        dataset = inputs.open_dataset(data, None, None, **choices)
        if output:
            from boostviz.inspection.dataset_figure import dataset_figure
            from boostviz.inspection.figures import save_figure

            save_figure(dataset_figure(dataset), output)
    print_facts({"task": dataset.task, **describe_dataset(dataset)})
    by_reason = defaultdict(list)
    for path, reason in dataset.passed_over.items():
        by_reason[reason].append(str(path.relative_to(data) if path.is_relative_to(data) else path))
    for reason, names in by_reason.items():
        print(printable(f"Passed over {some_of(names, 20)}: {reason}"))
    if output:
        say(f"Wrote {output}.")
