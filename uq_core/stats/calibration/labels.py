"""Labelled pixels as calibration takes them, and how much evidence each one is."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Array, lazy


@dataclass(frozen=True, eq=False)
class ClassLabels:
    """Pixels of known class.

    Attributes:
        features: (D, n), NaN where a sensor lacks the pixel.
        classes: (n,) from 0 to `count` - 1. A class may have no pixel.
        groups: (n,) the polygon, point or block of each pixel, numbered from 0.
        weights: (n,) how much ground each stands for.
        floor: (D,) the least variance of a feature within a class.
        is_chosen: whether someone chose the places. Then the labels hold no edges, and their
            number says nothing of how common a class is.
    """

    features: Array
    classes: Array
    count: int
    groups: Array
    weights: Array
    floor: Array
    is_chosen: bool

    @property
    def group_count(self) -> int:
        return int(self.groups.max()) + 1

    def of_features(self, part: slice) -> ClassLabels:
        return replace(self, features=self.features[part], floor=self.floor[part])

    @lazy
    def counts(self) -> Array:
        """(n,) how many labels each pixel is. A chosen area is one, whatever its size."""
        if self.is_chosen:
            return 1 / np.bincount(self.groups)[self.groups]
        return self.weights / self.weights.mean()

    def evidence(self, prior: Array) -> Array:
        """(n,) how many independent labels each pixel is, with the classes at these shares."""
        if not self.is_chosen:
            # The pixels of one class in one group are near copies.
            independent = len(np.unique(self.groups * self.count + self.classes))
            return self.counts * (independent / len(self.classes))
        drawn = np.bincount(self.classes, self.counts, self.count) / self.counts.sum()
        return self.counts * prior[self.classes] / drawn[self.classes]
