"""One factor that makes predictions on held-out groups as sure as they are right."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .losses import cross_entropy, variance_of

_MOST_MISFIT = 50


class Calibration(NamedTuple):
    loss: float  # with the factor applied
    factor: float


def calibrate_scores(scores: Array, classes: Array, factors: Array) -> Calibration:
    """The best of the factors for (K, n) scores: an inverse temperature."""
    losses = [cross_entropy(scores * factor, classes)[0].mean() for factor in factors.tolist()]
    best = np.argmin(losses)
    return Calibration(float(losses[best]), float(factors[best]))


def calibrate_variance(outputs: Array, values: Array) -> Calibration:
    """The likeliest factor for the variances of (2, n) mean and variance heads."""
    variance = variance_of(outputs[1])
    misfit = np.square(outputs[0] - values) / variance
    factor = max(1e-3, float(np.minimum(misfit, _MOST_MISFIT).mean()))
    return Calibration(float((np.log(variance * factor) + misfit / factor).mean() / 2), factor)
