"""How a model did on labelled pixels that it had not seen, which are held out in groups."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, Stream, lazy, random_stream
from ..predictive import Predictive

_RESAMPLES = 1000
_MOST_RESAMPLED_GROUPS = 5000
_RELIABILITY_BINS = 10


@dataclass(frozen=True, eq=False)
class Scores:
    """Held-out labels. They are of this base class itself if nothing could be held out.

    Attributes:
        group_noun, groups: what was held out together, and how many of them.
        truth, weights: (n,) each pixel's label, and how many labelled pixels it stands for.
    """

    group_noun: str
    groups: int
    truth: Array
    weights: Array

    @property
    def brier_loss(self) -> float:
        return 0.0

    def _mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights))


@dataclass(frozen=True, eq=False)
class ClassScores(Scores):
    """(K, n) probabilities, and whether the same pixels also stopped and calibrated the fit."""

    probabilities: Array
    from_own_folds: bool = False

    @lazy
    def _outcomes(self) -> tuple[Array, Array, Array]:
        """Each pixel's confidence, whether it is right, and its weight."""
        hits = self.probabilities.argmax(axis=0) == self.truth
        return self.probabilities.max(axis=0), hits, self.weights

    @property
    def accuracy(self) -> float:
        return self._mean(self._outcomes[1])

    @property
    def calibration_error(self) -> float:
        return calibration_error(*self._outcomes)

    @property
    def brier_loss(self) -> float:
        return brier_loss(self.probabilities, self.truth, self.weights)

    @property
    def matrix(self) -> Array:
        """The confusion matrix, whose rows are the truth."""
        chosen = self.probabilities.argmax(axis=0)
        return confusion_matrix(self.truth, chosen, self.weights, len(self.probabilities))

    @property
    def reliability(self) -> tuple[Array, Array]:
        """Mean confidence, and accuracy, in each occupied tenth of confidence."""
        return reliability(*self._outcomes)[:2]

    def accuracy_when_kept(self, shares: Array, map_confidence: Array) -> Array:
        """The accuracy with only these shares of a map kept, from its surest pixel down."""
        confidence, hits, weights = self._outcomes
        return mean_when_kept(-confidence, hits, weights, _cutoffs(-map_confidence, shares))


@dataclass(frozen=True, eq=False)
class QuantityScores(Scores):
    predictive: Predictive

    @property
    def mean(self) -> Array:
        return self.predictive.moments.mean

    @property
    def std(self) -> Array:
        return self.predictive.moments.std

    @property
    def rmse(self) -> float:
        return float(np.sqrt(self._mean(np.square(self.mean - self.truth))))

    @property
    def rmse_of_a_constant(self) -> float:
        return float(np.sqrt(self._mean(np.square(self.truth - self._mean(self.truth)))))

    @lazy
    def crps(self) -> float:
        return self._mean(self.predictive.crps(self.truth))

    def coverage(self, level: float = 0.95) -> float:
        """The share of the measurements that lie in the central interval of this level."""
        return self._mean(self.predictive.coverage(self.truth, level))

    def rmse_when_kept(self, shares: Array, map_std: Array) -> Array:
        squares = np.square(self.mean - self.truth)
        return np.sqrt(mean_when_kept(self.std, squares, self.weights, _cutoffs(map_std, shares)))


def _cutoffs(doubt: Array, shares: Array) -> Array:
    return np.where(shares < 1, np.nanquantile(doubt, shares), np.inf)


def mean_with_interval(values: Array, weights: Array, groups: Array, seed: int) -> Array:
    """A weighted mean and its 95% interval, from resampling whole groups."""
    members = np.unique(groups, return_inverse=True)[1] % _MOST_RESAMPLED_GROUPS
    totals, sizes = np.bincount(members, values * weights), np.bincount(members, weights)
    stream = random_stream(seed, Stream.SCORE_INTERVALS)
    drawn = stream.integers(len(sizes), size=(_RESAMPLES, len(sizes)))
    means = totals[drawn].sum(axis=1) / sizes[drawn].sum(axis=1)
    return np.array([totals.sum() / sizes.sum(), *np.quantile(means, [0.025, 0.975])])


def confusion_matrix(truth: Array, chosen: Array, weights: Array | None, count: int) -> Array:
    """(K, K) weights. Rows are the truth, and columns the chosen classes."""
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


def brier_loss(probabilities: Array, truth: Array, weights: Array) -> float:
    """Of (C, n) probabilities, summed over the labels, on the scale of nats.

    The logarithmic score would be led by how unlikely the losing classes are, which no user sees.
    """
    of_truth = probabilities[truth, np.arange(len(truth))]
    return float(2 * weights @ (np.square(probabilities).sum(axis=0) - 2 * of_truth + 1))


def calibration_error(confidence: Array, hits: Array, weights: Array) -> float:
    stated, found, totals = reliability(confidence, hits, weights)
    return float(np.average(np.abs(stated - found), weights=totals))


def mean_when_kept(doubt: Array, scores: Array, weights: Array, cutoffs: Array) -> Array:
    """The mean score of the pixels whose doubt is at most each cutoff; NaN if there are none."""
    order = np.argsort(doubt, kind="stable")
    means = np.cumsum((scores * weights)[order]) / np.cumsum(weights[order])
    return np.append(np.nan, means)[np.searchsorted(doubt[order], cutoffs, side="right")]
