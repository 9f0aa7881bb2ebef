"""An ensemble of Gaussian mixtures."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, lazy, require_shape, spans
from ...errors import require
from ..ensemble import BLAS_MARGIN, Ensemble
from ..products import product
from ..scores import log_total, subtract_peak
from . import gaussian

_PIXELS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class MixtureEnsemble(Ensemble):
    """S mixtures of K components, as (S, K, F) moments with the variance floor included."""

    moments: Array

    margin = BLAS_MARGIN

    def __post_init__(self) -> None:
        require_shape("mixtures", self.moments, None, None, None)
        terms = self.moments.shape[2]
        require(terms >= 3 and terms == gaussian.term_count(self.features), "Not a mixture.")
        require(np.isfinite(self._coefficients).all(), "A covariance is not positive definite.")

    @property
    def size(self) -> int:
        return int(self.moments.shape[0])

    @property
    def features(self) -> int:
        return gaussian.feature_count(self.moments.shape[2])

    @property
    def outputs(self) -> int:
        return int(self.moments.shape[1])

    @lazy
    def _coefficients(self) -> Array:
        coefficients, _ = gaussian.log_density_coefficients(self.moments)
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(coefficients.swapaxes(0, 1), np.float32)

    def draw(self, pixels: Array) -> Array:
        rows = self._coefficients.reshape(self.outputs * self.size, -1)
        return product(rows, gaussian.quadratic_terms(pixels)).reshape(self.outputs, self.size, -1)

    def members(self, chosen: slice | Array) -> MixtureEnsemble:
        return MixtureEnsemble(self.moments[chosen])

    def relabelled(self, orders: Array) -> MixtureEnsemble:
        """Component k of member s becomes its former orders[s, k]; one (K,) order serves all."""
        return MixtureEnsemble(self.moments[np.arange(self.size)[:, None], orders])

    @property
    def weights(self) -> Array:
        """(K,) each category's weight, in the median member."""
        return np.median(self.moments[..., 0], axis=0)

    def log_density(self, pixels: Array) -> Array:
        """(n,) the log of the density averaged over the members."""

        def reduction(draws: Array) -> list[Array]:
            scores = draws.reshape(-1, draws.shape[-1])
            peak = subtract_peak(scores, axis=0)[0]
            return [peak + np.log(np.exp(scores, out=scores).sum(axis=0) / self.size)]

        return self.reduce(reduction, pixels)[0]

    def least_log_density(self, pixels: Array) -> Array:
        """(n,) a cheap lower bound of `log_density`, but for rounding."""
        bound = np.empty(pixels.shape[1], np.float32)
        for part in spans(len(bound), _PIXELS_AT_ONCE * 4):
            terms = gaussian.quadratic_terms(pixels[:, part].astype(np.float32, copy=False))
            np.max(product(self._bounding_coefficients, terms), axis=0, out=bound[part])
        return bound

    @lazy
    def _bounding_coefficients(self) -> Array:
        """Each category's mean score (Jensen's inequality), and the first member's share.

        The mean is close where the members agree, and the share serves where they do not.
        """
        first = self._coefficients[:, 0].copy()
        first[:, 0] -= np.log(self.size)
        return np.concatenate([self._coefficients.mean(axis=1), first])

    def generate(self, count: int, stream: np.random.Generator) -> Array:
        """(D, count) pixels from the members' mean density."""
        weights, means, covariances = gaussian.from_moments(
            self.moments.reshape(-1, self.moments.shape[2])
        )
        variances, axes = np.linalg.eigh(covariances)
        roots = axes * np.sqrt(np.abs(variances))[:, None]
        counts = stream.multinomial(count, weights / weights.sum())
        parts = [
            mean[:, None] + root @ stream.standard_normal((self.features, share))
            for mean, root, share in zip(means, roots, counts)
        ]
        return np.concatenate(parts, axis=1).astype(np.float32)

    def log_likelihoods(self, pixels: Array) -> Array:
        """(S,) each member's mean log-density over the pixels."""
        total = np.zeros(self.size)
        for part in spans(pixels.shape[1], _PIXELS_AT_ONCE):
            [densities] = self.reduce(lambda scores: [log_total(scores)], pixels[:, part])
            total += densities.sum(axis=1, dtype=np.float64)
        return total / pixels.shape[1]
