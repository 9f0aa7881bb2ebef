"""Proper scoring rules. Each gives the (..., n) losses of (..., C, n) outputs, and their slope."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...arrays import Array
from ..draws import softmax
from ..predictive import LOG_ROOT_TWO_PI, Bounds

Loss = Callable[[Array, Array], tuple[Array, Array]]

#: How many Gaussians a network gives for a quantity.
COMPONENTS = 3

# As a share of the labels' own deviation.
_LEAST_DEVIATION = 0.003
# Below this, exp and its products underflow, which is slow.
_LOWEST_EXPONENT = -30


def cross_entropy(scores: Array, classes: Array) -> tuple[Array, Array]:
    """The negative log-probability of the true class under a softmax."""
    shifted = scores - scores.max(axis=-2, keepdims=True)
    true = classes[..., None, :] == np.arange(scores.shape[-2])[:, None]
    slope = np.exp(np.maximum(shifted, _LOWEST_EXPONENT))
    total = slope.sum(axis=-2, keepdims=True)
    slope /= total
    slope -= true
    return np.log(total[..., 0, :]) - (shifted * true).sum(axis=-2), slope


def mixture_loss(outputs: Array, values: Array, bounds: Bounds = Bounds()) -> tuple[Array, Array]:
    """The negative log-density of a mixture-density head, censored as `Predictive` is."""
    from scipy.special import log_ndtr

    weights, means, deviations = np.split(mixture_of(outputs.copy(), axis=-2), 3, axis=-2)
    values = values[..., None, :]
    z = (values - means) / deviations
    log_normal = -np.square(z) / 2 - LOG_ROOT_TWO_PI
    # Each Gaussian's log-likelihood, and its slopes by mean and deviation, times the deviation.
    terms, by_mean, by_deviation = log_normal - np.log(deviations), z.copy(), np.square(z) - 1
    for side, on_bound in ((1, values <= bounds.low), (-1, values >= bounds.high)):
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
