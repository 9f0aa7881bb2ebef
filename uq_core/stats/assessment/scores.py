"""How a model did on labelled pixels that it had not seen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...arrays import Array, lazy
from ..predictive import Predictive
from . import validation


@dataclass(frozen=True, eq=False)
class Scores:
    """Of this base class if nothing could be held out.

    Attributes:
        group_noun, groups: what was held out together, and how many of them.
        truth, weights: (n,) each pixel's label, and how many labelled pixels it stands for.
    """

    group_noun: str
    groups: int
    truth: Array
    weights: Array

    def _mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights))


@dataclass(frozen=True, eq=False)
class ClassScores(Scores):
    """Attributes:
    probabilities: (K, n).
    from_own_folds: whether the same pixels also stopped and calibrated the fit.
    """

    probabilities: Array
    from_own_folds: bool = False

    @lazy
    def _hits(self) -> Array:
        return self.probabilities.argmax(axis=0) == self.truth

    @lazy
    def _confidence(self) -> Array:
        return self.probabilities.max(axis=0)

    @property
    def accuracy(self) -> float:
        return self._mean(self._hits)

    @property
    def calibration_error(self) -> float:
        return validation.calibration_error(self._confidence, self._hits, self.weights)

    @property
    def nll(self) -> float:
        of_truth = self.probabilities[self.truth, np.arange(len(self.truth))]
        return self._mean(-np.log(np.maximum(of_truth, 1e-12)))

    @property
    def matrix(self) -> Array:
        """Rows are the truth."""
        chosen = self.probabilities.argmax(axis=0)
        return validation.confusion_matrix(
            self.truth, chosen, self.weights, len(self.probabilities)
        )

    @property
    def reliability(self) -> tuple[Array, Array]:
        """Mean confidence, and accuracy, in each occupied tenth of confidence."""
        return validation.reliability(self._confidence, self._hits, self.weights)[:2]

    def accuracy_when_kept(self, shares: Array, map_confidence: Array) -> Array:
        """With only these shares of a map kept, from its most confident pixel down."""
        cutoffs = _cutoffs(-map_confidence, shares)
        return validation.mean_when_kept(-self._confidence, self._hits, self.weights, cutoffs)


@dataclass(frozen=True, eq=False)
class QuantityScores(Scores):
    predictive: Predictive

    @property
    def mean(self) -> Array:
        return self.predictive.moments.mean

    @property
    def std(self) -> Array:
        return self.predictive.moments.std

    @lazy
    def _errors(self) -> Array:
        return self.mean - self.truth

    @property
    def rmse(self) -> float:
        return float(np.sqrt(self._mean(np.square(self._errors))))

    @property
    def rmse_of_a_constant(self) -> float:
        return float(np.sqrt(self._mean(np.square(self.truth - self._mean(self.truth)))))

    @property
    def nll(self) -> float:
        return -self._mean(self.predictive.log_density(self.truth))

    @lazy
    def crps(self) -> float:
        return self._mean(self.predictive.crps(self.truth))

    def coverage(self, level: float = 0.95) -> float:
        """The share of the measurements that lie in the central interval of this level."""
        return self._mean(self.predictive.coverage(self.truth, level))

    def rmse_when_kept(self, shares: Array, map_std: Array) -> Array:
        squares = np.square(self._errors)
        return np.sqrt(
            validation.mean_when_kept(self.std, squares, self.weights, _cutoffs(map_std, shares))
        )


def _cutoffs(doubt: Array, shares: Array) -> Array:
    return np.where(shares < 1, np.nanquantile(doubt, shares), np.inf)
