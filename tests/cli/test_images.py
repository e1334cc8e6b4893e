from pathlib import Path

import numpy as np
import tifffile

from tests.learning.test_brightness import field, trained


def counts(folder):
    return [int(row.split(",")[-1]) for row in Path(folder, "counts.csv").read_text().split()[1:]]


def test_detect_can_override_the_rule_for_brightness(boostviz):
    trained().save("model")
    tifffile.imwrite("faint.tif", field(15, gain=0.1)[0])
    boostviz("detect model faint.tif -o auto")
    boostviz("detect model faint.tif -o shared --brightness shared")
    assert (counts("auto"), counts("shared")) == ([15], [0])


def test_pages_stay_channels_through_a_project_and_its_model(boostviz):
    pixels, points = field(15)
    Path("set").mkdir()
    tifffile.imwrite("set/a.tif", [pixels // k for k in range(1, 6)], metadata=None)
    np.savetxt("set/a.csv", points[:, ::-1], "%d", ",", header="x,y", comments="")
    boostviz("project create project set --pages-as-channels")
    boostviz("train objects project -o model --preset fast --size 11 --rounds 20")
    boostviz("detect model set -o out")
    assert counts("out") == [15]


def test_series_of_two_sizes_are_each_counted(boostviz):
    trained().save("model")
    with tifffile.TiffWriter("wells.ome.tif") as file:
        for count, side in (3, 200), (9, 256):
            file.write(field(count, side=side)[0])
    boostviz("detect model wells.ome.tif -o out --format coco --format geotiff")
    assert counts("out") == [3, 9]
