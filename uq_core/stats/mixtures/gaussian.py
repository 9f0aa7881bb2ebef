"""Gaussians as linear functions of quadratic terms.

A Gaussian's log-density is linear in the terms [1, x_i, x_i x_j (i <= j)], and its sufficient
statistics are sums of the same terms. So both halves of EM, for any number of components, are
one matrix product each. A component is held as its *moments*: weight times the expected terms.

Shapes: D features, F = (D + 1)(D + 2) / 2 terms, K components, n pixels.
"""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np

from ...arrays import Array
from ..products import product

_LEAST_WEIGHT = 1e-30
# Beyond this mean square of a feature, float32 would lose a constant floor in rounding.
_FAR = 100.0


def term_count(features: int) -> int:
    return (features + 1) * (features + 2) // 2


def feature_count(terms: int) -> int:
    return (math.isqrt(8 * terms + 1) - 3) // 2


@cache
def _layout(features: int) -> tuple[Array, Array, Array]:
    """Each term's row and column in the matrix [1, x][1, x]', and each cell's term."""
    rows, columns = np.triu_indices(features + 1)
    term_of_cell = np.empty((features + 1, features + 1), np.intp)
    term_of_cell[rows, columns] = term_of_cell[columns, rows] = np.arange(len(rows))
    return rows, columns, term_of_cell


def quadratic_terms(pixels: Array, out: Array | None = None) -> Array:
    """(..., D, n) pixels -> (..., F, n) terms of the same type."""
    *batch, features, count = pixels.shape
    terms = np.empty((*batch, term_count(features), count), pixels.dtype) if out is None else out
    terms[..., 0, :] = 1
    terms[..., 1 : features + 1, :] = pixels
    start = features + 1
    for i in range(features):
        stop = start + features - i
        np.multiply(pixels[..., i : i + 1, :], pixels[..., i:, :], out=terms[..., start:stop, :])
        start = stop
    return terms


def to_moments(weights: Array, means: Array, covariances: Array) -> Array:
    """(...), (..., D), (..., D, D) -> (..., F)."""
    rows, columns = np.triu_indices(means.shape[-1])
    second = covariances[..., rows, columns] + means[..., rows] * means[..., columns]
    expected = np.concatenate([np.ones((*weights.shape, 1)), means, second], axis=-1)
    return weights[..., None] * expected


def from_moments(moments: Array) -> tuple[Array, Array, Array]:
    """(..., F) -> weights (...), means (..., D), covariances (..., D, D)."""
    weights = np.maximum(moments[..., 0], _LEAST_WEIGHT)
    matrix = moments[..., _layout(feature_count(moments.shape[-1]))[2]] / weights[..., None, None]
    means = matrix[..., 0, 1:]
    return weights, means, matrix[..., 1:, 1:] - means[..., :, None] * means[..., None, :]


def transformed(moments: Array, matrix: Array) -> Array:
    """The (..., F) moments once the pixels are multiplied by a (D, D) matrix."""
    rows, columns, term_of_cell = _layout(len(matrix))
    whole = np.eye(len(matrix) + 1)
    whole[1:, 1:] = matrix
    return product(product(whole, moments[..., term_of_cell]), whole.T)[..., rows, columns]


def square_roots(covariances: Array) -> Array:
    """(..., D, D) R with R R' the covariance, even if rounding has left that indefinite."""
    variances, axes = np.linalg.eigh(covariances)
    return axes * np.sqrt(np.abs(variances))[..., None, :]


def with_floor(moments: Array, floor: Array) -> Array:
    """The same components with the (D,) floor added to their variances, more if far out."""
    floored = moments.copy()
    floored[..., 0] = np.maximum(floored[..., 0], _LEAST_WEIGHT)
    squares = _layout(len(floor))[2].diagonal()[1:]
    floored[..., squares] += np.maximum(floored[..., :1], floored[..., squares] / _FAR) * floor
    return floored


def proper(moments: Array, floor: Array) -> tuple[Array, Array]:
    """The moments with the floor, and their coefficients.

    float32 rounding can outweigh the floor in a collapsed component, which then loses its
    correlations.
    """
    floored = with_floor(moments, floor)
    coefficients, sound = log_density_coefficients(floored)
    if not sound.all():
        weights, means, covariances = from_moments(moments[~sound])
        variances = np.abs(np.einsum("...ii->...i", covariances)) + floor
        floored[~sound] = to_moments(weights, means, variances[..., None] * np.eye(len(floor)))
        coefficients[~sound], _ = log_density_coefficients(floored[~sound])
    return floored, coefficients


def log_density_coefficients(moments: Array) -> tuple[Array, Array]:
    """Coefficients (..., F) of log(weight x density), and whether each Gaussian is proper (...).

    With M = E([1, x][1, x]'), the squared Mahalanobis distance is [1, x]' inv(M) [1, x] - 1 and
    det M is the covariance's determinant. M is inverted by symmetric Gauss-Jordan sweeps over
    the whole batch, which beats one LAPACK call per small matrix and, unlike it, tells which
    matrices were not positive definite rather than failing them all.
    """
    features = feature_count(moments.shape[-1])
    rows, columns, term_of_cell = _layout(features)
    flat = moments.reshape(-1, moments.shape[-1]).T
    pivots = np.empty((features + 1, flat.shape[1]))
    with np.errstate(all="ignore"):
        # numpy's inner loop should run along the longest axis.
        order: Any = "C" if flat.shape[1] > features else "F"
        matrix = np.asarray((flat / flat[0])[term_of_cell], order=order)
        for i in range(features + 1):
            row = matrix[i].copy(order)
            pivots[i] = row[i]
            ratio = row / row[i]
            matrix -= np.multiply(row[:, None], ratio, order=order)
            matrix[i] = matrix[:, i] = ratio
            matrix[i, i] = -1 / row[i]
        coefficients = matrix[rows, columns] * np.where(rows == columns, 0.5, 1.0)[:, None]
        coefficients[0] += np.log(flat[0]) + 0.5 * (
            1 - features * math.log(2 * math.pi) - np.log(pivots).sum(axis=0)
        )
    sound = np.isfinite(coefficients).all(axis=0)
    return np.ascontiguousarray(coefficients.T).reshape(moments.shape), sound.reshape(
        moments.shape[:-1]
    )
