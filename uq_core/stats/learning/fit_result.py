"""What a supervised method hands back."""

from __future__ import annotations

from typing import NamedTuple

from ...arrays import Array
from ..ensemble import Ensemble

#: Into how many parts the training groups are dealt, each to be held out once.
FOLD_COUNT = 5


class FitResult(NamedTuple):
    """A fitted ensemble, and the models of its cross-validation.

    Attributes:
        ensemble: the draws that are mapped.
        folds: (n,) in which fold each example was held out, or NEVER_HELD_OUT.
        fold_models: by fold, a model that was not fitted to that fold's examples. A classifier
            has one member.
    """

    ensemble: Ensemble
    folds: Array
    fold_models: dict[int, Ensemble]
