"""Every per-pixel measure, defined once and computed only when asked for."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..arrays import Array, lazy
from . import divergence
from .draws import Spread, entropy
from .predictor import Predictor

#: A pixel is confident from this mean probability up.
CONFIDENT = 0.9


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
    def probabilities(self) -> Array:
        return self._spread.mean

    @lazy
    def category(self) -> Array:
        return self.probabilities.argmax(axis=0).astype(np.int16)

    @property
    def confidence(self) -> Array:
        return self.probabilities.max(axis=0)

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
        chunks = [
            np.stack(
                [
                    divergence.kl_divergence(*map(divergence.histogram, pair))
                    for pair in zip(with_added, without)
                ]
            )
            for with_added, without in zip(
                predictor.voters.chunks(self._features),
                predictor.base_voters.chunks(predictor.base_features(self._features)),
            )
        ]
        return self._predictor.ensemble.chunking(self._features.shape[1]).join(chunks)


class RegressionSummary:
    """The measures of a regression. The standard deviations are in the target's unit."""

    def __init__(self, predictor: Predictor, features: Array) -> None:
        self._predictor = predictor
        self._features = features

    @lazy
    def _moments(self) -> Array:
        chunks = []
        for draws in self._predictor.ensemble.draw_chunks(self._features):
            means, variances = draws.astype(np.float64)
            chunks.append(np.stack([means.mean(axis=0), variances.mean(axis=0), means.var(axis=0)]))
        return self._predictor.ensemble.chunking(self._features.shape[1]).join(chunks)

    @property
    def mean(self) -> Array:
        return self._moments[0]

    @property
    def aleatoric(self) -> Array:
        return np.sqrt(self._moments[1])

    @property
    def epistemic(self) -> Array:
        return np.sqrt(self._moments[2])

    @property
    def std(self) -> Array:
        return np.sqrt(self._moments[1] + self._moments[2])

    @property
    def novelty(self) -> Array:
        return self._predictor.novelty(self._features)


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
    summary = (RegressionSummary if predictor.continuous else Summary)(predictor, distinct)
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
