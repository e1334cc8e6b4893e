"""What a user waits for outside the dock, each in a process of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from boostviz.data.samples import sample_folder
from tests.benchmarks.common import print_table, timed

FIRST_DETECTIONS = """
import boostviz
from boostviz.data.samples import sample_folder
examples = boostviz.load_dataset(sample_folder("cars"))
training = boostviz.start_training(examples, boostviz.preset("objects"))
next(event for event in training if isinstance(event, boostviz.Round))
training.snapshot().detect(examples[0].image)
"""


def seconds(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    options = {"check": True, "capture_output": True, "env": os.environ | environment}
    return f"{timed(subprocess.run, command, **options)[1]:.2f}"


def main():
    cars, photographs = sample_folder("cars"), sample_folder("boundaries") / "detect"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, cache = folder / "cars.boostviz", {"NUMBA_CACHE_DIR": str(folder / "kernels")}
        rows = [
            ("`import boostviz`", seconds("-c", "import boostviz")),
            ("First detections, compiling the kernels", seconds("-c", FIRST_DETECTIONS, **cache)),
            ("First detections, kernels compiled", seconds("-c", FIRST_DETECTIONS, **cache)),
        ]
        commands = {
            "`--help`": ("--help",),
            "`train objects` on the car sample": ("train", "objects", cars, "-o", model),
            "`detect` on one image": ("detect", model, cars / "detect", "-o", folder / "cars"),
            "`detect berkeley`, sample photographs": (
                "detect",
                "berkeley",
                photographs,
                "-o",
                folder / "maps",
            ),
            "`export needles`": ("export", "needles", model, "-o", folder / "needles.png"),
            "`export report`": ("export", "report", model, cars, "-o", folder / "report.html"),
            "`export animation`": ("export", "animation", model, cars, "-o", folder / "rounds.gif"),
        }
        rows += [(label, seconds("-m", "boostviz", *words)) for label, words in commands.items()]
    print_table(("Wait", "Seconds"), rows)


if __name__ == "__main__":
    main()
