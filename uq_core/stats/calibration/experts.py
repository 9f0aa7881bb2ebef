"""Makes experts of a learner or of unnamed categories: from all labels, and without each fold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Stream, random_stream
from ..assessment.groups import NEVER_HELD_OUT, deal_folds
from ..ensemble import Ensemble
from ..imported import ImportedEnsemble
from ..learning.examples import FOLD_COUNT, FitResult
from .class_given_category import fit_tables
from .densities import ClassDensities, as_evidence, fit_densities, with_earlier
from .ensemble import ABSENT_SHARE, CalibratedEnsemble, Expert
from .ferns import FernFit
from .labels import ClassLabels
from .pool_fit import MEMBERS_OF_A_FOLD, Calibrated, calibrate

_FEWEST_FOR_DENSITIES = 10
# As how many labels an earlier naming counts: in each category, and in each class's density.
_EARLIER_TABLE, _EARLIER_DENSITY = 1.0, 5.0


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
    fitted: FitResult, labels: ClassLabels, sizes: Array, seed: int, ferns: FernFit | None = None
) -> Calibrated:
    """`sizes` are (C,) how much of each class the learner was shown."""
    prior = np.maximum(sizes / sizes.sum(), ABSENT_SHARE)
    # A Bayesian bootstrap of the groups: with few polygons, the draws disagree.
    bootstrap = random_stream(seed, Stream.DENSITY_WEIGHTS).exponential(
        size=(fitted.ensemble.size, labels.group_count)
    )

    def pool(learner: Ensemble, used: Array, bootstrap: Array | None = None) -> CalibratedEnsemble:
        densities = as_evidence(fit_densities(labels, used, bootstrap), prior, labels.is_chosen)
        expert = Expert(learner, None, 1.0, densities, ferns.ferns(used) if ferns else None)
        return CalibratedEnsemble((expert,), prior)

    fold_models = {
        fold: pool(learner, fitted.folds != fold) for fold, learner in fitted.fold_models.items()
    }
    whole = pool(fitted.ensemble, np.ones(len(labels.classes), bool), bootstrap)
    return calibrate(Calibrated(whole, fitted.folds, fold_models), labels)


def calibrate_categories(sensors: Sequence[Categories], labels: ClassLabels) -> Calibrated:
    """Names each sensor's categories, and fuses the sensors. Their features lie end to end."""
    size = max(one.ensemble.size for one in sensors)
    sensors = [one.members(np.arange(size) % one.ensemble.size) for one in sensors]
    few = [one.members(slice(MEMBERS_OF_A_FOLD)) for one in sensors]
    folds = deal_folds(
        labels.groups, labels.classes, FOLD_COUNT, random_stream(0, Stream.NAMING_FOLDS)
    )
    fold_models = {
        fold: _named(few, labels, folds != fold)
        for fold in np.unique(folds[folds != NEVER_HELD_OUT]).tolist()
    }
    whole = _named(sensors, labels, np.ones(len(folds), bool))
    return calibrate(Calibrated(whole, folds, fold_models), labels)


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
