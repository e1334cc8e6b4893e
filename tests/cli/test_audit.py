import csv
import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile

from boostviz.results.record import load_batch, load_candidates
from tests.quick_models import discs, quick_model, write_scene

SHAPE, TABLE = (300, 400), Path("squares/squares.csv")
CENTRES = {f"{seed}": discs(seed, SHAPE)[1] for seed in range(3)}
TRUTH = sum(map(len, CENTRES.values()))


@pytest.fixture
def drawn(boostviz):
    """The command line, after a batch whose threshold is too high to find most objects."""
    quick_model("objects").save("model.boostviz")
    for name in CENTRES:
        write_scene(Path(f"survey/{name}.png"), int(name), SHAPE)
    boostviz("detect model.boostviz survey -o out --threshold 0.999")
    boostviz("audit draw out -o squares -n 14 --seed 3")
    return boostviz


def fill_in(path=TABLE, by="image"):
    rows = list(csv.DictReader(path.read_text().splitlines()))
    for row in rows:
        offsets = CENTRES[row[by]] - (int(row["y"]), int(row["x"]))
        inside = (offsets >= 0) & (offsets < (int(row["height"]), int(row["width"])))
        row["count"] = str(inside.all(axis=1).sum())
    return save(rows, path)


def save(rows, path=TABLE, delimiter=",", encoding="utf-8"):
    lines = [rows[0], *(row.values() for row in rows)]
    path.write_text("\n".join(map(delimiter.join, lines)), encoding)
    return rows


def test_filled_in_squares_give_the_total_and_a_better_threshold(drawn):
    rows = fill_in()
    assert len(rows) == 14 and max(int(row["count"]) for row in rows) <= 13
    assert max(PIL.Image.open(f"squares/{rows[0]['picture']}").size) > 600
    figures = json.loads(drawn("audit total squares --json --threshold-for out").out)
    assert figures["low"] < TRUTH < figures["high"] < 1.4 * TRUTH
    assert drawn("audit total squares").out.startswith(f"{figures['total']} ({figures['low']} to ")
    again = drawn(f"detect model.boostviz survey -o again --threshold {figures['threshold']}")
    assert f"{figures['total']} found" in again.err


def test_a_sorted_table_from_a_spreadsheet_gives_the_same_total(drawn):
    rows, expected = fill_in(), drawn("audit total squares").out
    changed = [row | {"image": "01-Jan", "count": f"{row['count']},00"} for row in rows[::-1]]
    save(changed, delimiter=";", encoding="utf-8-sig")
    assert drawn("audit total squares").out == expected
    save(rows[:11])
    assert "from 11 squares" in drawn(f"audit total {TABLE}").out


def test_mistakes_in_the_table_are_named(drawn):
    rows = fill_in()
    for table, message in [
        ([*rows[:-1], rows[-1] | {"count": ""}], "line 15: has no count"),
        ([rows[0] | {"count": "2.5"}, *rows[1:]], "line 2: 2.5 is no count"),
        ([rows[0] | {"count": "-1"}, *rows[1:]], "line 2: -1 is no count"),
        ([rows[0] | {"x": "1"}, *rows[1:]], "line 2: is not a drawn square"),
        ([rows[0], *rows], "line 3: is a square twice"),
        (rows[:3] + rows[4:], "lacks square 4"),
    ]:
        save(table)
        assert message in drawn("audit total squares", code=1).err
    assert "holds no finished batch" in drawn("audit draw survey -o other", code=1).err


def test_a_filled_in_table_is_never_replaced_and_more_squares_extend_it(drawn):
    drawn("audit draw out -o squares -n 12 --seed 3")
    rows, before = fill_in(), TABLE.read_bytes()
    assert len(list(TABLE.parent.glob("*.png"))) == 12
    assert "must not be overwritten" in drawn("audit draw out -o squares", code=1).err
    assert TABLE.read_bytes() == before
    drawn("audit draw out -o more -n 500 --seed 3")
    assert fill_in(Path("more/squares.csv"))[:12] == rows
    assert drawn("audit total more").out.startswith(f"{TRUTH} exactly")


def test_the_planes_of_a_stack_are_told_apart(boostviz):
    quick_model("objects").save("model.boostviz")
    planes = np.stack([discs(seed, SHAPE)[0] for seed in range(3)])
    tifffile.imwrite("film.tif", planes, imagej=True, metadata={"axes": "TYX"})
    boostviz("detect model.boostviz film.tif -o out")
    boostviz("audit draw out -o squares -n 500")
    fill_in(by="frame")
    assert json.loads(boostviz("audit total squares --json").out)["total"] == TRUTH


def test_a_filtered_batch_gives_the_total_of_the_objects_that_pass(drawn, monkeypatch):
    drawn("detect model.boostviz survey/0.png -o left --filter x<200 --filter confidence>0")
    assert "only the objects that pass x<200.\n" in drawn("audit draw left -o other -n 8").err
    monkeypatch.setitem(CENTRES, "0", passing := CENTRES["0"][CENTRES["0"][:, 1] < 200])
    fill_in(Path("other/squares.csv"))
    total = json.loads(drawn("audit total other --json").out)["total"]
    assert total == pytest.approx(len(passing), rel=0.1)
    batch = load_batch("left")
    kept = load_candidates("left", batch.planes[0]).above(batch.threshold)
    assert len(kept) and (kept.points[:, 1] < 200).all()
    assert "pass x<200" in drawn("audit total other --threshold-for left", code=1).err
