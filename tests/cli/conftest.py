from typing import NamedTuple

import numpy as np
import pytest

from boostviz.cli.app import main
from tests.quick_models import discs, write_picture


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def boostviz(capsys, tmp_path, monkeypatch):
    """Run a command line in a folder that holds the data sets `train` and `test`."""
    monkeypatch.chdir(tmp_path)
    for split, seeds in (("train", range(3)), ("test", (7, 8))):
        (tmp_path / split / "points").mkdir(parents=True)
        for seed in seeds:
            pixels, centres, mask = discs(seed)
            write_picture(tmp_path / split / f"images/{seed}.png", pixels)
            write_picture(tmp_path / split / f"masks/{seed}.png", mask * 255)
            write_picture(tmp_path / split / f"groundTruth/{seed}.png", mask + 1)
            table = tmp_path / split / f"points/{seed}.csv"
            np.savetxt(table, centres[:, ::-1], "%d", ",", header="x,y", comments="")

    def run(line, code=0):
        result = Result(main(line.split()), *capsys.readouterr())
        assert result.code == code, result.err
        return result

    return run
