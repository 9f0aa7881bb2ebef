"""Bridges a pixel's gaps with what its other bands say, by a factor model of all the bands.

Shapes: U standardised bands, F factors, n pixels, P patterns of gaps.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, lazy, require_shape, spans
from ...errors import require
from ...runtime.workers import checkpoint
from ..products import product

_MOST_FACTORS = 16
_ROUNDS = 12
# Of a band's variance. With less, a band would be believed blindly.
_LEAST_NOISE = 0.005
# In pixels. It draws the loadings of a band that few pixels have towards 0.
_RIDGE = 3.0
_PIXELS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Bridge:
    """bands = mean + loadings @ factors + noise, where the factors are standard normal.

    Attributes:
        mean, noise: (U,); the latter is a variance.
        loadings: (U, F).
    """

    mean: Array
    loadings: Array
    noise: Array

    def __post_init__(self) -> None:
        require_shape("means of the bands", self.mean, None)
        require_shape("loadings", self.loadings, len(self.mean), None)
        require_shape("noise of the bands", self.noise, len(self.mean))
        require(
            self.noise.min() > 0 and self.loadings.shape[1] <= _MOST_FACTORS,
            "The model of the gaps is not valid.",
        )

    def fill(self, bands: Array, where: Array) -> None:
        """Put the conditional mean in the NaNs of some of (U, n), in place."""
        gappy = np.flatnonzero(np.isnan(bands.sum(axis=0)) & where)
        for part in spans(len(gappy), _PIXELS_AT_ONCE):
            own = bands.take(gappy[part], axis=1)
            gaps = np.isnan(own)
            roots, patterns = self._roots(gaps)
            factors = _solve(roots.take(patterns, axis=-1), self._evidence(own, gaps))
            np.copyto(own, product(self.loadings, factors) + self.mean[:, None], where=gaps)
            bands[:, gappy[part]] = own

    def variances(self, gaps: Array) -> Array:
        """(U,) the variance that filling these (U, n) gaps takes from each band."""
        covariances = self._covariances(gaps)
        pairs = (self.loadings[:, :, None] * self.loadings[:, None]).reshape(len(gaps), -1)
        unknown = product(pairs, covariances.reshape(len(covariances), -1).T) + self.noise[:, None]
        return np.asarray((unknown * gaps).mean(axis=1))

    def _covariances(self, gaps: Array) -> Array:
        """(n, F, F) of the factors, given the bands that were seen."""
        roots, patterns = self._roots(gaps)
        inverses = np.linalg.inv(roots.transpose(2, 0, 1))
        return product(inverses.swapaxes(1, 2), inverses)[patterns]

    def _evidence(self, bands: Array, gaps: Array) -> Array:
        """(F, n) the factors' conditional means, times their precision."""
        return product(self._weighted, np.where(gaps, 0, bands - self.mean[:, None]))

    def _roots(self, gaps: Array) -> tuple[Array, Array]:
        """(F, F, P) Cholesky factors of the factors' precisions, and (n,) each pixel's pattern.

        Clouds are wide, so a pixel mostly has the pattern of the one before it.
        """
        is_new = np.ones(gaps.shape[1], bool)
        is_new[1:] = (gaps[:, 1:] != gaps[:, :-1]).any(axis=0)
        count = self.loadings.shape[1]
        precisions = np.zeros((count, count, np.count_nonzero(is_new)))
        precisions[np.tril_indices(count)] = product(self._terms, 1.0 - gaps[:, is_new])
        precisions[np.diag_indices(count)] += 1
        return _cholesky(precisions), np.cumsum(is_new) - 1

    @lazy
    def _weighted(self) -> Array:
        return np.ascontiguousarray(self.loadings.T / self.noise)

    @lazy
    def _terms(self) -> Array:
        """What each band adds to the lower triangle of the precision."""
        rows, columns = np.tril_indices(self.loadings.shape[1])
        return np.ascontiguousarray(self._weighted[rows] * self.loadings.T[columns])


def _cholesky(matrices: Array) -> Array:
    """Of the lower triangles of (F, F, P), in place. LAPACK would take the matrices one by one."""
    for column in range(len(matrices)):
        below = matrices[column:, column]
        below -= np.einsum("ikp,kp->ip", matrices[column:, :column], matrices[column, :column])
        below /= np.sqrt(below[0])
    return matrices


def _solve(roots: Array, right: Array) -> Array:
    """x with roots @ roots.T @ x = right, for each of the last axis. `right` is overwritten."""
    for row in range(len(roots)):
        right[row] -= np.einsum("kn,kn->n", roots[row, :row], right[:row])
        right[row] /= roots[row, row]
    for row in reversed(range(len(roots))):
        right[row] -= np.einsum("kn,kn->n", roots[row + 1 :, row], right[row + 1 :])
        right[row] /= roots[row, row]
    return right


def fit_bridge(bands: Array) -> Bridge:
    """By EM on the values that (U, n) standardised bands have, from principal components."""
    gaps = np.isnan(bands)
    seen, known = 1.0 - gaps, np.where(gaps, 0, bands)
    variances, axes = np.linalg.eigh(product(known, known.T) / known.shape[1])
    count = max(1, min(_MOST_FACTORS, len(bands) - 1))
    loadings = axes[:, -count:] * np.sqrt(np.maximum(variances[-count:], 0))
    unexplained = np.square(known).mean(axis=1) - np.square(loadings).sum(axis=1)
    bridge = Bridge(np.zeros(len(bands)), loadings, np.maximum(unexplained, _LEAST_NOISE))
    for _ in range(_ROUNDS if gaps.any() else 0):
        checkpoint()
        bridge = _refitted(bridge, known, seen, gaps)
    return bridge


def _refitted(bridge: Bridge, known: Array, seen: Array, gaps: Array) -> Bridge:
    """One round of EM. A constant factor stands for the mean."""
    covariances, count = bridge._covariances(gaps), bridge.loadings.shape[1] + 1
    factors = np.ones((len(covariances), count))
    factors[:, 1:] = np.einsum("nij,jn->ni", covariances, bridge._evidence(known, gaps))
    moments = factors[:, :, None] * factors[:, None]
    moments[:, 1:, 1:] += covariances
    moments = product(seen, moments.reshape(len(moments), -1)).reshape(-1, *moments.shape[1:])
    cross = product(known, factors)
    weights = np.linalg.solve(moments + _RIDGE * np.eye(count), cross[..., None])[..., 0]
    left = np.square(known).sum(axis=1) - (weights * cross).sum(axis=1)
    noise = np.maximum((left + 1) / (seen.sum(axis=1) + 1), _LEAST_NOISE)
    return Bridge(weights[:, 0].copy(), weights[:, 1:].copy(), noise)
