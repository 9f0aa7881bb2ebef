"""An ensemble of Gaussian mixtures."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, lazy, require_shape, spans
from ...errors import require
from ..ensemble import BLAS_MARGIN, Ensemble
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

    @property
    def chunk_width(self) -> int:
        return min(super().chunk_width, 320)

    @lazy
    def _coefficients(self) -> Array:
        coefficients, _ = gaussian.log_density_coefficients(self.moments)
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(coefficients.swapaxes(0, 1), np.float32)

    def draw(self, pixels: Array) -> Array:
        rows = self._coefficients.reshape(self.outputs * self.size, -1)
        return (rows @ gaussian.quadratic_terms(pixels)).reshape(self.outputs, self.size, -1)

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

    def log_likelihoods(self, pixels: Array) -> Array:
        """(S,) each member's mean log-density over the pixels."""
        total = np.zeros(self.size)
        for part in spans(pixels.shape[1], _PIXELS_AT_ONCE):
            [densities] = self.reduce(lambda scores: [log_total(scores)], pixels[:, part])
            total += densities.sum(axis=1, dtype=np.float64)
        return total / pixels.shape[1]
