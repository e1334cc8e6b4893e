"""Which files a batch works on, and the name that each one's results get."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from boostviz.data.annotation_files.names import name_key
from boostviz.data.annotations.corrections import Corrections
from boostviz.data.dataset.layouts import dataset_images
from boostviz.data.dataset.matching import image_keys
from boostviz.data.files.reading import check_exists
from boostviz.data.image.volume import StackKind, Volume
from boostviz.data.image_files import (
    IMAGE_FORMATS,
    image_name,
    list_files,
    list_images,
    unread_note,
)
from boostviz.errors import BoostvizError, some_of
from boostviz.results.columns import Subject, planes_of

if TYPE_CHECKING:
    from boostviz.data.project import Entry, Project

_LONGEST_NAME = 200  # bytes; file systems take 255, and suffixes need room

Corrected = Corrections | list[Corrections] | None  # a volume has a list, with those of each plane


class Job(NamedTuple):
    source: Path
    name: str
    corrections: Mapping[int | None, Corrections]  # by frame
    in_project: bool = False
    polygons: Mapping[int | None, tuple[np.ndarray, ...]] = {}  # to count in, by frame
    region_file: Path | None = None  # counted in instead; a folder if that has none for this file
    stack: StackKind | None = None  # what its project says of its planes

    @property
    def made_from(self) -> list[Path]:
        """Corrections are an input too, so that uncorrected results never replace their own."""
        return self.inputs if self.corrections else [self.source]

    @property
    def inputs(self) -> list[Path]:
        """A project may have taken its corrections back, and still answers for them."""
        corrected = self.in_project or bool(self.corrections)
        return [self.source, *[Path(f"{self.source} with corrections")] * corrected]

    def corrections_of(self, image: Subject) -> Corrected:
        """None if no plane of the file was corrected, so that its table needs no `origin`."""
        if not self.corrections:
            return None
        own = [self.corrections.get(plane.frame, Corrections()) for plane in planes_of(image)]
        return own if isinstance(image, Volume) else own[0]

    def regions_of(self, image: Subject) -> Path | list[np.ndarray]:
        """What to count in. A volume has the polygons of all its planes."""
        drawn = (self.polygons.get(plane.frame, ()) for plane in planes_of(image))
        return self.region_file or [polygon for own in drawn for polygon in own]

    def name_of(self, image: Subject) -> str:
        """The name for a result that has a file for each frame."""
        return self.name if image.frame is None else f"{self.name}.frame{image.frame:04}"


def list_jobs(
    inputs: Iterable["str | Path | Project"],
    recursive: bool = False,
    corrected: "Project | None" = None,
    regions: "str | Path | Project | None" = None,
) -> list[Job]:
    """One job for each file, in the order given. A file that is given twice is done once."""
    sources: dict[Path, Path] = {}
    listed: set[Path] = set()
    entries = list(corrected.entries) if corrected else []
    for given in inputs:
        if isinstance(given, str | os.PathLike):
            paths = _images_in(Path(given), recursive)
        else:
            entries += given.entries
            paths = [entry.path for entry in given.entries if entry.path and not entry.missing]
            listed.update(paths)
        for path in paths:
            sources.setdefault(Path(os.path.abspath(path)), path)
    if not sources:
        raise BoostvizError("There are no images to work on. Give at least one file or folder.")
    corrections: dict[str, dict[int | None, Corrections]] = defaultdict(dict)
    for entry in entries:
        if entry.path and (changes := entry.load_corrections()):
            corrections[os.path.realpath(entry.path)][entry.frame] = changes
    names = distinct_names(list(sources))
    stacks = {entry.path: entry.stack for entry in entries}
    jobs = [
        Job(
            path,
            names[key],
            corrections[os.path.realpath(key)],
            key in listed,
            stack=stacks.get(key),
        )
        for key, path in sources.items()
    ]
    if isinstance(regions, str | os.PathLike):
        return _with_region_files(jobs, Path(regions))
    jobs = _with_polygons(jobs, entries if regions is None else regions.entries)
    if regions is not None and not any(job.polygons for job in jobs):
        raise BoostvizError("The project has no regions on these images. Draw some, and save it.")
    return jobs


def _with_polygons(jobs: list[Job], entries: Iterable["Entry"]) -> list[Job]:
    polygons: dict[str, dict[int | None, tuple[np.ndarray, ...]]] = defaultdict(dict)
    for entry in entries:
        if entry.path and (drawn := entry.load_polygons()):
            polygons[os.path.realpath(entry.path)][entry.frame] = drawn
    return [job._replace(polygons=polygons[os.path.realpath(job.source)]) for job in jobs]


def _with_region_files(jobs: list[Job], path: Path) -> list[Job]:
    """One file holds for every image. Those in a folder are paired with the images by name."""
    from boostviz.data.annotation_files.region_files import VECTOR_SUFFIXES

    check_exists(path)
    if not path.is_dir() or path.suffix.lower() == ".zarr":
        return [job._replace(region_file=path) for job in jobs]
    folder = path / "labels" if (path / "labels").is_dir() else path  # another batch's results
    files = list_files(folder, {*IMAGE_FORMATS, *VECTOR_SUFFIXES})
    images, by_key = {job.source.resolve() for job in jobs}, defaultdict(list)
    for file in (file for file in files if file.resolve() not in images):
        for rank, key in enumerate(dict.fromkeys(image_keys(file))):
            by_key[key].append((rank, file))
    paired = []
    for job in jobs:
        options = sorted(by_key[name_key(job.name)] or by_key[name_key(job.source.name)])
        if len(options) > 1 and options[0][0] == options[1][0]:
            raise BoostvizError(
                f"{folder}: both {options[0][1].name} and {options[1][1].name} could be the "
                f"regions of {job.source}. Move one of them away."
            )
        paired.append(job._replace(region_file=options[0][1] if options else folder))
    if all(job.region_file == folder for job in paired):
        raise BoostvizError(
            f"{folder}: has no label image or GeoJSON named like the images, such as "
            f"{jobs[0].name}.tif. Rename them, or write them with 'detect --format labels'."
        )
    return paired


def suggest_output(folder: Path) -> Path:
    """A folder for the results of a folder of images. It is never inside a data set's `images/`."""
    top = next((above for above in folder.parents if above.name.casefold() == "images"), folder)
    return top.with_name("-".join([*folder.relative_to(top.parent).parts, "results"]))


def _images_in(path: Path, recursive: bool) -> list[Path]:
    if not os.path.isdir(path) or path.suffix.lower() == ".zarr":
        return [path]
    images = dataset_images(path, recursive)
    folders = {path} if recursive else {path, *(image.parent for image in images)}
    for note in filter(None, (unread_note(folder, recursive) for folder in sorted(folders))):
        logging.getLogger(__name__).warning(note)
    kept = set(images)
    if masks := [other.name for other in list_images(path) if other not in kept]:
        logging.getLogger(__name__).warning(
            f"{path}: passed over {some_of(masks)}, named like another image's masks or results."
        )
    if images:
        return images
    if list_images(path, True):
        raise BoostvizError(f"{path}: its images are in subfolders. Pick one, or add --recursive.")
    raise BoostvizError(f"{path}: holds no images ({', '.join(IMAGE_FORMATS)}). Check the path.")


def distinct_names(paths: list[Path]) -> dict[Path, str]:
    """Each file's stem. Namesakes get as much of their folders and suffix as tells them apart."""
    namesakes = defaultdict(list)
    for path in paths:
        namesakes[image_name(path).casefold()].append(path)
    taken = {stem for stem, group in namesakes.items() if len(group) == 1}
    names = {group[0]: image_name(group[0]) for group in namesakes.values() if len(group) == 1}
    for group in (sorted(group) for group in namesakes.values() if len(group) > 1):
        folders = [path.parent.parts for path in group]
        in_folder = Counter(folders)
        first = len(os.path.commonprefix(folders))
        shared_end = len(os.path.commonprefix([parts[first:][::-1] for parts in folders]))
        for path, parts in zip(group, folders, strict=True):
            suffix = [path.suffix[1:]] * (in_folder[parts] > 1)
            words = (*parts[max(1, first) : len(parts) - shared_end], image_name(path), *suffix)
            name = os.fsencode("_".join(words))[-_LONGEST_NAME:].decode(errors="ignore")
            numbered = (name if number == 1 else f"{name}_{number}" for number in count(1))
            names[path] = next(name for name in numbered if name.casefold() not in taken)
            taken.add(names[path].casefold())
    return names
