"""From an ensemble's scores to probabilities, and their reduction over the members.

Shapes: K categories, S members, n pixels.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from . import divergence
from .ensemble import Ensemble
from .scores import subtract_peak

_TINY = 1e-30


class Spread(NamedTuple):
    """All that is kept of the draws of n pixels."""

    mean: Array  # (K, n)
    std: Array  # (n,), of the most likely category's probability
    aleatoric: Array  # (n,), the mean of the members' entropies
    histogram: Array  # (bins, n) of the watched category's probability; empty if not wanted


class Voters(NamedTuple):
    """An ensemble read as probabilities. `classes` merges its categories within each draw."""

    ensemble: Ensemble
    classes: tuple[int, ...] | None = None

    @property
    def categories(self) -> int:
        return self.ensemble.outputs if self.classes is None else max(self.classes) + 1

    def reduce(
        self, reduction: Callable[..., Sequence[Array]], pixels: Array, *alongside: Array
    ) -> list[Array]:
        """As `Ensemble.reduce`, on (K, S, n) probabilities."""
        return self.ensemble.reduce(
            lambda scores, *others: reduction(self._probabilities(scores), *others),
            pixels,
            *alongside,
        )

    def probabilities(self, pixels: Array) -> Array:
        """(K, S, n): every draw. For a few pixels only."""
        return self.reduce(lambda draws: [draws], pixels)[0]

    def spread(
        self, pixels: Array, histogram: bool = False, watched: Array | None = None
    ) -> Spread:
        """The histogram is of the (n,) watched categories, by default the most likely ones."""
        members = self.ensemble.size

        def reduction(scores: Array, here: Array | None = None) -> Spread:
            draws, entropies = self._with_entropy(scores)
            columns = np.arange(draws.shape[-1])
            mean = np.einsum("ksn->kn", draws) / members
            likeliest = draws[mean.argmax(axis=0), :, columns]
            counts = np.empty((0, len(columns)))
            if here is not None:
                counts = divergence.histogram(draws[here, :, columns].T)
            elif histogram:
                counts = divergence.histogram(likeliest.T)
            # Adding 1 rounds away values whose squares would be denormal, and slow.
            likeliest += 1 - mean.max(axis=0)[:, None]
            likeliest -= 1
            std = np.sqrt(np.einsum("ns,ns->n", likeliest, likeliest) / members)
            return Spread(mean, std, entropies / members, counts)

        return Spread(
            *self.ensemble.reduce(reduction, pixels, *([] if watched is None else [watched]))
        )

    def _probabilities(self, scores: Array) -> Array:
        subtract_peak(scores, axis=0)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
        return self._merged(scores)

    def _with_entropy(self, scores: Array) -> tuple[Array, Array]:
        """The probabilities, and the (n,) sum of the members' entropies."""
        if self.classes is not None:
            draws = self._probabilities(scores)
            return draws, entropy(draws).sum(axis=0)
        subtract_peak(scores, axis=0)
        draws = np.exp(scores)
        total = draws.sum(axis=0)
        draws /= total
        # log p = score - log total, which saves a logarithm of every probability.
        return draws, np.log(total, out=total).sum(axis=0) - np.einsum("ksn,ksn->n", draws, scores)

    def _merged(self, draws: Array) -> Array:
        if self.classes is None:
            return draws
        merged = np.zeros((self.categories, *draws.shape[1:]), draws.dtype)
        for category, merged_class in enumerate(self.classes):
            merged[merged_class] += draws[category]
        return merged


def entropy(probabilities: Array) -> Array:
    """Shannon entropy in nats, over the first axis."""
    terms = probabilities * np.log(np.maximum(probabilities, _TINY))
    return np.maximum(-terms.sum(axis=0), 0)
