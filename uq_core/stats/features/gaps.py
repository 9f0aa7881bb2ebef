"""Bridges a pixel's gaps with what its other bands say.

A factor model's estimate keeps all that was seen, so a method that is fitted on such estimates
learns to read them. But it may lie between two covers, where a model of a clear scene has met no
pixel. Such a model starts from the covers that the pixel resembles, and the factors add the rest.

Shapes: U standardised bands, J covers, F factors, n pixels.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array, lazy, require_shape, spans
from ...errors import require
from ...runtime.workers import checkpoint
from ..draws import softmax
from ..products import product

_MOST_COVERS, _PIXELS_PER_COVER = 48, 20
# In pixels. It draws a small cover's variances towards those of all.
_POOLED_VARIANCE = 10.0
_FEW_GAPS = 0.01
_MOST_FACTORS = 16
_ROUNDS = 12
# Of a band's variance. With less, a band would be believed blindly.
_LEAST_NOISE = 0.005
# In pixels. It draws the loadings of a band that few pixels have towards 0.
_RIDGE = 3.0
_VALUES_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class Covers:
    """A mixture of Gaussians whose bands are independent, so that any may be left out.

    Attributes:
        means, variances: (J, U).
        shares: (J,).
        gain: on the log-densities, since bands that vary together repeat their evidence.
    """

    means: Array
    variances: Array
    shares: Array
    gain: float = 1.0

    def __post_init__(self) -> None:
        require_shape("shares of the covers", self.shares, None)
        require_shape("means of the covers", self.means, len(self.shares), None)
        require_shape("variances of the covers", self.variances, *self.means.shape)
        require(
            min(self.variances.min(), self.shares.min(), self.gain) > 0
            and len(self.shares) <= _MOST_COVERS,
            "The model of the gaps is not valid.",
        )

    def responsibilities(self, known: Array, seen: Array) -> Array:
        """(J, n), from (U, n) bands that are 0 where `seen` is."""
        weights = -self.gain / 2 / self.variances
        of_seen = np.square(self.means) + self.variances * np.log(self.variances)
        scores = product(of_seen * weights, seen)
        scores += product(-2 * self.means * weights, known)
        scores += product(weights, np.square(known))
        scores += np.log(self.shares)[:, None]
        return softmax(scores)

    def estimates(self, known: Array, seen: Array) -> Array:
        return product(self.means.T, self.responsibilities(known, seen))


@dataclass(frozen=True, eq=False)
class Bridge:
    """bands = the covers' estimate + mean + loadings @ standard normal factors + noise.

    Attributes:
        mean, noise: (U,); the latter is a variance.
        loadings: (U, F).
        covers: None if the fitted scene had many gaps, and in format 3.
    """

    mean: Array
    loadings: Array
    noise: Array
    covers: Covers | None = None

    def __post_init__(self) -> None:
        require_shape("means of the bands", self.mean, None)
        require_shape("loadings", self.loadings, len(self.mean), None)
        require_shape("noise of the bands", self.noise, len(self.mean))
        if self.covers:
            require_shape("means of the covers", self.covers.means, None, len(self.mean))
        require(
            self.noise.min() > 0 and self.loadings.shape[1] <= _MOST_FACTORS,
            "The model of the gaps is not valid.",
        )

    def fill(self, bands: Array, where: Array) -> None:
        """Put estimates in the NaNs of some of (U, n), in place.

        In float32, the rounding would pass what a result's fingerprint allows its source.
        """
        for part in spans(bands.shape[1], max(512, _VALUES_AT_ONCE // len(bands))):
            own = bands[:, part]
            gaps = np.isnan(own)
            gappy = np.flatnonzero(gaps.any(axis=0) & where[part])
            if len(gappy) == own.shape[1]:
                own[:] = self._filled(own, gaps)
            elif len(gappy):
                own[:, gappy] = self._filled(own.take(gappy, axis=1), gaps.take(gappy, axis=1))

    def _filled(self, bands: Array, gaps: Array) -> Array:
        known, seen = _known_and_seen(bands, gaps)
        first = self.mean[:, None] + (self.covers.estimates(known, seen) if self.covers else 0)
        residuals = known - first
        residuals *= seen
        factors = _solve(self._roots(gaps), product(self._weighted, residuals))
        estimates = product(self.loadings, factors, residuals)
        estimates += first
        estimates *= np.subtract(1, seen, out=seen)
        return np.add(known, estimates, out=known)

    def variances(self, gaps: Array) -> Array:
        """(U,) the variance that filling these (U, n) gaps takes from each band."""
        covariances = product(1.0 * gaps, self._covariances(gaps).reshape(gaps.shape[1], -1))
        of_factors = (covariances * self._terms.T).sum(axis=1) / gaps.shape[1]
        return np.asarray(self.noise * (of_factors + gaps.mean(axis=1)))

    def _covariances(self, gaps: Array) -> Array:
        """(n, F, F) of the factors, given the bands that were seen."""
        inverses = np.linalg.inv(np.tril(self._roots(gaps).transpose(2, 0, 1)))
        return product(inverses.swapaxes(1, 2), inverses)

    def _roots(self, gaps: Array) -> Array:
        """(F, F, n) Cholesky factors of the factors' precisions, given the bands that were seen.

        Mostly a band has the gaps of the one before it.
        """
        dates = np.flatnonzero([True, *np.asarray((gaps[1:] != gaps[:-1]).any(axis=1))])
        terms, count = np.add.reduceat(self._terms, dates, axis=1), self.loadings.shape[1]
        precisions = product(terms, 1.0 - gaps[dates])
        precisions[:: count + 1] += 1
        return _cholesky(precisions.reshape(count, count, -1))

    @lazy
    def _weighted(self) -> Array:
        return np.ascontiguousarray(self.loadings.T / self.noise)

    @lazy
    def _terms(self) -> Array:
        """(F × F, U) what each band adds to the precision."""
        return (self._weighted[:, None] * self.loadings.T).reshape(-1, len(self.mean))


def _known_and_seen(bands: Array, gaps: Array) -> tuple[Array, Array]:
    """The bands with 0 in their gaps, and 1 where they have none."""
    # Arithmetic, since choosing by a scattered mask takes several times as long.
    zeros = np.zeros(bands.shape[1])
    return np.fmax(bands, zeros) + np.fmin(bands, zeros), 1.0 - gaps


def _cholesky(matrices: Array) -> Array:
    """Into the lower triangles of (F, F, n). LAPACK would take the matrices one by one."""
    for column in range(len(matrices)):
        below = matrices[column:, column]
        below -= np.einsum("ikp,kp->ip", matrices[column:, :column], matrices[column, :column])
        # A precision's pivot is at least 1, but for rounding.
        below /= np.sqrt(np.maximum(below[0], 1, out=below[0]))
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
    """By EM on the values that (U, n) standardised bands have."""
    gaps = np.isnan(bands)
    known, seen = _known_and_seen(bands, gaps)
    covers = _fit_covers(known, seen) if gaps.mean() < _FEW_GAPS else None
    first = covers.estimates(known, seen) if covers else 0
    residuals = seen * (known - first)
    variances, axes = np.linalg.eigh(product(residuals, residuals.T) / residuals.shape[1])
    count = max(1, min(_MOST_FACTORS, len(bands) - 1))
    loadings = axes[:, -count:] * np.sqrt(np.maximum(variances[-count:], 0))
    unexplained = np.square(residuals).mean(axis=1) - np.square(loadings).sum(axis=1)
    bridge = Bridge(np.zeros(len(bands)), loadings, np.maximum(unexplained, _LEAST_NOISE))
    for _ in range(_ROUNDS if gaps.any() else 0):
        checkpoint()
        bridge = _refitted(bridge, residuals, gaps)
    return replace(bridge, covers=covers)


def _fit_covers(known: Array, seen: Array) -> Covers:
    """By EM, from evenly spaced pixels."""
    count = min(_MOST_COVERS, 1 + known.shape[1] // _PIXELS_PER_COVER)
    means = known[:, np.linspace(0, known.shape[1] - 1, count).astype(int)].T
    covers = Covers(means, np.ones_like(means), np.ones(count))
    for _ in range(_ROUNDS):
        checkpoint()
        weights = covers.responsibilities(known, seen)
        counts, sums, squares = (product(weights, one.T) for one in (seen, known, known * known))
        means = sums / (counts + 0.1)
        scatters = np.maximum(squares - means * sums, 0)
        pooled = scatters.sum(axis=0) / (counts.sum(axis=0) + 1) + _LEAST_NOISE
        variances = (scatters + _POOLED_VARIANCE * pooled) / (counts + _POOLED_VARIANCE)
        covers = Covers(means, variances, weights.sum(axis=1) + 0.1)
    residuals = seen * (known - covers.estimates(known, seen)) / np.sqrt(pooled)[:, None]
    scatter = product(residuals, residuals.T) + np.eye(len(known))
    independent_bands = np.trace(scatter) ** 2 / np.square(scatter).sum()
    return replace(covers, gain=float(independent_bands / len(known)))


def _refitted(bridge: Bridge, known: Array, gaps: Array) -> Bridge:
    """One round of the factor model's EM. A constant factor stands for the mean."""
    seen, covariances, count = 1.0 - gaps, bridge._covariances(gaps), bridge.loadings.shape[1] + 1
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
