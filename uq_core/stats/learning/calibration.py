"""Corrections that make predictions on held-out groups as sure as they are right."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .losses import cross_entropy, variance_of

_HEAD_GAINS = (0.0, 0.25, 0.5, 0.75, 1.0)
_MOST_MISFIT = 50
_LEAST_NOISE = 1e-3


class Calibration(NamedTuple):
    """Class scores become `gain * scores`, and variances `noise * variance(gain * head + shift)`.

    The loss is that on the held-out pixels after the correction.
    """

    loss: float
    gain: float
    shift: float = 0.0
    noise: float = 1.0


def calibrate_scores(scores: Array, classes: Array, gains: Array) -> Calibration:
    """The best of these inverse temperatures for (K, n) scores."""
    return min(
        Calibration(float(cross_entropy(scores * gain, classes)[0].mean()), gain)
        for gain in gains.tolist()
    )


def calibrate_variance(outputs: Array, values: Array) -> Calibration:
    """The best correction of (2, n) mean and variance heads.

    A variance head overfits sooner than the mean does, so it is flattened towards its average as
    far as the held-out errors ask.
    """
    means, head = outputs
    candidates = []
    for gain in _HEAD_GAINS:
        shift = (1 - gain) * float(head.mean())
        variance = variance_of(gain * head + shift)
        misfit = np.square(means - values) / variance
        # One wild error must not widen every interval.
        noise = max(_LEAST_NOISE, float(np.minimum(misfit, _MOST_MISFIT).mean()))
        loss = float((np.log(variance * noise) + misfit / noise).mean() / 2)
        candidates.append(Calibration(loss, gain, shift, noise))
    return min(candidates)
