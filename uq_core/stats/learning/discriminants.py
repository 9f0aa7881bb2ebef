"""A Student-t distribution for each class, as an ensemble.

From a few polygons a network learns where the classes part, but not how tight each one is. A
distribution for each class knows that water is narrow and a town is wide.

Shapes: D features, K classes, S members, n pixels.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...arrays import Array, lazy, require_shape
from ...errors import require
from ...parameters.limits import MOST_CATEGORIES, MOST_DRAWS, MOST_FEATURES
from ...runtime.workers import checkpoint
from ..ensemble import Ensemble
from ..products import product
from .blocks import in_blocks
from .examples import Examples

DEGREES_OF_FREEDOM = 4

# A class's scatter is drawn towards that of all classes as if by this many pixels a feature.
_POOLED_PIXELS_PER_FEATURE = 0.5
# The share of the scatter within and between all classes that is added to each class's.
_RIDGE = 0.01
_EM_STEPS = 6


@dataclass(frozen=True, eq=False)
class Discriminants(Ensemble):
    """Member s scores class k as offsets[k] - power * log(1 + |whiteners[k] x - shifts[k, s]|²).

    Attributes:
        whiteners: (K, D, D + 1), with the class's centre in the last column.
        shifts: (K, S, D) how far each member moves that centre.
    """

    whiteners: Array
    shifts: Array
    offsets: Array
    power: float

    def __post_init__(self) -> None:
        require_shape("class centres", self.shifts, None, None, None)
        require_shape(
            "class shapes", self.whiteners, self.outputs, self.features, self.features + 1
        )
        require_shape("class offsets", self.offsets, self.outputs)
        require(
            2 <= self.outputs <= MOST_CATEGORIES
            and self.size <= MOST_DRAWS
            and self.features <= MOST_FEATURES
            and 0 < self.power < math.inf,
            "The discriminants are beyond the limits.",
        )

    @property
    def size(self) -> int:
        return int(self.shifts.shape[1])

    @property
    def features(self) -> int:
        return int(self.shifts.shape[2])

    @property
    def outputs(self) -> int:
        return len(self.shifts)

    def members(self, chosen: slice | Array) -> Discriminants:
        return replace(self, shifts=self.shifts[:, chosen])

    def tempered(self, gain: float, log_priors: Array) -> Discriminants:
        return replace(self, offsets=gain * self.offsets + log_priors, power=gain * self.power)

    @lazy
    def _rows(self) -> Array:
        """(K × (D + S), D + 1): 1 + |z - m|² is |z|² plus a term that is linear in the pixel."""
        shifts = self.shifts.astype(np.float64)
        linear = -2 * np.einsum("ksd,kde->kse", shifts, self.whiteners)
        linear[..., -1] += 1 + np.square(shifts).sum(axis=2)
        rows = np.concatenate([self.whiteners, linear], axis=1)
        return rows.reshape(-1, self.features + 1).astype(np.float32)

    def draw(self, pixels: Array) -> Array:
        scores = np.empty((self.outputs, self.size, pixels.shape[1]), np.float32)
        for block, held, columns in in_blocks(pixels):
            terms = product(self._rows, block).reshape(self.outputs, self.features + self.size, -1)
            whitened, linear = terms[:, : self.features], terms[:, self.features :]
            squares = np.einsum("kdn,kdn->kn", whitened, whitened)
            np.add(linear[..., columns], squares[:, None, columns], out=scores[..., held])
        # Rounding may leave less than 1 where a member moves a very narrow class.
        np.log(np.maximum(scores, np.ones(pixels.shape[1], np.float32), out=scores), out=scores)
        scores *= np.float32(-self.power)
        scores += self.offsets.astype(np.float32)[:, None, None]
        return scores


def fit_discriminants(examples: Examples, kept: Array, floor: Array, draws: Array) -> Discriminants:
    """Log-densities, up to one constant, of the classes of the (n,) kept examples.

    Args:
        floor: (D,) the least variance of a feature within a class.
        draws: (S, groups) how much each member makes of each group when it finds the centres.
    """
    from scipy.linalg import solve_triangular

    features, groups = examples.features.astype(np.float64), examples.group_numbers
    dimensions = len(features)
    # A group's pixels are near copies, so it counts by the root of their number.
    weights = 1 / np.sqrt(np.bincount(groups)[groups])
    members = [np.flatnonzero(kept & (examples.strata == k)) for k in range(len(examples.absent))]
    # A class with no examples gets the distribution of all, and is ruled out by its prior.
    members = [own if len(own) else np.flatnonzero(kept) for own in members]
    shapes = [fit_student(features[:, own], weights[own], floor) for own in members]
    pooled = np.mean([shape.scatter for shape in shapes], axis=0)
    between = np.cov([shape.centre for shape in shapes], rowvar=False, bias=True)
    least = _RIDGE * (pooled + between) + np.diag(floor)
    borrowed = _POOLED_PIXELS_PER_FEATURE * (dimensions + 2)
    # One step of EM moves a Student-t centre only part of the way, by a known share.
    to_convergence = 1 + 2 / (DEGREES_OF_FREEDOM + dimensions)
    whiteners, shifts = [], []
    for own, (centre, scatter, shares) in zip(members, shapes):
        scatter = (len(own) * scatter + borrowed * pooled) / (len(own) + borrowed) + least
        root = np.linalg.cholesky(DEGREES_OF_FREEDOM * scatter)
        whitener = solve_triangular(root, np.eye(dimensions), lower=True)
        whiteners.append(np.column_stack([whitener, -whitener @ centre]))
        centres = [features[:, own] @ _shares(shares * one[groups[own]]) for one in draws]
        shifts.append(to_convergence * (np.array(centres) - centre) @ whitener.T)
    return Discriminants(
        np.array(whiteners, np.float32),
        np.array(shifts, np.float32),
        np.array([np.log(np.diag(whitener)).sum() for whitener in whiteners]),
        (DEGREES_OF_FREEDOM + dimensions) / 2,
    )


def _shares(weights: Array) -> Array:
    return weights / weights.sum()


class Student(NamedTuple):
    centre: Array  # (D,)
    scatter: Array  # (D, D)
    shares: Array  # (n,) of each example in them; next to none for a hot pixel


def fit_student(features: Array, weights: Array, floor: Array) -> Student:
    """By a few steps of EM, from the weighted mean and covariance of (D, n) features."""
    trust = np.ones(len(weights))
    for _ in range(_EM_STEPS):
        checkpoint()
        shares = _shares(weights * trust)
        centre = features @ shares
        centred = features - centre[:, None]
        scatter = product(centred * shares, centred.T)
        squares = (centred * product(np.linalg.inv(scatter + np.diag(floor)), centred)).sum(axis=0)
        trust = 1 / (DEGREES_OF_FREEDOM + squares)
    return Student(centre, scatter, shares)
