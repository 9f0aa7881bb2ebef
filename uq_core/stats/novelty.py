"""How unlike the training pixels a pixel is. Probabilities cannot say: they always sum to 1."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, require_shape
from ..errors import require
from .mixtures.ensemble import MixtureEnsemble

#: A pixel is novel above this.
NOVEL = 0.999
#: A scene is unlike the fitted one from this novel share up: twenty times that of the fitted one.
MUCH_NOVELTY = 0.02

# The mean density settles long before the probabilities do.
_MEMBERS = 32
_LEVELS = 2001


@dataclass(frozen=True, eq=False)
class Novelty:
    """A density, and evenly spaced quantiles of its logarithm over the training pixels."""

    density: MixtureEnsemble
    levels: Array

    def __post_init__(self) -> None:
        require_shape("novelty levels", self.levels, None)
        require((self.levels[1:] >= self.levels[:-1]).all(), "The novelty levels are out of order.")

    def __call__(self, pixels: Array) -> Array:
        """(n,) the share of the training pixels whose density is higher."""
        shares = np.linspace(1, 0, len(self.levels))
        return np.interp(self.density.log_density(pixels), self.levels, shares)

    def is_novel(self, pixels: Array) -> Array:
        """(n,) whether the novelty is above NOVEL."""
        return self(pixels) > NOVEL


def fit_novelty(mixtures: MixtureEnsemble, pixels: Array) -> Novelty:
    density = mixtures.members(slice(_MEMBERS))
    levels = np.quantile(density.log_density(pixels).astype(np.float64), np.linspace(0, 1, _LEVELS))
    return Novelty(density, np.maximum.accumulate(levels))
