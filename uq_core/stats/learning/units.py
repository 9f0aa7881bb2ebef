"""From standardised predictions back to the target's own units."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...errors import require
from .losses import mixture_of, softplus

MOST_GROWTH = 5.0

_FLOAT32 = np.finfo(np.float32)
_LEAST_VARIANCE = 1e-6


@dataclass(frozen=True)
class Units:
    """A mean becomes `centre + spread * mean`, and a variance `noise * variance`.

    The variance is also multiplied by about `exp(growth * mean)`.
    """

    centre: float
    spread: float
    noise: float
    growth: float = 0.0

    def __post_init__(self) -> None:
        require(
            math.isfinite(self.centre)
            and 0 < self.spread < math.inf
            and 0 < self.noise < math.inf
            and abs(self.growth) <= MOST_GROWTH,
            "The target's units are not usable.",
        )

    def restore(self, means: Array, variances: Array) -> Array:
        """Two (S, n) arrays -> (2, S, n) float32 draws."""
        draws = np.empty((2, *means.shape), np.float32)
        draws[0] = self.centre + self.spread * means
        if self.growth:
            # Levelling off, so that no extrapolation is sure or overflows.
            variances = variances * np.exp(self.growth * np.tanh(means))
        draws[1] = np.maximum(self.noise * variances, _FLOAT32.tiny)
        return draws

    def of_heads(self, outputs: Array) -> Array:
        """Networks' (C, S, n) outputs as draws, which may replace them."""
        # Formats 1 and 2 have a mean head and a variance head.
        if len(outputs) == 2:
            return self.restore(outputs[0], softplus(outputs[1]) + _LEAST_VARIANCE)
        _, means, variances = np.split(mixture_of(outputs, axis=0), 3)
        means *= self.spread
        means += self.centre
        np.square(variances, out=variances)
        variances *= self.noise
        variances += _FLOAT32.tiny
        return outputs
