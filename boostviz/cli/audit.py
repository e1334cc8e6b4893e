"""`boostviz audit`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from boostviz.cli.terminal import follow, printable, say
from boostviz.errors import plural

app = typer.Typer(help="Check a batch's count on random squares, for a total with an interval.")


@app.command()
def draw(
    results: Annotated[Path, typer.Argument(help="The folder that 'boostviz detect' wrote.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the squares.")],
    count: Annotated[int, typer.Option("-n", min=1, max=2000, help="How many squares.")] = 30,
    seed: Annotated[int, typer.Option(min=0, help="Another seed draws other squares.")] = 0,
) -> None:
    """Write a picture of each square, and squares.csv for you to fill in."""
    from boostviz.batch.square_files import TABLE, filters_to_judge, write_squares

    drawn = follow(write_squares(results, output, count, seed))
    say(
        f"Wrote {plural(drawn, 'square')}. Count the objects whose centres lie in each outline, "
        f"fill in {output / TABLE}, and run 'boostviz audit total' on its folder."
    )
    if filters := filters_to_judge(results):
        say(f"The batch is filtered, so count only the objects that pass {' and '.join(filters)}.")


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

    check = read_squares(squares)
    search = follow(search_batch(threshold_for)) if threshold_for else None

    def report(name: str | None) -> tuple[dict[str, Any], str]:
        estimate = check.estimate(name)
        figures, words = estimate.figures(), [f"{estimate}.", estimate.advice]
        if search:
            figures["threshold"] = threshold = search.threshold_for(estimate.total, name)
            option = "the threshold" if name else "--threshold"
            words.append(f"The model counts that many with {option} {threshold:.6g}.")
        return figures, " ".join(filter(None, words))

    (figures, line), classes = report(None), {name: report(name) for name in check.class_names}
    if not classes and any(answer.by_class and answer.count for answer in check.answers):
        say("Note: some squares have only a total, so the classes have no totals of their own.")
    if as_json:
        by_class = {name: own for name, (own, _) in classes.items()}
        print(json.dumps(figures | ({"classes": by_class} if classes else {})))
    else:
        print(line, *(printable(f"{name}: {own}") for name, (_, own) in classes.items()), sep="\n")
