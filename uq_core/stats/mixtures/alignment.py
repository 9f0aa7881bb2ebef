"""Gives a category the same number in every replicate.

EM numbers its components arbitrarily. Averaged as they come, every pixel looks undecided.

Shapes: D features, K categories, S replicates, n probe pixels. An *order* lists, for each aligned
category, the replicate's own number for it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...runtime.workers import checkpoint
from ..draws import Members
from ..ensemble import subtract_peak
from ..products import product
from .em import Fits
from .ensemble import MixtureEnsemble

# Products of fainter memberships would be denormal numbers, which are slow.
_FAINTEST_SCORE = -20.0
_ROUNDS = 4


class Reference(NamedTuple):
    """What the categories are: the consensus of some mixtures, from dark to bright."""

    pixels: Array  # (D, n)
    memberships: Array  # (K, n)
    freedom: float | None

    @classmethod
    def of(cls, mixtures: MixtureEnsemble, pixels: Array, brightness: Array) -> Reference:
        """Matching and averaging in turn has many optima, so it starts from every mixture."""
        size, _, categories = mixtures.shape
        rows = _memberships(mixtures, pixels)[0].reshape(categories * size, -1)
        gram = product(rows, rows.T).reshape(-1, categories, size).swapaxes(1, 2)

        def consensus_from(member: int) -> tuple[float, Array]:
            """Its sharpness, and the (S, K) rows that it averages."""
            checkpoint()
            chosen = np.arange(categories)[None] * size + member
            for _ in range(_ROUNDS):
                overlaps = gram[chosen].mean(axis=0).swapaxes(0, 1)
                chosen = best_orders(overlaps) * size + np.arange(size)[:, None]
            return gram[chosen[:, None], np.arange(size)[:, None], chosen // size].sum(), chosen

        _, chosen = max(map(consensus_from, range(size)), key=lambda found: found[0])
        memberships = np.array([rows[own].mean(axis=0) for own in chosen.T])
        order = np.argsort(memberships @ brightness / memberships.sum(axis=1), kind="stable")
        return cls(pixels, memberships[order], mixtures.freedom)

    def match(self, fits: Fits) -> Fits:
        """The fits with their categories in our order, and their likelihood on our pixels."""
        mixtures = MixtureEnsemble(fits.moments, self.freedom)
        memberships, log_likelihoods = _memberships(mixtures, self.pixels)
        overlaps = product(memberships, self.memberships.T)
        orders = best_orders(overlaps.transpose(1, 2, 0))
        return Fits(mixtures.relabelled(orders).moments, log_likelihoods, fits.converged)


def _memberships(mixtures: MixtureEnsemble, pixels: Array) -> tuple[Array, Array]:
    """(K, S, n), and (S,) mean log-likelihoods."""
    scores = mixtures.draw(pixels)
    peak = subtract_peak(scores, axis=0, lowest=_FAINTEST_SCORE)[0]
    total = np.exp(scores, out=scores).sum(axis=0)
    scores /= total
    return scores, (peak + np.log(total)).mean(axis=1, dtype=np.float64)


def best_orders(overlaps: Array) -> Array:
    """(S, K) orders with the most overlap, given (S, aligned K, own K)."""
    from scipy.optimize import linear_sum_assignment

    return np.array([linear_sum_assignment(one, maximize=True)[1] for one in overlaps])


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
