"""Scores on labelled pixels. Neighbours are near copies, so whole groups are held out."""

from __future__ import annotations

import numpy as np

from ...arrays import Array, Stream, random_stream
from .groups import deal_folds

FOLDS = 3

_RESAMPLES = 1000
_MOST_RESAMPLED_GROUPS = 5000
_RELIABILITY_BINS = 10


def folds_of(groups: Array, classes: Array | None, seed: int) -> Array:
    strata = np.zeros(len(groups), int) if classes is None else classes
    return deal_folds(groups, strata, FOLDS, random_stream(seed, Stream.RANKING_FOLDS))


def mean_with_interval(values: Array, weights: Array, groups: Array, seed: int) -> Array:
    """A weighted mean and its 95% interval, from resampling whole groups."""
    members = np.unique(groups, return_inverse=True)[1] % _MOST_RESAMPLED_GROUPS
    totals, sizes = np.bincount(members, values * weights), np.bincount(members, weights)
    drawn = random_stream(seed, Stream.SCORE_INTERVALS).integers(
        len(sizes), size=(_RESAMPLES, len(sizes))
    )
    means = totals[drawn].sum(axis=1) / sizes[drawn].sum(axis=1)
    return np.array([totals.sum() / sizes.sum(), *np.quantile(means, [0.025, 0.975])])


def confusion_matrix(truth: Array, chosen: Array, weights: Array | None, count: int) -> Array:
    """Rows are the truth."""
    cells = truth.astype(np.intp) * count + chosen
    return np.bincount(cells, weights, count**2).reshape(count, count)


def reliability(confidence: Array, hits: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Mean confidence, accuracy and weight of each occupied tenth of confidence."""
    bins = np.minimum((confidence * _RELIABILITY_BINS).astype(int), _RELIABILITY_BINS - 1)
    totals = np.bincount(bins, weights)
    used = totals > 0
    stated, found = (
        np.bincount(bins, one * weights)[used] / totals[used] for one in (confidence, hits)
    )
    return stated, found, totals[used]


def calibration_error(confidence: Array, hits: Array, weights: Array) -> float:
    stated, found, totals = reliability(confidence, hits, weights)
    return float(np.average(np.abs(stated - found), weights=totals))


def mean_when_kept(doubt: Array, scores: Array, weights: Array, cutoffs: Array) -> Array:
    """The mean score of the pixels whose doubt is at most each cutoff; NaN if there are none."""
    order = np.argsort(doubt, kind="stable")
    means = np.cumsum((scores * weights)[order]) / np.cumsum(weights[order])
    return np.append(np.nan, means)[np.searchsorted(doubt[order], cutoffs, side="right")]


def fair_shares(available: Array, total: int) -> Array:
    """Split a total as evenly as what each has available allows."""
    shares = np.zeros(len(available), int)
    for done, index in enumerate(np.argsort(available, kind="stable")):
        shares[index] = min(available[index], (total - shares.sum()) // (len(available) - done))
    return shares


def proportional_shares(available: Array, total: int) -> Array:
    """Split a total in proportion, once each has a tenth of an even share or all that it has."""
    least = np.minimum(available, max(1, total // (10 * len(available))))
    rate = (total - least.sum()) / available.sum() if total < available.sum() else 1.0
    return np.maximum(least, (rate * available).astype(int))
