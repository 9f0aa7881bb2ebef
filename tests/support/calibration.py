"""Calibrates a learner as a supervised job does, with examples for a random sample."""

import numpy as np

from uq_core.stats.calibration.labels import ClassLabels
from uq_core.stats.calibration.pool_fit import calibrate_learner


def labels_of(examples):
    ones, floor = np.ones(examples.count), np.full(len(examples.features), 1e-4)
    groups = np.unique(examples.groups, return_inverse=True)[1]
    return ClassLabels(
        examples.features, examples.strata, examples.classes, groups, ones, floor, False
    )


def calibrated(fitted, examples, seed=0):
    sizes = np.bincount(examples.strata, examples.weights, examples.classes)
    return calibrate_learner(fitted, labels_of(examples), sizes, seed)
