"""The EM step, for a batch of mixtures on pixels of their own.

Shapes: B samples of N pixels, T mixtures per sample, K components, D features, F terms.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import Array, spans
from ...runtime.workers import checkpoint
from ..ensemble import subtract_peak
from ..products import inner_products, product
from . import gaussian
from .components import GAUSSIAN, Component

# BLAS multiplies blocks this small in cache.
_BLOCK_PIXELS = 1024
# BLAS takes rows four at a time, and the rest slowly.
_ROWS_AT_ONCE = 4
# Scores per numpy call: enough that threads seldom wait for the GIL, few enough for the L3 cache.
_SCORES_PER_CALL = 600_000


class Scored(NamedTuple):
    """Some of the samples' pixels under their mixtures. Each array may be overwritten."""

    part: slice
    odds: Array  # (B, T, K, padded N), 1 for the likeliest component
    peak: Array  # (B, T, 1, padded N), the score of that component
    products: Array  # as the odds, for `Component.latent_weights`


class Samples:
    """The quadratic terms of (B, D, N) pixels, each of which may count several times."""

    def __init__(
        self,
        pixels: Array,
        floor: Array,
        dtype: DTypeLike,
        component: Component = GAUSSIAN,
        counts: Array | None = None,
    ) -> None:
        batch, features, self.size = pixels.shape
        blocks = math.ceil(self.size / _BLOCK_PIXELS)
        width = 16 * math.ceil(self.size / blocks / 16)
        self._term_count = gaussian.term_count(features)
        rows = _ROWS_AT_ONCE * math.ceil(self._term_count / _ROWS_AT_ONCE)
        self.terms = np.empty((batch, blocks, rows, width), dtype)
        self.terms[:, :, self._term_count :] = 0
        linear = self.terms[:, :, 1 : features + 1]
        for block in range(blocks):
            own = pixels[..., block * width : (block + 1) * width]
            linear[:, block, :, : own.shape[2]], linear[:, block, :, own.shape[2] :] = own, 0
        gaussian.quadratic_terms(linear, self.terms[:, :, : self._term_count])
        self.counts = np.zeros((batch, 1, 1, blocks * width), dtype)
        self.counts[:, 0, 0, : self.size] = 1 if counts is None else counts
        self.floor, self.component = floor, component

    def keep(self, wanted: Array) -> Array:
        """Drop the other samples, moving as few as possible. Returns the new order."""
        order = np.arange(np.count_nonzero(wanted))
        holes = np.flatnonzero(~wanted[: len(order)])
        order[holes] = len(order) + np.flatnonzero(wanted[len(order) :])
        for hole in holes:
            self.terms[hole] = self.terms[order[hole]]
        self.terms, self.counts = self.terms[: len(order)], self.counts[order]
        return order

    def step(self, moments: Array) -> tuple[Array, Array]:
        """One EM step: the new (B, T, K, F) moments, and the old ones' mean log-likelihood."""
        return self.step_from(*gaussian.proper(moments, self.floor))

    def step_from(self, floored: Array, coefficients: Array) -> tuple[Array, Array]:
        """The same, from moments with the floor and their Gaussian coefficients."""
        updated, likelihood = np.empty(floored.shape), np.empty(floored.shape[:2])
        for part, odds, peak, products in self.scored(floored, coefficients):
            total = odds.sum(axis=2, keepdims=True)
            odds *= self.counts[part] / total
            weights = self.component.latent_weights(odds, products, len(self.floor))
            updated[part] = self.sums(weights, part)
            if self.component.freedom:
                # The scatter is divided by the weights, which converges sooner (Kent et al. 1994).
                updated[part] *= odds.sum(axis=3, keepdims=True) / updated[part, ..., :1]
            peak += np.log(total, out=total)
            peak *= self.counts[part]
            likelihood[part] = peak.sum(axis=(2, 3))
        pixels = updated[..., 0].sum(axis=2)
        return updated / pixels[..., None, None], likelihood / pixels

    def scored(self, floored: Array, coefficients: Array) -> Iterator[Scored]:
        """The E-step, a few samples at a time, for (B, T, K, F) moments and coefficients."""
        batch, tries, components, _ = floored.shape
        dtype, features = self.terms.dtype, len(self.floor)
        rows = np.zeros((batch, 1, tries * components, self.terms.shape[2]), dtype)
        unpadded, offsets = self.component.rows(floored, coefficients)
        rows[:, 0, :, : self._term_count] = unpadded.reshape(batch, tries * components, -1)
        shape = (tries, components, self.counts.shape[-1])
        group = min(batch, max(1, _SCORES_PER_CALL // math.prod(shape)))
        buffer = np.empty((group, *shape), dtype)
        for part in spans(batch, group):
            checkpoint()
            products = buffer[: part.stop - part.start]
            product(rows[part], self.terms[part], self._in_blocks(products))
            scores = self.component.scores(products, offsets[part].astype(dtype), features)
            peak = subtract_peak(scores, axis=2)
            yield Scored(part, np.exp(scores, out=scores), peak, products)

    def sums(self, memberships: Array, part: slice = slice(None)) -> Array:
        """The M-step: the (B, T, K, F) sums of the terms, by (B, T, K, padded N) memberships."""
        per_block = inner_products(self._in_blocks(memberships), self.terms[part])
        total = per_block.sum(axis=1, dtype=np.float64)[..., : self._term_count]
        return total.reshape(*memberships.shape[:3], -1)

    def _in_blocks(self, scores: Array) -> Array:
        _, blocks, _, width = self.terms.shape
        return scores.reshape(len(scores), -1, blocks, width).swapaxes(1, 2)
