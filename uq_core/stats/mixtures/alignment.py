"""Gives a category the same number in every replicate.

EM numbers its components arbitrarily. Averaged as they come, every pixel looks undecided.

Shapes: K categories, S replicates, n probe pixels. An *order* lists, for each aligned category,
the replicate's own number for it.
"""

from __future__ import annotations

import numpy as np

from ...arrays import Array, spans
from ...runtime.workers import checkpoint
from ..draws import Members
from ..products import product
from .ensemble import MixtureEnsemble

_CONSENSUS_REPLICATES = 200
# The work grows with these times the number of categories.
_CONSENSUS_COMPONENTS = 3000
# Inverse temperatures, for each category. Below 1, the categories of the consensus merge.
_COOLING = np.geomspace(1, 4, 40)
_SINKHORN_STEPS = 8
_MOST_ROUNDS = 20


def align(mixtures: MixtureEnsemble, probe: Array) -> MixtureEnsemble:
    """Relabel every replicate to overlap a consensus as far as it can on the (D, n) probe."""
    consensus = None
    orders = []
    at_once = min(_CONSENSUS_REPLICATES, _CONSENSUS_COMPONENTS // mixtures.outputs)
    for part in spans(mixtures.size, at_once):
        memberships = Members(mixtures.members(part)).probabilities(probe)
        memberships = footprints(memberships.swapaxes(0, 1))
        if consensus is None:
            consensus = annealed_consensus(memberships)
        orders.append(best_orders(consensus, memberships))
    return mixtures.relabelled(np.concatenate(orders))


def footprints(memberships: Array) -> Array:
    """(..., n) memberships scaled to unit length, so that their overlap is a cosine.

    Unscaled, the largest categories decide every match, and rival consensuses come so close
    that the seed picks between them.
    """
    # Products of the faintest memberships would be denormal numbers, which are slow.
    scaled = np.maximum(memberships, 1e-9, order="C")
    scaled /= np.sqrt(1 + np.einsum("...n,...n->...", scaled, scaled))[..., None]
    return scaled


def best_orders(consensus: Array, memberships: Array) -> Array:
    """(S, K) orders that best overlap (S, K, n) memberships with the (K, n) consensus."""
    from scipy.optimize import linear_sum_assignment

    overlaps = _overlaps(consensus, memberships)
    return np.array([linear_sum_assignment(one.T, maximize=True)[1] for one in overlaps])


def annealed_consensus(memberships: Array) -> Array:
    """(K, n) mean of aligned memberships.

    Matching and averaging in turn has many local optima, among which the seed would pick. So
    the matches begin soft and harden slowly (softassign: Gold and Rangarajan 1996).
    """
    categories = memberships.shape[1]
    consensus = memberships[0]
    for coldness in (categories * _COOLING).tolist():
        matches = _soft_matches(coldness * _overlaps(consensus, memberships))
        consensus = _matched_mean(matches, memberships)
    previous = None
    for _ in range(_MOST_ROUNDS):
        orders = best_orders(consensus, memberships)
        if previous is not None and np.array_equal(orders, previous):
            break
        matches = np.eye(categories, dtype=memberships.dtype)[orders].swapaxes(1, 2)
        consensus, previous = _matched_mean(matches, memberships), orders
    return consensus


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


def _matched_mean(matches: Array, memberships: Array) -> Array:
    replicates, categories, count = memberships.shape
    return product(matches.reshape(-1, categories).T, memberships.reshape(-1, count)) / replicates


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
