"""The five correlation functions of the Gaussian process."""

from __future__ import annotations

import numpy as np

from ...arrays import Array
from ...parameters.learning import Kernel
from ..products import product

#: The smoothness nu of each kernel that is a function of distance.
SMOOTHNESS: dict[int, float] = {
    Kernel.SQUARED_EXPONENTIAL: np.inf,
    Kernel.EXPONENTIAL: 0.5,
    Kernel.MATERN_3_2: 1.5,
    Kernel.MATERN_5_2: 2.5,
}

# Beyond this the correlation is nil, and its products would underflow, which is slow.
_LARGEST_DECAY = 200.0


def correlation(kernel: int, first: Array, second: Array) -> Array:
    """(m, n) between (D, m) and (D, n) float64 points, measured in length scales."""
    if kernel == Kernel.COSINE:
        return _cosine_product(first, second)
    squares = product(-2 * first.T, second)
    squares += np.square(first).sum(axis=0)[:, None]
    squares += np.square(second).sum(axis=0)
    np.abs(squares, out=squares)
    if kernel == Kernel.SQUARED_EXPONENTIAL:
        return _decay(squares / 2)
    squares *= 2 * SMOOTHNESS[kernel]
    distance = np.sqrt(squares)
    values = _decay(distance)
    if kernel == Kernel.MATERN_3_2:
        values *= 1 + distance
    elif kernel == Kernel.MATERN_5_2:
        values *= 1 + distance + squares / 3
    return values


def _decay(exponent: Array) -> Array:
    values = np.minimum(exponent, _LARGEST_DECAY)
    return np.exp(np.negative(values, out=values), out=values)


def _cosine_product(first: Array, second: Array) -> Array:
    """A product over the bands: the cosine of a distance is no valid kernel above one band."""
    values = np.ones((first.shape[1], second.shape[1]))
    for one, other in zip(first, second):
        waves = np.stack([np.cos(one), np.sin(one)]), np.stack([np.cos(other), np.sin(other)])
        values *= product(waves[0].T, waves[1])
    return values
