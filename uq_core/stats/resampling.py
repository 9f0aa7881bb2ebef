"""Ways to draw one replicate's pixels from the pool."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from .bootstrap import Resampler


def by_pixel(features: Array, size: int) -> Resampler:
    """The ordinary bootstrap: independent pixels, with replacement."""
    rows = np.ascontiguousarray(features.T)
    return lambda stream: rows.take(stream.integers(len(rows), size=size), axis=0).T
