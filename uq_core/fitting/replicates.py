"""From a pool to an aligned ensemble of mixtures that hardly depends on the seed."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Stream, random_stream, spans
from ..parameters.settings import Settings
from ..runtime.progress import Progress
from ..stats.mixtures.alignment import SketchBasis, Sketches, aligning_orders, in_order
from ..stats.mixtures.bootstrap import Bootstrap
from ..stats.mixtures.em import Fits
from ..stats.mixtures.ensemble import MixtureEnsemble
from ..stats.mixtures.thinning import shortfall, thinned
from .methods import family_of, resampler_of
from .pool import ScaledPool

# One fit in 200 that missed the good optima adds 0.07 to the standard deviation of a whole
# cover, and whether a run has one is chance. So the least likely are trimmed.
_FITS_PER_TRIMMED = 50
_MOST_FITS = 800
_PROBE_PIXELS = 10_000
_SHORTFALL_PIXELS = 2000
_SKETCHES_PER_TASK = 110


class _Aligned(NamedTuple):
    mixtures: MixtureEnsemble
    footprints: Array
    log_likelihood: Array  # of a common sample

    def likeliest(self, count: int) -> Array:
        return np.sort(np.argsort(-self.log_likelihood)[:count])


def fit_ensemble(
    pool: ScaledPool, settings: Settings, progress: Progress, which: str = ""
) -> MixtureEnsemble:
    """Fitted and aligned, with its categories in no particular order."""
    size, count = min(pool.features.shape[1], settings.sample_size), settings.replicates
    family, resample = family_of(settings), resampler_of(pool, settings, size, progress)
    bootstrap = Bootstrap(resample, size, pool.floor, settings, family)
    # Whoever asks for fewer replicates than usual is in a hurry.
    most_times = max(1, _MOST_FITS // family.cost // count) if count >= Settings.replicates else 1
    first, aligning, judging, further, realigning, thinning = progress.split(
        16, 2, 1, 8 * (most_times - 1), most_times, 1
    )
    title = f"Fitting {count:,} replicates{which}"
    fits = bootstrap.fit(range(_untrimmed(count)), first.begin(title))
    align = partial(_aligned, pool, family.component.freedom)
    aligned = align(fits, aligning)
    kept, times = aligned.likeliest(count), 1
    if most_times > 1:
        pixels = pool.features[:, pool.probe(_SHORTFALL_PIXELS)]
        stream = random_stream(settings.seed, Stream.IMITATED_SEEDS)
        # With the fits to be trimmed: another seed may have more of their kind.
        needed = judging.call(shortfall, aligned.mixtures, pixels, stream)
        times = min(most_times, math.ceil(needed))
    if times > 1:
        numbers = range(_untrimmed(count), _untrimmed(times * count))
        more = bootstrap.fit(numbers, further.begin(f"Steadying the layers{which}"))
        fits = Fits(*map(np.concatenate, zip(fits, more)))
        aligned = align(fits, realigning)
        kept = aligned.likeliest(times * count)
        kept = kept[thinning.call(thinned, aligned.footprints[kept], times)]
    converged = fits.converged[kept]
    tell = progress.info if converged.all() else progress.warn
    tell(
        f"Fits converged{which}: {converged.sum():,} of {count:,}, on {size:,} pixels each."
        + (f" They stand for {times * count:,}, to steady the layers." if times > 1 else "")
    )
    return aligned.mixtures.members(kept)


def _untrimmed(count: int) -> int:
    return count + count // _FITS_PER_TRIMMED


def _aligned(pool: ScaledPool, freedom: float | None, fits: Fits, progress: Progress) -> _Aligned:
    mixtures, places = MixtureEnsemble(fits.moments, freedom), pool.probe(_PROBE_PIXELS)
    spanning, sketching, matching = progress.split(1, 4, 1)
    pixels, brightness = pool.features[:, places], pool.brightness(places)
    basis = spanning.call(SketchBasis.spanned_by, mixtures, pixels, brightness)
    parts = [mixtures.members(part) for part in spans(mixtures.size, _SKETCHES_PER_TASK)]
    sketched = sketching.map(basis.sketches, parts, len(parts))
    sketches = Sketches(*map(np.concatenate, zip(*sketched)))
    orders = matching.call(aligning_orders, sketches)
    footprints = in_order(sketches.footprints, orders)
    return _Aligned(mixtures.relabelled(orders), footprints, sketches.log_likelihood)
