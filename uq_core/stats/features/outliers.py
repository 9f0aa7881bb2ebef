"""Tells faulty pixels, which would take a category for themselves, from a rare cover."""

from __future__ import annotations

import math

import numpy as np

from ...arrays import Array

# A pixel's surroundings are a disc of about this many sampled pixels.
_SURROUNDINGS = 17
# Of them, itself included: a patch's corner has 8, and a line one pixel wide has 5.
_FEWEST_IN_A_PATCH = 7
# From these shares of the scene up, outliers are a part of it.
_LEAST_PATCHES = 0.001
_LEAST_SCATTERED = 0.01
# Outliers are of two kinds if the logarithms of their excesses differ by this much.
_UNLIKE = 2.0


def strays(excess: Array, rows: Array, columns: Array, area: int) -> Array:
    """(n,) which of the pixels beyond the fences are too few and too scattered to be a cover.

    Args:
        excess, rows, columns: (n,) of a uniform sample of the scene; see `Scaling.excess`.
        area: how many pixels the sample was drawn from.
    """
    outlying = excess > 0
    if outlying.mean() < _LEAST_PATCHES:
        return outlying
    from scipy.spatial import cKDTree

    radius = math.sqrt(_SURROUNDINGS * area / len(excess) / math.pi)
    # With this as a third axis, a hot pixel on an island is no part of the island.
    extremity = np.log1p(excess) / _UNLIKE
    places = np.stack([rows[outlying] / radius, columns[outlying] / radius, extremity[outlying]], 1)
    distances, _ = cKDTree(places).query(places, [_FEWEST_IN_A_PATCH], distance_upper_bound=1)
    in_patch = np.zeros_like(outlying)
    in_patch[outlying] = np.isfinite(distances[:, 0])
    scattered = outlying & ~in_patch
    if scattered.mean() >= _LEAST_SCATTERED:
        return scattered & (extremity > np.median(extremity[scattered]) + 1)
    return scattered if in_patch.mean() >= _LEAST_PATCHES else outlying
