"""From an ensemble's scores to each draw's probabilities, and their reduction over the members.

Shapes: K categories, S members, n pixels.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Union, cast

import numpy as np

from ..arrays import Array
from . import divergence
from .ensemble import Ensemble, subtract_peak
from .smoothing import Patch, Smoothing

#: (D, n) features or, for members with smoothing, a patch whose wanted pixels are meant.
Pixels = Union[Array, Patch]
Reduction = Callable[..., Sequence[Array]]

_TINY = 1e-30
# A mixture's scores differ by hundreds, which no temperature would bring together.
_LOWEST_SOFTENED = -14


class DrawSummary(NamedTuple):
    """All that is kept of the draws of n pixels. What was not asked for has no rows."""

    mean: Array  # (K, n)
    category: Array  # (n,), the most likely
    confidence: Array  # (n,), its probability
    std: Array  # (n,), of the most likely category's probability
    aleatoric: Array  # (n,), the mean of the members' entropies
    density: Array  # (bins, n) of the watched category's probability


class Members(NamedTuple):
    """An ensemble read as probabilities, with the steps that each draw passes through.

    Attributes:
        classes: merges the categories.
        smoothing: then brings in the neighbours.
        weights: (S,) of the members, if not equal.
        softness: (n,) 1 - 1 / temperature, which lastly flattens the scores of pixels with gaps.
    """

    ensemble: Ensemble
    classes: tuple[int, ...] | None = None
    smoothing: Smoothing | None = None
    weights: Array | None = None
    softness: Array | None = None

    @property
    def categories(self) -> int:
        return self.ensemble.outputs if self.classes is None else max(self.classes) + 1

    @property
    def shares(self) -> Array:
        """(S,) float32 weights, equal or not."""
        size = self.ensemble.size
        weights = np.full(size, 1 / size) if self.weights is None else self.weights
        return weights.astype(np.float32)

    def reduce(self, reduction: Reduction, pixels: Pixels) -> list[Array]:
        """As `Ensemble.reduce`, on (K, S, n) probabilities. Only a patch is smoothed."""
        return self._reduce_scores(lambda scores: reduction(softmax(scores)), pixels)

    def probabilities(self, pixels: Pixels) -> Array:
        """(K, S, n): every draw. For a few pixels only."""
        return self.reduce(lambda draws: [draws], pixels)[0]

    def summary(
        self,
        pixels: Pixels,
        density: bool = False,
        watched: Array | None = None,
        aleatoric: bool = True,
        std: bool = True,
    ) -> DrawSummary:
        """Reduces the draws. Densities are of the watched categories, or else the likeliest."""
        reduction = partial(_summary, self.shares, density, aleatoric, std)
        alongside = [] if watched is None else [watched]
        return DrawSummary(*self._reduce_scores(reduction, pixels, *alongside))

    def _reduce_scores(
        self, reduction: Reduction, pixels: Pixels, *alongside: Array
    ) -> list[Array]:
        if self.softness is not None:
            return self._replace(softness=None)._reduce_scores(
                lambda scores, softness, *others: reduction(_softened(scores, softness), *others),
                pixels,
                self.softness,
                *alongside,
            )
        if isinstance(pixels, Patch):
            return self._reduce_patch(reduction, pixels, *alongside)
        return self.ensemble.reduce(
            lambda scores, *others: reduction(self._merged_scores(scores), *others),
            pixels,
            *alongside,
        )

    def _reduce_patch(self, reduction: Reduction, patch: Patch, *alongside: Array) -> list[Array]:
        numbers = patch.wanted.cumsum().reshape(patch.wanted.shape) - 1
        order, parts = [], []
        for rows, columns in patch.tiles(self.categories * self.ensemble.size):
            tile = patch.crop(rows, columns)
            if tile.wanted.any():
                order.append(numbers[rows, columns][tile.wanted])
                others = (one[..., order[-1]] for one in alongside)
                parts.append(reduction(self._smoothed_scores(tile), *others))
        if not parts:
            return self._reduce_scores(reduction, patch.wanted_features, *alongside)
        back = np.argsort(np.concatenate(order), kind="stable")
        return [np.concatenate(one, axis=-1).take(back, axis=-1) for one in zip(*parts)]

    def _smoothed_scores(self, tile: Patch) -> Array:
        [own] = self.ensemble.reduce(lambda one: [self._merged(softmax(one))], tile.flat_features)
        return cast(Smoothing, self.smoothing).scores(own, tile.valid, np.flatnonzero(tile.wanted))

    def _merged(self, probabilities: Array) -> Array:
        if self.classes is None:
            return probabilities
        merged = np.zeros((self.categories, *probabilities.shape[1:]), probabilities.dtype)
        for category, merged_class in enumerate(self.classes):
            merged[merged_class] += probabilities[category]
        return merged

    def _merged_scores(self, scores: Array) -> Array:
        if self.classes is None:
            return scores
        subtract_peak(scores, axis=0)
        merged = self._merged(np.exp(scores, out=scores))
        return np.log(merged, out=merged)


def features_of(pixels: Pixels) -> Array:
    """(D, n)."""
    return pixels.wanted_features if isinstance(pixels, Patch) else pixels


def count_of(pixels: Pixels) -> int:
    return int(pixels.wanted.sum() if isinstance(pixels, Patch) else pixels.shape[1])


def _softened(scores: Array, softness: Array) -> Array:
    subtract_peak(scores, axis=0)
    np.maximum(scores, np.float32(_LOWEST_SOFTENED), out=scores)
    scores *= 1 - softness
    return scores


def _summary(
    shares: Array,
    with_density: bool,
    with_entropy: bool,
    with_std: bool,
    scores: Array,
    watched: Array | None = None,
) -> DrawSummary:
    subtract_peak(scores, axis=0)
    odds = np.exp(scores, out=None if with_entropy else scores)
    total = odds.sum(axis=0)
    # Only what has been summed over the categories is divided by the total.
    scale = np.reciprocal(total)
    weights = scale * shares[:, None]
    mean = np.einsum("ksn,sn->kn", odds, weights)
    category, confidence = likeliest(mean)

    def draws_of(chosen: Array) -> Array:
        is_chosen = (chosen == np.arange(len(mean), dtype=np.int16)[:, None]).astype(np.float32)
        draws = np.einsum("ksn,kn->sn", odds, is_chosen)
        draws *= scale
        return draws

    std = aleatoric = density = np.empty((0, len(category)), np.float32)
    if with_std or with_density:
        draws = draws_of(category)
        density = divergence.density(draws, shares) if with_density else density
        draws -= confidence
        std = np.sqrt(np.einsum("sn,s->n", np.square(draws, out=draws), shares))
    if watched is not None:
        density = divergence.density(draws_of(watched), shares)
    if with_entropy:
        # log p = score - log total, which saves a logarithm of every probability.
        aleatoric = np.einsum("sn,s->n", np.log(total, out=total), shares)
        aleatoric -= np.einsum("sn,sn->n", np.einsum("ksn,ksn->sn", odds, scores), weights)
    return DrawSummary(mean, category, confidence, std, aleatoric, density)


def likeliest(probabilities: Array) -> tuple[Array, Array]:
    """The first most likely of (K, n) categories, and its probability. argmax is far slower."""
    count, largest = len(probabilities), probabilities.max(axis=0)
    ranks = np.arange(count, 0, -1, dtype=np.int16)[:, None]
    return np.int16(count) - ((probabilities == largest) * ranks).max(axis=0), largest


def softmax(scores: Array, axis: int = 0) -> Array:
    """Probabilities from scores, in place."""
    subtract_peak(scores, axis)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis, keepdims=True)
    return scores


def entropy(probabilities: Array) -> Array:
    """Shannon entropy in nats, over the first axis."""
    logarithms = np.log(np.maximum(probabilities, _TINY))
    return np.maximum(-np.einsum("k...,k...->...", probabilities, logarithms), 0)
