"""Subsets of the examples that respect their groups and their rare classes."""

from __future__ import annotations

import numpy as np

from ...arrays import Array, ranks_within
from .examples import Examples


def spread_subset(examples: Examples, most: int, stream: np.random.Generator) -> Array:
    """At most `most` indices, in an order whose every beginning is a fair subset too.

    Classes take turns in proportion to their weight, and within a class the groups take turns,
    since a pixel from a new polygon says more than another from the same.
    """
    turn_in_group = ranks_within(examples.groups, stream.random(examples.count))
    turn = ranks_within(examples.strata, turn_in_group + stream.random(examples.count))
    class_weight = np.bincount(examples.strata, examples.weights)
    return np.argsort(turn / class_weight[examples.strata], kind="stable")[:most]
