"""Proper scoring rules. Each gives the (..., n) losses of (..., C, n) outputs, and their slope."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...arrays import Array

Loss = Callable[[Array, Array], tuple[Array, Array]]

_LEAST_VARIANCE = 1e-6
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


def gaussian_loss(outputs: Array, values: Array) -> tuple[Array, Array]:
    """The negative log-density, less a constant, given a mean head and a variance head."""
    error, head = outputs[..., 0, :] - values, outputs[..., 1, :]
    variance = variance_of(head)
    pull = error / variance
    misfit = pull * error
    slope = np.stack([pull, (1 - misfit) / (2 * variance) * sigmoid(head)], axis=-2)
    return (np.log(variance) + misfit) / 2, slope


def variance_of(head: Array) -> Array:
    return softplus(head) + _LEAST_VARIANCE


def softplus(values: Array) -> Array:
    return np.maximum(values, 0) + np.log1p(np.exp(np.maximum(-np.abs(values), _LOWEST_EXPONENT)))


def sigmoid(values: Array) -> Array:
    """The slope of softplus."""
    return 1 / (1 + np.exp(-np.maximum(values, _LOWEST_EXPONENT)))
