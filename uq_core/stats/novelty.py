"""How unlike the training pixels a pixel is. Probabilities cannot say: they always sum to 1."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, random_stream, require_shape
from ..errors import require
from .mixtures.ensemble import MixtureEnsemble

#: A pixel is novel above this.
NOVEL = 0.999
#: A scene is unlike the fitted one from this novel share up. The fitted one has at most 2%.
MUCH_NOVELTY = 0.03

# The mean density settles long before the probabilities do.
_MEMBERS = 32
_LEVELS = 2001
_GENERATED_PIXELS = 30_000
_GENERATING_STREAM = 11
# Real covers have longer tails than Gaussians. At most this many times the generated share of the
# fitted pixels is let below any level.
_MOST_EXCESS = 20
# In nats: more than float32 can get a log-density wrong.
_ROUNDING = 0.5


@dataclass(frozen=True, eq=False)
class Novelty:
    """A density, and evenly spaced quantiles of its logarithm over the pixels it generates."""

    density: MixtureEnsemble
    levels: Array

    def __post_init__(self) -> None:
        require_shape("novelty levels", self.levels, None)
        require((self.levels[1:] >= self.levels[:-1]).all(), "The novelty levels are out of order.")

    def __call__(self, pixels: Array) -> Array:
        """(n,) the share of the generated pixels whose density is higher."""
        shares = np.linspace(1, 0, len(self.levels))
        return np.interp(self.density.log_density(pixels), self.levels, shares)

    def is_novel(self, pixels: Array) -> Array:
        """(n,) whether the novelty is above NOVEL. A bound clears most pixels at little cost."""
        threshold = self.levels[math.ceil((1 - NOVEL) * (len(self.levels) - 1) - 1e-9)]
        doubtful = np.flatnonzero(self.density.least_log_density(pixels) <= threshold + _ROUNDING)
        novel = np.zeros(pixels.shape[1], bool)
        novel[doubtful] = self(pixels.take(doubtful, axis=1)) > NOVEL
        return novel


def fit_novelty(mixtures: MixtureEnsemble, pixels: Array) -> Novelty:
    """Judges by what the mixtures generate: the (D, n) fitted pixels may hold a rare cover too."""
    density = mixtures.members(slice(_MEMBERS))
    generated = density.generate(_GENERATED_PIXELS, random_stream(0, _GENERATING_STREAM))
    shares = np.linspace(0, 1, _LEVELS)
    levels = np.minimum(
        _quantiles(density.log_density(generated), shares),
        _quantiles(density.log_density(pixels), np.minimum(_MOST_EXCESS * shares, 1)),
    )
    return Novelty(density, np.maximum.accumulate(levels))


def _quantiles(values: Array, shares: Array) -> Array:
    return np.interp(shares, np.linspace(0, 1, len(values)), np.sort(values))
