"""The one loader of image files."""

import copy
import math
from collections.abc import Collection
from functools import lru_cache
from importlib import import_module
from pathlib import Path

from boostviz.data.files.decoded import file_version
from boostviz.data.files.listing import entries, is_folder, leads_back
from boostviz.data.files.reading import check_exists, reading
from boostviz.data.image import Image
from boostviz.data.image.volume import StackKind, Volume, form_volumes
from boostviz.errors import BoostvizError, some_of

# Suffix to the module whose `open_planes` reads it; each is imported on first use.
IMAGE_FORMATS = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp"), "pictures"),
    **dict.fromkeys((".tif", ".tiff", ".btf", ".svs"), "tiff"),
    ".zarr": "zarr_store",
    ".lif": "leica",
    **dict.fromkeys((".czi", ".nd2"), "bioio_files"),
}
# Pictures that boostviz cannot read. They are named when a folder that holds them is used.
UNREAD_FORMATS = {
    *(".gif", ".webp", ".jp2", ".j2k", ".jxl", ".heic", ".heif", ".avif", ".pgm", ".ppm", ".psd"),
    *(".ndpi", ".scn", ".mrxs", ".vsi", ".qptiff", ".bif"),  # slides
    *(".lsm", ".oib", ".oif", ".oir", ".ims", ".stk"),  # light microscopes
    *(".mrc", ".dm3", ".dm4", ".dcm", ".nii", ".fits"),  # other instruments
    *(".ecw", ".sid", ".img", ".vrt"),  # maps
    *(".dng", ".cr2", ".cr3", ".nef", ".arw", ".avi", ".mp4", ".mov"),  # cameras
}


def load_planes(
    path: str | Path, *, pages_as_channels: bool = False, stack: StackKind | None = None
) -> list[Image]:
    """Open a stack or time series, as an `Image` for each plane. No pixels are read yet.

    If there are several, each has its `frame`. With `pages_as_channels`, they are instead the
    channels of one image. Planes along a Z axis form volumes. `stack` says that an unnamed axis
    is depth too ("volume"), or that every plane stands alone ("planes").
    """
    path = Path(path)
    check_exists(path)
    if is_folder(path):
        raise BoostvizError(f"{path}: is a folder. Give one of the images in it.")
    module = IMAGE_FORMATS.get(path.suffix.lower())
    if module is None:
        raise BoostvizError(
            f"{path}: is not in a format that boostviz reads. "
            f"Convert it to one of {', '.join(IMAGE_FORMATS)}."
        )
    open_planes = import_module(f"boostviz.data.image_files.{module}").open_planes
    with reading(path, "an image"):
        planes: list[Image] = open_planes(path)
    if pages_as_channels and len(planes) > 1:
        planes = [planes[0].joined(planes[1:])]
        planes[0].pages_as_channels = True
    axes = planes[0].stack_axes
    series = len(planes) // math.prod(axes.values())
    if any(plane.stack_axes != axes for plane in planes):
        axes = {"Q": len(planes)}
    elif series > 1:
        outer = "P" if "Q" in axes else "Q"
        axes = {"Q": len(planes)} if "P" in axes else {outer: series, **axes}
    # Series of unlike depth are told apart only by their own axes.
    by_own_axes = any("Z" in plane.stack_axes for plane in planes)
    if by_own_axes:
        form_volumes(planes, stack)
    for frame, plane in enumerate(planes):
        plane.name, plane.stack_axes = image_name(path), axes
        plane.frame = frame if len(planes) > 1 else None
    if not by_own_axes:
        form_volumes(planes, stack)
    return planes


def load_volumes(path: str | Path) -> list[Volume]:
    """Open a 3-D file, as a `Volume` for each time point. An unnamed axis is taken as depth."""
    planes = load_planes(path, stack="volume")
    if not planes[0].volume:
        raise BoostvizError(f"{path}: has no axis of depth. Open it with load_planes.")
    return list(dict.fromkeys(plane.volume for plane in planes if plane.volume))


def load_image(path: str | Path, *, pages_as_channels: bool = False) -> Image:
    """Open a file that holds one image. No pixels are read yet.

    With `pages_as_channels`, the pages of a stack are taken as the channels of one image.

    ```python
    image = boostviz.load_image("slide.tif")
    corner = image.read(boostviz.Window(0, 0, 100, 100))
    ```
    """
    planes = load_planes(path, pages_as_channels=pages_as_channels)
    if len(planes) > 1:
        raise BoostvizError(
            f"{path}: holds {len(planes)} planes. Open it with load_planes, with load_volumes if "
            "it is a z-stack, or with pages_as_channels=True if they are its channels."
        )
    return planes[0]


def load_unframed(path: Path) -> Image:
    """The image that a project means by a file with no frame.

    That is all its pages as channels or, if they differ in size, the first.
    """
    planes = load_planes(path)
    if len({plane.shape for plane in planes}) > 1:
        planes[0].frame = None
        return planes[0]
    return planes[0] if len(planes) == 1 else load_image(path, pages_as_channels=True)


def load_frame(path: Path, frame: int, stack: StackKind | None = None) -> Image | None:
    """One plane of a stack, or None if it has no such frame. The file is parsed once for all."""
    with reading(path, "an image"):
        planes = _recent_planes(path, file_version(path.absolute()), stack)
    return copy.copy(planes[frame]) if len(planes) > max(1, frame) else None


@lru_cache(maxsize=4)
def _recent_planes(path: Path, version: object, stack: StackKind | None) -> list[Image]:
    return load_planes(path, stack=stack)


def list_images(folder: str | Path, recursive: bool = False) -> list[Path]:
    """The images in a folder, in natural order. Other files and hidden ones are passed over."""
    return list_files(folder, IMAGE_FORMATS, recursive)


def unread_note(folder: str | Path, recursive: bool = False) -> str | None:
    """A line that names the folder's pictures in formats that cannot be read, if it has any."""
    names = [path.name for path in list_files(folder, UNREAD_FORMATS, recursive)]
    remedy = "in formats that are not read. Convert them to TIFF."
    return f"{folder}: passed over {some_of(names)}, {remedy}" if names else None


def list_files(
    folder: str | Path, suffixes: Collection[str], recursive: bool = False
) -> list[Path]:
    if not Path(folder).is_dir():
        raise BoostvizError(f"{folder}: no such folder. Check the path.")
    found = []
    for path in entries(Path(folder)):
        if not is_folder(path):
            found += [path] if path.suffix.lower() in suffixes else []
        elif recursive and not leads_back(path):
            found += list_files(path, suffixes, recursive)
    return found


def image_name(path: Path) -> str:
    """The file's name without its suffix, which for `well.ome.tif` is in two parts."""
    return path.stem.removesuffix(".ome")
