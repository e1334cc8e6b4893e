"""Which classes share a finder, and the marks that each finder learns from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.annotations.classes import class_key, of_classes
from boostviz.data.dataset import Example
from boostviz.objects.centres import object_centres
from boostviz.objects.scoring import match_cueing

# Ratios of two classes' sizes.
WIDEST_GROUP = 2.5
NESTING = 2.0  # from here up, one object may lie inside the other
_ALIKE = 1.3
_SPARSE = 0.1  # objects for each square object length


def annotation_of(example: Example) -> ObjectAnnotation:
    return cast(ObjectAnnotation, example.annotation)


def is_sparse(examples: Sequence[Example], size: float) -> bool:
    """Whether complete images show few objects, so that a finder can afford many false peaks."""
    complete = [example for example in examples if example.annotation.complete]
    objects = sum(len(object_centres(annotation_of(example), size)) for example in complete)
    return objects * size**2 < _SPARSE * sum(math.prod(example.image.shape) for example in complete)


def finder_marks(
    annotation: ObjectAnnotation, names: Sequence[str], sizes: Mapping[str, float]
) -> ObjectAnnotation:
    """The marks of a group's classes as one class. `sizes` has those of all the classes.

    Where the marks are incomplete, objects of other classes are known not to be the group's.
    """
    own = of_classes(annotation, names)
    lengths = [sizes[name] for name in names if name]
    if max(lengths) > _ALIKE * min(lengths):
        keys, by_key = set(map(class_key, names)), {class_key(n): s for n, s in sizes.items()}
        kept = [key for key in map(class_key, annotation.classes) if key in keys]
        usual = np.array([by_key.get(key, np.nan) for key in kept], float)
        own = replace(own, sizes=np.where(np.isnan(own.sizes), usual, own.sizes))
    if own.complete:
        return own
    confusers = [own.confuser_points]
    for name, size in sizes.items():
        # An object of the group may lie unmarked at the centre of a far larger or smaller one.
        if name not in names and min(lengths) / NESTING < size < max(lengths) * NESTING:
            centres = object_centres(of_classes(annotation, [name]), size)
            confusers.append(centres[match_cueing(centres, own.points, size / 2) < 0])
    return replace(own, confuser_points=np.vstack(confusers))
