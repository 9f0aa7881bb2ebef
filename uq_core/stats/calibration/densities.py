"""A few Student-t distributions for each class, as an ensemble.

From a few polygons a network learns where the classes part, but not how tight each one is. A
distribution for each class knows that water is narrow and a town is wide.

Shapes: D features, K classes, J parts of a class, S members, n pixels.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array, require_shape
from ...errors import require
from ...parameters.limits import MOST_CATEGORIES, MOST_DRAWS, MOST_FEATURES
from ..ensemble import Ensemble
from ..products import in_blocks, product
from ..scores import subtract_peak

DEGREES_OF_FREEDOM = 4
MOST_PARTS = 3


@dataclass(frozen=True, eq=False)
class ClassDensities(Ensemble):
    """A member scores a class as its offset plus `gain` times the logarithm of its density.

    Attributes:
        whiteners: (K, J, D, D + 1) float32 maps from a pixel and a 1 to its distance from a part's
            centre, in units of the root of the part's scatter times the degrees of freedom.
        heights: (K, J) each part's log-density at its centre, up to one constant.
        masses: (K, S, J) float32 weights of the parts. Only in them do the members differ.
    """

    whiteners: Array
    heights: Array
    masses: Array
    offsets: Array
    gain: float = 1.0

    def __post_init__(self) -> None:
        require_shape("classes' shapes", self.whiteners, None, None, None, None)
        classes, parts, features = self.whiteners.shape[:3]
        require_shape("classes' shapes", self.whiteners, classes, parts, features, features + 1)
        require_shape("classes' densities", self.heights, classes, parts)
        require_shape("classes' parts", self.masses, classes, None, parts)
        require_shape("classes' offsets", self.offsets, classes)
        require(
            2 <= classes <= MOST_CATEGORIES
            and parts <= 2 * MOST_PARTS
            and self.size <= MOST_DRAWS
            and features <= MOST_FEATURES
            and 0 < self.gain < math.inf
            and self.masses.min() > 0,
            "The classes' densities are beyond the limits.",
        )
        require(self.whiteners.dtype == self.masses.dtype == np.float32, "Weights must be float32.")

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.masses.shape[1], self.whiteners.shape[2], len(self.whiteners)

    def members(self, chosen: slice | Array) -> ClassDensities:
        return replace(self, masses=self.masses[:, chosen])

    def draw(self, pixels: Array) -> Array:
        parts = self._log_densities(pixels)
        peaks = subtract_peak(parts, axis=1)
        np.exp(parts, out=parts)
        # Not a matrix product, whose rounding would depend on a pixel's column.
        scores = self.masses[..., :1] * parts[:, :1]
        for part in range(1, parts.shape[1]):
            scores += self.masses[..., part, None] * parts[:, None, part]
        np.log(scores, out=scores)
        scores *= np.float32(self.gain)
        scores += np.float32(self.gain) * peaks + self.offsets.astype(np.float32)[:, None, None]
        return scores

    def _log_densities(self, pixels: Array) -> Array:
        """(K, J, n)."""
        squares = np.empty((self.heights.size, pixels.shape[1]), np.float32)
        rows = self.whiteners.reshape(-1, self.features + 1)
        for part, block in in_blocks(pixels):
            whitened = product(rows, block).reshape(len(squares), self.features, -1)
            squares[:, part] = np.einsum("pdn,pdn->pn", whitened, whitened)
        squares += 1
        densities = np.log(squares, out=squares).reshape(*self.heights.shape, -1)
        densities *= np.float32(-(DEGREES_OF_FREEDOM + self.features) / 2)
        densities += self.heights.astype(np.float32)[..., None]
        return densities
