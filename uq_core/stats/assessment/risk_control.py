"""The lowest confidence above which a map is promised to be accurate enough."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .estimates import Design
from .strata import in_proportion

# Of many thresholds, one may pass by luck. So the search starts from one of a few, which must pass
# a stricter test, and goes down from there only until the first failure, which adds no chances.
_STARTS = 10
_RISK_OF_START = 0.0125
_RISK_OF_NEXT = 0.04
_SUPPOSED_ERRORS = 0.5
_MORE_POINTS = 50, 75, 100, 150, 200, 300, 400, 600, 800, 1200, 1600, 2400, 3200


class Promise(NamedTuple):
    """The least confidence to keep, or None; and that part's `accuracy` in the sample.

    `most` is the highest accuracy that the sample could promise of any part.
    """

    threshold: float | None
    accuracy: float
    most: float


class _Parts(NamedTuple):
    """For each threshold, from the highest: the kept part's accuracy and effective points."""

    thresholds: Array
    shares: Array
    sizes: Array
    starts: Array


def _parts(confidence: Array, right: Array, weights: Array, copies: Array) -> _Parts:
    """Each of the (n,) points counts as so many `copies`, which share its weight."""
    order = np.argsort(-confidence)
    confidence, right, weights = confidence[order], right[order], weights[order]
    ends = np.flatnonzero(np.append(np.diff(confidence) < 0, True))
    kept = np.cumsum(weights)[ends]
    return _Parts(
        confidence[ends],
        np.minimum(np.cumsum(np.where(right, weights, 0))[ends] / kept, 1),
        kept**2 / np.cumsum(weights**2 / copies[order])[ends],  # Kish's effective number
        np.searchsorted(kept / kept[-1], np.arange(1, _STARTS + 1) / _STARTS),
    )


def promise_of(confidence: Array, right: Array, design: Design, accuracy: float) -> Promise:
    """What (n,) random points can promise. The points of one plot are together worth one."""
    if not len(confidence):
        return Promise(None, 0.0, 0.0)
    thresholds, shares, sizes, starts = _parts(confidence, right, design.weights, _worth(design))
    strict = _lower_bounds(shares[starts], sizes[starts], _RISK_OF_START)
    most = float(strict.max())
    if most < accuracy:
        return Promise(None, 0.0, most)
    start = starts[strict >= accuracy].max()
    fails = _lower_bounds(shares[start:], sizes[start:], _RISK_OF_NEXT) < accuracy
    if not fails.any():
        return Promise(0.0, float(shares[-1]), most)
    last = start + fails.argmax() - 1
    return Promise(float(thresholds[last]), float(shares[last]), most)


def points_needed(confidence: Array, right: Array, design: Design, accuracy: float) -> int | None:
    """About how many more, shared out by `top_up`, would promise some part; None if none would."""
    if not len(confidence):
        return None
    strata = np.unique(design.strata, return_inverse=True)[1]
    points, area, worth = np.bincount(strata), np.bincount(strata, design.weights), _worth(design)
    _, shares, sizes, starts = _parts(confidence, right, design.weights, worth)
    # The best of several parts flatters itself, so each is supposed to have more errors.
    supposed = shares[starts] * sizes[starts] / (sizes[starts] + _SUPPOSED_ERRORS)
    for more in _MORE_POINTS:
        copies = worth * (1 + top_up(area, points, more) / points)[strata]
        sizes = _parts(confidence, right, design.weights, copies).sizes
        if _lower_bounds(supposed, sizes[starts], _RISK_OF_START).max() >= accuracy:
            return more
    return None


def top_up(area: Array, points: Array, count: int) -> Array:
    """(H,) further points for strata that have some. Each goes where a point stands for most."""
    return in_proportion(area, points, points + count, points.sum() + count) - points


def _worth(design: Design) -> Array:
    """(n,) each point's share of its unit."""
    if design.units is None:
        return np.ones(len(design.weights))
    return design.weights / design.by_unit(design.weights)[design.units]


def _lower_bounds(shares: Array, sizes: Array, risk: float) -> Array:
    """Clopper and Pearson's, one-sided."""
    from scipy.special import betaincinv

    return np.nan_to_num(betaincinv(shares * sizes, (1 - shares) * sizes + 1, risk))
