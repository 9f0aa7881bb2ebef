"""From a pool to an aligned ensemble of mixtures that hardly depends on the seed."""

from __future__ import annotations

from typing import NamedTuple

from ..arrays import Array, Stream, random_stream, spans
from ..parameters.settings import Settings
from ..runtime.progress import Progress
from ..stats.mixtures.alignment import Reference, best_orders
from ..stats.mixtures.bootstrap import Bootstrap
from ..stats.mixtures.em import Fits, taken
from ..stats.mixtures.ensemble import MixtureEnsemble
from ..stats.mixtures.thinning import KEPT_PER_TRIMMED, fits_needed, thinned
from .methods import family_of, resampler_of
from .pool import ScaledPool

_PILOT_FITS, _FEWEST_PILOTED = 30, 100
#: How many fits are made, in turn, until the layers are steady.
_STEADYING_FITS = 300, 450, 700, 1000, 1500, 2400
_MOST_STEADIED = 600
_PROBE_PIXELS = 10_000
_COMPONENTS_PER_TASK = 150


class Replicates(NamedTuple):
    mixtures: MixtureEnsemble  # with their categories in the reference's order
    reference: Reference
    log_likelihoods: Array  # (S,) per pixel of the reference

    def matched_to(self, other: Replicates) -> MixtureEnsemble:
        """With their categories numbered as another fit to the same pixels has them."""
        overlaps = other.reference.memberships @ self.reference.memberships.T
        return self.mixtures.relabelled(best_orders(overlaps[None]))


def fit_replicates(
    pool: ScaledPool, settings: Settings, progress: Progress, which: str = ""
) -> Replicates:
    """Which categories of rival optima are "the same" is a convention, and often a tie.

    So a pilot, which is the same for every seed, gives the reference. It gives only numbers: no
    replicate is one of its fits, or starts from one. A few replicates are their own pilot.
    """
    size, count = min(pool.features.shape[1], settings.sample_size), settings.replicates
    family, resample = family_of(settings), resampler_of(pool, settings, size, progress)
    bootstrap = Bootstrap(family, settings.categories, settings.starts, pool.floor)
    # Whoever asks for fewer replicates than usual is in a hurry.
    may_grow = family.cost == 1 and Settings.replicates <= count <= _MOST_STEADIED
    pilot_size = _PILOT_FITS if count >= _FEWEST_PILOTED else 0
    fitting, piloting, agreeing, matching, steadying, thinning = progress.split(
        16, 16 * pilot_size / count, 0.5, 1, 26 * may_grow, 0.5
    )

    def fit(seed: int, purpose: Stream, numbers: range, step: Progress) -> Fits:
        streams = [random_stream(seed, purpose, number) for number in numbers]
        return bootstrap.fit_resamples(resample, size, streams, step)

    fitting = fitting.begin(f"Fitting {count:,} replicates{which}")
    fits = fit(settings.seed, Stream.REPLICATES, range(_untrimmed(count)), fitting)
    pilot = fit(0, Stream.PILOT, range(pilot_size), piloting) if pilot_size else fits
    few = MixtureEnsemble(pilot.moments[:_PILOT_FITS], family.component.freedom)
    probe = pool.probe(_PROBE_PIXELS)
    reference = agreeing.call(Reference.of, few, pool.features[:, probe], pool.brightness(probe))
    fits, fitted = _matched(fits, reference, matching), count
    needs: list[float] = []
    while may_grow:
        judging, further, matching, steadying = steadying.split(0, 15, 1, 48)
        needs.append(judging.call(fits_needed, fits, reference, settings.seed))
        # Asked again and again, one estimate would sooner or later be low by luck.
        if max(needs[-2:]) <= len(fits.moments):
            break
        if fitted == _STEADYING_FITS[-1]:
            progress.info(
                f"Another seed may still move the layers{which} a little: even {fitted:,} fits "
                "leave rival ways to divide this scene about equally likely."
            )
            break
        fitted = min(one for one in _STEADYING_FITS if one > fitted)
        further = further.begin(f"Steadying the layers{which}: {fitted:,} fits in all")
        numbers = range(len(fits.moments), _untrimmed(fitted))
        more = fit(settings.seed, Stream.REPLICATES, numbers, further)
        fits = Fits.joined([fits, _matched(more, reference, matching)])
    kept = thinning.call(thinned, fits, reference, count)
    tell = progress.info if kept.converged.all() else progress.warn
    tell(
        f"Fits converged{which}: {kept.converged.sum():,} of {count:,}, on {size:,} pixels each."
        + (
            f" They were chosen to stand for {fitted:,}, so that the seed matters less."
            if fitted > count
            else ""
        )
    )
    return Replicates(MixtureEnsemble(kept.moments, few.freedom), reference, kept.log_likelihood)


def _untrimmed(count: int) -> int:
    return count + count // KEPT_PER_TRIMMED


def _matched(fits: Fits, reference: Reference, progress: Progress) -> Fits:
    parts = spans(len(fits.moments), _COMPONENTS_PER_TASK // len(reference.memberships))
    return Fits.joined(
        progress.map(reference.match, (taken(fits, one) for one in parts), len(parts))
    )
