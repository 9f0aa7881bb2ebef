"""Gives a category the same number in every replicate.

EM numbers its components arbitrarily. Averaged as they come, every pixel looks undecided.

Shapes: D features, K categories, S replicates, n probe pixels, R axes. An *order* lists, for each
aligned category, the replicate's own number for it.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Array, spans
from ...runtime.workers import checkpoint
from ..draws import Members
from ..ensemble import subtract_peak
from ..products import product
from .ensemble import MixtureEnsemble

# Products of fainter memberships would be denormal numbers, which are slow.
_FAINTEST_SCORE = -20.0
_MOST_AXES = 128
_AXIS_REPLICATES = 20
_LEAST_EIGENVALUE = 1e-4
_CONSENSUS_COMPONENTS = 10_000
# Inverse temperatures, for each category. Much lower, and the consensus forgets its start.
_COOLING = np.geomspace(2.2, 4, 10)
_SINKHORN_STEPS = 8
_MOST_ROUNDS = 20


class Sketches(NamedTuple):
    """All that is needed to compare replicates."""

    footprints: Array  # (S, K, R)
    brightness: Array  # (S, K)
    log_likelihood: Array  # (S,), per pixel


class SketchBasis(NamedTuple):
    """The pixels on which replicates are compared.

    Near ties between matchings take many pixels to decide. But all replicates' memberships lie
    close to the span of a few replicates', so they are held as coordinates in that.
    """

    pixels: Array  # (D, n)
    brightness: Array  # (n,)
    axes: Array  # (R, n), orthonormal

    @classmethod
    def spanned_by(cls, mixtures: MixtureEnsemble, pixels: Array, brightness: Array) -> SketchBasis:
        few = mixtures.members(slice(min(_AXIS_REPLICATES, _MOST_AXES // mixtures.outputs)))
        rows = footprints(Members(few).probabilities(pixels)).reshape(-1, len(brightness))
        values, vectors = np.linalg.eigh(product(rows, rows.T))
        kept = values > _LEAST_EIGENVALUE * values[-1]
        axes = product((vectors[:, kept] / np.sqrt(values[kept])).T, rows)
        return cls(pixels, brightness, axes)

    def sketches(self, mixtures: MixtureEnsemble) -> Sketches:
        count = len(self.brightness)
        weights = np.vstack([self.axes, self.brightness, np.ones(count)]).astype(np.float32)
        sums = np.zeros((mixtures.outputs * mixtures.size, len(weights)), np.float32)
        squares, likelihood = np.ones(len(sums), np.float32), np.zeros(mixtures.size)
        for part in spans(count, mixtures.chunk_width):
            checkpoint()
            scores = mixtures.draw(self.pixels[:, part])
            peak = subtract_peak(scores, axis=0, lowest=_FAINTEST_SCORE)[0]
            total = np.exp(scores, out=scores).sum(axis=0)
            likelihood += (peak + np.log(total)).sum(axis=1, dtype=np.float64)
            memberships = np.divide(scores, total, out=scores).reshape(len(sums), -1)
            sums += product(memberships, weights[:, part].T)
            squares += np.einsum("cn,cn->c", memberships, memberships)
        sums = (sums / np.sqrt(squares)[:, None]).reshape(mixtures.outputs, mixtures.size, -1)
        sums = sums.swapaxes(0, 1)
        return Sketches(sums[..., :-2], sums[..., -2] / sums[..., -1], likelihood / count)


def footprints(memberships: Array) -> Array:
    """(..., n) memberships scaled to unit length, so that their overlap is a cosine.

    Unscaled, the largest categories decide every match, and rival consensuses come so close
    that the seed picks between them.
    """
    scaled = np.maximum(memberships, math.exp(_FAINTEST_SCORE), order="C")
    scaled /= np.sqrt(1 + np.einsum("...n,...n->...", scaled, scaled))[..., None]
    return scaled


def aligning_orders(sketches: Sketches) -> Array:
    """(S, K) orders with which the replicates overlap their consensus as far as they can.

    Matching and averaging in turn has many optima, often tied, among which a random start would
    let the seed pick. So it starts from each replicate's order of brightness, and its matches
    begin soft and harden slowly (softassign: Gold and Rangarajan 1996).
    """
    categories = sketches.brightness.shape[1]
    some = slice(_CONSENSUS_COMPONENTS // categories)
    memberships = sketches.footprints[some]
    consensus = in_order(memberships, sketches.brightness[some].argsort(axis=1)).mean(axis=0)
    for coldness in (categories * _COOLING).tolist():
        matches = _soft_matches(coldness * _overlaps(consensus, memberships))
        consensus = np.einsum("sok,sor->kr", matches, memberships) / len(matches)
    for _ in range(_MOST_ROUNDS):
        previous = consensus
        consensus = in_order(memberships, best_orders(consensus, memberships)).mean(axis=0)
        if np.array_equal(consensus, previous):
            break
    return best_orders(consensus, sketches.footprints)


def in_order(memberships: Array, orders: Array) -> Array:
    return np.take_along_axis(memberships, orders[..., None], axis=1)


def best_orders(consensus: Array, memberships: Array) -> Array:
    """(S, K) orders that best overlap (S, K, n) memberships with the (K, n) consensus."""
    from scipy.optimize import linear_sum_assignment

    overlaps = _overlaps(consensus, memberships)
    return np.array([linear_sum_assignment(one.T, maximize=True)[1] for one in overlaps])


def _overlaps(consensus: Array, memberships: Array) -> Array:
    """(S, K, K): each replicate's own categories, by those of the consensus."""
    checkpoint()
    flat = memberships.reshape(-1, memberships.shape[-1])
    return product(flat, consensus.T).reshape(len(memberships), -1, len(consensus))


def _soft_matches(scores: Array) -> Array:
    """exp(scores), scaled until each matrix's rows and columns add up to about 1."""
    # The floor keeps the products from becoming denormal numbers, which are slow.
    matches = np.exp(np.maximum(scores - scores.max(axis=2, keepdims=True), -25))
    for _ in range(_SINKHORN_STEPS):
        matches /= matches.sum(axis=1, keepdims=True)
        matches /= matches.sum(axis=2, keepdims=True)
    return matches


def overlap(first: Array, second: Array, categories: int) -> Array:
    """(K,) for each category, the share of the pixels in it on either map that are on both."""
    first, second = (labels.ravel() for labels in np.broadcast_arrays(first, second))
    both = np.bincount(first[first == second], minlength=categories)
    either = np.bincount(first, minlength=categories) + np.bincount(second, minlength=categories)
    return both / np.maximum(either - both, 1)


def stability(members: Members, probe: Array) -> Array:
    """(K,) each category's overlap between the members' own maps and the consensus map."""

    def choices(draws: Array) -> list[Array]:
        return [draws.argmax(axis=0).astype(np.int16), draws.mean(axis=1).argmax(axis=0)]

    votes, consensus = members.reduce(choices, probe)
    return overlap(votes, consensus, members.categories)
