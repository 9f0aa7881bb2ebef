"""Which pixels a trusted map keeps, and how much of each class that is."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from ..mapping.source import Measures
from ..model.subject import Legend
from ..wording import percent


class Trusting:
    def __init__(self, legend: Legend, threshold: float) -> None:
        self._legend, self._threshold = legend, threshold
        self._area, self._kept = np.zeros((2, len(legend.codes)))
        self._doubtful = 0.0

    def add(self, measures: Measures, sizes: Array) -> Array:
        """Whether each of these pixels is kept, given their (n,) areas."""
        classes, sure = measures["category"], measures["confidence"] >= self._threshold
        kept = sure & ~measures["novel"]
        self._area += np.bincount(classes, sizes, len(self._area))
        self._kept += np.bincount(classes, np.where(kept, sizes, 0), len(self._area))
        self._doubtful += sizes.sum(where=~sure)
        return kept

    @property
    def kept_share(self) -> float:
        return float(self._kept.sum() / (self._area.sum() or 1))

    def findings(self) -> Iterator[str]:
        legend, doubtful = self._legend, self._doubtful / (self._area.sum() or 1)
        novel = max(0.0, round(1 - self.kept_share - doubtful, 10))
        unlike = (
            f", and another {percent(novel)} unlike the pixels that were fitted" if novel else ""
        )
        yield (
            f"Kept {percent(self.kept_share)} of the area. Dropped: {percent(doubtful)} whose "
            f"{legend.noun} has a probability below {self._threshold:.6g}{unlike}."
        )
        shares = [
            f"{name} {percent(kept / area)}"
            for name, kept, area in zip(legend.names, self._kept, self._area)
            if area
        ]
        yield f"Kept of each {legend.noun}: {', '.join(shares)}."
