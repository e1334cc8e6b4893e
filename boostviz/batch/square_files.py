"""Checking a batch's count without the dock: pictures of squares, and a table to fill in."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from PIL import Image as Pillow

from boostviz.audit.check import CountCheck
from boostviz.audit.search import Search, SearchedImage
from boostviz.boosting.loop import Progress, Steps
from boostviz.data.files.atomic import atomic_write
from boostviz.data.files.outputs import Outputs
from boostviz.data.files.reading import read_bytes, reading
from boostviz.data.files.tables import write_table
from boostviz.data.files.text_tables import TextTable, column_key, read_text_table
from boostviz.data.image import Image
from boostviz.data.image_files import load_frame, load_unframed
from boostviz.errors import BoostvizError
from boostviz.inspection.colours import FOUND
from boostviz.inspection.pictures import draw_lines, picture
from boostviz.results.filters import as_filters
from boostviz.results.record import PlaneRecord, load_batch, load_candidates
from boostviz.window import Window

TABLE, DRAWS = "squares.csv", "draws.json"
_PICTURE_SIDE = 720
_OF_THE_MODEL = "confidence", "origin", "id"  # columns that say nothing of a real object


def search_batch(results: Path, may_be_filtered: bool = False) -> Steps[Search]:
    """What a finished batch found, without running its model again.

    A filtered batch can guide the drawing of squares, but gives no threshold and teaches nothing.
    """
    batch, searched = load_batch(results), []
    if batch.task != "objects":
        raise BoostvizError(f"{results}: holds boundaries. Give the results of an object model.")
    if volume := next((plane for plane in batch.planes if len(plane.shape) > 2), None):
        raise BoostvizError(
            f"{results}: {volume.name} is a volume, whose objects cannot be counted in a flat "
            "square. Score it against marked volumes with 'boostviz evaluate'."
        )
    if batch.filters and not may_be_filtered:
        raise BoostvizError(
            f"{results}: counts only the objects that pass {' and '.join(batch.filters)}. Detect "
            "without filters into another folder, or check this one with 'boostviz audit draw'."
        )
    for done, plane in enumerate(batch.planes):
        yield Progress("Reading the results", done / len(batch.planes))
        found = load_candidates(results, plane)
        searched.append(SearchedImage.of(_image_of(plane), plane.size or 1, found))
    return Search(searched, batch.threshold, batch.class_thresholds)


def filters_to_judge(results: Path) -> list[str]:
    """The batch's filters that the user must apply by eye, to count what the batch counted."""
    filters = as_filters(load_batch(results).filters)
    if any(rule.column == "region" for rule in filters):
        raise BoostvizError(
            f"{results}: is filtered by region, which the pictures of squares do not show. "
            "Detect without that filter into another folder, and check that."
        )
    return [str(rule) for rule in filters if rule.column not in _OF_THE_MODEL]


def write_squares(results: Path, folder: Path, count: int, seed: int) -> Steps[int]:
    """Draw squares from a batch's results into a folder. Returns how many there were to draw."""
    only = "".join(f", only {rule}" for rule in filters_to_judge(results))
    outputs = Outputs(folder, "audit draw", [results])
    pictures = [folder / f"square-{number:03}.png" for number in range(1, count + 1)]
    earlier = {path for path in outputs.recorded if path.match("square-*.png")}
    for path in [folder / TABLE, folder / DRAWS, *pictures, *earlier]:
        outputs.check(path, "Draw into another folder")
    search, planes = (yield from search_batch(results, True)), load_batch(results).planes
    title = f"results in {results.resolve().name}{only}"
    check = CountCheck(seed=seed, title=title).draw(search, count)
    for path in earlier:
        path.unlink(missing_ok=True)
    framed, rows = any(plane.frame is not None for plane in planes), []
    classes = _class_columns(check)
    for number, (square, path) in enumerate(zip(check.squares, pictures, strict=False), 1):
        yield Progress("Drawing the squares", number / count)
        plane, window = planes[square.image], square.window
        _save_picture(path, _image_of(plane), window, search.images[square.image].size)
        outputs.record(path, [results])
        place = window.left, window.top, *window.shape[::-1]
        blanks = [None] * (1 + len(classes))
        rows.append([number, path.name, plane.name, *[plane.frame] * framed, *place, *blanks])
    with atomic_write(folder / DRAWS) as temporary:
        temporary.write_bytes(check.model_dump_json().encode())
    outputs.record(folder / DRAWS, [results])
    titles = "square", "picture", "image", *["frame"] * framed, "x", "y", "width", "height", "count"
    write_table(folder / TABLE, [*titles, *classes], rows)
    outputs.record(folder / TABLE, [results])
    return len(rows)


def read_squares(path: Path) -> CountCheck:
    """The check in a folder of squares, or in a table there, with the counts filled in."""
    path = path / TABLE if path.is_dir() else path
    if not (path.is_file() and path.with_name(DRAWS).is_file()):
        raise BoostvizError(f"{path}: is missing, or {DRAWS} is. Give the folder that was drawn.")
    with reading(path.with_name(DRAWS), "the record of drawn squares"):
        check = CountCheck.model_validate_json(read_bytes(path.with_name(DRAWS)))
    with reading(path, "a table"):
        table = read_text_table(path, _place_columns, "it lacks a column square, x, y or count.")
    places = table.numbers([table.column(key) or 0 for key in ("square", "x", "y")])
    drawn = [(n, s.window.left, s.window.top) for n, s in enumerate(check.squares, 1)]
    counts: dict[int, int | dict[str, int]] = {}
    answers = _answers(table, _class_columns(check))
    for line, place, answer in zip(table.lines, places, answers, strict=True):
        if tuple(place) not in drawn or place[0] in counts:
            cause = "is a square twice" if tuple(place) in drawn else "is not a drawn square"
            raise BoostvizError(f"{path}, line {line}: {cause}. Change only the counts.")
        counts[int(place[0])] = answer
    for number in range(1, max(counts, default=1) + 1):
        if number not in counts:
            raise BoostvizError(
                f"{path}: lacks square {number}, and leaving squares out would bias the total. "
                "Put its row back. Only the last squares may be removed."
            )
        check = check.record(counts[number])
    return check


def _class_columns(check: CountCheck) -> dict[str, str]:
    """Each class by its column's title. The numbers keep any name from passing for another."""
    names = check.draws[0].by_class if check.draws else ()
    return {f"class {number}: {name}": name for number, name in enumerate(names, 1)}


def _answers(table: TextTable, classes: Mapping[str, str]) -> Iterator[int | dict[str, int]]:
    """Each row's count, or its count of each class. Beside one of those, a blank is 0."""
    # A spreadsheet may garble a name's accents, but not its number.
    keys = {title.partition(":")[0].casefold(): column_key(title) for title in table.titles}
    columns = ["count", *(keys.get(title.partition(":")[0], "?") for title in classes)]
    cells = np.column_stack([table.optional_numbers(key) for key in columns])
    for line, row in zip(table.lines, cells, strict=True):
        where, given = f"{table.path}, line {line}", row[~np.isnan(row)]
        if not len(given):
            raise BoostvizError(f"{where}: has no count. Fill it in, with 0 for none.")
        for count in given[(given < 0) | (given % 1 != 0)]:
            raise BoostvizError(f"{where}: {count:g} is no count. Give a whole number.")
        total, own = row[0], np.nan_to_num(row[1:]).astype(int).tolist()
        if not classes or (total > 0 and len(given) == 1):
            yield int(total)
        elif np.isnan(total) or total == sum(own):
            yield dict(zip(classes.values(), own, strict=True))
        else:
            raise BoostvizError(
                f"{where}: its classes add up to {sum(own)}, not {total:g}. Correct one of them."
            )


def _place_columns(keys: list[str]) -> list[int]:
    wanted = "square", "x", "y"
    return [keys.index(key) for key in wanted] if {*wanted, "count"} <= set(keys) else []


def _image_of(plane: PlaneRecord) -> Image:
    if plane.path is None or not plane.path.exists():
        raise BoostvizError(f"{plane.path or plane.name}: has gone since the batch. Put it back.")
    image = (
        load_unframed(plane.path) if plane.frame is None else load_frame(plane.path, plane.frame)
    )
    if image is None or image.shape != plane.shape:
        raise BoostvizError(f"{plane.path}: has changed since the batch. Run that again.")
    return image


def _save_picture(path: Path, image: Image, window: Window, size: float) -> None:
    """The square's outline, with enough round it to show whole the objects that it cuts.

    Detections are left out, as they would sway the count.
    """
    shown = window.grown(int(np.ceil(size))).overlap(Window.whole(image.shape))
    canvas = picture(image, shown, _PICTURE_SIDE)
    draw_lines(canvas, window.outline[None, [0, 1, 2, 3, 0]], FOUND, 2)
    with atomic_write(path) as temporary:
        Pillow.fromarray(canvas.values).save(temporary, compress_level=1)
