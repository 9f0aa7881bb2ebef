"""Corrections that make predictions on held-out groups as sure as they are right."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..ensemble import all_draws
from ..predictive import Bounds, Predictive
from ..recalibration import Recalibration, fit_recalibration
from .examples import Examples, FitResult
from .losses import Units, cross_entropy

_HEAD_GAINS = (0.0, 0.5, 1.0)
_LOG_NOISES = (-4.0, 4.0)
# In nats, below the median log-density.
_MOST_SURPRISE = 12
_MOST_HELD_OUT_DRAWS = 200_000


class Calibration(NamedTuple):
    """A correction, and the loss on the held-out pixels after it.

    Class scores become `gain * scores`. A mixture's deviation heads become `gain * heads + shifts`,
    and its variances are then multiplied by `noise`.
    """

    loss: float
    gain: float
    shifts: tuple[float, ...] = ()
    noise: float = 1.0


def calibrate_scores(scores: Array, classes: Array, gains: Array) -> Calibration:
    """The best of these inverse temperatures for (K, n) scores."""
    return min(
        Calibration(float(cross_entropy(scores * gain, classes)[0].mean()), gain)
        for gain in gains.tolist()
    )


def calibrate_mixture(outputs: Array, values: Array, bounds: Bounds) -> Calibration:
    """The likeliest correction of (3 J, n) mixture heads, and its CRPS.

    The deviations overfit sooner than the means do, so their heads are flattened towards their
    average as far as the held-out errors ask. The likelihood would stop the training as soon as
    a narrow spike fitted well, whatever became of the large values; the CRPS weighs errors by size.
    """
    from scipy.optimize import minimize_scalar

    count = len(outputs) // 3
    average = outputs[-count:].mean(axis=1, keepdims=True)

    def predictive(gain: float, log_noise: float) -> Predictive:
        heads = np.concatenate([outputs[:-count], gain * outputs[-count:] + (1 - gain) * average])
        return Predictive.of(Units(0, 1, math.exp(log_noise)).of_heads(heads[:, None]), bounds)

    def misfit(gain: float, log_noise: float) -> float:
        densities = predictive(gain, log_noise).log_density(values)
        # One wild error must not widen every interval.
        return -float(np.maximum(densities, np.median(densities) - _MOST_SURPRISE).mean())

    searches = {
        gain: minimize_scalar(
            partial(misfit, gain), bounds=_LOG_NOISES, method="bounded", options={"xatol": 0.05}
        )
        for gain in _HEAD_GAINS
    }
    gain = min(searches, key=lambda gain: searches[gain].fun)
    log_noise = float(searches[gain].x)
    loss = float(predictive(gain, log_noise).crps(values).mean())
    return Calibration(loss, gain, tuple((1 - gain) * average[:, 0]), math.exp(log_noise))


def recalibrate(
    fitted: FitResult, examples: Examples, weights: Array
) -> tuple[Array, Predictive, Recalibration]:
    """The held-out pixels, their corrected predictions, and the correction for the ensemble."""
    members = max(model.size for model in fitted.fold_models.values())
    stride = math.ceil(examples.count * members / _MOST_HELD_OUT_DRAWS)
    folds = [np.flatnonzero(fitted.folds == fold)[::stride] for fold in fitted.fold_models]
    features = (examples.features[:, own] for own in folds)
    draws = list(map(all_draws, fitted.fold_models.values(), features))
    found = Predictive.of(np.concatenate(draws, axis=-1), examples.bounds)
    pixels = np.concatenate(folds)
    plots = weights[pixels] * (examples.evidence / weights.sum())
    own = fit_recalibration(found.moments.mean, found.ranks(examples.targets[pixels]), plots)
    return pixels, replace(found, recalibration=own), own.for_errors(fitted.error_ratio)
