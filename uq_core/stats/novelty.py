"""How unlike the training pixels a pixel is. Probabilities cannot say: they always sum to 1."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Stream, lazy, random_stream, require_shape, spans
from ..errors import require
from .draws import Members
from .mixtures import gaussian
from .mixtures.ensemble import MixtureEnsemble
from .products import product

#: A pixel is novel above this.
NOVEL = 0.999
#: Novelty is a rank, so ordinary pixels have every value below this.
ORDINARY = 0.99
#: A scene is unlike the fitted one from this novel share up. The fitted one has at most 2%.
MUCH_NOVELTY = 0.03

# The mean density settles long before the probabilities do.
_MEMBERS = 32
_LEVELS = 2001
_GENERATED_PIXELS = 30_000
# Real covers have longer tails than Gaussians. At most this many times the generated share of the
# fitted pixels is let below any level.
_MOST_EXCESS = 20
# In nats: more than float32 can get a log-density wrong.
_ROUNDING = 0.5
_PIXELS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Novelty:
    """Gaussians, and evenly spaced quantiles of their log-density over what they generate."""

    density: MixtureEnsemble
    levels: Array

    def __post_init__(self) -> None:
        require(self.density.freedom is None, "The density is not of Gaussians.")
        require_shape("novelty levels", self.levels, None)
        require((self.levels[1:] >= self.levels[:-1]).all(), "The novelty levels are out of order.")

    def __call__(self, pixels: Array, allowance: Array | None = None) -> Array:
        """(n,) the share of the generated pixels whose density is higher.

        The (n,) allowance is added to the pixels' log-density.
        """
        shares = np.linspace(1, 0, len(self.levels))
        found = self.density.log_density(pixels)
        return np.interp(found if allowance is None else found + allowance, self.levels, shares)

    def without_ranks(self) -> Novelty:
        """The same, but 0 for all ordinary pixels, as the lowest ranks mark the fitted ones."""
        ordinary = self.levels[round((1 - ORDINARY) * (len(self.levels) - 1))]
        return replace(self, levels=np.minimum(self.levels, ordinary))

    def is_novel(self, pixels: Array, allowance: Array | None = None) -> Array:
        """(n,) whether the novelty is above NOVEL. A bound clears most pixels at little cost."""
        threshold = self.levels[math.ceil((1 - NOVEL) * (len(self.levels) - 1) - 1e-9)]
        doubtful = np.flatnonzero(self._least_log_density(pixels) <= threshold + _ROUNDING)
        novel = np.zeros(pixels.shape[1], bool)
        allowance = None if allowance is None else allowance[doubtful]
        novel[doubtful] = self(pixels.take(doubtful, axis=1), allowance) > NOVEL
        return novel

    def _least_log_density(self, pixels: Array) -> Array:
        """(n,) a lower bound, but for rounding."""
        bound = np.empty(pixels.shape[1], np.float32)
        for part in spans(len(bound), _PIXELS_AT_ONCE):
            terms = gaussian.quadratic_terms(pixels[:, part].astype(np.float32, copy=False))
            np.max(product(self._bounding_rows, terms), axis=0, out=bound[part])
        return bound

    @lazy
    def _bounding_rows(self) -> Array:
        """Each category's mean score (Jensen's inequality), and the first member's share of it.

        The mean is close where the members agree, and the share serves where they do not.
        """
        coefficients, _ = gaussian.log_density_coefficients(self.density.moments)
        first = coefficients[0].copy()
        first[:, 0] -= math.log(self.density.size)
        return np.concatenate([coefficients.mean(axis=0), first]).astype(np.float32)


def as_gaussians(mixtures: MixtureEnsemble, pixels: Array, floor: Array) -> MixtureEnsemble:
    """For t components, Gaussians fitted to their share of the (D, n) pixels.

    A t's tails are so long that it would find nothing novel.
    """
    if mixtures.freedom is None:
        return mixtures
    density = mixtures.members(slice(_MEMBERS))
    sums = np.zeros(density.moments.shape)
    for part in spans(pixels.shape[1], _PIXELS_AT_ONCE // 4):
        memberships = Members(density).probabilities(pixels[:, part]).swapaxes(0, 1)
        terms = gaussian.quadratic_terms(pixels[:, part].astype(np.float64))
        sums += product(memberships, terms.T)
    return MixtureEnsemble(gaussian.proper(sums / pixels.shape[1], floor)[0])


def fit_novelty(mixtures: MixtureEnsemble, pixels: Array, folds: Sequence[Array] = ()) -> Novelty:
    """Judges by what the mixtures generate: the (D, n) fitted pixels may hold a rare cover too.

    `folds` are the places of the pixels that each member has not seen.
    """
    density = mixtures.members(slice(_MEMBERS))
    found = [
        density.members(slice(member, member + 1)).log_density(pixels[:, fold])
        for member, fold in enumerate(folds)
        if len(fold)
    ] or [density.log_density(pixels)]
    generated = _generate(density)
    shares = np.linspace(0, 1, _LEVELS)
    levels = np.minimum(
        _quantiles(density.log_density(generated), shares),
        _quantiles(np.concatenate(found), np.minimum(_MOST_EXCESS * shares, 1)),
    )
    return Novelty(density, np.maximum.accumulate(levels))


def _generate(density: MixtureEnsemble) -> Array:
    """(D, n) pixels from the members' mean density."""
    stream = random_stream(0, Stream.NOVELTY_PIXELS)
    weights, means, covariances = gaussian.from_moments(np.concatenate(density.moments))
    counts = stream.multinomial(_GENERATED_PIXELS, weights / weights.sum())
    parts = [
        mean[:, None] + root @ stream.standard_normal((density.features, count))
        for mean, root, count in zip(means, gaussian.square_roots(covariances), counts)
    ]
    return np.concatenate(parts, axis=1).astype(np.float32)


def _quantiles(values: Array, shares: Array) -> Array:
    return np.interp(shares, np.linspace(0, 1, len(values)), np.sort(values))
