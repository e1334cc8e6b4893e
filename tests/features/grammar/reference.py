"""The grammar's operators in plain SciPy, in float64 and with no short cuts."""

import numpy as np
from scipy import ndimage

from boostviz.features.grammar import kernels


def norm_diff(a, b):
    return np.divide(a - b, a + b, out=np.zeros_like(a), where=a + b != 0).clip(-1e4, 1e4)


def morphology(function):
    return lambda image, *element: function(image, footprint=kernels.ellipse(*element))


def ptile(image, percent, *element):
    return ndimage.percentile_filter(image, percent, footprint=kernels.ellipse(*element))


def ggm(image, sigma):
    return sigma * ndimage.gaussian_gradient_magnitude(image, sigma, radius=int(np.ceil(3 * sigma)))


def laplace(image, sigma):
    def response(values):
        return sigma**2 * ndimage.gaussian_laplace(values, sigma, radius=int(np.ceil(3 * sigma)))

    # SciPy's truncated kernel responds to a flat image; take that away.
    smooth = ndimage.gaussian_filter(image, sigma, radius=int(np.ceil(3 * sigma)))
    return response(image) - response(np.ones((1, 1))) * smooth


def laws(image, down, across):
    vectors = list(kernels.LAWS.values())
    kernel = np.outer(vectors[int(down)], vectors[int(across)])
    return ndimage.correlate(image, kernel / np.abs(kernel).sum())


def gabor(image, phase, *shape):
    kernel = kernels.gabor(*shape)
    if phase == 2:
        return np.hypot(gabor(image, 0, *shape), gabor(image, 1, *shape))
    return ndimage.correlate(image, kernel.imag if phase else kernel.real)


def viola_jones(image, *parameters):
    kind, height, width, top, left = map(int, parameters)
    signs = [[[1, -1]], [[1], [-1]], [[1, -2, 1]], [[1], [-2], [1]], [[1, -1], [-1, 1]]][kind]
    cells = np.kron(signs, np.ones((height, width)))
    kernel = np.zeros((25, 25))
    kernel[12 + top : 12 + top + len(cells), 12 + left : 12 + left + cells.shape[1]] = cells
    return ndimage.correlate(image, kernel / np.abs(kernel).sum())


OPERATORS = {
    "mult": lambda a, b: (a * b).clip(-1e4, 1e4),
    "blend": lambda a, b: (a + b) / 2,
    "normDiff": norm_diff,
    "scaledSub": lambda a, b: np.maximum((a - b) / 2 + 0.5, 0),
    "sigmoid": lambda image, a, b: np.arctan(b * (image + a)) / b,
    "ptile": ptile,
    "erode": morphology(ndimage.grey_erosion),
    "dilate": morphology(ndimage.grey_dilation),
    "open": morphology(ndimage.grey_opening),
    "close": morphology(ndimage.grey_closing),
    "ggm": ggm,
    "laplace": laplace,
    "laws": laws,
    "gabor": gabor,
    "violaJones": viola_jones,
}


def evaluate(program, planes):
    """The program's image, at the planes' own shape."""
    if not program.inputs:
        return planes[program.name].astype(float)
    inputs = [evaluate(source, planes) for source in program.inputs]
    return OPERATORS[program.name](*inputs, *program.parameters)
