"""The labelled parts of the images, packed into one atlas that the validation run shares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from boostviz.boosting.loop import Steps
from boostviz.boosting.sampling import systematic
from boostviz.features.resample import Grid
from boostviz.learning.cache import FeatureCache
from boostviz.learning.progress import map_in_steps
from boostviz.objects.beamer.scorer import ProgramScene, ProgramScorer
from boostviz.objects.beamer.targets import pixel_labels
from boostviz.objects.method import Marked
from boostviz.window import Window

# Past either limit a weighted sample of the tiles stands for them all.
MOST_PIXELS = 8_000_000
MOST_PLANE_BYTES = 2**30
RIM = 10  # pixels of context around each crop in the atlas

_TILE = 320
_BYTES_PER_VALUE = 20  # a float32 in the atlas and in a scene, with the context of both
_TILES_AT_ONCE = 16
# Programs have a direction, so fewer pixels than this are also learned turned and mirrored.
_TURNED_PIXELS = 1_600_000


class Crop(NamedTuple):
    """The labelled part of a tile, in one of its eight rotations and reflections."""

    marked: int  # its place in a run's list of marked images
    grid: Grid
    window: Window
    importance: float
    turn: int
    scene: ProgramScene  # of the turned pixels


@dataclass(frozen=True, eq=False)
class Atlas:
    crops: list[Crop]
    planes: dict[str, np.ndarray]
    corners: list[tuple[int, int]]  # of each crop's own pixels in the atlas


def turned(array: np.ndarray, turn: int) -> np.ndarray:
    """An (h, w) array in the `turn`th of its eight rotations and reflections."""
    array = array.T if turn & 1 else array
    return array[:: -1 if turn & 2 else 1, :: -1 if turn & 4 else 1]


def gather_atlas(
    marked: Sequence[Marked], scale: float, scorer: ProgramScorer, cache: FeatureCache, seed: int
) -> Steps[Atlas]:
    def cut(job: tuple[int, Grid, Window, float]) -> Crop | None:
        index, grid, tile, importance = job
        _, image, marks = marked[index]
        left, top, width, height = cv2.boundingRect(pixel_labels(marks, grid, tile))
        if not width:
            return None
        top, left = top + tile.top, left + tile.left
        window = Window(top, left, top + height, left + width)
        scene = cache.get((image, grid, window, scorer), lambda: scorer.scene(image, grid, window))
        return Crop(index, grid, window, importance, 0, scene)

    jobs = _choose_tiles(marked, scale, len(scorer.planes.names), seed)
    found = yield from map_in_steps(cut, jobs, "Reading the images", _TILES_AT_ONCE)
    crops = [crop for crop in found if crop]
    area = sum(crop.window.grown(RIM).area for crop in crops)
    held = sum(crop.scene.nbytes for crop in crops)
    turns = max(1, min(8, _TURNED_PIXELS // area, MOST_PLANE_BYTES // (2 * held)))
    crops += [_turn(crop, turn) for turn in range(1, turns) for crop in crops]
    return _pack(crops)


def _choose_tiles(
    marked: Sequence[Marked], scale: float, planes: int, seed: int
) -> list[tuple[int, Grid, Window, float]]:
    """Each labelled tile or, past the limits, a sample that favours objects and confusers."""
    tiles, holds_marks = [], []
    for index, (_, image, marks) in enumerate(marked):
        grid = Grid(image.shape, scale)
        points = np.vstack([marks.centres, marks.confusers])
        for tile in marks.tiles(grid, _TILE):
            tiles.append((index, grid, tile))
            holds_marks.append(bool(grid.source(tile).holds(points).any()))
    room = min(MOST_PIXELS, MOST_PLANE_BYTES // (_BYTES_PER_VALUE * planes))
    count = max(2, room * len(tiles) // sum(tile.area for _, _, tile in tiles))
    if count >= len(tiles):
        return [(*tile, 1.0) for tile in tiles]
    # However rare they are, tiles with marks are offered three quarters of the room or more.
    interest = np.where(holds_marks, 3 * len(tiles) / max(1, sum(holds_marks)), 1)
    drawn, weights = systematic(interest, count, np.random.default_rng(seed))
    return [(*tiles[k], weight) for k, weight in zip(drawn, weights.tolist(), strict=True)]


def _turn(crop: Crop, turn: int) -> Crop:
    """Turn a crop and its context, as a small image of its own. No stump sees further."""
    scene = crop.scene
    inside = np.zeros(scene.context.shape, np.uint8)
    inside[scene.window.within(scene.context).slices] = 1
    inside = np.ascontiguousarray(turned(inside, turn))
    left, top, width, height = cv2.boundingRect(inside)
    grid, window = (
        Grid((len(inside), inside.shape[1])),
        Window(top, left, top + height, left + width),
    )
    planes = {name: turned(plane, turn).copy() for name, plane in scene.planes.items()}
    scene = ProgramScene(grid, window, turned(scene.valid, turn), planes, grid.whole)
    return crop._replace(turn=turn, scene=scene)


def _pack(crops: list[Crop]) -> Atlas:
    """Pack the crops into one image, row by row and tallest first."""
    framed = [crop.scene.window.grown(RIM) for crop in crops]
    width = max(math.isqrt(sum(f.area for f in framed)), *(f.shape[1] for f in framed))
    corners, top, left, bottom, right = [(0, 0)] * len(crops), 0, 0, 0, 0
    for index in sorted(range(len(crops)), key=lambda k: -framed[k].shape[0]):
        rows, columns = framed[index].shape
        if left + columns > width:
            top, left = bottom, 0
        corners[index] = top, left
        left += columns
        bottom, right = max(bottom, top + rows), max(right, left)
    atlas = {name: np.zeros((bottom, right), np.float32) for name in crops[0].scene.planes}
    for crop, frame, (top, left) in zip(crops, framed, corners, strict=True):
        for name, plane in atlas.items():
            plane[top:, left:][Window.whole(frame.shape).slices] = crop.scene.plane(name, frame)
    return Atlas(crops, atlas, [(top + RIM, left + RIM) for top, left in corners])
