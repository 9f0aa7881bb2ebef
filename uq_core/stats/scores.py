"""Scores are log-probabilities up to a constant."""

from __future__ import annotations

import numpy as np

from ..arrays import Array

# exp() of less than this is nothing beside the largest term, and slow once it underflows.
_LOWEST_EXPONENT = -50.0


def subtract_peak(scores: Array, axis: int) -> Array:
    """Prepare scores for exp(), in place: the largest along the axis becomes 0. Returns it."""
    peak = scores.max(axis=axis, keepdims=True)
    scores -= peak
    # numpy compares with an array faster than with a scalar.
    np.maximum(scores, np.full(scores.shape[-1], _LOWEST_EXPONENT, scores.dtype), out=scores)
    return peak


def log_total(scores: Array) -> Array:
    """The logarithm of the sum of exp(scores) over the first axis. Overwrites the scores."""
    peak = subtract_peak(scores, axis=0)[0]
    return peak + np.log(np.exp(scores, out=scores).sum(axis=0))
