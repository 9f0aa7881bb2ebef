"""What one pass tells of another tool's uncertainty or confidence."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..parameters.showing import HighMeans

# How far the mean along the edges must lie from the mean of all, in standard deviations of the
# values and in standard errors of that mean.
_CLEAR_SHIFT, _BEYOND_CHANCE = 0.15, 4


class Scan(NamedTuple):
    """`high_means` goes by the values along the edges of the classes, where any classifier is
    less sure. It is FOUND if they do not tell."""

    lowest: float
    highest: float
    high_means: HighMeans


def scan_of(windows: Iterable[tuple[Array, Array]]) -> Scan:
    """From each window's (height, width) codes and values, NaN where there is none."""
    lowest, highest = math.inf, -math.inf
    everywhere, on_edges = _Sums(), _Sums()
    for classes, values in windows:
        known = np.isfinite(classes) & np.isfinite(values)
        everywhere.add(found := values[known])
        on_edges.add(values[known & _edges(classes)])
        lowest, highest = found.min(initial=lowest), found.max(initial=highest)
    return Scan(float(lowest), float(highest), _high_means(everywhere, on_edges))


class _Sums:
    def __init__(self) -> None:
        self.count, self._total, self._squares = 0, 0.0, 0.0

    def add(self, values: Array) -> None:
        values = values.astype(np.float64)
        self.count += len(values)
        self._total += float(values.sum())
        self._squares += float(values @ values)

    @property
    def mean(self) -> float:
        return self._total / self.count

    @property
    def deviation(self) -> float:
        return math.sqrt(max(0, self._squares / self.count - self.mean**2))


def _edges(classes: Array) -> Array:
    """The pixels that touch another class. Nodata is none."""
    edges = np.zeros(classes.shape, bool)
    for own, marks in ((classes, edges), (classes.T, edges.T)):
        differs = np.abs(own[1:] - own[:-1]) > 0
        marks[1:] |= differs
        marks[:-1] |= differs
    return edges


def _high_means(everywhere: _Sums, on_edges: _Sums) -> HighMeans:
    if not (on_edges.count and everywhere.deviation):
        return HighMeans.FOUND
    shift = (on_edges.mean - everywhere.mean) / everywhere.deviation
    if abs(shift) < max(_CLEAR_SHIFT, _BEYOND_CHANCE / math.sqrt(on_edges.count)):
        return HighMeans.FOUND
    return HighMeans.DOUBT if shift > 0 else HighMeans.CONFIDENCE
