"""What napari opens through the plugin: models, projects, Berkeley ground truth and samples.

Ordinary images and folders are left to napari, and are opened from the dock. Ground truth and
samples are previewed in stand-in layers, which the dock replaces with its own.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from boostviz.boosting.loop import complete
from boostviz.data.annotation_files import BOUNDARY_SUFFIXES, load_annotation
from boostviz.data.annotations import Annotation, BoundaryAnnotation
from boostviz.data.dataset.layouts import Pairing, find_images, read_layout
from boostviz.data.dataset.selection import usable_files
from boostviz.data.image_files import load_planes
from boostviz.data.project_folder import is_project, load_project
from boostviz.data.samples import sample_folder
from boostviz.inspection.channel_views import pictures
from napari_boostviz.layers import style
from napari_boostviz.layers.adoption import PATH_KEY, SAMPLE_KEY
from napari_boostviz.layers.channels import picture_arguments
from napari_boostviz.state.files import MODEL_SUFFIX

LayerData = tuple[Any, dict[str, Any], str]

_NO_LAYERS: list[Any] = [(None,)]  # napari's way to say that a reader worked and made none


def get_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    return read if all(map(_is_own, _as_paths(path))) else None


def _is_own(path: Path) -> bool:
    if path.suffix.lower() in BOUNDARY_SUFFIXES:
        return bool(find_images(path))
    return path.suffix.lower() == MODEL_SUFFIX or is_project(path)


def read(path: str | list[str]) -> list[LayerData]:
    return [layer for one in _as_paths(path) for layer in _read(one)] or _NO_LAYERS


def read_sample(name: str) -> list[LayerData]:
    _with_dock(lambda _: None)
    return _stand_ins(read_layout(sample_folder(name)).pairings[0], {SAMPLE_KEY: name})


read_cars, read_trees = partial(read_sample, "cars"), partial(read_sample, "trees")
read_nuclei, read_embryo = partial(read_sample, "nuclei"), partial(read_sample, "embryo")
read_boundaries = partial(read_sample, "boundaries")


def _as_paths(path: str | list[str]) -> list[Path]:
    return [Path(one) for one in (path if isinstance(path, list) else [path])]


def _read(path: Path) -> list[LayerData]:
    if path.suffix.lower() in BOUNDARY_SUFFIXES:
        pairing = find_images(path)[0]
        files = usable_files(pairing.annotations, "boundaries")
        return _stand_ins(pairing._replace(annotations=files), {PATH_KEY: str(path)})
    if is_project(path):
        load_project(path)  # so that napari reports a damaged one as it would any file
    _with_dock(lambda bench: bench.files.open([path]))
    return []


def _with_dock(then: Callable[[Any], object]) -> None:
    """Show the dock as soon as napari has added the layers, if there is a window."""
    import napari
    from qtpy.QtCore import QTimer

    from napari_boostviz.launch import show_dock

    def show() -> None:
        if napari.current_viewer() is viewer:
            then(show_dock(viewer).bench)

    if viewer := napari.current_viewer():
        QTimer.singleShot(0, show)


def _stand_ins(pairing: Pairing, metadata: dict[str, str]) -> list[LayerData]:
    planes = load_planes(pairing.image)
    image = planes[len(planes) // 2]
    data, arguments = picture_arguments(complete(pictures(image))[0])
    layers = [(data, {"name": image.name, **arguments}, "image")]
    layers += _annotation_layers(load_annotation(pairing.annotations, image))
    return [(data, {**style, "metadata": dict(metadata)}, kind) for data, style, kind in layers]


def _annotation_layers(annotation: Annotation) -> list[LayerData]:
    if isinstance(annotation, BoundaryAnnotation):
        shared = {"name": "consensus", "colormap": style.TRUTH, "contrast_limits": (0, 1)}
        own = {"visible": False, "colormap": style.label_colours(style.CORRECTED), "opacity": 1}
        return [
            (annotation.consensus, shared, "image"),
            *(
                (lines.astype(np.uint8), {"name": f"annotator {number}", **own}, "labels")
                for number, lines in enumerate(annotation.boundaries, 1)
            ),
        ]
    layers: list[LayerData] = []
    if isinstance(annotation.mask, np.ndarray):
        colours = style.label_colours(*style.LABEL_COLOURS.values())
        layers.append((annotation.mask, {"name": "mask", "colormap": colours}, "labels"))
    if len(annotation.points):
        layers.append((annotation.points, {"name": "points", "face_color": style.OBJECT}, "points"))
    return layers
