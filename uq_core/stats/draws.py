"""From an ensemble's scores to probabilities, and their reduction over the members.

Shapes: K categories, S members, n pixels.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from . import divergence
from .ensemble import Ensemble
from .gaussian import subtract_peak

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

    def chunks(self, pixels: Array) -> Iterator[Array]:
        """(K, S, chunk width) probabilities, cut as the ensemble cuts them."""
        for scores in self.ensemble.draw_chunks(pixels):
            subtract_peak(scores, axis=0)
            np.exp(scores, out=scores)
            scores /= scores.sum(axis=0)
            yield self._merged(scores)

    def probabilities(self, pixels: Array) -> Array:
        """(K, S, n): every draw. For a few pixels only."""
        return self.ensemble.chunking(pixels.shape[1]).join(self.chunks(pixels))

    def spread(
        self, pixels: Array, histogram: bool = False, watched: Array | None = None
    ) -> Spread:
        """Reduce the draws chunk by chunk, while they are in cache.

        The histogram is of the (n,) watched categories, by default the most likely ones.
        """
        chunking, members = self.ensemble.chunking(pixels.shape[1]), self.ensemble.size
        columns = np.arange(chunking.width)
        watching = itertools.repeat(None) if watched is None else chunking.split(watched)
        reduced = []
        for (draws, entropies), here in zip(self._chunks_with_entropy(pixels), watching):
            mean = np.einsum("ksn->kn", draws) / members
            likeliest = draws[mean.argmax(axis=0), :, columns]
            counts = np.empty((0, chunking.width))
            if here is not None:
                counts = divergence.histogram(draws[here, :, columns].T)
            elif histogram:
                counts = divergence.histogram(likeliest.T)
            # Adding 1 rounds away values whose squares would be denormal, and slow.
            likeliest += 1 - mean.max(axis=0)[:, None]
            likeliest -= 1
            std = np.sqrt(np.einsum("ns,ns->n", likeliest, likeliest) / members)
            reduced.append((mean, std, entropies / members, counts))
        return Spread(*map(chunking.join, zip(*reduced)))

    def _chunks_with_entropy(self, pixels: Array) -> Iterator[tuple[Array, Array]]:
        """Each chunk's probabilities, and the (n,) sum of its members' entropies."""
        if self.classes is not None:
            for draws in self.chunks(pixels):
                yield draws, entropy(draws).sum(axis=0)
            return
        width = self.ensemble.chunking(pixels.shape[1]).width
        draws = np.empty((self.ensemble.outputs, self.ensemble.size, width), np.float32)
        for scores in self.ensemble.draw_chunks(pixels):
            subtract_peak(scores, axis=0)
            total = np.exp(scores, out=draws).sum(axis=0)
            draws /= total
            # log p = score - log total, which saves a logarithm of every probability.
            weighted = np.einsum("ksn,ksn->n", draws, scores)
            yield draws, np.log(total, out=total).sum(axis=0) - weighted

    def _merged(self, draws: Array) -> Array:
        if self.classes is None:
            return draws
        merged = np.zeros((max(self.classes) + 1, *draws.shape[1:]), draws.dtype)
        for category, merged_class in enumerate(self.classes):
            merged[merged_class] += draws[category]
        return merged


def entropy(probabilities: Array) -> Array:
    """Shannon entropy in nats, over the first axis."""
    terms = probabilities * np.log(np.maximum(probabilities, _TINY))
    return np.maximum(-terms.sum(axis=0), 0)
