"""Change without labels: each bootstrap replicate splits the magnitudes of the change in two."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, require_shape
from ..errors import require
from .ensemble import Ensemble

# The odds of change are 1 to 9 at about 0.7 of the threshold, and 9 to 1 at about 1.4 times it.
_STEEPNESS = 8
# In typical differences. Any scene has a tail that reaches this far.
_LEAST_THRESHOLD = 2.3
# A few glints or clouds would otherwise be all the change there is.
_CLIPPED = 0.005
# If more than this share of what is called change is isolated, half of it is noise.
_MOST_ISOLATED = 0.25
# Real noise has longer tails than a Gaussian, and is stronger on some covers.
_NOISE_MARGIN = 1.5


@dataclass(frozen=True, eq=False)
class Thresholds(Ensemble):
    """Each member says "change" where the first of its features passes the member's threshold."""

    thresholds: Array
    inputs: int

    def __post_init__(self) -> None:
        require_shape("thresholds", self.thresholds, None)
        require(self.inputs > 0, "The thresholds have no feature.")

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.thresholds), self.inputs, 2

    def members(self, chosen: slice | Array) -> Thresholds:
        return replace(self, thresholds=self.thresholds[chosen])

    def draw(self, pixels: Array) -> Array:
        draws = np.zeros((2, self.size, pixels.shape[1]), np.float32)
        steep = (_STEEPNESS * self.thresholds[:, None]).astype(np.float32)
        np.subtract(_STEEPNESS * pixels[0], steep, out=draws[1])
        return draws


def threshold_of(magnitudes: Array, isolated: Array, dimensions: int) -> float:
    """The magnitude from which a pixel has changed.

    A split in two finds change in any scene. So the threshold rises from there until what lies
    above it forms patches, or else is beyond the reach of noise.

    Args:
        magnitudes, isolated: (n,) of a sample, as in `ChangeFit`.
        dimensions: how many differences a magnitude is the length of.
    """
    from scipy.special import chdtri

    order = np.argsort(magnitudes)
    rising, count = magnitudes[order], len(order)
    split = max(_LEAST_THRESHOLD, _otsu(np.minimum(rising, rising[int((1 - _CLIPPED) * count)])))
    noise = _NOISE_MARGIN * float(np.sqrt(chdtri(dimensions, 0.001) / chdtri(dimensions, 0.5)))
    if split >= noise:
        return split
    # As if six pixels of noise lay above every threshold, so that a lucky few do not pass.
    shares = ((isolated[order][::-1].cumsum() + 3) / (np.arange(1, count + 1) + 6))[::-1]
    patchy = rising[(shares <= _MOST_ISOLATED) & (rising >= split) & (rising < noise)]
    return float(patchy[0]) if len(patchy) else max(noise, _otsu(rising))


def _otsu(rising: Array) -> float:
    """The value that parts the others into two groups of the least variance."""
    below = np.arange(1, len(rising))
    between = np.square((rising - rising.mean()).cumsum()[:-1]) / (below * below[::-1])
    return float(rising[between.argmax() :][:2].mean())
