"""Calibrates a classifier, class by class, on the groups that its fold models never saw.

Shapes: K classes, n held-out pixels.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Array, random_stream
from ...runtime.workers import checkpoint
from ..ensemble import Ensemble, all_draws
from .blend import VETO, Blend
from .discriminant_fit import fit_discriminants, usual_gain
from .discriminants import Discriminants
from .examples import ABSENT_SCORE, Examples
from .fit_result import FitResult
from .losses import sigmoid

_REWEIGHTING_STREAM = 105
_MOST_PIXELS = 2500
# One wrong label must not soften the whole map.
_LABEL_ERRORS = 0.01
# The prior's deviations. A few polygons, all predicted rightly, would ask for certainty.
_GAIN_SPREAD, _SHARE_SPREAD, _SHARPNESS_SPREAD = 0.5, 1.0, 0.3
_MOST_DEVIATIONS = 4


class Setting(NamedTuple):
    learner_gain: float
    discriminant_gain: float
    share: float
    sharpness: Array  # (K,)

    @classmethod
    def at(cls, deviations: Array, features: int) -> Setting:
        """So many of the prior's deviations from the usual, in the order of the fields."""
        steps = deviations * _spreads(len(deviations))
        return cls(
            (1 - VETO) * math.exp(steps[0]),
            usual_gain(features) * math.exp(steps[1]),
            float(sigmoid(steps[2])),
            np.exp(steps[3:]),
        )


def _spreads(count: int) -> Array:
    return np.array([_GAIN_SPREAD, _GAIN_SPREAD, _SHARE_SPREAD] + [_SHARPNESS_SPREAD] * (count - 3))


class Trial(NamedTuple):
    """What the fold models made of the held-out pixels.

    Attributes:
        scores, densities: (K, n) of the learner, and of the discriminants.
        classes: (n,) the true ones.
        weights: (n,) adding up to the number of groups, as a group is one piece of evidence.
    """

    scores: Array
    densities: Array
    classes: Array
    weights: Array
    log_priors: Array
    features: int

    def loss(self, deviations: Array) -> tuple[float, Array]:
        """The negative log-posterior of `Setting.at(deviations)`, and its gradient."""
        checkpoint()
        setting = Setting.at(deviations, self.features)
        share, sharpness = setting.share, setting.sharpness[:, None]
        scores = setting.learner_gain * self.scores
        densities = setting.discriminant_gain * self.densities
        of_learner = _softmax(scores + VETO * densities)
        shaped = _softmax(densities + self.log_priors[:, None])
        mean = (1 - share) * of_learner + share * shaped
        sharpened = sharpness * np.log(mean)
        slope, truth = _softmax(sharpened), (self.classes, np.arange(len(self.classes)))
        of_truth = slope[truth]
        likelihood = of_truth + _LABEL_ERRORS / len(mean)
        slope[truth] -= 1
        slope *= self.weights * of_truth / likelihood
        by_mean = slope * sharpness / mean

        def by_gain(probabilities: Array, gained: Array) -> float:
            return (by_mean * probabilities * (gained - (probabilities * gained).sum(axis=0))).sum()

        gradient = [
            (1 - share) * by_gain(of_learner, scores),
            share * by_gain(shaped, densities)
            + (1 - share) * VETO * by_gain(of_learner, densities),
            share * (1 - share) * (by_mean * (shaped - of_learner)).sum(),
            *(slope * sharpened).sum(axis=1),
        ]
        value = deviations @ deviations / 2 - self.weights @ np.log(likelihood)
        return float(value), deviations + np.array(gradient) * _spreads(len(deviations))


def _softmax(scores: Array) -> Array:
    odds = np.exp(np.maximum(scores - scores.max(axis=0), ABSENT_SCORE))
    return odds / odds.sum(axis=0)


def blended(fitted: FitResult, examples: Examples, floor: Array, seed: int) -> FitResult:
    """The ensemble and its fold models as blends. `floor` is the features' least variance."""
    groups = int(examples.group_numbers.max()) + 1
    # A Bayesian bootstrap of the groups: with few polygons, the draws disagree.
    reweighted = random_stream(seed, _REWEIGHTING_STREAM).exponential(
        size=(fitted.ensemble.size, groups)
    )
    whole = fit_discriminants(examples, np.ones(examples.count, bool), floor, reweighted)
    fold_models = {
        fold: (
            judge,
            fit_discriminants(examples, fitted.folds != fold, floor, np.ones((1, groups))),
        )
        for fold, judge in fitted.fold_models.items()
    }
    sizes = np.bincount(examples.strata, examples.weights, len(examples.absent))
    log_priors = np.where(examples.absent, ABSENT_SCORE, np.log(np.maximum(sizes, 1) / sizes.sum()))
    deviations = np.zeros(3 + len(sizes))
    if fold_models:
        deviations = _likeliest(_trial(fold_models, fitted.folds, examples, log_priors), deviations)
    setting = Setting.at(deviations, len(examples.features))

    def blend(learner: Ensemble, discriminants: Discriminants) -> Blend:
        tempered = replace(discriminants, offsets=log_priors, gain=setting.discriminant_gain)
        return Blend(learner, tempered, setting.learner_gain, setting.share, setting.sharpness)

    return FitResult(
        blend(fitted.ensemble, whole),
        fitted.folds,
        {fold: blend(*parts) for fold, parts in fold_models.items()},
    )


def _trial(
    fold_models: dict[int, tuple[Ensemble, Discriminants]],
    folds: Array,
    examples: Examples,
    log_priors: Array,
) -> Trial:
    stride = math.ceil(examples.count / _MOST_PIXELS)
    held_out = [np.flatnonzero(folds == fold)[::stride] for fold in fold_models]
    found = [
        [all_draws(part, examples.features[:, own])[:, 0] for part in parts]
        for parts, own in zip(fold_models.values(), held_out)
    ]
    scores, densities = np.concatenate(found, axis=-1).astype(np.float64)
    pixels = np.concatenate(held_out)
    weights = examples.weights[pixels]
    weights *= len(np.unique(examples.groups[pixels])) / weights.sum()
    classes, features = examples.strata[pixels], len(examples.features)
    return Trial(scores, densities, classes, weights, log_priors, features)


def _likeliest(trial: Trial, start: Array) -> Array:
    from scipy.optimize import minimize

    bounds = [(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)] * len(start)
    return minimize(trial.loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5).x
