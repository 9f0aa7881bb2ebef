"""Fits bootstrap mixtures: as a model, with and without added sources, or as a density."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array, Stream, random_stream
from ..errors import require
from ..model.model import Model
from ..model.subject import Legend
from ..parameters import recorded
from ..parameters.settings import (
    MOST_PARAMETERS,
    MOST_SAMPLE_TERMS,
    Settings,
    require_feature_limit,
)
from ..raster.inputs import Source
from ..raster.windows import Readable
from ..runtime.progress import Progress
from ..stats.draws import Members
from ..stats.measures import distinct_pixels
from ..stats.mixtures.alignment import overlap
from ..stats.mixtures.bootstrap import Batch, Bootstrap, Family
from ..stats.mixtures.em import Fits
from ..stats.mixtures.ensemble import MixtureEnsemble
from ..stats.mixtures.gaussian import term_count
from ..stats.novelty import Novelty, as_gaussians, fit_novelty
from ..stats.predictor import Predictor
from ..stats.smoothing import SMOOTHINGS
from .methods import FAMILIES
from .pool import ScaledPool, most_features, prepare
from .replicates import fit_replicates

_COMPARED = slice(200)
_NOVELTY_PIXELS = 50_000
# About this many weighted replicates stand for all.
_USUALLY_MAPPED = 40
_DENSITY_COMPONENTS = 8
_DENSITY_REPLICATES = 4
_DENSITY_PIXELS = 3000
# Training polygons are purer than the rest of their class, which should not count as novel.
_DENSITY_FLOOR = 0.01


def stages(
    progress: Progress, scene: Readable, settings: Settings
) -> tuple[Progress, Progress, Progress]:
    """The bar split for reading, fitting and mapping, by their rough cost."""
    area = scene.bounds.area
    mapped = settings.replicates if settings.exact else min(settings.replicates, _USUALLY_MAPPED)
    costs = np.array(
        [
            60 * area,
            100 * settings.replicates * settings.categories * min(area, settings.sample_size),
            3 * mapped * settings.categories * area,
        ]
    )
    reading, fitting, mapping = progress.split(*np.maximum(costs / costs.sum(), 0.04))
    return reading, fitting, mapping


def fit_model(
    scene: Readable,
    sources: Sequence[Source],
    settings: Settings,
    reading: Progress,
    fitting: Progress,
) -> Model:
    pool = read_for_mixtures(scene, sources, settings, reading)
    require_enough_pixels(pool, settings, sources[0].name, fitting)
    predictor = fit_predictor(pool, settings, fitting)
    predictor = replace(predictor, smoothing=SMOOTHINGS[settings.neighbours])
    legend = Legend.of_categories(predictor.categories)
    return Model(tuple(sources), predictor, legend, "replicates", settings=recorded(settings))


def read_for_mixtures(
    scene: Readable,
    sources: Sequence[Source],
    settings: Settings,
    progress: Progress,
    features: int | None = None,
) -> ScaledPool:
    """The same pool for every seed. Settings that cannot be served are refused before reading.

    `features` are the most of any one fit, if that does not take all the sources.
    """
    _require_affordable(settings, features or most_features(sources, settings.components))
    FAMILIES[settings.mixture].require_available()
    bands = sum(len(source.bands) for source in sources)
    require(
        len(settings.noise) in (0, 1, bands),
        f"NOISE has {len(settings.noise)} values. Give one for all bands, or {bands}: one for "
        "each band of the image and then of each added source.",
    )
    return prepare(scene, sources, settings.components, 0, progress).favouring_clear()


def fit_predictor(pool: ScaledPool, settings: Settings, progress: Progress) -> Predictor:
    has_added = len(pool.scalings) > 1
    with_all, with_image, comparing, levelling = progress.split(20, 16 * has_added, 0.2, 1)
    replicates = fit_replicates(pool, settings, with_all)
    ensemble, base = replicates.mixtures, None
    if has_added:
        which = " without the added source"
        alone = fit_replicates(pool.of_sources(0), settings, with_image, which)
        base = alone.matched_to(replicates)
        overlaps = comparing.call(_overlaps, ensemble, base, replicates.reference.pixels)
        listed = ", ".join(f"{share:.0%}" for share in overlaps)
        progress.info(
            f"Overlap of each category with its match in the map of the image alone: {listed}."
        )
    kept = FAMILIES[settings.mixture].lasting(
        np.maximum(ensemble.weights, (base or ensemble).weights)
    )
    if len(kept) < settings.categories:
        ensemble, base = ensemble.relabelled(kept), base and base.relabelled(kept)
        progress.info(
            f"The {settings.mixture.label} kept {len(kept)} of {settings.categories} categories."
        )
    return Predictor(pool.scalings, ensemble, novelty_of(pool, ensemble, levelling), base)


def novelty_of(pool: ScaledPool, ensemble: MixtureEnsemble, progress: Progress) -> Novelty:
    pixels = pool.features[:, pool.probe(_NOVELTY_PIXELS)]
    shaping, levelling = progress.split(1, 3)
    return levelling.call(
        fit_novelty, shaping.call(as_gaussians, ensemble, pixels, pool.floor), pixels
    )


def _overlaps(ensemble: MixtureEnsemble, base: MixtureEnsemble, pixels: Array) -> Array:
    first, second = (
        Members(one.members(_COMPARED)).summary(pixels[: one.features], aleatoric=False).category
        for one in (ensemble, base)
    )
    return overlap(first, second, ensemble.outputs)


def _require_affordable(settings: Settings, features: int) -> None:
    """Refuse a job whose model or working memory would pass the stated limits."""
    require_feature_limit(features)
    terms = term_count(features)
    require(
        settings.replicates * settings.categories * terms <= MOST_PARAMETERS,
        f"The model would be too large to store: with {features} bands and {settings.categories} "
        f"categories, REPLICATES can be at most "
        f"{MOST_PARAMETERS // (settings.categories * terms):,}.",
    )
    require(
        settings.sample_size * terms <= MOST_SAMPLE_TERMS,
        f"With {features} bands, SAMPLE_SIZE can be at most {MOST_SAMPLE_TERMS // terms:,}.",
    )


def require_enough_pixels(
    pool: ScaledPool, settings: Settings, name: str, progress: Progress
) -> None:
    features, available = pool.features.shape
    count, needed = settings.categories, settings.categories * (features + 1)
    image = pool.features[: pool.scalings[0].features]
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


def fit_density(
    features: Array, floor: Array, seed: int, progress: Progress, copies: int = 1
) -> Novelty:
    """What is novel to a supervised model: by a mixture as large as its pixels can bear.

    Each member leaves out one fold, which then sets the threshold: few pixels in many features
    look far likelier to a density that has seen them than the rest of their cover does. So if the
    features are several `copies` of the pixels, end to end, a pixel's are left out together.
    """
    dimensions, count = features.shape
    originals = random_stream(seed, Stream.NOVELTY_PIXELS).permutation(count // copies)
    by_original = originals[:, None] + np.arange(0, count, len(originals))
    order = by_original.ravel()
    folds = [one.ravel() for one in np.array_split(by_original, _DENSITY_REPLICATES)]
    size = min(count - len(folds[0]), _DENSITY_PIXELS)
    components = int(np.clip(size // (10 * (dimensions + 1)), 2, _DENSITY_COMPONENTS))
    # The densities are averaged, so a poorer optimum among them does no harm.
    bootstrap = Bootstrap(Family(), components, starts=2, floor=np.maximum(floor, _DENSITY_FLOOR))
    samples = (features[None, :, order[~np.isin(order, fold)][:size]] for fold in folds)
    streams = ([random_stream(seed, Stream.REPLICATES, index)] for index in range(len(folds)))
    fitting, levelling = progress.split(3, 1)
    fits = fitting.map(bootstrap.fit, map(Batch, samples, streams), len(folds))
    mixtures = MixtureEnsemble(Fits.joined(fits).moments)
    return levelling.call(fit_novelty, mixtures, features, folds)
