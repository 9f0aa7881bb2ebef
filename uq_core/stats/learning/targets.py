"""What a quantity's labels say before any learning: its bounds, and which of them are wild."""

from __future__ import annotations

import numpy as np

from ...arrays import Array
from ..predictive import Bounds

# A value is a bound if this share of the labels, from this many plots, lie on it.
_PILE_SHARE, _PILE_PLOTS = 0.02, 3
# Lidar's ground lies a little either side of 0: a crowd of labels in the lowest part of the range.
_CROWD_SHARE, _CROWD_WIDTH = 0.1, 0.02
_WHOLES = (1.0, 100.0)
_USUAL = 0.98
_WILD_REACH = 2.0
_ALIKE, _SUPPORTERS = 12, 3


def bounds_of(values: Array, groups: Array) -> Bounds:
    """A pile of labels at either end is a bound. So is 0 if none is below it, and a full cover."""
    least, most = float(values.min()), float(values.max())
    if least == most:
        return Bounds()

    def is_pile(value: float) -> bool:
        on_it = values == value
        return bool(on_it.mean() > _PILE_SHARE and len(np.unique(groups[on_it])) >= _PILE_PLOTS)

    is_crowd = np.mean(values < least + _CROWD_WIDTH * (most - least)) > _CROWD_SHARE
    floor = 0.0 if least >= 0 else None
    if is_pile(least) or (least < 0 and is_crowd):
        floor = least
    is_full = most in _WHOLES and least >= 0
    return Bounds(floor, most if is_pile(most) or is_full else None)


def wild_labels(features: Array, values: Array, groups: Array) -> Array:
    """(n,) whether a label lies far beyond both the usual ones and those of the pixels most alike.

    A few tall trees on a bare plain vouch for each other. A lidar shot off a cloud looks like any
    other pixel, and has nothing to vouch for it.
    """
    wild = np.zeros(len(values), bool)
    for signed in (values.astype(np.float64), -values.astype(np.float64)):
        heights = signed - np.quantile(signed, 1 - _USUAL)
        if not (heights > 0).any():
            continue
        # Without a pile at the far end, which says nothing of how high the rest go.
        usual = np.quantile(heights[heights > 0], _USUAL)
        for suspect in np.flatnonzero(heights > _WILD_REACH * usual):
            others = np.flatnonzero(groups != groups[suspect])
            distances = np.square(features[:, others] - features[:, [suspect]]).sum(axis=0)
            alike = heights[others[np.argsort(distances)[:_ALIKE]]]
            wild[suspect] = np.sum(_WILD_REACH * alike >= heights[suspect]) < _SUPPORTERS
    return wild
