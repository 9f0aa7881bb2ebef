"""Fits one mixture to each of S bootstrap resamples."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Stream, random_stream
from ...parameters.settings import Settings
from ...runtime.progress import Progress
from . import em, gaussian
from .family import Family
from .starts import best_starts, with_spares

#: Draws one replicate's (D, N) pixels, in random order.
Resampler = Callable[[np.random.Generator], Array]

_LARGEST_BATCH = 200
_PIXELS_PER_BATCH = 400_000
_TERMS_PER_BATCH = 6_000_000


class _Batch(NamedTuple):
    pixels: Array  # (B, D, N)
    chances: Array  # (B, T, M), as `best_starts` takes them
    stream: np.random.Generator


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Fits to resamples of `size` pixels, with `floor` added to every variance."""

    resample: Resampler
    size: int
    floor: Array
    settings: Settings
    family: Family

    def fit(self, replicates: range, progress: Progress) -> em.Fits:
        """The unaligned fits with these numbers. Their moments include the floor."""
        task = partial(_fit, self.family, self.settings.categories, self.floor)
        batches = map(self._batch, self._partition(replicates))
        fits = progress.map(task, batches, len(replicates), lambda one: len(one.pixels))
        return em.Fits(*map(np.concatenate, zip(*fits)))

    def _batch(self, replicates: Array) -> _Batch:
        settings = self.settings
        seeded = settings.starts, with_spares(settings.categories)
        streams = [random_stream(settings.seed, Stream.REPLICATES, i) for i in replicates.tolist()]
        return _Batch(
            np.stack([self.resample(stream) for stream in streams]),
            np.stack([stream.random(seeded) for stream in streams]),
            streams[0],
        )

    def _partition(self, numbers: range) -> list[Array]:
        """Never by the number of workers: the batches decide the arithmetic, to the last bit."""
        replicates, pixels = len(numbers), self.size * self.family.cost
        terms = gaussian.term_count(len(self.floor)) + self.settings.categories
        most = min(
            _LARGEST_BATCH, _PIXELS_PER_BATCH // pixels, _TERMS_PER_BATCH // (pixels * terms)
        )
        # Enough of them, and an even number, to keep several workers busy to the end.
        count = 2 * math.ceil(replicates / max(1, most) / 2)
        count = max(count, min(8, 2 * (replicates // 50)))
        return np.array_split(np.array(numbers), min(count, replicates))


def _fit(family: Family, categories: int, floor: Array, batch: _Batch) -> em.Fits:
    starts = best_starts(batch.pixels, batch.chances, categories, floor, family.component)
    return family.finish(batch.pixels, starts, floor, batch.stream)
