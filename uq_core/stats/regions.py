"""Parts of the space of features, each around its centre."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, spans
from .draws import likeliest
from .products import product

_STEPS = 6
_PIXELS_AT_ONCE = 8192


def region_of(centres: Array, features: Array) -> Array:
    """(n,) the nearest of the (R, D) centres to each of (D, n) features. NaN counts as 0."""
    offsets = -0.5 * np.square(centres).sum(axis=1, keepdims=True)
    regions = np.empty(features.shape[1], np.uint8)
    for part in spans(len(regions), _PIXELS_AT_ONCE):
        own = features[:, part].astype(np.float64)
        # In float64, whose rounding does not survive the way back to float32.
        nearness = product(centres, np.nan_to_num(own) if np.isnan(own.sum()) else own)
        nearness += offsets
        regions[part] = likeliest(nearness.astype(np.float32))[0]
    return regions


def find_centres(features: Array, count: int) -> Array:
    """(R, D) by a few steps of k-means, from the first pixels. Each is the nearest to some."""
    features = np.nan_to_num(features)
    centres = features[:, :count].T.astype(np.float64)
    for _ in range(_STEPS):
        regions = region_of(centres, features)
        sizes = np.bincount(regions)
        centres = (
            np.stack([np.bincount(regions, row) for row in features], axis=1)[sizes > 0]
            / sizes[sizes > 0, None]
        )
    return centres[np.unique(region_of(centres, features))]
