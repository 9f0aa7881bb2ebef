"""Expectation-maximisation for a batch of Gaussian mixtures, each on pixels of its own.

Shapes: B samples of N pixels, T mixtures per sample, K components, D features, F terms.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...arrays import Array, spans
from ...runtime.workers import checkpoint
from ..scores import subtract_peak
from . import gaussian

TOLERANCE = 1e-5
MAX_STEPS = 1000

# On a dozen bands, float32 rounding moves the likelihood by about this much.
_FLOAT32_TOLERANCE = 1e-4
_SLOWEST = 0.9

# BLAS multiplies blocks this small in cache.
_BLOCK_PIXELS = 1024
# Scores per numpy call: enough that threads seldom wait for the GIL, few enough to stay in cache.
_SCORES_PER_CALL = 330_000


class Samples:
    """The quadratic terms of (B, D, N) pixels, laid out for EM steps."""

    def __init__(self, pixels: Array, floor: Array, dtype: DTypeLike) -> None:
        batch, features, self.size = pixels.shape
        blocks = math.ceil(self.size / _BLOCK_PIXELS)
        width = 16 * math.ceil(self.size / blocks / 16)
        padded = np.zeros((batch, features, blocks * width), dtype)
        padded[..., : self.size] = pixels
        self.terms = gaussian.quadratic_terms(
            padded.reshape(batch, features, blocks, width).swapaxes(1, 2)
        )
        # Padding pixels have no term at all, so that they add nothing to any moment.
        self.terms[:, :, 0] = (np.arange(blocks * width) < self.size).reshape(blocks, width)
        self.floor = floor

    def keep(self, wanted: Array) -> Array:
        """Drop the other samples, moving as few as possible. Returns the new order."""
        order = np.arange(np.count_nonzero(wanted))
        holes = np.flatnonzero(~wanted[: len(order)])
        order[holes] = len(order) + np.flatnonzero(wanted[len(order) :])
        for hole in holes:
            self.terms[hole] = self.terms[order[hole]]
        self.terms = self.terms[: len(order)]
        return order

    def moments(self, memberships: Array, part: slice = slice(None)) -> Array:
        """The M-step: (B, T, K, padded N) memberships -> (B, T, K, F)."""
        per_block = self._in_blocks(memberships) @ self.terms[part].swapaxes(2, 3)
        total = per_block.sum(axis=1, dtype=np.float64) / self.size
        return total.reshape(*memberships.shape[:3], -1)

    def step(self, moments: Array) -> tuple[Array, Array]:
        """One EM step: the new (B, T, K, F) moments, and the old ones' mean log-likelihood."""
        batch, tries, components, _ = moments.shape
        coefficients = self._coefficients(moments).reshape(batch, 1, tries * components, -1)
        shape = (tries, components, self.terms.shape[1] * self.terms.shape[3])
        group = min(batch, max(1, _SCORES_PER_CALL // math.prod(shape)))
        buffer = np.empty((group, *shape), self.terms.dtype)
        updated, likelihood = np.empty(moments.shape), np.empty((batch, tries))
        for part in spans(batch, group):
            checkpoint()
            scores = buffer[: part.stop - part.start]
            np.matmul(coefficients[part], self.terms[part], out=self._in_blocks(scores))
            peak = subtract_peak(scores, axis=2)
            np.exp(scores, out=scores)
            total = scores.sum(axis=2, keepdims=True)
            scores /= total
            updated[part] = self.moments(scores, part)
            peak += np.log(total, out=total)
            likelihood[part] = peak[:, :, 0, : self.size].sum(axis=-1)
        return updated, likelihood / self.size

    def _in_blocks(self, scores: Array) -> Array:
        _, blocks, _, width = self.terms.shape
        return scores.reshape(len(scores), -1, blocks, width).swapaxes(1, 2)

    def _coefficients(self, moments: Array) -> Array:
        floored = gaussian.with_floor(moments, self.floor)
        coefficients, sound = gaussian.log_density_coefficients(floored)
        if not sound.all():
            coefficients, _ = gaussian.log_density_coefficients(proper(moments, self.floor))
        return np.ascontiguousarray(coefficients, self.terms.dtype)


class Fits(NamedTuple):
    moments: Array  # (B, K, F), without the floor
    log_likelihood: Array  # (B,), per pixel
    converged: Array  # (B,)


def fit(pixels: Array, start: Array, floor: Array, tolerance: float = TOLERANCE) -> Fits:
    """Run (B, K, F) starts to convergence on (B, D, N) pixels.

    float32 covers most of the way at half the cost, but its noise can pass for convergence, so
    float64 always has the last word.
    """
    near = approach(pixels, start, floor)
    return converge(Samples(pixels, floor, np.float64), near, tolerance, MAX_STEPS)


def approach(pixels: Array, start: Array, floor: Array) -> Array:
    """(B, K, F) moments as near to convergence as float32 can tell."""
    samples = Samples(pixels, floor, np.float32)
    return converge(samples, start, _FLOAT32_TOLERANCE, MAX_STEPS // 10).moments


def proper(moments: Array, floor: Array) -> Array:
    """With the floor, which float32 rounding can outweigh in a collapsed, far-off component.

    Such a component loses its correlations.
    """
    floored = gaussian.with_floor(moments, floor)
    broken = ~gaussian.log_density_coefficients(floored)[1]
    weights, means, covariances = gaussian.from_moments(moments[broken])
    variances = np.abs(np.einsum("...ii->...i", covariances)) + floor
    floored[broken] = gaussian.to_moments(weights, means, variances[..., None] * np.eye(len(floor)))
    return floored


def converge(samples: Samples, start: Array, tolerance: float, max_steps: int) -> Fits:
    """EM until less than the tolerance is left to gain. Uses up the samples.

    Every third step starts from a point extrapolated along the two before it (SQUAREM; Varadhan
    and Roland 2008), and is discarded if that point is less likely.
    """
    fits = Fits(start.copy(), np.empty(len(start)), np.zeros(len(start), bool))
    active = np.arange(len(start))
    first = start[:, None]
    reach = np.full(len(start), 4.0)
    for _ in range(max(1, max_steps // 3)):
        second, before = samples.step(first)
        third, likelihood = samples.step(second)
        gain = np.abs(likelihood - before)[:, 0]
        if samples.terms.dtype == np.float64:
            # Where steps shrink slowly, much is still to come, and would pass for sampling spread.
            ratio = _length(third - second) / (_length(second - first) + 1e-300)
            gain /= 1 - np.minimum(ratio, _SLOWEST)
        settled = gain < tolerance
        fits.moments[active] = third[:, 0]
        fits.log_likelihood[active] = likelihood[:, 0]
        fits.converged[active] = settled
        if settled.all():
            break
        order = samples.keep(~settled)
        active, reach, likelihood = active[order], reach[order], likelihood[order]
        third = third[order]
        leap, length = _extrapolate(first[order], second[order], third, reach, samples.floor)
        landed, leap_likelihood = samples.step(leap)
        gained = (leap_likelihood >= likelihood)[:, 0]
        first = np.where(gained[:, None, None, None], landed, third)
        reach = np.where(gained, np.maximum(reach, 2 * length), np.maximum(2, length / 2))
    return fits


def _extrapolate(
    first: Array, second: Array, third: Array, reach: Array, floor: Array
) -> tuple[Array, Array]:
    """Where three successive iterates are heading, and the step length taken (1 is the third)."""
    change = second - first
    bend = third - second - change
    ratio = _length(change) / (_length(bend) + 1e-300)
    length = np.minimum(np.maximum(np.sqrt(ratio), 1), reach)
    step = length[:, None, None, None]
    leap = first + 2 * step * change + step**2 * bend
    _, sound = gaussian.log_density_coefficients(gaussian.with_floor(leap, floor / 2))
    usable = (sound & (leap[..., 0] > 0)).all(axis=(1, 2))
    return np.where(usable[:, None, None, None], leap, third), np.where(usable, length, 1.0)


def _length(moments: Array) -> Array:
    """(B,) squared."""
    return np.square(moments).sum(axis=(1, 2, 3))
