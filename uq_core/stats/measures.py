"""Every per-pixel measure, defined once and computed only when asked for."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..arrays import Array, lazy, spans
from ..parameters.using import CONFIDENT
from . import divergence
from .draws import Spread, entropy
from .ensemble import all_draws
from .predictor import Predictor

_HISTOGRAMS_AT_ONCE = 16_384
_COMPARISONS = (
    *("base_probabilities", "base_category", "base_confidence", "base_entropy", "base_std"),
    *("base_confident", "base_draws", "probability_change", "kl_by_category"),
)


class Summary:
    """The measures of (D, n) features. Each is (n,) or (K, n); categories count from 0."""

    def __init__(self, predictor: Predictor, features: Array) -> None:
        self._predictor = predictor
        self._features = features

    @lazy
    def _spread(self) -> Spread:
        return self._predictor.voters.spread(self._features, self._predictor.base is not None)

    @lazy
    def _base_spread(self) -> Spread:
        features = self._predictor.base_features(self._features)
        return self._predictor.base_voters.spread(features, watched=self.category)

    @property
    def draws(self) -> Array:
        """(K, S, n). For a few pixels only."""
        return self._predictor.voters.probabilities(self._features)

    @property
    def base_draws(self) -> Array:
        return self._predictor.base_voters.probabilities(
            self._predictor.base_features(self._features)
        )

    @property
    def probabilities(self) -> Array:
        return self._spread.mean

    @lazy
    def category(self) -> Array:
        return self.probabilities.argmax(axis=0).astype(np.int16)

    @property
    def confidence(self) -> Array:
        return self.probabilities.max(axis=0)

    @property
    def confident(self) -> Array:
        """Never where the pixel is novel: its probability is only that of the nearest category."""
        return (self.confidence >= CONFIDENT) & ~self.novel

    @property
    def base_confident(self) -> Array:
        return (self.base_confidence >= CONFIDENT) & ~self.novel

    @lazy
    def entropy(self) -> Array:
        return entropy(self.probabilities)

    @property
    def std(self) -> Array:
        return self._spread.std

    @property
    def aleatoric(self) -> Array:
        return np.minimum(self._spread.aleatoric, self.entropy)

    @property
    def epistemic(self) -> Array:
        return self.entropy - self.aleatoric

    @property
    def novelty(self) -> Array:
        return self._predictor.novelty(self._features)

    @lazy
    def novel(self) -> Array:
        return self._predictor.novelty.is_novel(self._features)

    @property
    def kl(self) -> Array:
        """What the added sources changed or, without any, how far the members disagree."""
        if self._predictor.base is None:
            return self.epistemic
        return divergence.kl_divergence(self._spread.histogram, self._base_spread.histogram)

    @property
    def base_probabilities(self) -> Array:
        return self._base_spread.mean

    @property
    def base_category(self) -> Array:
        return self.base_probabilities.argmax(axis=0).astype(np.int16)

    @property
    def base_confidence(self) -> Array:
        return self.base_probabilities.max(axis=0)

    @property
    def base_entropy(self) -> Array:
        return entropy(self.base_probabilities)

    @property
    def base_std(self) -> Array:
        return self._base_spread.std

    @property
    def probability_change(self) -> Array:
        return self.probabilities - self.base_probabilities

    @property
    def kl_by_category(self) -> Array:
        predictor = self._predictor

        def histograms(draws: Array) -> list[Array]:
            return [divergence.histogram(one) for one in draws]

        parts = []
        for part in spans(
            max(1, self._features.shape[1]), _HISTOGRAMS_AT_ONCE // predictor.categories
        ):
            features = self._features[:, part]
            after = predictor.voters.reduce(histograms, features)
            before = predictor.base_voters.reduce(histograms, predictor.base_features(features))
            parts.append(list(map(divergence.kl_divergence, after, before)))
        return np.concatenate(parts, axis=-1)


class _Moments(NamedTuple):
    mean: Array
    noise: Array  # the mean of the variances
    disagreement: Array  # the variance of the means


class RegressionSummary:
    """The measures of a regression. The standard deviations are in the target's unit."""

    def __init__(self, predictor: Predictor, features: Array) -> None:
        self._predictor = predictor
        self._features = features

    @lazy
    def _moments(self) -> _Moments:
        def reduction(draws: Array) -> list[Array]:
            means, variances = draws.astype(np.float64)
            return [means.mean(axis=0), variances.mean(axis=0), means.var(axis=0)]

        return _Moments(*self._predictor.ensemble.reduce(reduction, self._features))

    @property
    def draws(self) -> Array:
        """(2, S, n) means and variances. For a few pixels only."""
        return all_draws(self._predictor.ensemble, self._features)

    @property
    def mean(self) -> Array:
        return self._moments.mean

    @property
    def aleatoric(self) -> Array:
        return np.sqrt(self._moments.noise)

    @property
    def epistemic(self) -> Array:
        return np.sqrt(self._moments.disagreement)

    @property
    def std(self) -> Array:
        return np.sqrt(self._moments.noise + self._moments.disagreement)

    @property
    def novelty(self) -> Array:
        return self._predictor.novelty(self._features)

    @lazy
    def novel(self) -> Array:
        return self._predictor.novelty.is_novel(self._features)


def category_effect(predictor: Predictor, category: int, features: Array) -> dict[str, Array]:
    """One category's probability without and with the added sources, and the KL between."""
    watched = np.full(features.shape[1], category)
    after = predictor.voters.spread(features, watched=watched)
    before = predictor.base_voters.spread(predictor.base_features(features), watched=watched)
    kl = divergence.kl_divergence(after.histogram, before.histogram)
    return {"without": before.mean[category], "with": after.mean[category], "kl": kl}


def measure(predictor: Predictor, names: Iterable[str], features: Array) -> dict[str, Array]:
    """The named measures of (D, n) features, computed once for each distinct pixel."""
    distinct, inverse = distinct_pixels(features)
    summary = _summary_type(predictor)(predictor, distinct)
    measures = {name: getattr(summary, name) for name in names}
    return {
        name: (values.astype(np.float32) if values.dtype.kind == "f" else values)[..., inverse]
        for name, values in measures.items()
    }


def distinct_pixels(features: Array) -> tuple[Array, Array]:
    """The distinct columns, and each column's place among them.

    Sorting on one projection is ten times as fast as np.unique on columns. Two pixels that tie
    on it by chance are still told apart, at worst leaving a repeat in.
    """
    key = np.zeros(features.shape[1])
    for index, feature in enumerate(features):
        key += feature * np.sqrt(index + np.pi)
    order = np.argsort(key)
    ordered = features.take(order, axis=1)
    is_new = np.ones(len(order), bool)
    is_new[1:] = (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)
    inverse = np.empty(len(order), np.intp)
    inverse[order] = np.cumsum(is_new) - 1
    return ordered.compress(is_new, axis=1), inverse


def is_offered(predictor: Predictor, name: str) -> bool:
    """Whether `measure` can give this of the predictor."""
    compares = name in _COMPARISONS
    return hasattr(_summary_type(predictor), name) and (predictor.base is not None or not compares)


def _summary_type(predictor: Predictor) -> type[Summary | RegressionSummary]:
    return RegressionSummary if predictor.continuous else Summary
