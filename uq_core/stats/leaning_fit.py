"""Chooses how far pixels lean on their neighbours, from labelled pixels that were held out.

Shapes: K classes, S members, n labelled pixels.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..arrays import Array, spans
from ..runtime.workers import checkpoint
from .draws import Members, softmax
from .smoothing import ALONE, NEAR, SMOOTHINGS, WIDE, Patch, Smoothing, log_terms

#: How far, a priori, a fitted exponent strays from its usual value.
STRAY = 0.3

_MEMBERS = 8
_PIXELS_AT_ONCE = 200
# The weights' sum sharpens or softens every probability.
_TOTALS = (0.3, 3.0)
_TOTALS_OF_AREAS = (0.3, 1.6)
# In none does the 9 × 9 outvote a road two pixels wide whose own evidence is clear.
SHAPES = (
    Smoothing(0.6, 0.4, 0.0),
    NEAR,
    Smoothing(0.5, 0.25, 0.25),
    Smoothing(0.25, 0.5, 0.25),
    Smoothing(0.5, 0.0, 0.5),
    WIDE,
)


def held_out_terms(members: Members, squares: Mapping[str, Array]) -> Array:
    """(3, K, S, n) for a few members, from the `Patch.squares` around n pixels."""
    few = Members(
        members.ensemble.members(np.arange(min(_MEMBERS, members.ensemble.size))), members.classes
    )
    parts = []
    for part in spans(squares["valid"].shape[-1], _PIXELS_AT_ONCE):
        patch = Patch.of_squares({name: values[..., part] for name, values in squares.items()})
        features = np.where(patch.valid, patch.features, 0).reshape(len(patch.features), -1)
        parts.append(log_terms(few.probabilities(features), patch))
    return np.concatenate(parts, axis=-1)


def leaned(terms: Array, smoothing: Smoothing) -> Array:
    """(K, n) mean probabilities."""
    weights = np.array([smoothing.own, smoothing.near, smoothing.wide], np.float32)
    return softmax(np.einsum("tksn,t->ksn", terms, weights)).mean(axis=1)


def misfit(probabilities: Array, truth: Array, weights: Array) -> float:
    """Of (K, n) probabilities, summed over the labels: the Brier score, on the scale of nats.

    The logarithmic score would be led by how unlikely the losing classes are, which no user sees.
    """
    of_truth = probabilities[truth, np.arange(len(truth))]
    return float(2 * weights @ (np.square(probabilities).sum(axis=0) - 2 * of_truth + 1))


def fit_smoothing(
    terms: Array, truth: Array, weights: Array, choice: int, has_edges: bool, usual_total: float = 1
) -> Smoothing | None:
    """The NEIGHBOURS choice, with the sharpness that suits the labels.

    Args:
        weights: (n,) how many independent labels each pixel is.
        has_edges: whether the labels are a random sample or a map. Drawn areas lie inside their
            patches, so they would ask for endless smoothing, and for all to be sure.
        usual_total: of the weights, from which it takes labels to move it.
    """
    if choice < len(SMOOTHINGS):
        shapes = [SMOOTHINGS[choice]]
    else:
        shapes = [None, *SHAPES] if has_edges else [None, WIDE]

    def loss(smoothing: Smoothing) -> float:
        checkpoint()
        return misfit(leaned(terms, smoothing), truth, weights)

    def fitted(shape: Smoothing | None) -> tuple[float, Smoothing | None]:
        from scipy.optimize import minimize_scalar

        if shape is None:
            return loss(ALONE), None
        bounds = _TOTALS if has_edges else _TOTALS_OF_AREAS
        best = minimize_scalar(
            lambda total: loss(shape.times(total)) + ((total - usual_total) / STRAY) ** 2 / 2,
            bounds=bounds,
            method="bounded",
            options={"xatol": 0.03},
        )
        return float(best.fun), shape.times(float(best.x))

    return min(map(fitted, shapes), key=lambda found: found[0])[1]
