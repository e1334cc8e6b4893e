"""The grammar's primitive operators (Eads, Rosten and Helmbold, table 1), and users' own."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from boostviz.errors import BoostvizError
from boostviz.features.filters import gaussian_radius
from boostviz.features.grammar import kernels
from boostviz.features.grammar.linear import correlate, separable
from boostviz.features.grammar.rank import percentile_filter

Numbers = tuple[float, ...]

_LARGEST = 1e4  # keeps chains of products and quotients finite
_PHASES = ("cosine", "sine", "magnitude")


def _listed(*parameters: float) -> str:
    return ", ".join(f"{parameter:g}" for parameter in parameters)


@dataclass(frozen=True)
class Operator:
    """A function of `arity` float32 (h, w) images, followed by its parameters.

    `apply` returns a new image of the same shape. Its result within `reach(*parameters)` pixels
    of the edge is thrown away, so it may treat the edge as it likes.
    """

    name: str
    apply: Callable[..., np.ndarray]
    arity: int = 1
    limits: tuple[tuple[float, float], ...] = ()  # of each parameter; model files are held to them
    draw: Callable[[Generator], Numbers] | None = None  # by default, uniform within the limits
    reach: Callable[..., float] = lambda *parameters: 0
    show: Callable[..., str] = _listed

    def random_parameters(self, rng: Generator) -> Numbers:
        drawn = self.draw(rng) if self.draw else [rng.uniform(*limit) for limit in self.limits]
        # Rounded, so that a printed program is the whole truth.
        pairs = zip(drawn, self.limits, strict=True)
        return tuple(float(min(max(round(value, 2), low), high)) for value, (low, high) in pairs)


OPERATORS: dict[str, Operator] = {}


def register_operator(operator: Operator) -> None:
    """Let grammars name an operator. Models store only the name: register it before loading one."""
    OPERATORS[operator.name] = operator


def operator_named(name: str) -> Operator:
    if name not in OPERATORS:
        raise BoostvizError(f"The operator {name[:80]!r} is unknown: call register_operator first.")
    return OPERATORS[name]


def mult(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    product = a * b
    return product.clip(-_LARGEST, _LARGEST, out=product)


def blend(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a + b) * 0.5


def norm_diff(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    total, ratio = a + b, a - b
    total[total == 0] = np.inf
    ratio /= total
    return ratio.clip(-_LARGEST, _LARGEST, out=ratio)


def scaled_sub(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    difference = (a - b) * 0.5 + 0.5
    return difference.clip(0, np.inf, out=difference)


def sigmoid(image: np.ndarray, shift: float, slope: float) -> np.ndarray:
    return np.arctan((image + shift) * slope) / slope


def ptile(image: np.ndarray, percent: float, *element: float) -> np.ndarray:
    return percentile_filter(image, kernels.ellipse(*element), percent)


def morph(operation: int, image: np.ndarray, *element: float) -> np.ndarray:
    return cv2.morphologyEx(image, operation, kernels.ellipse(*element))


def ggm(image: np.ndarray, sigma: float) -> np.ndarray:
    bell, slope, _ = kernels.gaussian_derivatives(sigma)
    return _magnitude(separable(image, slope, bell), separable(image, bell, slope))


def laplace(image: np.ndarray, sigma: float) -> np.ndarray:
    bell, _, bend = kernels.gaussian_derivatives(sigma)
    return separable(image, bend, bell) + separable(image, bell, bend)


def laws(image: np.ndarray, down: float, across: float) -> np.ndarray:
    return separable(image, kernels.laws(down), kernels.laws(across))


def gabor(image: np.ndarray, phase: float, *shape: float) -> np.ndarray:
    kernel = kernels.gabor(*shape)
    if _PHASES[int(phase)] == "magnitude":
        return _magnitude(correlate(image, kernel.real), correlate(image, kernel.imag))
    return correlate(image, kernel.imag if int(phase) else kernel.real)


def viola_jones(
    image: np.ndarray, kind: float, height: float, width: float, top: float, left: float
) -> np.ndarray:
    down, across = list(kernels.VIOLA_JONES.values())[int(kind)]
    return separable(
        image, kernels.viola_jones(down, height, top), kernels.viola_jones(across, width, left)
    )


def _magnitude(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a *= a
    a += np.square(b, out=b)
    return np.sqrt(a, out=a)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def _draw_element(rng: Generator) -> Numbers:
    return rng.uniform(0, math.pi), round(_log_uniform(rng, 3, 15)), _log_uniform(rng, 0.1, 10)


def _draw_sigma(rng: Generator) -> Numbers:
    return (3 * abs(rng.normal()),)


def _draw_gabor(rng: Generator) -> Numbers:
    radius, aspect = round(_log_uniform(rng, 3, 31)), _log_uniform(rng, 0.1, 10)
    period = radius * min(1, aspect) * _log_uniform(rng, 0.5, 4)  # from four waves to half of one
    return int(rng.integers(3)), rng.uniform(0, math.pi), radius, aspect, period


def _draw_viola_jones(rng: Generator) -> Numbers:
    """The type, then the size of a cell, then the place."""
    side, kind = kernels.VIOLA_JONES_SIDE, int(rng.integers(len(kernels.VIOLA_JONES)))
    cells = np.array([len(signs) for signs in list(kernels.VIOLA_JONES.values())[kind]])
    size = rng.integers(1, side // cells + 1)
    place = rng.integers(0, side - size * cells + 1) - side // 2
    return kind, *size.tolist(), *place.tolist()


def _show_element(angle: float, radius: float, aspect: float) -> str:
    return f"ellipse({_listed(angle, radius, aspect)})"


def _show_viola_jones(kind: float, height: float, width: float, top: float, left: float) -> str:
    name = list(kernels.VIOLA_JONES)[int(kind)]
    return f"{name}, cell {height:g}x{width:g}, at ({_listed(top, left)})"


def _morphology(name: str, operation: int, passes: int) -> Operator:
    return Operator(
        name,
        partial(morph, operation),
        limits=_ELEMENT,
        draw=_draw_element,
        reach=lambda angle, radius, aspect: passes * radius,
        show=_show_element,
    )


_ANGLE, _ASPECT, _SIGMA = (0, math.pi), (0.1, 10), (0.5, 10)
_ELEMENT = (_ANGLE, (1, 15), _ASPECT)

for _operator in (
    Operator("mult", mult, arity=2),
    Operator("blend", blend, arity=2),
    Operator("normDiff", norm_diff, arity=2),
    Operator("scaledSub", scaled_sub, arity=2),
    Operator(
        "sigmoid",
        sigmoid,
        limits=((-5, 5), (0.1, 10)),
        draw=lambda rng: (rng.normal(), _log_uniform(rng, 0.1, 10)),
    ),
    Operator(
        "ptile",
        ptile,
        limits=((0, 100), *_ELEMENT),
        draw=lambda rng: (round(rng.uniform(0, 100)), *_draw_element(rng)),
        reach=lambda percent, angle, radius, aspect: radius,
        show=lambda percent, *element: f"{percent:g}%, {_show_element(*element)}",
    ),
    _morphology("erode", cv2.MORPH_ERODE, 1),
    _morphology("dilate", cv2.MORPH_DILATE, 1),
    _morphology("open", cv2.MORPH_OPEN, 2),
    _morphology("close", cv2.MORPH_CLOSE, 2),
    Operator("ggm", ggm, limits=(_SIGMA,), draw=_draw_sigma, reach=gaussian_radius),
    Operator("laplace", laplace, limits=(_SIGMA,), draw=_draw_sigma, reach=gaussian_radius),
    Operator(
        "laws",
        laws,
        limits=((0, 4), (0, 4)),
        draw=lambda rng: tuple(rng.integers(5, size=2).tolist()),
        reach=lambda *vectors: 2,
        show=lambda *vectors: "".join(list(kernels.LAWS)[int(vector)] for vector in vectors),
    ),
    Operator(
        "gabor",
        gabor,
        limits=((0, 2), _ANGLE, (1, 31), _ASPECT, (2, 124)),
        draw=_draw_gabor,
        reach=lambda phase, angle, radius, aspect, period: radius,
        show=lambda phase, angle, radius, aspect, period: (
            f"{_PHASES[int(phase)]}, {_show_element(angle, radius, aspect)}, period {period:g}"
        ),
    ),
    Operator(
        "violaJones",
        viola_jones,
        limits=((0, 4), (1, 24), (1, 24), (-12, 11), (-12, 11)),
        draw=_draw_viola_jones,
        reach=lambda *parameters: kernels.VIOLA_JONES_SIDE // 2,
        show=_show_viola_jones,
    ),
):
    register_operator(_operator)
