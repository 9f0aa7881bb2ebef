"""A change of axes under which networks learn faint directions as readily as strong ones."""

from __future__ import annotations

import math

import numpy as np

from ...arrays import Array
from ..products import product

_MOST_PIXELS = 20_000
# In deviations. A hot pixel in a polygon must not flatten the axis that it lies on.
_FARTHEST = 15


def whitening(features: Array, ridge: float) -> Array:
    """The (D + 1, D + 1) affine map that centres and decorrelates (D, n) features with ones.

    Bands are strongly correlated, and what tells classes apart often lies in their small
    differences. The ridge keeps directions that hold only noise from being blown up.
    """
    features = features[:, :: math.ceil(features.shape[1] / _MOST_PIXELS)]
    features = np.clip(features, -_FARTHEST, _FARTHEST)
    centre = features.mean(axis=1, dtype=np.float64)
    centred = features - centre[:, None]
    variances, axes = np.linalg.eigh(product(centred, centred.T) / features.shape[1])
    typical = max(variances.mean(), 1e-6)
    gains = 1 / np.sqrt(variances + ridge * typical)
    affine = np.eye(len(features) + 1)
    affine[:-1, :-1] = (axes * gains) @ axes.T
    affine[:-1, -1] = -affine[:-1, :-1] @ centre
    return affine
