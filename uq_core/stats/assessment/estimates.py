"""Accuracy, areas and totals from a stratified sample whose strata need not be the map's classes.

The whole map's estimates and standard errors are those of Stehman (2014), and so of Olofsson et al.
(2014) where the strata are the classes. A part of the map is a domain of the one sample (Särndal et
al. 1992, chapter 10): its total is the map's own, corrected by the residuals of the points inside.

The textbook interval of 1.96 standard errors has no width where a sample shows no error, so each
end here also allows for a label that might have gone that way.

Shapes: n points, Z domains, K classes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Array, lazy

Z_95 = 1.96
# A sample without errors then allows for 2.7 of them, which would all be missed 7% of the time.
_CONTINUITY = 0.75
# A smaller move is rounding.
_LEAST_MOVE = 1e-12
#: With fewer labelled points, a domain has no interval.
FEWEST_POINTS = 20
# Points that stand for less of their domain than this have missed one of its large strata.
_LEAST_REPRESENTED = 0.5
_RAKING_ROUNDS = 200
# Of a domain's area: what raking starts from where the correction exceeds the mapped area.
_LEAST_SHARE = 1e-6
# Neighbours may both hold the pixels along their border.
_MOST_OVERLAP = 1.01


class Estimate(NamedTuple):
    """A value, its standard error and its 95% interval. NaN where no point bears on it."""

    value: float = math.nan
    standard_error: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def times(self, factor: float) -> Estimate:
        return Estimate(*(factor * part for part in self))

    def within(self, least: float, most: float) -> Estimate:
        """The estimate with its interval cut to what is possible."""
        return self._replace(low=max(least, self.low), high=min(most, self.high))


@dataclass(frozen=True, eq=False)
class Design:
    """Each point's stratum, counted from 0, and the area that it stands for.

    Points with one number in `units`, such as those of a plot, were drawn together. With None,
    each was drawn by itself.
    """

    strata: Array
    weights: Array
    units: Array | None = None

    def only(self, chosen: Array) -> Design:
        units = None if self.units is None else self.units[chosen]
        return Design(self.strata[chosen], self.weights[chosen], units)

    def by_unit(self, values: Array) -> Array:
        """The sums of (n,) values within each unit."""
        return values if self.units is None else np.bincount(self.units, values)

    @lazy
    def _draws(self) -> Array:
        """(n,) how many units each point's stratum has."""
        if self.units is None:
            return np.bincount(self.strata)[self.strata]
        count = self.strata.max() + 1
        return np.bincount(np.unique(self.units * count + self.strata) % count)[self.strata]

    def variance(self, values: Array) -> float:
        """The sampling variance of the weighted total of (n,) values."""
        totals, areas = (
            np.bincount(self.strata, one) for one in (self.weights * values, self.weights)
        )
        deviations = self.weights * (values - totals[self.strata] / areas[self.strata])
        deviations *= np.sqrt(self._draws / np.maximum(self._draws - 1, 1))
        return float(np.sum(self.by_unit(deviations) ** 2))


class Assessment(NamedTuple):
    """`matrix` is (K, K) shares of the area and `counts` its points: mapped by true class."""

    matrix: Array
    counts: Array
    overall: Estimate
    shares: list[Estimate]
    users: list[Estimate]
    producers: list[Estimate]


def assessment_of(design: Design, mapped: Array, truth: Array, classes: int) -> Assessment:
    """Accuracies and shares, from the points' classes. Off the map, `mapped` is negative."""
    on_map, right = mapped >= 0, mapped == truth
    shares, users, producers = [], [], []
    for one in range(classes):
        said, seen = mapped == one, on_map & (truth == one)
        unseen = on_map & ~seen
        shares.append(_share(design, (seen, on_map), (unseen, on_map)))
        users.append(_share(design, (said & seen, said), (said & unseen, said)))
        producers.append(_share(design, (said & seen, seen), (said & unseen, unseen)))
    cells, weights = (mapped * classes + truth)[on_map], design.weights[on_map]
    return Assessment(
        np.bincount(cells, weights / weights.sum(), classes**2).reshape(classes, classes),
        np.bincount(cells, None, classes**2).reshape(classes, classes),
        _share(design, (on_map & right, on_map), (on_map & ~right, on_map)),
        shares,
        users,
        producers,
    )


def _share(design: Design, found: tuple[Array, Array], otherwise: tuple[Array, Array]) -> Estimate:
    """A ratio estimate. `found` says which points count in its numerator and its denominator.

    `otherwise` says where each point would count if its label had gone the other way.
    """
    parts, wholes = (np.where(counted, design.weights, 0) for counted in found)
    part, whole = parts.sum(), wholes.sum()
    if not whole:
        return Estimate()
    value = float(part / whole)
    variance = design.variance(np.where(found[0], 1, 0) - np.where(found[1], value, 0)) / whole**2
    other_parts = part - parts + np.where(otherwise[0], design.weights, 0)
    other_wholes = whole - wholes + np.where(otherwise[1], design.weights, 0)
    defined = other_wholes > _LEAST_MOVE * whole
    moves = np.divide(other_parts, other_wholes, np.full(len(parts), value), where=defined) - value
    down, up = (design.by_unit(np.maximum(one, 0)) for one in (-moves, moves))
    return estimate_of(value, variance, down, up).within(0.0, 1.0)


def estimate_of(value: float, variance: float, down: Array, up: Array) -> Estimate:
    """`down` and `up` are how far another label at one point or another would move the value."""
    low, high = value - margin(variance, down), value + margin(variance, up)
    error = math.sqrt(variance) if variance > (_LEAST_MOVE * value) ** 2 else 0.0
    return Estimate(float(value), error, float(low), float(high))


def margin(variance: float, moves: Array) -> float:
    """How far a 95% interval reaches one way, given how far each other label would move it so.

    One label more adds to the variance, and most of a label to the reach, as a continuity
    correction does. Which label it is goes by chance, in proportion to its move.
    """
    moves = moves[moves > _LEAST_MOVE]
    total = moves.sum() or 1
    step, squared_step = np.sum(moves**2) / total, np.sum(moves**3) / total
    return float(_CONTINUITY * step + Z_95 * math.sqrt(variance + squared_step))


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
