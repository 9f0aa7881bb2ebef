"""A change of axes under which networks learn faint directions as readily as strong ones."""

from __future__ import annotations

import numpy as np

from ...arrays import Array

_RIDGE = 0.05
_POWER = 0.5


def whitening(features: Array) -> Array:
    """The (D + 1, D + 1) affine map that centres and decorrelates (D, n) features with ones.

    Bands are strongly correlated, and what tells classes apart often lies in their small
    differences. The ridge keeps directions that hold only noise from being blown up.
    """
    centre = features.mean(axis=1, dtype=np.float64)
    centred = features - centre[:, None]
    variances, axes = np.linalg.eigh(centred @ centred.T / features.shape[1])
    typical = max(variances.mean(), 1e-6)
    gains = (np.maximum(variances / typical, 0) + _RIDGE) ** -_POWER / np.sqrt(typical)
    affine = np.eye(len(features) + 1)
    affine[:-1, :-1] = (axes * gains) @ axes.T
    affine[:-1, -1] = -affine[:-1, :-1] @ centre
    return affine
