"""Running a model over many or very large images."""

from typing import Literal

# What a batch can write as well as its CSV or PNG files. Each goes in a folder of its name.
Format = Literal["coco", "geojson", "geotiff"]
