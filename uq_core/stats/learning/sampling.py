"""Folds and subsets of the examples that respect their groups and their rare classes."""

from __future__ import annotations

import numpy as np

from ...arrays import Array
from .examples import Examples

NEVER_HELD_OUT = -1


def deal_folds(examples: Examples, folds: int, stream: np.random.Generator) -> Array:
    """(n,) the fold in which each example is held out, the same throughout a group.

    Each class's groups are dealt round the folds. Those of a class that would still be missing
    from a fold's training, as one with a single polygon would, are NEVER_HELD_OUT.
    """
    strata = examples.strata
    _, groups = np.unique(examples.groups, return_inverse=True)
    count = groups.max() + 1
    rarity = np.bincount(strata).argsort(kind="stable").argsort()
    rarest = np.full(count, len(rarity))
    np.minimum.at(rarest, groups, rarity[strata])
    dealt = np.empty(count, np.int8)
    dealt[np.lexsort((stream.random(count), rarest))] = np.arange(count) % folds
    for stratum in np.unique(strata):
        own = groups[strata == stratum]
        if (dealt[own] == dealt[own[0]]).all():
            dealt[own] = NEVER_HELD_OUT
    return dealt[groups]


def spread_subset(examples: Examples, most: int, stream: np.random.Generator) -> Array:
    """At most `most` indices, in an order whose every beginning is a fair subset too.

    Classes take turns in proportion to their weight, and within a class the groups take turns,
    since a pixel from a new polygon says more than another from the same.
    """
    turn_in_group = _ranks_within(examples.groups, stream.random(examples.count))
    turn = _ranks_within(examples.strata, turn_in_group + stream.random(examples.count))
    class_weight = np.bincount(examples.strata, examples.weights)
    return np.argsort(turn / class_weight[examples.strata], kind="stable")[:most]


def _ranks_within(labels: Array, keys: Array) -> Array:
    """(n,) each key's rank among those with the same label."""
    order = np.lexsort((keys, labels))
    ordered = labels[order]
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered)
    return ranks
