"""Fits the bootstrap model: one ensemble on all sources, and one on the image alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import require
from ..model import Model
from ..progress import Progress
from ..raster.inputs import Source
from ..raster.windows import Readable
from ..stats import dirichlet, resampling
from ..stats.alignment import align, best_orders, footprints, overlap
from ..stats.bootstrap import Bootstrap, Resampler
from ..stats.draws import Voters
from ..stats.mixture import MixtureEnsemble
from ..stats.novelty import fit_novelty
from ..stats.predictor import Predictor, by_source
from ..stats.settings import BY_BLOCK, BY_NOISE, DIRICHLET, Settings
from ..stats.summary import distinct_pixels
from ..styles import Legend
from ..workers import Workers
from .training import Training, most_features, prepare

_ALIGNMENT_PIXELS = 2000
_MATCHING_PIXELS = 5000
_CHECKING_PIXELS = 16_000
_NOVELTY_PIXELS = 50_000
_DEFAULT_BLOCKS = 64
_FEWEST_BLOCKS = 4


def stages(
    progress: Progress, scene: Readable, settings: Settings
) -> tuple[Progress, Progress, Progress]:
    """The bar split for reading, fitting and mapping, by their rough cost."""
    area = scene.bounds.area
    costs = np.array(
        [
            60 * area,
            200 * settings.replicates * settings.categories * min(area, settings.sample_size),
            3 * settings.replicates * settings.categories * area,
        ]
    )
    reading, fitting, mapping = progress.split(*np.maximum(costs / costs.sum(), 0.04))
    return reading, fitting, mapping


def fit_model(
    scene: Readable,
    sources: Sequence[Source],
    settings: Settings,
    workers: Workers,
    reading: Progress,
    fitting: Progress,
) -> Model:
    settings.require_affordable(most_features(sources, settings.components))
    if settings.mixture == DIRICHLET:
        dirichlet.variational_mixture()  # refuses at once if scikit-learn is missing
    bands = sum(len(source.bands) for source in sources)
    require(
        settings.resampling != BY_NOISE or len(settings.noise) in (1, bands),
        f"NOISE has {len(settings.noise)} values. Give one for all bands, or {bands}: one for "
        "each band of the image and then of each added source.",
    )
    training = prepare(scene, sources, settings.components, settings.seed, workers, reading)
    require_enough_pixels(training, settings, sources[0].name, fitting)
    predictor = fit_predictor(training, settings, workers, fitting)
    legend = Legend.of_categories(predictor.categories)
    return Model(tuple(sources), predictor, legend, "replicates", settings=recorded(settings))


def recorded(settings: Any) -> tuple[tuple[str, str], ...]:
    """A settings dataclass as (parameter, value), to repeat the run."""
    texts = {
        name.upper(): ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
        for name, value in asdict(settings).items()
        if value or name not in ("resampling", "block_size", "mixture")
    }
    return tuple((name, text) for name, text in texts.items() if text)


def fit_predictor(
    training: Training, settings: Settings, workers: Workers, progress: Progress
) -> Predictor:
    has_added = len(training.scalings) > 1
    with_all, with_image, numbering, calibrating = progress.split(20, 16 * has_added, 1, 1)
    ensemble = fit_ensemble(training, settings, workers, with_all)
    base = None
    if has_added:
        which = " without the added source"
        base = fit_ensemble(training.of_sources(0), settings, workers, with_image, which)
    ensemble, base, overlaps = number_categories(training, ensemble, base, workers, numbering)
    if has_added:
        listed = ", ".join(f"{share:.0%}" for share in overlaps)
        progress.info(f"Each category in turn overlaps its match from the image alone by {listed}.")
    if settings.mixture == DIRICHLET:
        ensemble, base = _without_faded(ensemble, base)
        progress.info(
            f"The Dirichlet process kept {ensemble.outputs} of {settings.categories} categories."
        )
    pixels = training.features[:, training.probe(_NOVELTY_PIXELS)]
    novelty = workers.call(partial(fit_novelty, ensemble, pixels), calibrating)
    return Predictor(training.scalings, ensemble, novelty, base)


def require_enough_pixels(
    training: Training, settings: Settings, name: str, progress: Progress
) -> None:
    features, available = training.features.shape
    count, needed = settings.categories, settings.categories * (features + 1)
    image = training.features[: training.scalings[0].features]
    distinct = distinct_pixels(image[:, :4096])[0].shape[1]
    distinct = distinct if distinct >= count else distinct_pixels(image)[0].shape[1]
    require(
        distinct >= count,
        f"“{name}” has only {distinct} distinct pixel values, fewer than the {count} categories "
        "asked for. Lower CATEGORIES.",
    )
    size = min(available, settings.sample_size)
    cause = f"“{name}” has only {size:,} valid pixels"
    cause = cause if available <= settings.sample_size else f"SAMPLE_SIZE is only {size:,}"
    require(
        size >= needed,
        f"{cause}, and {count} categories on {features} bands need at least {needed:,}. "
        "Use more pixels or fewer categories.",
    )
    if size < 10 * needed:
        progress.warn(
            f"{cause}. With fewer than {10 * needed:,}, the fits can look more certain than they "
            "are."
        )


def fit_ensemble(
    training: Training, settings: Settings, workers: Workers, progress: Progress, which: str = ""
) -> MixtureEnsemble:
    """Fitted and aligned, with its categories in no particular order."""
    size = min(training.features.shape[1], settings.sample_size)
    fitting, aligning = progress.split(8, 1)
    probe = training.features[:, training.probe(_CHECKING_PIXELS)]
    resample = _resampler(training, settings, size, progress)
    title = f"Fitting {settings.replicates:,} replicates{which}"
    fits = Bootstrap(resample, size, training.floor, settings).fit(
        probe, workers, fitting.begin(title)
    )
    tell = progress.info if fits.converged.all() else progress.warn
    tell(
        f"Fits converged{which}: {fits.converged.sum():,} of {settings.replicates:,}, "
        f"on {size:,} pixels each."
    )
    task = partial(align, MixtureEnsemble(fits.moments), probe[:, :_ALIGNMENT_PIXELS])
    return workers.call(task, aligning)


def _resampler(training: Training, settings: Settings, size: int, progress: Progress) -> Resampler:
    features, pool = training.features, training.pool
    if settings.resampling == BY_BLOCK:
        side = settings.block_size or max(2, round(math.sqrt(pool.valid / _DEFAULT_BLOCKS)))
        blocks = resampling.square_blocks(
            pool.rows[training.kept], pool.columns[training.kept], side
        )
        count = len(np.unique(blocks))
        require(
            count >= _FEWEST_BLOCKS,
            f"Blocks of {side:,} pixels leave only {count} to draw from. Lower BLOCK_SIZE.",
        )
        progress.info(f"Resampling {count:,} blocks of {side:,} × {side:,} pixels.")
        return resampling.by_block(features, size, blocks)
    if settings.resampling == BY_NOISE:
        from scipy.linalg import block_diag

        counts = [scaling.bands for scaling in training.scalings]
        deviations = by_source(counts, np.resize(np.array(settings.noise), sum(counts)))
        matrices = [one.noise_matrix(part) for one, part in zip(training.scalings, deviations)]
        return resampling.by_noise(features[:, training.probe(size)], block_diag(*matrices))
    return resampling.by_pixel(features, size)


def number_categories(
    training: Training,
    ensemble: MixtureEnsemble,
    base: MixtureEnsemble | None,
    workers: Workers,
    progress: Progress,
) -> tuple[MixtureEnsemble, MixtureEnsemble | None, Array]:
    """Number the categories from dark to bright, and the base's to match; give the overlaps."""
    probe = training.probe(_MATCHING_PIXELS)
    pixels, brightness = training.features[:, probe], training.brightness(probe)
    return workers.call(partial(_numbered, ensemble, base, pixels, brightness), progress)


def _without_faded(
    ensemble: MixtureEnsemble, base: MixtureEnsemble | None
) -> tuple[MixtureEnsemble, MixtureEnsemble | None]:
    weights = np.maximum(ensemble.weights, (base or ensemble).weights)
    kept = np.flatnonzero(weights >= min(dirichlet.LEAST_WEIGHT, np.sort(weights)[-2]))
    return ensemble.relabelled(kept), base and base.relabelled(kept)


def _numbered(
    ensemble: MixtureEnsemble, base: MixtureEnsemble | None, pixels: Array, brightness: Array
) -> tuple[MixtureEnsemble, MixtureEnsemble | None, Array]:
    consensus = Voters(ensemble).spread(pixels).mean
    order = np.argsort(consensus @ brightness / consensus.sum(axis=1), kind="stable")
    ensemble, consensus = ensemble.relabelled(order), consensus[order]
    if base is None:
        return ensemble, None, np.empty(0)
    without = Voters(base).spread(pixels[: base.features]).mean
    [order] = best_orders(footprints(consensus), footprints(without)[None])
    overlaps = overlap(consensus.argmax(axis=0), without[order].argmax(axis=0), len(order))
    return ensemble, base.relabelled(order), overlaps
