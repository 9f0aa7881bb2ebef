"""Fits one mixture to each of S bootstrap resamples."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...arrays import Array, random_stream
from ...parameters.mixtures import Settings
from ...runtime.progress import Progress
from ...runtime.workers import Workers
from . import em, gaussian
from .ensemble import MixtureEnsemble
from .family import Family
from .forms import Form
from .starts import Strata, best_starts

#: Draws one replicate's (D, N) pixels, in random order.
Resampler = Callable[[np.random.Generator], Array]

_REPLICATE_STREAM = 1
_FINISHING_STREAM = 12
_LARGEST_BATCH = 200
_PIXELS_PER_BATCH = 400_000
_TERMS_PER_BATCH = 6_000_000
_FEWEST_SKETCH_PIXELS = 2500
_RETRIES = 4
# In nats a pixel: 50 nats on 10,000 pixels, so no rival of nearly equal likelihood.
_STRAY_GAP = 0.005
# Sketches of few parameters vary less, so that a narrower gap tells: this many deviations.
_STRAY_DEVIATIONS = 2.5


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """S fits to resamples of `size` pixels, with `floor` added to every variance."""

    resample: Resampler
    size: int
    floor: Array
    settings: Settings
    family: Family
    retries: int = _RETRIES

    def fit(self, probe: Array, workers: Workers, progress: Progress) -> em.Fits:
        """Unaligned fits, whose moments include the floor."""
        sketching, finishing = progress.split(1, self.family.cost)
        sketches = self._sound_sketches(probe, workers, sketching)
        batches = (
            (
                np.stack([self.resample(stream) for stream in self._streams(part)]),
                sketches[part],
                random_stream(self.settings.seed, _FINISHING_STREAM, int(part[0])),
            )
            for part in self._batches(np.arange(len(sketches)), self.size * self.family.cost)
        )
        task = partial(_finish, self.family, self.floor)
        return em.Fits(*self._gather(task, batches, len(sketches), workers, finishing))

    @property
    def _parameters(self) -> int:
        return self.settings.categories * gaussian.term_count(len(self.floor))

    @property
    def _sketch_size(self) -> int:
        return min(self.size, max(_FEWEST_SKETCH_PIXELS, 3 * self._parameters))

    def _sound_sketches(self, probe: Array, workers: Workers, progress: Progress) -> Array:
        """(S, K, F) rough fits, each to part of its replicate's pixels.

        Often all of a replicate's starts end in an optimum far worse than the others reach. Such
        fits would dominate the standard deviation everywhere, and differently for each seed. So
        a replicate that explains the (D, n) probe clearly worse than the median tries fresh
        starts of its own, and keeps the best.
        """
        first, *retries = progress.split(12, *[1] * self.retries)
        sketches, scores = self._sketch(
            np.arange(self.settings.replicates), 0, probe, workers, first
        )
        deviation = math.sqrt(self._parameters / 2) / self._sketch_size
        fence = np.median(scores) - min(_STRAY_GAP, _STRAY_DEVIATIONS * deviation)
        for attempt, retry in enumerate(retries, 1):
            strays = np.flatnonzero(scores < fence)
            if not len(strays):
                break
            again, new_scores = self._sketch(strays, attempt, probe, workers, retry)
            better = new_scores > scores[strays]
            sketches[strays[better]], scores[strays[better]] = again[better], new_scores[better]
        return sketches

    def _sketch(
        self, replicates: Array, attempt: int, probe: Array, workers: Workers, progress: Progress
    ) -> list[Array]:
        settings, count = self.settings, self._sketch_size
        # Another attempt looks at other pixels, as these may have misled it.
        shift = attempt * self.size // (_RETRIES + 1)
        shape = attempt + 1, settings.starts, settings.categories

        def batches() -> Iterator[tuple[Array, Array]]:
            # A whole sample is held too, though only as pixels, not terms.
            held = max(count * max(1, settings.starts // 4), self.size // 2)
            for batch in self._batches(replicates, held):
                streams = self._streams(batch)
                pixels = np.stack([np.roll(self.resample(one), shift, axis=1) for one in streams])
                yield pixels, np.stack([stream.random(shape)[attempt] for stream in streams])

        task = partial(_sketch, self.family.form, self.floor, count, probe)
        return self._gather(task, batches(), len(replicates), workers, progress)

    def _streams(self, replicates: Array) -> list[np.random.Generator]:
        seed = self.settings.seed
        return [random_stream(seed, _REPLICATE_STREAM, one) for one in replicates.tolist()]

    def _batches(self, replicates: Array, pixels: int) -> list[Array]:
        """Never by the number of workers: the batches decide the arithmetic, to the last bit."""
        terms = gaussian.term_count(len(self.floor)) + self.settings.categories
        most = min(
            _LARGEST_BATCH, _PIXELS_PER_BATCH // pixels, _TERMS_PER_BATCH // (pixels * terms)
        )
        # Enough of them, and an even number, to keep several workers busy to the end.
        count = 2 * math.ceil(len(replicates) / max(1, most) / 2)
        count = max(count, min(8, 2 * (len(replicates) // 50)))
        return np.array_split(replicates, min(count, len(replicates)))

    @staticmethod
    def _gather(
        task: Any,
        batches: Iterator[tuple[Any, ...]],
        total: int,
        workers: Workers,
        progress: Progress,
    ) -> list[Array]:
        outcomes = workers.map(task, batches, progress, total, lambda batch: len(batch[0]))
        return [np.concatenate(field) for field in zip(*outcomes)]


def _sketch(
    form: Form, floor: Array, count: int, probe: Array, batch: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Rough fits to `count` pixels of each sample, and their mean log-likelihoods on the probe."""
    pixels, chances = batch
    strata = Strata.of(pixels)
    moments = em.sketch(*strata.few(count), best_starts(strata, chances, floor, form), floor, form)
    mixtures = MixtureEnsemble(gaussian.proper(moments, floor)[0], form.freedom)
    return moments, mixtures.log_likelihoods(probe)


def _finish(
    family: Family, floor: Array, batch: tuple[Array, Array, np.random.Generator]
) -> em.Fits:
    pixels, sketches, stream = batch
    return family.finish(pixels, sketches, floor, stream)
