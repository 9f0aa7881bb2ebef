"""Parts of the space of features, each around its centre."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, spans
from .products import product

_STEPS = 6
_PIXELS_AT_ONCE = 1024


def region_of(centres: Array, features: Array) -> Array:
    """(n,) the nearest of the (R, D) centres to each of (D, n) features. NaN counts as 0."""
    # In float64, so that no tie is left to rounding. The last row of each part is 1.
    weights = np.vstack([centres.T, -0.5 * np.square(centres).sum(axis=1)])
    regions = np.empty(features.shape[1], np.uint8)
    for part in spans(len(regions), _PIXELS_AT_ONCE):
        own = np.ones((len(weights), part.stop - part.start))
        own[:-1] = features[:, part]
        if np.isnan(own.sum()):
            np.nan_to_num(own, copy=False)
        regions[part] = product(own.T, weights).argmax(axis=1)
    return regions


def sorted_by_region(centres: Array, features: Array) -> tuple[Array, Array, list[slice]]:
    """The features in that order, where each has gone, and each region's part."""
    regions = region_of(centres, features)
    order, moved = np.argsort(regions, kind="stable"), np.empty(len(regions), np.intp)
    moved[order] = np.arange(len(regions))
    ends = np.bincount(regions).cumsum().tolist()
    return features.take(order, axis=1), moved, list(map(slice, [0, *ends], ends))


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
