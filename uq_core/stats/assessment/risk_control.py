"""The lowest confidence above which a map is promised to be accurate enough."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...arrays import Array

# Of many thresholds, one may pass by luck. So the search starts from one of a few, which must pass
# a stricter test, and goes down from there only until the first failure, which adds no chances.
_STARTS = 10
_RISK_OF_START = 0.0125
_RISK_OF_NEXT = 0.04


class Promise(NamedTuple):
    """Attributes:
    threshold: the least confidence to keep; None if no part can be promised.
    accuracy: of the kept part, as the sample estimates it.
    most: the highest accuracy that the sample could promise of any part.
    """

    threshold: float | None
    accuracy: float
    most: float


def promise_of(confidence: Array, right: Array, weights: Array, accuracy: float) -> Promise:
    """From (n,) random points and the areas that they stand for."""
    if not len(confidence):
        return Promise(None, 0.0, 0.0)
    order = np.argsort(-confidence)
    confidence, right, weights = confidence[order], right[order], weights[order]
    ends = np.flatnonzero(np.append(np.diff(confidence) < 0, True))
    kept = np.cumsum(weights)[ends]
    shares = np.minimum(np.cumsum(np.where(right, weights, 0))[ends] / kept, 1)
    sizes = kept**2 / np.cumsum(weights**2)[ends]  # Kish's effective number of points
    starts = np.searchsorted(kept / kept[-1], np.arange(1, _STARTS + 1) / _STARTS)
    strict = _lower_bounds(shares[starts], sizes[starts], _RISK_OF_START)
    most = float(strict.max())
    if most < accuracy:
        return Promise(None, 0.0, most)
    start = starts[strict >= accuracy].max()
    fails = _lower_bounds(shares[start:], sizes[start:], _RISK_OF_NEXT) < accuracy
    if not fails.any():
        return Promise(0.0, float(shares[-1]), most)
    last = start + fails.argmax() - 1
    return Promise(float(confidence[ends[last]]), float(shares[last]), most)


def _lower_bounds(shares: Array, sizes: Array, risk: float) -> Array:
    """Clopper and Pearson's, one-sided."""
    from scipy.special import betaincinv

    return np.nan_to_num(betaincinv(shares * sizes, (1 - shares) * sizes + 1, risk))
