"""Corrects a quantity's probabilities by how often held-out plots lay below each quantile.

A model may be too sure of tall trees and too unsure of bare ground, so the correction depends on
the predicted mean: it is measured at a few knots, and interpolated between them.

Shapes: K knots, L levels, n pixels.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, require_shape
from ..errors import require
from .products import product

MOST_KNOTS = 16

_KNOTS, _MOST_LEVELS = 6, 64
# The levels that are measured, as normal deviates, and over how many of them the noise is smoothed.
_DEVIATES, _SMOOTHING = np.linspace(-2.4, 2.4, 25), 1.0
# At each knot, the model's own levels count as much as this many plots.
_PRIOR_PLOTS = 20
_PASSES = 2
# A plot on a point mass is spread over this many ranks.
_SLICES = 16


@dataclass(frozen=True, eq=False)
class Recalibration:
    """Which of the model's own quantiles truly has each level.

    Attributes:
        knots: (K,) rising predicted means.
        levels: (L,) rising from 0 to 1.
        raw_levels: (K, L) the model's own level for each of them.
    """

    knots: Array
    levels: Array
    raw_levels: Array

    def __post_init__(self) -> None:
        require_shape("recalibration", self.raw_levels, self.knots.size, self.levels.size)
        rows = np.vstack([self.levels, self.raw_levels])
        require(
            self.knots.ndim == self.levels.ndim == 1
            and len(self.knots) <= MOST_KNOTS
            and len(self.levels) <= _MOST_LEVELS
            and (np.diff(self.knots) > 0).all()
            and (np.diff(rows) > 0).all()
            and (rows[:, [0, -1]] == (0, 1)).all(),
            "The recalibration is not valid.",
        )

    def raw_level(self, level: float, means: Array) -> Array:
        """(n,) the model's own level, at pixels with these means."""
        at_knots = [np.interp(level, self.levels, row) for row in self.raw_levels]
        return np.interp(means, self.knots, at_knots)

    def level_of(self, raw: Array, means: Array) -> Array:
        """(n,) the inverse of `raw_level`."""
        table = product(self.raw_levels.T, knot_shares(self.knots, means))
        step = (table[1:-1] < raw).sum(axis=0)
        start, end = np.take_along_axis(table, np.stack([step, step + 1]), axis=0)
        found = self.levels[step] + np.diff(self.levels)[step] * (raw - start) / (end - start)
        return np.clip(found, 0, 1).astype(np.float32)

    def for_errors(self, ratio: float) -> Recalibration:
        """The correction for a model whose errors are this share of the held-out ones."""
        from scipy.special import ndtr, ndtri

        return replace(self, levels=ndtr(ndtri(self.levels) / ratio))


def fit_recalibration(means: Array, ranks: tuple[Array, Array], plots: Array) -> Recalibration:
    """Fits to held-out pixels' (n,) means, `Predictive.ranks`, and worth in independent plots."""
    from scipy.special import ndtr

    knots, levels = knots_among(means), np.array([0, *ndtr(_DEVIATES), 1])
    found = Recalibration(knots, levels, np.tile(levels, (len(knots), 1)))
    # One pass falls short: each knot is blurred by its neighbours, and a point mass by the model.
    for _ in range(_PASSES):
        bottom, top = (found.level_of(one, means) for one in ranks)
        spread = np.linspace(bottom, top, 2 * _SLICES + 1, axis=1)[:, 1::2]
        rows = [
            np.interp([0, *_quantiles(spread, shares * plots), 1], levels, row)
            for shares, row in zip(knot_shares(knots, means), found.raw_levels)
        ]
        found = replace(found, raw_levels=np.array(rows))
    return found


def _quantiles(ranks: Array, plots: Array) -> Array:
    """The quantiles of (n, slices) ranks at the measured levels, smoothed and shrunk to them."""
    from scipy.ndimage import gaussian_filter1d
    from scipy.special import ndtr, ndtri

    order, levels = np.argsort(ranks, axis=None), ndtr(_DEVIATES)
    below = np.repeat(plots / _SLICES, _SLICES)[order].cumsum()
    seen = ranks.flat[order[np.searchsorted(below, levels * below[-1])]]
    shrunk = (below[-1] * seen + _PRIOR_PLOTS * levels) / (below[-1] + _PRIOR_PLOTS)
    shifts = gaussian_filter1d(ndtri(shrunk) - _DEVIATES, _SMOOTHING, mode="nearest")
    return ndtr(_DEVIATES + shifts)


def knots_among(values: Array) -> Array:
    """(K,) rising, each with about as many of the values around it."""
    return np.unique(np.quantile(values, (np.arange(_KNOTS) + 0.5) / _KNOTS))


def knot_shares(knots: Array, values: Array) -> Array:
    """(K, n) the weights of linear interpolation, which is level beyond the outer knots."""
    return np.stack([np.interp(values, knots, one) for one in np.eye(len(knots))])
