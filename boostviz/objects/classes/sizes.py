"""The length of each class's objects, and which classes are alike in it."""

from collections.abc import Mapping, Sequence
from statistics import median_high
from typing import NamedTuple, cast

import numpy as np

from boostviz.data.annotations import ObjectAnnotation
from boostviz.data.annotations.classes import class_key
from boostviz.data.dataset import Example
from boostviz.objects.blob_sizes import are_clear_blobs
from boostviz.objects.centres import outlined_size
from boostviz.objects.settings import ObjectSettings
from boostviz.objects.size import guess_size

_CHANCE_RATIO = 3.0  # by which guesses can differ for two classes of one length


class ClassSizes(NamedTuple):
    lengths: dict[str, float]  # empty if no size can be told
    rough: set[str]  # the classes whose length is only a guess


def size_set_for(name: str, settings: ObjectSettings) -> float | None:
    return {class_key(own): size for own, size in settings.class_sizes.items()}.get(class_key(name))


def class_sizes(marks: Mapping[str, Sequence[Example]], settings: ObjectSettings) -> ClassSizes:
    """From the settings, or else from `marks`: for each class, the images with only its marks.

    The image round a click shows a light car's roof and a dark car's whole length. So classes
    whose sizes are only such guesses share one, unless the guesses lie far apart. It is one of the
    larger guesses, because too small a size counts an object twice.
    """
    sizes, rough = {}, set()
    for name, examples in marks.items():
        if stated := size_set_for(name, settings) or _outlined(examples) or settings.size:
            sizes[name] = stated
        elif guess := guess_size(examples):
            sizes[name] = guess.length
            if not (guess.is_measured or are_clear_blobs(guess.clicks)):
                rough.add(name)
    if not sizes:
        return ClassSizes({}, rough)
    for group in group_by_size(sizes, _CHANCE_RATIO):
        if guessed := rough.intersection(group):
            shared = max(median_high(sizes[name] for name in part) for part in (guessed, group))
            sizes |= dict.fromkeys(guessed, shared)
    usual = median_high(sizes.values())  # for a class whose marks lie on flat image
    return ClassSizes({name: sizes.get(name, usual) for name in marks}, rough)


def group_by_size(sizes: Mapping[str, float], widest: float) -> list[list[str]]:
    """The classes, split at the widest gaps in size until each group is narrow enough."""
    names = sorted(sizes, key=sizes.__getitem__)
    if sizes[names[-1]] <= widest * sizes[names[0]]:
        return [[name for name in sizes if name in names]]
    cut = 1 + int(np.diff(np.log([sizes[name] for name in names])).argmax())
    halves = ({n: size for n, size in sizes.items() if n in h} for h in (names[:cut], names[cut:]))
    return [group for half in halves for group in group_by_size(half, widest)]


def _outlined(examples: Sequence[Example]) -> float | None:
    lengths = np.concatenate([cast(ObjectAnnotation, e.annotation).sizes for e in examples])
    if not np.isfinite(lengths).any():
        return None
    return outlined_size([ObjectAnnotation(size=float(np.nanmedian(lengths)))])
