"""Fits a pool: its experts, with and without each fold, and its weights to the labels held out.

Shapes: C classes, E experts, n labelled pixels.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Stream, random_stream
from ...runtime.workers import checkpoint
from ..assessment.groups import NEVER_HELD_OUT, deal_folds
from ..assessment.scores import brier_loss
from ..draws import Members, softmax
from ..ensemble import Ensemble
from ..imported import ImportedEnsemble
from ..learning.examples import FOLD_COUNT, FitResult
from .class_given_category import fit_tables
from .densities import ClassDensities, as_evidence, fit_densities, with_earlier
from .ensemble import ABSENT_SHARE, LEAST_POWER, CalibratedEnsemble, Evidence, Expert, Familiarity
from .labels import ClassLabels

#: How many members stand for an ensemble on held-out labels.
MEMBERS_OF_A_FOLD = 8
#: The prior's deviation for each fitted weight. A few easy polygons would ask for certainty.
PRIOR_DEVIATION = 0.3

_FEWEST_FOR_DENSITIES = 10
# As how many labels an earlier naming counts: in each category, and in each class's density.
_EARLIER_TABLE, _EARLIER_DENSITY = 1.0, 5.0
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

    def out_of_fold(self, features: Array) -> tuple[Array, Array]:
        """Those of the (D, n) pixels that were held out, and the class that each was given."""
        pixels = [np.flatnonzero(self.folds == fold) for fold in self.fold_models]
        found = [
            Members(model).summary(features[:, own], aleatoric=False).category
            for model, own in zip(self.fold_models.values(), pixels)
        ]
        return np.concatenate(pixels), np.concatenate(found)


class Categories(NamedTuple):
    """An ensemble to be named, and what is to be kept of the naming that it has.

    Attributes:
        same: (C, earlier classes) which of those each class is, where that is kept.
        earlier: the expert that gave those classes. None if they are simply the categories.
    """

    ensemble: Ensemble
    same: Array | None = None
    earlier: Expert | None = None

    def members(self, chosen: slice | Array) -> Categories:
        return self._replace(ensemble=self.ensemble.members(chosen))

    def pseudo_labels(self, classes: int) -> Array:
        """(C, K) what the earlier naming of each category is worth."""
        if self.same is None:
            return np.zeros((classes, self.ensemble.outputs))
        tables = self.earlier.tables if self.earlier else None
        return _EARLIER_TABLE * (self.same if tables is None else self.same @ tables.mean(axis=0))


def categories_of(ensemble: Ensemble, same: Array) -> list[Categories]:
    """The unnamed categories of each of an ensemble's sensors. A learner's are its classes."""
    if not isinstance(ensemble, CalibratedEnsemble):
        return [Categories(ensemble, same)]
    if (only := ensemble.experts[0]).tables is None:
        return [Categories(ensemble, same, only)]
    return [Categories(one.ensemble, same, one) for one in ensemble.experts]


def calibrate_learner(
    fitted: FitResult, labels: ClassLabels, sizes: Array, seed: int
) -> Calibrated:
    """`sizes` are (C,) how much of each class the learner was shown."""
    prior = np.maximum(sizes / sizes.sum(), ABSENT_SHARE)
    # A Bayesian bootstrap of the groups: with few polygons, the draws disagree.
    bootstrap = random_stream(seed, Stream.DENSITY_WEIGHTS).exponential(
        size=(fitted.ensemble.size, labels.group_count)
    )

    def pool(learner: Ensemble, used: Array, bootstrap: Array | None = None) -> CalibratedEnsemble:
        densities = as_evidence(fit_densities(labels, used, bootstrap), prior, labels.is_chosen)
        return CalibratedEnsemble((Expert(learner, None, densities=densities),), prior)

    fold_models = {
        fold: pool(learner, fitted.folds != fold) for fold, learner in fitted.fold_models.items()
    }
    whole = pool(fitted.ensemble, np.ones(len(labels.classes), bool), bootstrap)
    return _with_weights(Calibrated(whole, fitted.folds, fold_models), labels)


def calibrate_categories(sensors: Sequence[Categories], labels: ClassLabels) -> Calibrated:
    """Names each sensor's categories, and fuses the sensors. Their features lie end to end."""
    size = max(one.ensemble.size for one in sensors)
    sensors = [one.members(np.arange(size) % one.ensemble.size) for one in sensors]
    few = [one.members(slice(MEMBERS_OF_A_FOLD)) for one in sensors]
    stream = random_stream(0, Stream.NAMING_FOLDS)
    folds = deal_folds(labels.groups, labels.classes, FOLD_COUNT, stream)
    fold_models = {
        fold: _named(few, labels, folds != fold)
        for fold in np.unique(folds[folds != NEVER_HELD_OUT]).tolist()
    }
    whole = _named(sensors, labels, np.ones(len(folds), bool))
    return _with_weights(Calibrated(whole, folds, fold_models), labels)


def _named(sensors: Sequence[Categories], labels: ClassLabels, used: Array) -> CalibratedEnsemble:
    """Each sensor's expert is fitted to those of the used pixels that the sensor has."""
    experts, priors, start = [], [], 0
    for sensor in sensors:
        own = labels.of_features(slice(start, start := start + sensor.ensemble.features))
        has = np.isfinite(own.features[0])
        tables, prior = fit_tables(
            sensor.ensemble, sensor.pseudo_labels(labels.count), own, used & has
        )
        densities = None
        # Imported probabilities have no bands, by which a pixel could resemble a class.
        if (
            not isinstance(sensor.ensemble, ImportedEnsemble)
            and has.sum() >= _FEWEST_FOR_DENSITIES
            and (used & has).any()
        ):
            densities = as_evidence(_densities(sensor, own, used & has), prior, labels.is_chosen)
        experts.append(Expert(sensor.ensemble, tables, densities=densities))
        priors.append(prior)
    return CalibratedEnsemble(tuple(experts), np.mean(priors, axis=0))


def _densities(sensor: Categories, labels: ClassLabels, used: Array) -> ClassDensities:
    densities = fit_densities(labels, used)
    earlier = sensor.earlier.densities if sensor.earlier else None
    if earlier is None or sensor.same is None or not sensor.same.any():
        return densities
    counts = np.bincount(labels.classes[used], labels.counts[used], labels.count)
    shares = _EARLIER_DENSITY / (_EARLIER_DENSITY + counts)
    return with_earlier(densities, earlier, sensor.same, shares)


class _FoldEvidence(NamedTuple):
    """Some labelled pixels, and what one pool's experts say of them."""

    pixels: Array
    model: CalibratedEnsemble
    evidence: list[Evidence]
    present: Array

    def pooled(self, pool: CalibratedEnsemble) -> Array:
        """(C, pixels) mean probabilities under this pool's weights."""
        checkpoint()
        copies = [Evidence(scores.astype(float), densities) for scores, densities in self.evidence]
        return softmax(pool.pooled(copies, self.present)).mean(axis=1)


def _with_weights(pools: Calibrated, labels: ClassLabels) -> Calibrated:
    """The same pools with their familiarity, and the weights that suit the held-out labels."""
    stride, experts = math.ceil(len(labels.classes) / _MOST_PIXELS), pools.ensemble.experts

    def scored(model: CalibratedEnsemble, own: Array) -> _FoldEvidence:
        pixels = np.flatnonzero(own)[::stride]
        return _FoldEvidence(pixels, model, *model.evidence(labels.features[:, pixels]))

    held_out = [scored(model, pools.folds == fold) for fold, model in pools.fold_models.items()]
    others = ~np.isin(pools.folds, list(pools.fold_models))
    seen = [scored(pools.ensemble.members(slice(1)), others)] if others.any() else []
    evidence, strange = labels.evidence(pools.ensemble.prior), 1.0
    pixels = np.array([pixel for one in held_out for pixel in one.pixels], int)
    if labels.is_chosen and held_out:
        found = np.hstack([one.pooled(one.model) for one in held_out]).argmax(axis=0)
        error = np.average(found != labels.classes[pixels], weights=labels.counts[pixels])
        strange += _STRANGE_PER_ERROR * error
    densities, most_doubt = _BESIDE_A_LEARNER if experts[0].tables is None else _BESIDE_CATEGORIES
    doubt = min(most_doubt, strange / evidence.sum())
    familiarity = _fit_familiarity([*held_out, *seen], labels, doubt)
    # A lone expert's power changes nothing.
    power = _Weight((1 + 1 / len(experts)) / 2, LEAST_POWER if experts[1:] else 1, 1)
    sharpness = _SHARPNESS._replace(usual=_USUAL_SHARPNESS + _SHARPNESS_PER_DOUBT * doubt)
    weights = [
        *((sharpness, densities) if familiarity else (_SHARPNESS, _NO_WEIGHT)),
        *[power] * len(experts),
    ]

    def weighted(pool: CalibratedEnsemble, values: Array) -> CalibratedEnsemble:
        sharpness, densities, *powers = values.tolist()
        experts = tuple(replace(one, power=power) for one, power in zip(pool.experts, powers))
        return CalibratedEnsemble(experts, pool.prior, sharpness, densities, familiarity)

    def loss(values: Array) -> float:
        found = np.hstack([one.pooled(weighted(one.model, values)) for one in held_out])
        return brier_loss(found, labels.classes[pixels], stride * evidence[pixels])

    values = _most_probable(loss, weights) if held_out else np.array([one.usual for one in weights])
    fold_models = {fold: weighted(one, values) for fold, one in pools.fold_models.items()}
    return Calibrated(weighted(pools.ensemble, values), pools.folds, fold_models)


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
