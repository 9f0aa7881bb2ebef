"""Fits one Gaussian mixture to each of S resamples."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import Array, random_stream, spans
from ..progress import Progress
from ..workers import Workers
from . import dirichlet, em, gaussian
from .mixture import MixtureEnsemble
from .settings import DIRICHLET, Settings
from .starts import best_starts

#: Draws one replicate's (D, N) pixels, in random order.
Resampler = Callable[[np.random.Generator], Array]

_REPLICATE_STREAM = 1
_LARGEST_BATCH = 20
_TERMS_PER_BATCH = 8_000_000
_RETRIES = 4
# In nats a pixel: 100 nats on 10,000 pixels, so no rival of nearly equal likelihood.
_STRAY_GAP = 0.01


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """S fits to resamples of `size` pixels, with `floor` added to every variance."""

    resample: Resampler
    size: int
    floor: Array
    settings: Settings

    def fit(self, probe: Array, workers: Workers, progress: Progress) -> em.Fits:
        """Unaligned fits, whose moments include the floor.

        Often all of a replicate's starts end in an optimum far worse than the others reach. Such
        fits would dominate the standard deviation everywhere, and differently for each seed. So
        a replicate that explains the (D, n) probe clearly worse than the median tries fresh
        starts of its own, and keeps whichever fit is likelier on its own pixels.
        """
        first, *retries = progress.split(12, *[1] * _RETRIES)
        suspects = np.arange(self.settings.replicates)
        fits = self.fit_once(workers, first)
        fence = None
        for attempt, retry in enumerate(retries, 1):
            checking, refitting = retry.split(1, 3)
            task = partial(MixtureEnsemble(fits.moments[suspects]).log_likelihoods, probe)
            scores = workers.call(task, checking)
            if fence is None:
                fence = np.median(scores) - _STRAY_GAP
            suspects = suspects[scores < fence]
            if not len(suspects):
                break
            again = self._attempt(suspects, attempt, workers, refitting)
            better = again.log_likelihood > fits.log_likelihood[suspects]
            for kept, new in zip(fits, again):
                kept[suspects[better]] = new[better]
        return fits

    def fit_once(self, workers: Workers, progress: Progress) -> em.Fits:
        """Without the retries, where the spread of the fits is of no interest."""
        return self._attempt(np.arange(self.settings.replicates), 0, workers, progress)

    def _attempt(
        self, replicates: Array, attempt: int, workers: Workers, progress: Progress
    ) -> em.Fits:
        settings = self.settings
        # Never from the number of workers: the batches decide the arithmetic, to the last bit.
        terms = gaussian.term_count(len(self.floor)) + settings.categories * settings.starts // 4
        batch = max(1, min(_LARGEST_BATCH, _TERMS_PER_BATCH // (self.size * terms)))
        batch = min(batch, 4) if attempt or settings.mixture == DIRICHLET else batch
        shape = attempt + 1, settings.starts, settings.categories

        def batches() -> Iterator[tuple[Array, Array]]:
            for part in spans(len(replicates), batch):
                streams = [
                    random_stream(settings.seed, _REPLICATE_STREAM, replicate)
                    for replicate in replicates[part].tolist()
                ]
                pixels = np.stack([self.resample(stream) for stream in streams])
                # Another attempt picks its starts on other pixels, as these may have misled it.
                pixels = np.roll(pixels, attempt * self.size // (_RETRIES + 1), axis=-1)
                yield pixels, np.stack([stream.random(shape)[attempt] for stream in streams])

        task = partial(_fit_batch, self.floor, settings.mixture)
        fits = workers.map(task, batches(), progress, len(replicates), lambda item: len(item[0]))
        return em.Fits(*map(np.concatenate, zip(*fits)))


def _fit_batch(floor: Array, mixture: int, batch: tuple[Array, Array]) -> em.Fits:
    pixels, chances = batch
    starts = best_starts(pixels, chances, floor)
    if mixture == DIRICHLET:
        return dirichlet.fit(pixels, gaussian.with_floor(starts, floor), floor)
    fits = em.fit(pixels, starts, floor)
    return fits._replace(moments=gaussian.with_floor(fits.moments, floor))
