"""Fits one mixture to each of S bootstrap resamples."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...arrays import Array, spans
from ...runtime.progress import Progress
from . import em, gaussian
from .components import GAUSSIAN, Component
from .resampling import Resampler
from .starts import best_starts, with_spares

# Threads wait for each other between short calls of numpy, so batches are as large as memory lets.
_LARGEST_BATCH = 100
_PIXELS_PER_BATCH = 400_000
_TERMS_PER_BATCH = 8_000_000


@dataclass(frozen=True)
class Family:
    """Maximum likelihood, which the other ways to fit extend. It must pickle."""

    component: Component = GAUSSIAN
    cost: int = 1  # how many times as long a fit takes as one by EM

    def require_available(self) -> None:
        """Refuse, before any reading, if a package is missing."""

    def finish(
        self, pixels: Array, starts: Array, floor: Array, stream: np.random.Generator
    ) -> em.Fits:
        """Fit from (B, K, F) starts to (B, D, N) pixels, and add the floor."""
        fits = em.fit(pixels, starts, floor, component=self.component)
        return fits._replace(moments=gaussian.proper(fits.moments, floor)[0])

    def lasting(self, weights: Array) -> Array:
        """The categories to keep, given their (K,) weights."""
        return np.arange(len(weights))


class Batch(NamedTuple):
    pixels: Array  # (B, D, N), in random order
    streams: Sequence[np.random.Generator]  # one for each sample


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """How each replicate is fitted. The fits are not aligned, and include the variances' floor."""

    family: Family
    categories: int
    starts: int
    floor: Array

    def fit(self, batch: Batch) -> em.Fits:
        shape = self.starts, with_spares(self.categories)
        chances = np.stack([stream.random(shape) for stream in batch.streams])
        starts = best_starts(
            batch.pixels, chances, self.categories, self.floor, self.family.component
        )
        return self.family.finish(batch.pixels, starts, self.floor, batch.streams[0])

    def fit_resamples(
        self,
        resample: Resampler,
        size: int,
        streams: Sequence[np.random.Generator],
        progress: Progress,
    ) -> em.Fits:
        """One for each stream, to a resample of `size` pixels."""
        pixels, terms = (
            size * self.family.cost,
            gaussian.term_count(len(self.floor)) + self.categories,
        )
        most = min(
            _LARGEST_BATCH, _PIXELS_PER_BATCH // pixels, _TERMS_PER_BATCH // (pixels * terms)
        )
        # An even number keeps workers busy to the end. It must not depend on how many there are,
        # as the batches decide the arithmetic, to the last bit.
        count = 2 * math.ceil(len(streams) / max(1, most) / 2)
        parts = [streams[part] for part in spans(len(streams), math.ceil(len(streams) / count))]
        batches = (Batch(np.stack([*map(resample, own)]), own) for own in parts)
        return em.Fits.joined(progress.map(self.fit, batches, len(parts)))
