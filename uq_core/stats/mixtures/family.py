"""What the bootstrap needs to know of a kind of mixture."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from ...arrays import Array
from . import em, gaussian


class Family(Protocol):
    """Every family starts from rough Gaussian fits. It must pickle."""

    #: How many times as long as the sketches the fits take.
    cost: int

    def require_available(self) -> None:
        """Refuse, before any reading, if a package is missing."""

    def finish(self, pixels: Array, sketches: Array, floor: Array) -> em.Fits:
        """Run (B, K, F) sketches to convergence on (B, D, N) pixels, and add the floor."""

    def lasting(self, weights: Array) -> Array:
        """The categories to keep, given their (K,) weights."""


class GaussianFamily:
    cost = 1

    def require_available(self) -> None:
        pass

    def finish(self, pixels: Array, sketches: Array, floor: Array) -> em.Fits:
        fits = em.fit(pixels, sketches, floor)
        return fits._replace(moments=gaussian.with_floor(fits.moments, floor))

    def lasting(self, weights: Array) -> Array:
        return np.arange(len(weights))
