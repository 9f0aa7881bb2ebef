"""An ensemble of Gaussian mixtures."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, lazy, require_shape
from ..errors import require
from . import gaussian
from .ensemble import BLAS_MARGIN, Ensemble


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

    def relabelled(self, orders: Array) -> MixtureEnsemble:
        """Component k of member s becomes its former orders[s, k]; one (K,) order serves all."""
        return MixtureEnsemble(self.moments[np.arange(self.size)[:, None], orders])

    @property
    def weights(self) -> Array:
        """(K,) each category's weight, in the median member."""
        return np.median(self.moments[..., 0], axis=0)

    def log_density(self, pixels: Array) -> Array:
        """(n,) the log of the density averaged over the members."""
        chunks = []
        for draws in self.draw_chunks(pixels):
            scores = draws.reshape(-1, draws.shape[-1])
            peak = gaussian.subtract_peak(scores, axis=0)[0]
            chunks.append(peak + np.log(np.exp(scores, out=scores).sum(axis=0) / self.size))
        return self.chunking(pixels.shape[1]).join(chunks)

    def log_likelihoods(self, pixels: Array) -> Array:
        """(S,) each member's mean log-density over the pixels."""
        count, total = pixels.shape[1], np.zeros(self.size)
        shares = self.chunking(count).split(np.full(count, 1 / count))
        for scores, share in zip(self.draw_chunks(pixels), shares):
            peak = gaussian.subtract_peak(scores, axis=0)[0]
            total += (peak + np.log(np.exp(scores, out=scores).sum(axis=0))) @ share
        return total
