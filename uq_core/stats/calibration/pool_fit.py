"""Fits the weights of a pool of experts to labels that those experts never saw.

Shapes: C classes, E experts, n labelled pixels.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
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
# Two experts that agree are more evidence than one. The second term makes up for the familiarity.
_USUAL_SHARPNESS, _SHARPNESS_PER_DOUBT = 1.1, 0.25
# The familiarity's midpoint is the strangest label. Chosen places miss more ground, which matters
# where classes are confused: it moves in by this many labels for each unit of held-out error.
_STRANGE_PER_ERROR = 100
_WIDTH_IN_DEVIATIONS = 0.7
# In nats. Beside a class much narrower than the rest, such as water, a pixel is not yet strange.
_MUCH_DENSER = 1.5


class _Weight(NamedTuple):
    """What is expected of a weight before any label is held out."""

    usual: float
    least: float
    most: float
    deviation: float = PRIOR_DEVIATION


_SHARPNESS, _NO_WEIGHT = _Weight(1.0, 0.5, 3.0), _Weight(0.0, 0.0, 0.0)
_FERNS = _Weight(0.4, 0.0, 0.8, 0.15)
# The densities' weight, and the share of the labels that may lie below the familiarity's midpoint.
_BESIDE_A_LEARNER = _Weight(0.4, 0.0, 1.0, 0.15), 0.7
# Categories fit the classes well or badly. The densities alone would give no spread.
_BESIDE_CATEGORIES = _Weight(0.2, 0.0, 0.8), 0.9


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
    stride, experts = math.ceil(len(labels.classes) / _MOST_PIXELS), pools.ensemble.experts

    def scored(model: CalibratedEnsemble, own: Array) -> _FoldEvidence:
        pixels = np.flatnonzero(own)[::stride]
        return _FoldEvidence(pixels, model, *model.evidence(labels.features[:, pixels]))

    held_out = [scored(model, pools.folds == fold) for fold, model in pools.fold_models.items()]
    seen = (
        [] if pools.held_out.all() else [scored(pools.ensemble.members(slice(1)), ~pools.held_out)]
    )
    evidence, strange = labels.evidence(pools.ensemble.prior), 1.0
    if labels.is_chosen and held_out:
        pixels, probabilities = _pooled(held_out, lambda pool: pool)
        is_wrong = probabilities.argmax(axis=0) != labels.classes[pixels]
        strange += _STRANGE_PER_ERROR * np.average(is_wrong, weights=labels.counts[pixels])
    densities, most_doubt = _BESIDE_A_LEARNER if experts[0].tables is None else _BESIDE_CATEGORIES
    doubt = min(most_doubt, strange / evidence.sum())
    familiarity = _fit_familiarity([*held_out, *seen], labels, doubt)
    # A lone expert's power changes nothing.
    power = _Weight((1 + 1 / len(experts)) / 2, LEAST_POWER if experts[1:] else 1, 1)
    sharpness = _SHARPNESS._replace(usual=_USUAL_SHARPNESS + _SHARPNESS_PER_DOUBT * doubt)
    weights = [
        *((sharpness, densities) if familiarity else (_SHARPNESS, _NO_WEIGHT)),
        _FERNS if experts[0].ferns else _NO_WEIGHT,
        *[power] * len(experts),
    ]

    def loss(values: Array) -> float:
        pixels, probabilities = _pooled(held_out, partial(_weighted, familiarity, values))
        return brier_loss(probabilities, labels.classes[pixels], stride * evidence[pixels])

    values = _most_probable(loss, weights) if held_out else np.array([one.usual for one in weights])
    weighted = partial(_weighted, familiarity, values)
    fold_models = {fold: weighted(one) for fold, one in pools.fold_models.items()}
    return Calibrated(weighted(pools.ensemble), pools.folds, fold_models)


def brier_loss(probabilities: Array, truth: Array, weights: Array) -> float:
    """Of (C, n) probabilities, summed over the labels, on the scale of nats.

    The logarithmic score would be led by how unlikely the losing classes are, which no user sees.
    """
    of_truth = probabilities[truth, np.arange(len(truth))]
    return float(2 * weights @ (np.square(probabilities).sum(axis=0) - 2 * of_truth + 1))


def _weighted(
    familiarity: Familiarity | None, values: Array, pool: CalibratedEnsemble
) -> CalibratedEnsemble:
    sharpness, densities, ferns, *powers = values.tolist()
    experts = tuple(replace(one, power=power) for one, power in zip(pool.experts, powers))
    return CalibratedEnsemble(experts, pool.prior, sharpness, densities, familiarity, ferns)


def _pooled(
    held_out: Sequence[_FoldEvidence], weighted: Callable[[CalibratedEnsemble], CalibratedEnsemble]
) -> tuple[Array, Array]:
    """The held-out pixels, and their (C, n) mean probabilities."""
    checkpoint()
    scores = [
        weighted(model).pooled(
            [one._replace(of_ensemble=one.of_ensemble.astype(np.float64)) for one in found], present
        )
        for _, model, found, present in held_out
    ]
    pixels = np.concatenate([one.pixels for one in held_out])
    return pixels, softmax(np.concatenate(scores, axis=-1)).mean(axis=1)


def _fit_familiarity(
    scored: Sequence[_FoldEvidence], labels: ClassLabels, doubt: float
) -> Familiarity | None:
    """With the share `doubt` of the labels below its midpoint. None if there are no densities."""
    own = np.full((len(scored[0].evidence), len(labels.classes)), np.nan)
    for pixels, _, evidence, present in scored:
        for row, (_, densities, _), here in zip(own, evidence, present):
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


def _most_probable(loss: Callable[[Array], float], weights: Sequence[_Weight]) -> Array:
    """The values with the least loss, in nats, under their Gaussian priors."""
    from scipy.optimize import minimize

    usual, least, most, deviations = np.transpose(weights)
    is_free, values = least < most, usual.copy()

    def with_prior(free: Array) -> float:
        values[is_free] = free
        penalty = np.square((values - usual) / deviations).sum() / 2
        return loss(np.clip(values, least, most)) + float(penalty)

    bounds, options = list(zip(least[is_free], most[is_free])), {"eps": 1e-3, "ftol": 1e-5}
    best = minimize(with_prior, usual[is_free], method="L-BFGS-B", bounds=bounds, options=options)
    values[is_free] = best.x
    return np.clip(values, least, most)
