"""Knows radar backscatter in linear power, whose covers part only on a logarithmic scale."""

from __future__ import annotations

import numpy as np

from ..arrays import Array

# Removing thermal noise leaves a few values at or below 0. Bare ground leaves many.
_MOST_NOT_POSITIVE = 0.01
# Hot pixels would make any band skewed.
_TRIMMED = 0.005
_LEAST_SKEWNESS = 1.0
_MOST_SKEWNESS_LEFT = 0.6
# -3 dB. Canopy heights can be just as skewed, but are larger in any unit that is in use.
_HIGHEST_MEAN = 0.5
# Speckle reaches far below the median, where reflectance stops at the haze.
_LEAST_DEPTH = 2.5
# Reflectance comes in even steps of at most 16 bits.
_FEWEST_STEPS = 2**16
_MOST_VALUES = 50_000


def is_linear_power(ordered: Array, beside_radar: bool = False) -> bool:
    """Whether a band's values, in rising order, are backscatter that a logarithm evens out.

    Beside such bands, it may be their ratio, and so of any size.
    """
    positive = ordered[np.searchsorted(ordered, 0, side="right") :]
    if len(positive) < (1 - _MOST_NOT_POSITIVE) * len(ordered):
        return False
    cut = int(_TRIMMED * len(positive))
    usual = positive[cut : len(positive) - cut : 1 + len(positive) // _MOST_VALUES]
    dark, median = np.quantile(usual, (0.02, 0.5))
    if (usual.mean() > _HIGHEST_MEAN and not beside_radar) or median < _LEAST_DEPTH * dark:
        return False
    steps = np.diff(usual)
    skewness = _skewness(usual)
    return bool(
        usual[-1] - usual[0] > _FEWEST_STEPS * steps[steps > 0].min()
        and skewness > _LEAST_SKEWNESS
        and abs(_skewness(np.log(usual))) < _MOST_SKEWNESS_LEFT * skewness
    )


def _skewness(values: Array) -> float:
    centred = values - values.mean()
    return float((np.square(centred) * centred).mean() / centred.std() ** 3)
