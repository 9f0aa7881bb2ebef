"""What a learner's outputs stand for, and their proper scoring rules.

A rule gives the (..., n) losses of (..., C, n) outputs, and their slope.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...arrays import Array
from ...errors import require
from ..draws import softmax
from ..predictive import LOG_ROOT_TWO_PI, Bounds

Loss = Callable[[Array, Array], tuple[Array, Array]]

#: How many Gaussians a network gives for a quantity.
COMPONENTS = 3

# As a share of the labels' own deviation.
_LEAST_DEVIATION = 0.003
# Below this, exp and its products underflow, which is slow.
_LOWEST_EXPONENT = -30
_LEAST_VARIANCE, _TINY = 1e-6, np.finfo(np.float32).tiny
_MOST_GROWTH = 5.0


@dataclass(frozen=True)
class Units:
    """Back to a quantity's unit: `centre + spread * mean`, and `noise * variance`.

    In a Gaussian process of format 3, the variance also grows by about `exp(growth * mean)`.
    """

    centre: float
    spread: float
    noise: float
    growth: float = 0.0

    def __post_init__(self) -> None:
        require(
            math.isfinite(self.centre)
            and 0 < self.spread < math.inf
            and 0 < self.noise < math.inf
            and abs(self.growth) <= _MOST_GROWTH,
            "The target's units are not usable.",
        )

    def restore(self, means: Array, variances: Array) -> Array:
        """Two (S, n) arrays -> (2, S, n) float32 draws."""
        draws = np.empty((2, *means.shape), np.float32)
        draws[0] = self.centre + self.spread * means
        if self.growth:
            # Levelling off, so that no extrapolation is sure or overflows.
            variances = variances * np.exp(self.growth * np.tanh(means))
        draws[1] = np.maximum(self.noise * variances, _TINY)
        return draws

    def of_heads(self, outputs: Array) -> Array:
        """Networks' (C, S, n) outputs as draws, which may replace them."""
        # Formats 1 and 2 have a mean head and a variance head.
        if len(outputs) == 2:
            return self.restore(outputs[0], softplus(outputs[1]) + _LEAST_VARIANCE)
        _, means, variances = np.split(mixture_of(outputs, axis=0), 3)
        means *= self.spread
        means += self.centre
        np.square(variances, out=variances)
        variances *= self.noise
        variances += _TINY
        return outputs


def cross_entropy(scores: Array, classes: Array) -> tuple[Array, Array]:
    """The negative log-probability of the true class under a softmax."""
    shifted = scores - scores.max(axis=-2, keepdims=True)
    true = classes[..., None, :] == np.arange(scores.shape[-2])[:, None]
    slope = np.exp(np.maximum(shifted, _LOWEST_EXPONENT))
    total = slope.sum(axis=-2, keepdims=True)
    slope /= total
    slope -= true
    return np.log(total[..., 0, :]) - (shifted * true).sum(axis=-2), slope


def mixture_loss(
    outputs: Array, values: Array, bounds: Bounds = Bounds(), tempering: float = 0
) -> tuple[Array, Array]:
    """The negative log-density of a mixture-density head, censored as `Predictive` is.

    The likelihood pulls hardest where the prediction is narrowest. With `tempering`, each pixel's
    slope is weighted by that power of its deviation, which moves no optimum of a free head.
    """
    from scipy.special import log_ndtr

    weights, means, deviations = np.split(mixture_of(outputs.copy(), axis=-2), 3, axis=-2)
    rounded = values[..., None, :].astype(np.float32)
    z = (values[..., None, :] - means) / deviations
    log_normal = -np.square(z) / 2 - LOG_ROOT_TWO_PI
    # Each Gaussian's log-likelihood, and its slopes by mean and deviation, times the deviation.
    terms, by_mean, by_deviation = log_normal - np.log(deviations), z.copy(), np.square(z) - 1
    for side, on_bound in ((1, rounded <= bounds.low), (-1, rounded >= bounds.high)):
        if on_bound.any():
            own = np.broadcast_to(on_bound, z.shape)
            beyond = side * z[own].astype(np.float64)
            terms[own] = log_mass = log_ndtr(beyond)
            exponent = -np.square(beyond) / 2 - LOG_ROOT_TWO_PI - log_mass
            hazard = np.exp(np.maximum(exponent, _LOWEST_EXPONENT))
            by_mean[own], by_deviation[own] = -side * hazard, -beyond * hazard
    terms += np.log(weights)
    peak = terms.max(axis=-2, keepdims=True)
    responsibilities = np.exp(np.maximum(terms - peak, _LOWEST_EXPONENT))
    total = responsibilities.sum(axis=-2, keepdims=True)
    responsibilities /= total
    pull = -responsibilities / deviations
    by_head = by_deviation * sigmoid(outputs[..., -means.shape[-2] :, :])
    slope = np.concatenate([weights - responsibilities, pull * by_mean, pull * by_head], axis=-2)
    if tempering:
        emphasis = (weights * deviations).sum(axis=-2, keepdims=True) ** tempering
        slope *= emphasis / emphasis.mean(axis=-1, keepdims=True)
    return -(peak + np.log(total))[..., 0, :], slope


def mixture_of(outputs: Array, axis: int) -> Array:
    """The weights, means and deviations that the thirds of a network's outputs stand for.

    They replace the outputs.
    """
    scores, _, heads = np.split(outputs, 3, axis=axis)
    softmax(scores, axis)
    # Softplus. Beside the least deviation a plain logarithm is exact enough, and far faster.
    rest = np.clip(heads, _LOWEST_EXPONENT, -_LOWEST_EXPONENT)
    np.exp(rest, out=rest)
    rest += 1
    np.maximum(heads, np.log(rest, out=rest), out=heads)
    heads += _LEAST_DEVIATION
    return outputs


def softplus(values: Array) -> Array:
    return np.maximum(values, 0) + np.log1p(np.exp(np.maximum(-np.abs(values), _LOWEST_EXPONENT)))


def sigmoid(values: Array) -> Array:
    """The slope of softplus."""
    return 1 / (1 + np.exp(-np.maximum(values, _LOWEST_EXPONENT)))
