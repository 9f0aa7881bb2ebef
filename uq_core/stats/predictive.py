"""The predictive distribution of a quantity: a mixture of Gaussians, censored at its bounds.

Whatever a Gaussian puts beyond a bound lies on that bound, as in a Tobit model. So bare ground is
a point mass at a height of 0, and no prediction is impossible.

Shapes: J components of each of S members, n pixels.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array, lazy
from ..errors import require
from .ensemble import log_total
from .recalibration import Recalibration

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2

# In standard deviations. Nothing lies further out, and exp would underflow there, which is slow.
_REACH = 7.0
# Abramowitz and Stegun's formula 26.2.17 for the normal tail, good to 8e-8.
_TAIL_SCALE = 0.2316419
_TAIL_TERMS = (1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530)
# A quantile is found once the log-odds of its probability are this near, or one short step less so.
_NEAR, _ONE_STEP_AWAY = 0.003, 0.1
_MOST_STEPS = 40
_WORTH_DROPPING = 0.25
# float32 tells no rarer level from 1.
_RAREST = 1e-6
_CRPS_LEVELS = 20
_TINY = 1e-30


@dataclass(frozen=True)
class Bounds:
    """The least and the greatest value that a quantity can have, where it has them."""

    floor: float | None = None
    ceiling: float | None = None

    def __post_init__(self) -> None:
        require(self.low < self.high, "The quantity's floor is not below its ceiling.")

    @property
    def low(self) -> float:
        """The floor, rounded as the draws are, so that a value on it is still on it."""
        return -math.inf if self.floor is None else float(np.float32(self.floor))

    @property
    def high(self) -> float:
        return math.inf if self.ceiling is None else float(np.float32(self.ceiling))


class Moments(NamedTuple):
    """(n,) each. The two variances add up to the whole."""

    mean: Array
    aleatoric: Array  # the mean of the members' variances
    epistemic: Array  # the variance of the members' means

    @property
    def std(self) -> Array:
        return np.sqrt(self.aleatoric + self.epistemic)


class _Cut(NamedTuple):
    """(J, S, n) each: where a value lies in each Gaussian."""

    z: Array
    below: Array
    density: Array


@dataclass(frozen=True, eq=False)
class Predictive:
    """The distributions of n pixels.

    Attributes:
        weights, means, deviations: (J, S, n) float32 of the Gaussians, before they are censored.
            Each member's weights add up to 1.
        shares: (S,) the members' own weights.
        recalibration: corrects the probabilities and the quantiles. The moments stay the members'.
    """

    weights: Array
    means: Array
    deviations: Array
    shares: Array
    bounds: Bounds
    recalibration: Recalibration | None = None

    @classmethod
    def of(
        cls,
        draws: Array,
        bounds: Bounds,
        shares: Array | None = None,
        recalibration: Recalibration | None = None,
    ) -> Predictive:
        """Reads (C, S, n) draws: a mean and a variance, or J weights, J means and J variances."""
        draws, size = draws.astype(np.float32, copy=False), draws.shape[1]
        weights, means, variances = (
            (np.ones_like(draws[:1]), *np.split(draws, 2))
            if len(draws) == 2
            else np.split(draws, 3)
        )
        shares = np.full(size, 1 / size, np.float32) if shares is None else shares
        return cls(weights, means, np.sqrt(variances), shares, bounds, recalibration)

    @lazy
    def member_moments(self) -> Array:
        """(2, S, n) each member's mean and variance."""
        means, variances = self._censored_moments()
        mean = np.einsum("jsn,jsn->sn", self.weights, means)
        variances += np.square(means - mean)
        return np.stack([mean, np.einsum("jsn,jsn->sn", self.weights, variances)])

    @lazy
    def moments(self) -> Moments:
        means, variances = self.member_moments.astype(np.float64)
        shares = self.shares.astype(np.float64) / self.shares.sum(dtype=np.float64)
        mean = np.einsum("s,sn->n", shares, means)
        return Moments(
            np.clip(mean, self.bounds.low, self.bounds.high),
            np.einsum("s,sn->n", shares, variances),
            np.einsum("s,sn->n", shares, np.square(means - mean)),
        )

    @property
    def on_floor(self) -> Array:
        """(n,) the probability of the floor itself."""
        return self._recalibrated(self._mass(self._floor_cut))

    @property
    def on_ceiling(self) -> Array:
        return 1 - self._recalibrated(1 - self._mass(self._ceiling_cut))

    def cdf(self, values: Array | float) -> Array:
        """(n,) the probability of these values or less."""
        values = np.asarray(values, np.float32)
        below = self._recalibrated(self._mass(_cut((values - self.means) / self.deviations)))
        return np.where(values < self.bounds.low, 0, np.where(values >= self.bounds.high, 1, below))

    def ranks(self, values: Array) -> tuple[Array, Array]:
        """(n,) the probability of less than each value, and of no more. A point mass parts them."""
        top, values = self.cdf(values), values.astype(np.float32)
        bottom = np.where(values <= self.bounds.low, 0, top)
        return np.where(values == self.bounds.high, 1 - self.on_ceiling, bottom), top

    def log_density(self, values: Array) -> Array:
        """(n,) of these values before any recalibration. On a bound it is of the point mass."""
        from scipy.special import log_ndtr

        values = values.astype(np.float32)
        z = ((values - self.means) / self.deviations).astype(np.float64)
        terms = -np.square(z) / 2 - np.log(self.deviations) - LOG_ROOT_TWO_PI
        for side, on_bound in ((1, values <= self.bounds.low), (-1, values >= self.bounds.high)):
            terms[..., on_bound] = log_ndtr(side * z[..., on_bound])
        terms += np.log(self._joint_weights + _TINY)
        return log_total(terms.reshape(-1, len(values)))

    def quantile(self, level: float) -> Array:
        """(n,) the least value whose cdf reaches this level."""
        from scipy.special import ndtri

        levels = np.full(self.means.shape[-1], level, np.float32)
        if self.recalibration is not None:
            levels[:] = self.recalibration.raw_level(level, self.moments.mean)
        levels = np.clip(levels, _RAREST, 1 - _RAREST)
        is_low = self._mass(self._floor_cut) >= levels
        is_high = self._mass(self._ceiling_cut) >= 1 - levels
        mean, std = self.moments.mean, self.moments.std
        # Cantelli's inequality brackets the quantile, and a Gaussian's own is the first guess.
        odds = np.sqrt(levels / (1 - levels))
        marks = mean + std * np.stack([-1.01 / odds, ndtri(levels), 1.01 * odds])
        marks = np.clip(marks.astype(np.float32), self.bounds.low, self.bounds.high)
        found = _mixture_quantile(levels, marks, is_low | is_high, *self._gaussians)
        return np.where(is_low, self.bounds.low, np.where(is_high, self.bounds.high, found))

    def coverage(self, values: Array, level: float) -> Array:
        """(n,) 1 for a value in the central interval of this level, else 0.

        A value on a point mass counts by the share of that mass which the interval is meant to
        hold. Otherwise every interval of bare ground would be right, whatever its level.
        """
        bottom, top = self.ranks(values)
        ends = (1 - level) / 2, (1 + level) / 2
        held = (np.clip(top, *ends) - np.clip(bottom, *ends)) / np.maximum(top - bottom, _TINY)
        return np.where(top > bottom, held, (ends[0] <= top) & (top <= ends[1]))

    def crps(self, values: Array) -> Array:
        """(n,) the continuous ranked probability score, as twice the mean quantile loss."""
        total = np.zeros(len(values))
        for level in (np.arange(_CRPS_LEVELS) + 0.5) / _CRPS_LEVELS:
            excess = values - self.quantile(float(level))
            total += excess * (level - (excess < 0))
        return 2 * total / _CRPS_LEVELS

    @lazy
    def _joint_weights(self) -> Array:
        return self.weights * self.shares[:, None]

    @lazy
    def _gaussians(self) -> tuple[Array, Array]:
        """(3, J S, n) weights, means and precisions, and (n,) the least deviation."""
        gaussians = np.empty((3, *self.means.shape), np.float32)
        gaussians[0], gaussians[1] = self._joint_weights, self.means
        np.reciprocal(self.deviations, out=gaussians[2])
        return gaussians.reshape(3, -1, self.means.shape[-1]), self.deviations.min(axis=(0, 1))

    @lazy
    def _floor_cut(self) -> _Cut | None:
        if self.bounds.floor is None:
            return None
        return _cut((self.bounds.low - self.means) / self.deviations)

    @lazy
    def _ceiling_cut(self) -> _Cut | None:
        """The cut at the ceiling, mirrored so that it can be treated as a floor's is."""
        if self.bounds.ceiling is None:
            return None
        return _cut((self.means - self.bounds.high) / self.deviations)

    def _mass(self, cut: _Cut | None) -> Array:
        if cut is None:
            return np.zeros(self.means.shape[-1], np.float32)
        return np.einsum("jsn,jsn->n", self._joint_weights, cut.below)

    def _recalibrated(self, below: Array) -> Array:
        below = np.clip(below, 0, 1)
        if self.recalibration is None:
            return below
        return self.recalibration.level_of(below, self.moments.mean)

    def _censored_moments(self) -> tuple[Array, Array]:
        """(J, S, n) each Gaussian's mean and variance once it is censored."""
        variances = np.square(self.deviations)
        if self.bounds == Bounds():
            return self.means, variances
        # The first two moments of each censored Gaussian, in its own standard units.
        first, second = np.zeros_like(variances), np.ones_like(variances)
        for side, cut in ((np.add, self._floor_cut), (np.subtract, self._ceiling_cut)):
            if cut is not None:
                shortfall = cut.z * cut.below + cut.density
                side(first, shortfall, out=first)
                second += cut.z * shortfall - cut.below
        reach = _REACH * self.deviations
        means = np.minimum(
            np.maximum(self.means, self.bounds.low - reach), self.bounds.high + reach
        )
        means += self.deviations * first
        second -= np.square(first, out=first)
        variances *= np.abs(second, out=second)
        return means, variances


def is_mixture(outputs: int) -> bool:
    """Whether draws of so many numbers can be read as a `Predictive`."""
    return outputs == 2 or outputs % 3 == 0


def _cut(z: Array) -> _Cut:
    """The standard normal cdf and density, several times as fast as scipy's. Overwrites `z`."""
    np.clip(z, -_REACH, _REACH, out=z)
    density = np.square(z)
    density *= -0.5
    density -= LOG_ROOT_TWO_PI
    np.exp(density, out=density)
    t = np.abs(z)
    t += 1 / _TAIL_SCALE
    np.divide(1 / _TAIL_SCALE, t, out=t)
    tail = t * _TAIL_TERMS[0]
    for term in _TAIL_TERMS[1:]:
        tail += term
        tail *= t
    tail *= density
    tail -= z > 0
    return _Cut(z, np.abs(tail, out=tail), density)


def _mixture_quantile(
    levels: Array, marks: Array, settled: Array, gaussians: Array, narrowest: Array
) -> Array:
    """(n,) by Newton's method on the log-odds, from (3, n) lower ends, guesses and upper ends."""
    low, values, high = marks
    goal, stride, left = np.log(levels / (1 - levels)), high - low, np.arange(len(levels))
    found = values.copy()
    for _ in range(_MOST_STEPS):
        # Picking out the unsettled pixels takes a third as long as a step.
        if settled.mean() > _WORTH_DROPPING:
            kept = np.flatnonzero(~settled)
            if not len(kept):
                break
            state = left, values, low, high, stride, settled, gaussians
            left, values, low, high, stride, settled, gaussians = (
                one.take(kept, axis=-1) for one in state
            )
        weights, means, precisions = gaussians
        z = values - means
        cut = _cut(np.multiply(z, precisions, out=z))
        below = np.clip(np.einsum("mn,mn->n", weights, cut.below), _RAREST / 10, 1 - _RAREST / 10)
        density = np.einsum("mn,mn,mn->n", weights, precisions, cut.density)
        excess = np.log(below / (1 - below)) - goal[left]
        low, high = np.where(excess < 0, values, low), np.where(excess < 0, high, values)
        step = excess * below * (1 - below) / np.maximum(density, _TINY)
        # A step that is not short might leap into a spike.
        newton, is_short = values - step, np.abs(step) < narrowest[left] / 2
        is_near = np.abs(excess) < np.where(is_short, _ONE_STEP_AWAY, _NEAR)
        # Between two modes Newton's steps overshoot or circle, and halving takes over.
        is_safe = (low <= newton) & (newton <= high) & (np.abs(step) < stride)
        moved = np.where(is_safe | is_near, newton, (low + high) / 2)
        moved = np.where(settled | (is_near & ~is_short), values, moved)
        stride = 0.7 * np.abs(moved - values)
        found[left] = values = moved
        settled = settled | is_near | (stride == 0)
    return np.clip(found, *marks[::2])
