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
# With more new patterns than this among the pixels, sharing their solutions saves nothing.
_MOST_NEW = 0.6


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
        for part in spans(bands.shape[1], _PIXELS_AT_ONCE):
            own = bands[:, part]
            gaps = np.isnan(own)
            gappy = np.flatnonzero(gaps.any(axis=0) & where[part])
            if len(gappy) == own.shape[1]:
                self._fill(own, gaps)
            elif len(gappy):
                own[:, gappy] = self._fill(own.take(gappy, axis=1), gaps.take(gappy, axis=1))

    def _fill(self, bands: Array, gaps: Array) -> Array:
        # Arithmetic, since choosing by a scattered mask takes several times as long.
        bands -= self.mean[:, None]
        np.add(np.fmax(bands, 0), np.fmin(bands, 0), out=bands)
        roots, patterns = self._roots(gaps)
        roots = roots if roots.shape[-1] == len(patterns) else roots.take(patterns, axis=-1)
        estimates = product(self.loadings, _solve(roots, product(self._weighted, bands)))
        estimates *= gaps
        bands += estimates
        bands += self.mean[:, None]
        return bands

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

    def _roots(self, gaps: Array) -> tuple[Array, Array]:
        """(F, F, P) Cholesky factors of the factors' precisions, and (n,) each pixel's pattern.

        Mostly a band has the gaps of the one before it, and so does a pixel.
        """
        dates = np.flatnonzero([True, *np.asarray((gaps[1:] != gaps[:-1]).any(axis=1))])
        gaps, terms = gaps[dates], np.add.reduceat(self._terms, dates, axis=1)
        is_new = np.ones(gaps.shape[1], bool)
        is_new[1:] = (gaps[:, 1:] != gaps[:, :-1]).any(axis=0)
        is_new |= is_new.mean() > _MOST_NEW
        seen, count = 1.0 - gaps.compress(is_new, axis=1), self.loadings.shape[1]
        precisions = np.zeros((count, count, seen.shape[1]))
        for row, own in enumerate(np.split(terms, np.cumsum(np.arange(1, count)))):
            product(own, seen, precisions[row, : row + 1])
            precisions[row, row] += 1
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
    evidence = product(bridge._weighted, seen * (known - bridge.mean[:, None]))
    factors = np.ones((len(covariances), count))
    factors[:, 1:] = np.einsum("nij,jn->ni", covariances, evidence)
    moments = factors[:, :, None] * factors[:, None]
    moments[:, 1:, 1:] += covariances
    moments = product(seen, moments.reshape(len(moments), -1)).reshape(-1, *moments.shape[1:])
    cross = product(known, factors)
    weights = np.linalg.solve(moments + _RIDGE * np.eye(count), cross[..., None])[..., 0]
    left = np.square(known).sum(axis=1) - (weights * cross).sum(axis=1)
    noise = np.maximum((left + 1) / (seen.sum(axis=1) + 1), _LEAST_NOISE)
    return Bridge(weights[:, 0].copy(), weights[:, 1:].copy(), noise)
