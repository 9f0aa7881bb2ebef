"""What a supervised method is given, labelled pixels, and what it hands back."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...arrays import Array, lazy, ranks_within, require_shape
from ...errors import require
from ...parameters.settings import require_feature_limit
from ..ensemble import Ensemble, all_draws
from ..predictive import Bounds, Predictive
from ..recalibration import Recalibration, fit_recalibration

#: Into how many parts the training groups are dealt, each to be held out once.
FOLD_COUNT = 5

_LEAST_SHARE_OF_EVEN = 0.1
# Variances in the target's units must fit float32, with room to extrapolate.
_LARGEST_TARGET = 1e14
_SMALLEST_SPREAD = 1e-14
# A value is a bound if this share of the labels, from this many plots, lie on it.
_PILE_SHARE, _PILE_PLOTS = 0.02, 3
# Lidar's ground lies a little either side of 0: a crowd of labels in the lowest part of the range.
_CROWD_SHARE, _CROWD_WIDTH = 0.1, 0.02
_WHOLES = (1.0, 100.0)
_USUAL = 0.98
_WILD_REACH = 2.0
_ALIKE, _SUPPORTERS = 12, 3
_MOST_HELD_OUT_DRAWS = 200_000


@dataclass(frozen=True, eq=False)
class Examples:
    """The pixels that a learner is fitted to.

    Attributes:
        features: (D, n) float32, standardised.
        targets: (n,) class indices, or values in their own units.
        groups: (n,) the polygon, point or block of each pixel. A group is held out whole.
        classes: K, or None in regression. Each has examples.
        bounds: of a quantity.
    """

    features: Array
    targets: Array
    groups: Array
    classes: int | None
    bounds: Bounds = Bounds()

    def __post_init__(self) -> None:
        require_feature_limit(len(self.features))
        require_shape("training values", self.targets, self.count)
        if self.classes is None:
            require(
                np.abs(self.targets).max() <= _LARGEST_TARGET and self.spread >= _SMALLEST_SPREAD,
                f"Training values must stay within ±{_LARGEST_TARGET:g} and vary by at least "
                f"{_SMALLEST_SPREAD:g}. Change their unit, and check for undeclared nodata.",
            )

    @property
    def count(self) -> int:
        return int(self.features.shape[1])

    @lazy
    def strata(self) -> Array:
        """(n,) each example's class; in regression all are of one."""
        return np.zeros(self.count, np.intp) if self.classes is None else self.targets.astype(int)

    @lazy
    def group_count(self) -> int:
        return len(np.unique(self.groups))

    @property
    def evidence(self) -> float:
        """A group's pixels are worth more than one independent example, but not their number."""
        return float(np.sqrt(self.count * self.group_count))

    def subset(self, chosen: Array) -> Examples:
        features, targets = self.features[:, chosen], self.targets[chosen]
        return replace(self, features=features, targets=targets, groups=self.groups[chosen])

    @lazy
    def weights(self) -> Array:
        """(n,) 1, or more in a class so rare that a learner would do best to ignore it."""
        sizes = np.bincount(self.strata)
        least = _LEAST_SHARE_OF_EVEN * self.count / np.count_nonzero(sizes)
        return np.maximum(1.0, least / sizes[self.strata])

    @lazy
    def centre(self) -> float:
        return float(self.targets.mean(dtype=np.float64))

    @lazy
    def spread(self) -> float:
        """The targets' standard deviation; if all are equal, a small stand-in."""
        if self.targets.min() == self.targets.max():
            return 1e-6 * max(1.0, abs(self.centre))
        return float(self.targets.astype(np.float64).std())

    @lazy
    def standard_bounds(self) -> Bounds:
        ends = self.bounds.floor, self.bounds.ceiling
        return Bounds(*(None if end is None else (end - self.centre) / self.spread for end in ends))

    @lazy
    def standard_targets(self) -> Array:
        """(n,) class indices, or values with mean 0 and variance 1."""
        if self.classes is not None:
            return self.strata
        return (self.targets.astype(np.float64) - self.centre) / self.spread


def spread_subset(examples: Examples, most: int, stream: np.random.Generator) -> Array:
    """At most `most` indices, in an order whose every beginning is a fair subset too.

    Classes take turns in proportion to their weight, and within a class the groups take turns,
    since a pixel from a new polygon says more than another from the same.
    """
    turn_in_group = ranks_within(examples.groups, stream.random(examples.count))
    turn = ranks_within(examples.strata, turn_in_group + stream.random(examples.count))
    class_weight = np.bincount(examples.strata, examples.weights)
    return np.argsort(turn / class_weight[examples.strata], kind="stable")[:most]


def bounds_of(values: Array, groups: Array) -> Bounds:
    """A pile of labels at either end is a bound. So is 0 if none is below it, and a full cover."""
    least, most = float(values.min()), float(values.max())
    if least == most:
        return Bounds()

    def is_pile(value: float) -> bool:
        on_it = values == value
        return bool(on_it.mean() > _PILE_SHARE and len(np.unique(groups[on_it])) >= _PILE_PLOTS)

    is_crowd = np.mean(values < least + _CROWD_WIDTH * (most - least)) > _CROWD_SHARE
    floor = 0.0 if least >= 0 else None
    if is_pile(least) or (least < 0 and is_crowd):
        floor = least
    is_full = most in _WHOLES and least >= 0
    return Bounds(floor, most if is_pile(most) or is_full else None)


def wild_labels(features: Array, values: Array, groups: Array) -> Array:
    """(n,) whether a label lies far beyond both the usual ones and those of the pixels most alike.

    A few tall trees on a bare plain vouch for each other. A lidar shot off a cloud looks like any
    other pixel, and has nothing to vouch for it.
    """
    wild = np.zeros(len(values), bool)
    for signed in (values.astype(np.float64), -values.astype(np.float64)):
        heights = signed - np.quantile(signed, 1 - _USUAL)
        if not (heights > 0).any():
            continue
        # Without a pile at the far end, which says nothing of how high the rest go.
        usual = np.quantile(heights[heights > 0], _USUAL)
        for suspect in np.flatnonzero(heights > _WILD_REACH * usual):
            others = np.flatnonzero(groups != groups[suspect])
            distances = np.square(features[:, others] - features[:, [suspect]]).sum(axis=0)
            alike = heights[others[np.argsort(distances)[:_ALIKE]]]
            wild[suspect] = np.sum(_WILD_REACH * alike >= heights[suspect]) < _SUPPORTERS
    return wild


class FitResult(NamedTuple):
    """A fitted ensemble, and the models of its cross-validation.

    Attributes:
        ensemble: the draws that are mapped.
        folds: (n,) in which fold each example was held out, or NEVER_HELD_OUT.
        fold_models: by fold, a model that was not fitted to that fold's examples. A classifier
            has one member.
        error_ratio: the ensemble's errors in a quantity, as a share of the fold models'.
    """

    ensemble: Ensemble
    folds: Array
    fold_models: dict[int, Ensemble]
    error_ratio: float = 1.0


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
