"""Fits the weights of a pool of experts to labels that those experts never saw.

Shapes: C classes, E experts, n labelled pixels.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...runtime.workers import checkpoint
from ..draws import Members, softmax
from .ensemble import LEAST_POWER, CalibratedEnsemble, Evidence, Familiarity
from .labels import ClassLabels

#: How many members stand for an ensemble on held-out labels.
MEMBERS_OF_A_FOLD = 8
#: The prior's deviation for each fitted weight. A few easy polygons would ask for certainty.
PRIOR_DEVIATION = 0.3

_MOST_PIXELS = 2500
_SHARPNESS_BOUNDS = (0.5, 3.0)
# Two experts that agree are more evidence than one. The second term makes up for the familiarity.
_USUAL_SHARPNESS, _SHARPNESS_PER_DOUBT = 1.1, 0.25
# The familiarity's midpoint is the strangest label. Chosen places miss more ground, which matters
# where classes are confused: it moves in by this many labels for each unit of held-out error.
_STRANGE_PER_ERROR = 100
_WIDTH_IN_DEVIATIONS = 0.7
# In nats. Beside a class much narrower than the rest, such as water, a pixel is not yet strange.
_MUCH_DENSER = 1.5


class _Prior(NamedTuple):
    """What is expected of a kind of expert before any label is held out."""

    density_weight: float
    its_deviation: float
    most_density_weight: float
    most_doubt: float  # the share of the labels that may lie below the familiarity's midpoint


_OF_A_LEARNER = _Prior(0.4, 0.15, 1.0, 0.7)
# Categories fit the classes well or badly. The densities alone would give no spread.
_OF_CATEGORIES = _Prior(0.2, PRIOR_DEVIATION, 0.8, 0.9)


class Calibrated(NamedTuple):
    """A pool, and those of its cross-validation.

    Attributes:
        folds: (n,) in which fold each labelled pixel is held out, or NEVER_HELD_OUT.
        fold_models: by fold, a pool of a few members that was not fitted to that fold.
    """

    ensemble: CalibratedEnsemble
    folds: Array
    fold_models: dict[int, CalibratedEnsemble]

    @property
    def held_out(self) -> Array:
        """(n,) which pixels have a model that never saw them."""
        return np.isin(self.folds, list(self.fold_models))

    def out_of_fold(self, features: Array) -> Array:
        """(C, held-out pixels) mean probabilities, from the (D, n) features of all."""
        found = np.zeros((self.ensemble.outputs, len(self.folds)), np.float32)
        for fold, model in self.fold_models.items():
            own = self.folds == fold
            found[:, own] = Members(model).summary(features[:, own], aleatoric=False).mean
        return found[:, self.held_out]


class _FoldEvidence(NamedTuple):
    """Some labelled pixels, and what one pool's experts say of them."""

    pixels: Array
    model: CalibratedEnsemble
    evidence: list[Evidence]
    present: Array


def calibrate(pools: Calibrated, labels: ClassLabels) -> Calibrated:
    """The same pools with their familiarity, and the weights that suit the held-out labels."""
    stride = math.ceil(len(labels.classes) / _MOST_PIXELS)

    def scored(model: CalibratedEnsemble, own: Array) -> _FoldEvidence:
        pixels = np.flatnonzero(own)[::stride]
        return _FoldEvidence(pixels, model, *model.evidence(labels.features[:, pixels]))

    held_out = [scored(model, pools.folds == fold) for fold, model in pools.fold_models.items()]
    seen = (
        [] if pools.held_out.all() else [scored(pools.ensemble.members(slice(1)), ~pools.held_out)]
    )
    evidence = labels.evidence(pools.ensemble.prior)
    strange = 1.0
    if labels.is_chosen and held_out:
        strange += _STRANGE_PER_ERROR * _error_rate(held_out, labels)
    prior = _OF_A_LEARNER if pools.ensemble.experts[0].tables is None else _OF_CATEGORIES
    doubt = min(prior.most_doubt, strange / evidence.sum())
    familiarity = _fit_familiarity([*held_out, *seen], labels, doubt)
    experts = len(pools.ensemble.experts)
    values = np.array([1.0, 0.0, *[(1 + 1 / experts) / 2] * experts])
    if familiarity:
        values[:2] = _USUAL_SHARPNESS + _SHARPNESS_PER_DOUBT * doubt, prior.density_weight
    if held_out:
        values = _fit_weights(
            held_out, familiarity, labels.classes, stride * evidence, values, prior
        )
    return Calibrated(
        _weighted(pools.ensemble, familiarity, values),
        pools.folds,
        {fold: _weighted(one, familiarity, values) for fold, one in pools.fold_models.items()},
    )


def brier_loss(probabilities: Array, truth: Array, weights: Array) -> float:
    """Of (C, n) probabilities, summed over the labels, on the scale of nats.

    The logarithmic score would be led by how unlikely the losing classes are, which no user sees.
    """
    of_truth = probabilities[truth, np.arange(len(truth))]
    return float(2 * weights @ (np.square(probabilities).sum(axis=0) - 2 * of_truth + 1))


def _weighted(
    pool: CalibratedEnsemble, familiarity: Familiarity | None, values: Array
) -> CalibratedEnsemble:
    sharpness, density_weight, *powers = values.tolist()
    experts = tuple(replace(one, power=power) for one, power in zip(pool.experts, powers))
    return CalibratedEnsemble(experts, pool.prior, sharpness, density_weight, familiarity)


def _error_rate(held_out: Sequence[_FoldEvidence], labels: ClassLabels) -> float:
    """The share of the held-out labels that the pools get wrong before they are weighted."""
    pixels = np.concatenate([one.pixels for one in held_out])
    scores = [one.model.draw(labels.features[:, one.pixels]) for one in held_out]
    chosen = softmax(np.concatenate(scores, axis=-1)).mean(axis=1).argmax(axis=0)
    return float(np.average(chosen != labels.classes[pixels], weights=labels.counts[pixels]))


def _fit_familiarity(
    scored: Sequence[_FoldEvidence], labels: ClassLabels, doubt: float
) -> Familiarity | None:
    """With the share `doubt` of the labels below its midpoint. None if there are no densities."""
    own = np.full((len(scored[0].evidence), len(labels.classes)), np.nan)
    for pixels, _, evidence, present in scored:
        for row, (_, densities), here in zip(own, evidence, present):
            if densities is not None:
                row[pixels[here]] = densities[labels.classes[pixels[here]], 0, np.flatnonzero(here)]
    if np.isnan(own).all():
        return None
    typical = np.zeros((len(own), labels.count))
    for of_expert, row, is_known in zip(typical, own, np.isfinite(own)):
        if is_known.any():
            of_expert[:] = np.median(row[is_known])
        for one in np.unique(labels.classes[is_known]):
            of_expert[one] = np.median(row[is_known & (labels.classes == one)])
    typical = np.minimum(typical, np.median(typical, axis=1, keepdims=True) + _MUCH_DENSER)
    found = np.concatenate(
        [Familiarity(typical).resemblance(one.evidence, one.present)[0] for one in scored]
    )
    width = max(_WIDTH_IN_DEVIATIONS * float(found.std()), 0.01)
    return Familiarity(typical, float(np.quantile(found, doubt)), width)


def _fit_weights(
    held_out: Sequence[_FoldEvidence],
    familiarity: Familiarity | None,
    classes: Array,
    evidence: Array,
    usual: Array,
    prior: _Prior,
) -> Array:
    """The sharpness, the densities' weight and each expert's power."""
    from scipy.optimize import minimize

    pixels = np.concatenate([one.pixels for one in held_out])
    bounds = [_SHARPNESS_BOUNDS, (0, prior.most_density_weight)]
    # A lone expert's power changes nothing.
    bounds += [(LEAST_POWER, 1)] * (len(usual) - 2) if len(usual) > 3 else []

    deviations = np.full(len(usual), PRIOR_DEVIATION)
    deviations[1] = prior.its_deviation

    def whole(values: Array) -> Array:
        return np.append(np.clip(values, *np.transpose(bounds)), usual[len(bounds) :])

    def loss(values: Array) -> float:
        checkpoint()
        scores = [
            _weighted(model, familiarity, whole(values)).pooled(
                [Evidence(own.astype(np.float64), densities) for own, densities in found], present
            )
            for _, model, found, present in held_out
        ]
        probabilities = softmax(np.concatenate(scores, axis=-1)).mean(axis=1)
        penalty = np.square((whole(values) - usual) / deviations).sum() / 2
        return brier_loss(probabilities, classes[pixels], evidence[pixels]) + penalty

    options = {"eps": 1e-3, "ftol": 1e-5}
    start = usual[: len(bounds)]
    return whole(minimize(loss, start, method="L-BFGS-B", bounds=bounds, options=options).x)
