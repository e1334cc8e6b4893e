"""What was understood of a data set, in words."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from boostviz.data.annotation_files.names import split_role
from boostviz.data.annotations import BoundaryAnnotation, ObjectAnnotation
from boostviz.data.dataset import Dataset, Example
from boostviz.errors import plural, some_of
from boostviz.objects.centres import outlined_size
from boostviz.objects.classes.centres import classed_centres

_USUAL_SIZE = 20  # pixels; enough to tell dabs apart where nothing gives the size


def object_size(examples: Iterable[Example]) -> float | None:
    """The objects' usual length in pixels, if the annotations give it."""
    annotations = (example.annotation for example in examples)
    return outlined_size(known for known in annotations if isinstance(known, ObjectAnnotation))


def marked_objects(example: Example, size: float | None) -> list[tuple[np.ndarray, str]]:
    """The (row, column) and class of each object. The class is "" where none is named."""
    known = example.annotation
    if not isinstance(known, ObjectAnnotation):
        return []
    if known.complete and len(known.points):
        return list(zip(known.points, known.classes, strict=True))
    return list(zip(*classed_centres(known, size or _USUAL_SIZE), strict=True))


def class_sizes(examples: Iterable[Example]) -> dict[str, float]:
    """The median length of each named class's objects, where the annotations give lengths."""
    lengths: dict[str, list[float]] = defaultdict(list)
    for known in (example.annotation for example in examples):
        if isinstance(known, ObjectAnnotation):
            for name, length in zip(known.classes, known.sizes.tolist(), strict=True):
                if name and math.isfinite(length):
                    lengths[name].append(length)
    return {name: float(np.median(own)) for name, own in sorted(lengths.items())}


def describe_dataset(dataset: Dataset) -> dict[str, str]:
    """Facts by name, leaving out those that do not apply."""
    examples = dataset.examples
    images = [example.image for example in examples]
    files, planes, splits = _files(examples)
    known = (example.annotation for example in examples)
    annotators = [len(own.boundaries) for own in known if isinstance(own, BoundaryAnnotation)]
    facts = {
        "images": f"{files:,}{planes}",
        "splits": splits,
        "image size": _range((image.shape[::-1] for image in images), "{0[0]}x{0[1]} px"),
        "pixel size": pixel_sizes_in_words([image.pixel_size for image in images]),
        **(_object_facts(examples) if dataset.task == "objects" else {}),
        "annotators": _range(annotators, "{}"),
        "complete": _completeness(examples),
        "no annotation": some_of([pairing.image.name for pairing in dataset.unannotated]),
    }
    return {name: fact for name, fact in facts.items() if fact}


def summary_line(dataset: Dataset) -> str:
    """The main facts of `describe_dataset` as one sentence."""
    examples = dataset.examples
    files, planes, splits = _files(examples)
    parts = [f"{plural(files, 'image')}{planes}" + (f": {splits}" if splits else "")]
    if dataset.task == "objects":
        size = object_size(examples)
        count, manner, classes = _objects(examples, [marked_objects(e, size) for e in examples])
        objects = plural(count, "object") + (f" of {size:g} px" if size else "") + manner
        parts.append(f"{objects}: {classes}" if classes else objects)
    if any(pixel_sizes := [example.image.pixel_size for example in examples]):
        parts.append(f"pixels of {pixel_sizes_in_words(pixel_sizes)}")
    return "; ".join([*parts, f"images with everything marked: {_completeness(examples)}."])


def _files(examples: list[Example]) -> tuple[int, str, str]:
    """How many files there are, a note on their planes, and how many each split has."""
    files = {(example.image.path, example.image.name): example.split for example in examples}
    planes = f" ({len(examples):,} planes)" if len(examples) > len(files) else ""
    splits = []
    for name, count in Counter(files.values()).items() if any(files.values()) else ():
        note = " (not learned from)" if split_role(name) == "test" else ""
        splits.append(f"{name or 'no split'} {count:,}{note}")
    return len(files), planes, ", ".join(splits)


def _objects(examples: list[Example], marked: list[list]) -> tuple[int, str, str]:
    """How many objects are marked, a note on how they were counted, and how many each class has."""
    classes = Counter(name for own in marked for _, name in own)
    listed = [f"{name or 'no class'} ({count:,})" for name, count in classes.most_common()]
    manner = " (plane by plane)" if any(example.image.volume for example in examples) else ""
    return classes.total(), manner, some_of(listed, 30) if any(classes) else ""


def _object_facts(examples: list[Example]) -> dict[str, str]:
    size = object_size(examples)
    marked = [marked_objects(example, size) for example in examples]
    (count, manner, classes), empty = _objects(examples, marked), marked.count([])
    sizes = {own for example in examples if (own := object_size([example]))}
    spread = f" (by image, {_range(sizes, '{:g}')})" if len(sizes) > 1 else ""
    by_class = [f"{name} {length:.3g} px" for name, length in class_sizes(examples).items()]
    return {
        "objects": f"{count:,}{manner}",
        "classes": classes,
        "object size": f"{size:g} px{spread}" if size else "not given by the annotations",
        "class sizes": some_of(by_class, 30) if len(by_class) > 1 else "",
        "without objects": f"{empty:,}" if empty else "",
    }


def _completeness(examples: list[Example]) -> str:
    known = [example.annotation for example in examples]
    regions = sum(len(own.complete_regions) for own in known if isinstance(own, ObjectAnnotation))
    whole = f"{sum(own.complete for own in known):,} of {len(known):,}"
    return f"{whole}, and {plural(regions, 'region')}" if regions else whole


def _range(values: Iterable, form: str) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(map(form.format, ordered[:1] + ordered[-1:])))


def pixel_sizes_in_words(metres: list[float | None]) -> str:
    known = [size for size in metres if size]
    if not known:
        return "not given"
    unit, name = (1e-6, "µm") if min(known) < 1e-3 else (1, "m")
    lacking = f", not given for {len(metres) - len(known):,}" if len(known) < len(metres) else ""
    return f"{_range((size / unit for size in known), '{:.4g}')} {name}{lacking}"
