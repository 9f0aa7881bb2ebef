"""Accuracy and area from a stratified sample whose strata need not be the map's classes.

The estimates and standard errors are those of Stehman (2014), and so of Olofsson et al. (2014)
where the strata are the classes. The textbook interval of 1.96 standard errors has no width where
a sample shows no error, so each end here also allows for a label that might have gone that way.

Shapes: n points, K classes.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Array, lazy

Z_95 = 1.96
# A sample without errors then allows for 2.7 of them, which would all be missed 7% of the time.
_CONTINUITY = 0.75
# A smaller move is rounding.
_LEAST_MOVE = 1e-12


class Estimate(NamedTuple):
    """A value, its standard error and its 95% interval. NaN where no point bears on it."""

    value: float = math.nan
    standard_error: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def times(self, factor: float) -> Estimate:
        return Estimate(*(factor * part for part in self))

    def within(self, least: float, most: float) -> Estimate:
        """With its interval cut to what is possible."""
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
        """Of the weighted total of (n,) values."""
        totals, areas = (
            np.bincount(self.strata, one) for one in (self.weights * values, self.weights)
        )
        deviations = self.weights * (values - totals[self.strata] / areas[self.strata])
        deviations *= np.sqrt(self._draws / np.maximum(self._draws - 1, 1))
        return float(np.sum(self.by_unit(deviations) ** 2))


@dataclass(frozen=True, eq=False)
class Assessment:
    """`matrix` is (K, K) shares of the area and `counts` its points: mapped by true class."""

    matrix: Array
    counts: Array
    overall: Estimate
    shares: list[Estimate]
    users: list[Estimate]
    producers: list[Estimate]


def assessment_of(design: Design, mapped: Array, truth: Array, classes: int) -> Assessment:
    """From each point's class on the map and on the ground. Off the map, `mapped` is negative."""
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
    """From which points count in its numerator and which in its denominator.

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
