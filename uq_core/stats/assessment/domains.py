"""Estimates for parts of a map, each a domain of the one sample (Särndal et al. 1992, chapter 10).

A domain's total is the map's own, corrected by the weighted residuals of the points inside it.

Shapes: n points, Z domains, K classes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ...arrays import Array
from .estimates import Design, Estimate, estimate_of

#: With fewer labelled points, a domain has no interval.
FEWEST_POINTS = 20
# Points that stand for less of their domain than this have missed one of its large strata.
_LEAST_REPRESENTED = 0.5
_RAKING_ROUNDS = 200
# Of a domain's area: what raking starts from where the correction exceeds the mapped area.
_LEAST_SHARE = 1e-6
# Neighbours may both hold the pixels along their border.
_MOST_OVERLAP = 1.01


def points_lacking(design: Design, members: Array, area: float) -> int:
    """How many more points a domain needs for an interval, given the numbers of those in it."""
    if not area:
        return 0
    draws = len(members if design.units is None else np.unique(design.units[members]))
    represented = min(1.0, design.weights[members].sum() / (_LEAST_REPRESENTED * area))
    return max(FEWEST_POINTS - draws, math.ceil(FEWEST_POINTS * (1 - represented)))


def domain_total(design: Design, mapped: float, residuals: Array, inside: Array) -> Estimate:
    """A quantity's total, from the map's and the (n,) measured less mapped values.

    The weights must be areas. A few points may miss a long tail of errors, so each end of the
    interval allows for one more like the large ones on its side, in the domain or the whole sample.
    """
    weights = design.weights
    scale = _large(design, weights * inside) / _large(design, weights)
    down, up = (
        np.array([max(_large(design, moves * inside), scale * _large(design, moves))])
        for moves in (-weights * residuals, weights * residuals)
    )
    residuals = np.where(inside, residuals, 0)
    return estimate_of(mapped + weights @ residuals, design.variance(residuals), down, up)


def _large(design: Design, moves: Array) -> float:
    """The size of the positive moves that make most of the variance."""
    moves = np.maximum(design.by_unit(moves), 0)
    return float(np.sum(moves**3) / (np.sum(moves**2) or 1))


def domain_areas(
    design: Design, said: Array, truth: Array, mapped: Array, domains: Sequence[Array]
) -> list[list[Estimate]]:
    """Each class's area in each domain. They add up to the domain, and to the whole's estimates.

    Args:
        said, truth: (n,) classes on the map and on the ground; `said` is negative off the map.
        mapped: (Z + 1, K) areas on the map; the last row is the whole.
        domains: the numbers of the points in each, which are on the map.
    """
    weights, count = design.weights, mapped.shape[1]

    def totals(classes: Array) -> Array:
        every = [*domains, np.flatnonzero(said >= 0)]
        return np.array([np.bincount(classes[own], weights[own], count) for own in every])

    seen = totals(truth)
    areas = _raked(mapped + seen - totals(said), mapped, seen)
    # Raking hands each domain its part of the whole estimate's error in counting the map's classes.
    parts = mapped[:-1] / np.where(mapped[-1], mapped[-1], 1)
    estimates = []
    for own, values, part, on_map in zip(domains, areas, parts, mapped):
        size = on_map.sum()
        row = [Estimate(value if size else math.nan) for value in values.tolist()]
        if size and not points_lacking(design, own, size):
            # A class with no point on it here may be wrong all over.
            unchecked = np.where(np.bincount(said[own], None, count), 0, on_map)
            inside = np.isin(np.arange(len(said)), own)
            for one in range(count):
                is_seen, is_said = 1.0 * (truth == one), 1.0 * (said == one)
                residuals = inside * (is_seen - is_said) + part[one] * is_said
                down, up = (design.by_unit(inside * weights * x) for x in (is_seen, 1 - is_seen))
                found = estimate_of(values[one], design.variance(residuals), down, up)
                low = min(found.low, values[one] - unchecked[one])
                high = max(found.high, values[one] + unchecked.sum() - unchecked[one])
                row[one] = found._replace(low=low, high=high).within(0.0, size)
        estimates.append(row)
    return estimates


def _raked(corrected: Array, mapped: Array, seen: Array) -> Array:
    """(Z, K) areas of 0 or more, scaled until they add up both ways, with the rest as a domain.

    Domains that overlap so far as to exceed the whole add up only to their own areas.
    """
    whole = seen[-1]
    are_parts = (mapped[:-1].sum(axis=0) <= _MOST_OVERLAP * mapped[-1]).all()
    corrected, mapped, seen = (
        np.vstack([one[:-1], one[-1] - one[:-1].sum(axis=0)]) for one in (corrected, mapped, seen)
    )
    sizes = np.maximum(mapped.sum(axis=1, keepdims=True), 0)
    areas = np.maximum(corrected, _LEAST_SHARE * sizes * (mapped + seen > 0))
    for _ in range(_RAKING_ROUNDS if are_parts else 1):
        areas *= _ratio(sizes, areas.sum(axis=1, keepdims=True))
        if are_parts:
            areas *= _ratio(whole, areas.sum(axis=0))
    return areas[:-1]


def _ratio(wanted: Array, found: Array) -> Array:
    return wanted / np.where(found, found, 1)
