"""Chooses the smoothing, from the surroundings of labelled pixels that were held out.

Shapes: C classes, S members, n labelled pixels.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...arrays import Array, spans
from ...runtime.workers import checkpoint
from ..draws import Members, softmax
from ..ensemble import Ensemble
from ..smoothing import ALONE, NEAR, SMOOTHINGS, WIDE, Patch, Smoothing
from .pool_fit import MEMBERS_OF_A_FOLD, PRIOR_DEVIATION, brier_loss

_PIXELS_AT_ONCE = 200
# The weights' sum sharpens or softens every probability. Neighbours that agree are more evidence.
_USUAL_TOTAL = 1.2
_TOTALS, _TOTALS_OF_CHOSEN = (0.3, 3.0), (0.3, 1.6)
# Where pixels alone are right this often, neighbours would do more to blur edges than to help.
_SETTLED = 0.99
# In none does the 9 × 9 outvote a road two pixels wide whose own evidence is clear.
SHAPES = (
    Smoothing(0.6, 0.4, 0.0),
    NEAR,
    Smoothing(0.5, 0.25, 0.25),
    Smoothing(0.25, 0.5, 0.25),
    Smoothing(0.5, 0.0, 0.5),
    WIDE,
)


def terms_of(ensemble: Ensemble, squares: Mapping[str, Array]) -> Array:
    """(3, C, S, n) the logarithms that a smoothing weighs, from the squares around n pixels.

    A few members stand for the ensemble.
    """
    few, parts = Members(ensemble.members(slice(MEMBERS_OF_A_FOLD))), []
    units = [Smoothing(*unit) for unit in np.eye(3).tolist()]
    for part in spans(squares["valid"].shape[-1], _PIXELS_AT_ONCE):
        patch = Patch.of_squares(squares, part)
        draws, wanted = few.probabilities(patch.flat_features), np.flatnonzero(patch.wanted)
        parts.append(np.array([unit.scores(draws, patch.valid, wanted) for unit in units]))
    return np.concatenate(parts, axis=-1)


def smoothed(terms: Array, smoothing: Smoothing | None) -> Array:
    """(C, n) mean probabilities."""
    smoothing = smoothing or ALONE
    weights = np.array([smoothing.own, smoothing.near, smoothing.wide], np.float32)
    return softmax(np.einsum("tksn,t->ksn", terms, weights)).mean(axis=1)


def fit_smoothing(
    terms: Array, truth: Array, weights: Array, choice: int, is_chosen: bool
) -> Smoothing | None:
    """The NEIGHBOURS choice, with the sharpness that suits the labels.

    Args:
        weights: (n,) how many independent labels each pixel is.
        is_chosen: chosen areas lie inside their patches, so they would ask for endless smoothing,
            and for all to be sure.
    """
    if choice < len(SMOOTHINGS):
        shapes = [SMOOTHINGS[choice]]
    elif np.average(smoothed(terms, None).argmax(axis=0) == truth, weights=weights) > _SETTLED:
        return None
    else:
        shapes = [None, WIDE] if is_chosen else [None, *SHAPES]

    def loss(smoothing: Smoothing | None) -> float:
        checkpoint()
        return brier_loss(smoothed(terms, smoothing), truth, weights)

    def fitted(shape: Smoothing | None) -> tuple[float, Smoothing | None]:
        from scipy.optimize import minimize_scalar

        if shape is None:
            return loss(None), None
        best = minimize_scalar(
            lambda total: (
                loss(shape.times(total)) + ((total - _USUAL_TOTAL) / PRIOR_DEVIATION) ** 2 / 2
            ),
            bounds=_TOTALS_OF_CHOSEN if is_chosen else _TOTALS,
            method="bounded",
            options={"xatol": 0.03},
        )
        return float(best.fun), shape.times(float(best.x))

    return min(map(fitted, shapes), key=lambda found: found[0])[1]
