"""Parts of the space of features, each around its centre."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Array, spans
from .products import product

_STEPS = 6
_PIXELS_AT_ONCE = 8192
# In standard deviations. What lies further out belongs to the region at the edge.
_FURTHEST = 4
# Up to here, float32 holds every whole number.
_EXACT = 2**24
_CODES = 256


def region_of(centres: Array, features: Array) -> Array:
    """(n,) the nearest of the (R, D) centres to each of (D, n) features. NaN counts as 0.

    Both are rounded to whole steps, so that the sums are exact on any processor. The best score
    then carries its region in its lowest byte, which is far faster than argmax.
    """
    steps = math.isqrt(_EXACT // (3 * len(features) * _CODES) - 1)
    whole = _in_steps(centres, steps)
    offsets = np.arange(len(centres)) - _CODES * np.square(whole).sum(axis=1)
    weights = np.column_stack([2 * _CODES * whole, offsets]).astype(np.float32)
    best = np.empty(features.shape[1], np.float32)
    for part in spans(len(best), _PIXELS_AT_ONCE):
        pixels = np.ones((len(features) + 1, part.stop - part.start), np.float32)
        pixels[:-1] = _in_steps(features[:, part], steps)
        np.max(product(weights, pixels), axis=0, out=best[part])
    return best.astype(np.int32).astype(np.uint8)


def _in_steps(values: Array, steps: int) -> Array:
    scaled = values * np.float32(steps / _FURTHEST)
    if np.isnan(scaled.sum()):
        np.nan_to_num(scaled, copy=False)
    return np.rint(np.clip(scaled, -steps, steps, out=scaled), out=scaled)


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
