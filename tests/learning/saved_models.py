"""The saved models that every release must open, and ways to damage them.

`python -m tests.learning.saved_models` writes any that are missing, and never replaces one.
With a number of seconds, it fuzzes the model reader for that long instead.
"""

import contextlib
import json
import sys
import tempfile
import time
import zipfile
from itertools import count
from pathlib import Path

import numpy as np

import boostviz
from boostviz import BoundaryAnnotation, Example, ObjectAnnotation, as_image, as_volume
from boostviz.learning.model_file import FORMAT_VERSION
from tests.objects.scenes import class_model, class_scene
from tests.quick_models import SIZE, discs

FIXTURES = Path(__file__).parents[1] / "fixtures"
VERSIONS = sorted(int(path.name.split("-")[1]) for path in FIXTURES.glob("models-*"))
KINDS = ("objects-default", "objects-beamer", "boundaries-default", "boundaries-f3boost")
# Since format 3. Beside each model, an .npz file holds some `pixels` and their `table_of`.
# Of these, later formats store only classes in a new way.
TABLE_MODELS = [(kind, 3) for kind in ("outlines", "volumes", "regions")]
TABLE_MODELS += [("classes", version) for version in VERSIONS[2:]]

_ODD_VALUES = (
    None,
    True,
    -1,
    0,
    1,
    2,
    255,
    10**4,
    10**30,
    -1e30,
    0.5,
    float("nan"),
    "",
    "x",
    [],
    {},
)


def fixture_path(kind, version=1):
    return FIXTURES / f"models-{version}" / f"{kind}.boostviz"


def coloured(pixels):
    return as_image(np.dstack([pixels, pixels // 2 + 40, 255 - pixels]))


def result_of(model, side=96):
    """The confidence or strength on a fixed picture."""
    pixels = np.load(FIXTURES / "picture.npy")[:side, :side]
    image = coloured(pixels) if model.channels == 3 else as_image(pixels)
    found = model.detect(image)
    return model.confidence_map(image).values if model.task == "objects" else found.strength


def table_of(model, pixels):
    """The objects or regions in a grey picture or a volume, from left to right."""
    image = as_image(pixels) if pixels.ndim == 2 else as_volume(pixels, spacing=(1.5, 1, 1))
    found = model.detect(image) if model.task == "objects" else model.regions(image)
    found = found.select(np.lexsort(found.points.T))
    return {
        "places": np.column_stack([found.points, found.columns.get("z", np.zeros(len(found)))]),
        "confidence": found.confidence,
        "classes": found.columns.get("class", np.full(len(found), "")).astype(str),
        "labels": found.label_image(image).astype(np.uint8),
    }


def rewritten(path, index, arrays):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.json", json.dumps(index))
        archive.writestr("arrays.bin", bytes(arrays))
    return path


def damage(kind, seed, path):
    """A well-formed zip with one odd value in its JSON, or a few changed bytes in its arrays."""
    rng = np.random.default_rng(seed)
    with zipfile.ZipFile(
        fixture_path(kind, VERSIONS[seed // len(KINDS) % len(VERSIONS)])
    ) as archive:
        index, arrays = (
            json.loads(archive.read("model.json")),
            bytearray(archive.read("arrays.bin")),
        )
    if arrays and rng.random() < 0.25:
        for place in rng.integers(len(arrays), size=3):
            arrays[place] = rng.integers(256)
        return rewritten(path, index, arrays)
    holder = index
    while True:
        keys = list(holder) if isinstance(holder, dict) else range(len(holder))
        nested = [key for key in keys if isinstance(holder[key], dict | list) and holder[key]]
        if not nested or rng.random() < 0.25:
            break
        holder = holder[nested[rng.integers(len(nested))]]
    holder[keys[rng.integers(len(keys))]] = _ODD_VALUES[rng.integers(len(_ODD_VALUES))]
    return rewritten(path, index, arrays)


def write_missing():
    if not (FIXTURES / "picture.npy").exists():
        np.save(FIXTURES / "picture.npy", discs(9, (96, 96))[0])
    for kind in KINDS:
        path, (task, preset) = fixture_path(kind, FORMAT_VERSION), kind.split("-")
        if path.exists():
            continue
        examples = []
        for pixels, centres, mask in map(discs, range(4)):
            # Since format 5, objects this long have channels of half the resolution.
            objects = ObjectAnnotation(points=centres, complete=True, size=2 * SIZE)
            annotation = objects if task == "objects" else BoundaryAnnotation.from_regions(mask)
            examples.append(Example(coloured(pixels), annotation))
        model = boostviz.train(examples, preset, rounds=12)
        path.parent.mkdir(exist_ok=True)
        model.save(path)
        np.save(path.with_suffix(".npy"), result_of(model).astype(np.float16))
    if not (path := fixture_path("classes", FORMAT_VERSION)).exists():
        model, pixels = class_model(), class_scene(5).image.read_stored()[:96, :96, 0]
        model.save(path)
        np.savez_compressed(path.with_suffix(".npz"), pixels=pixels, **table_of(model, pixels))


def fuzz(seconds):
    with tempfile.TemporaryDirectory() as folder:
        for seed in count():
            if time.process_time() > seconds:
                return print(f"{seed} damaged files, no crash")
            path = damage(KINDS[seed % len(KINDS)], seed, Path(folder) / "damaged")
            with contextlib.suppress(boostviz.BoostvizError):
                result = result_of(boostviz.load_model(path), side=32)
                assert ((result >= 0) & (result <= 1)).all(), seed


if __name__ == "__main__":
    fuzz(float(sys.argv[1])) if sys.argv[1:] else write_missing()
