"""`boostviz audit`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from boostviz.cli.terminal import follow, say

app = typer.Typer(help="Check a batch's count on random squares, for a total with an interval.")


@app.command()
def draw(
    results: Annotated[Path, typer.Argument(help="The folder that 'boostviz detect' wrote.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the squares.")],
    count: Annotated[int, typer.Option("-n", min=1, max=2000, help="How many squares.")] = 30,
    seed: Annotated[int, typer.Option(min=0, help="Another seed draws other squares.")] = 0,
) -> None:
    """Write a picture of each square, and squares.csv for you to fill in."""
    from boostviz.batch.square_files import TABLE, write_squares

    drawn = follow(write_squares(results, output, count, seed))
    say(
        f"Wrote {drawn} square(s). Count the objects whose centres lie in each outline, fill in "
        f"{output / TABLE}, and run 'boostviz audit total' on its folder."
    )


@app.command()
def total(
    squares: Annotated[Path, typer.Argument(help="The folder of squares, filled in.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    threshold_for: Annotated[
        Path | None,
        typer.Option(help="The batch's folder. Also give the threshold that counts this total."),
    ] = None,
) -> None:
    """Estimate the total, with its 95% interval."""
    from boostviz.batch.square_files import read_squares, search_batch

    estimate = read_squares(squares).estimate()
    figures, lines = estimate.figures(), [f"{estimate}.", estimate.advice]
    if threshold_for:
        figures["threshold"] = follow(search_batch(threshold_for)).threshold_for(estimate.total)
        lines.append(f"The model counts that many with --threshold {figures['threshold']:.6g}.")
    print(json.dumps(figures) if as_json else " ".join(filter(None, lines)))
