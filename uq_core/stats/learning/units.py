"""From standardised predictions back to the target's own units."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...errors import require

_FLOAT32 = np.finfo(np.float32)


@dataclass(frozen=True)
class Units:
    """A mean becomes `centre + spread * mean`, and a variance `noise * variance`."""

    centre: float
    spread: float
    noise: float

    def __post_init__(self) -> None:
        require(
            math.isfinite(self.centre) and 0 < self.spread < math.inf and 0 < self.noise < math.inf,
            "The target's units are not usable.",
        )

    def restore(self, means: Array, variances: Array) -> Array:
        """Two (S, n) arrays -> (2, S, n) float32 draws."""
        draws = np.empty((2, *means.shape), np.float32)
        draws[0] = self.centre + self.spread * means
        draws[1] = np.maximum(self.noise * variances, _FLOAT32.tiny)
        return draws
