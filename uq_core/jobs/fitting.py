"""Fits the bootstrap model: one ensemble on all sources, and one on the image alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import numpy as np

from ..arrays import Array
from ..errors import require
from ..model import Model
from ..progress import Progress
from ..raster.inputs import Source
from ..raster.windows import Readable
from ..stats import resampling
from ..stats.alignment import align, best_orders, footprints, overlap
from ..stats.bootstrap import Bootstrap
from ..stats.divergence import FEWEST_DRAWS
from ..stats.draws import Voters
from ..stats.mixture import MixtureEnsemble
from ..stats.novelty import fit_novelty
from ..stats.predictor import Predictor
from ..stats.settings import Settings
from ..stats.summary import distinct_pixels
from ..styles import Legend
from ..workers import Workers
from .training import Training, most_features, prepare

_ALIGNMENT_PIXELS = 2000
_MATCHING_PIXELS = 5000
_CHECKING_PIXELS = 16_000
_NOVELTY_PIXELS = 50_000
_WEAK_MATCH = 0.25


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
    training = prepare(scene, sources, settings.components, settings.seed, workers, reading)
    require_enough_pixels(training, settings, sources[0].name, fitting)
    has_added = len(sources) > 1
    with_all, with_image, numbering, calibrating = fitting.split(20, 16 * has_added, 1, 1)

    ensemble = fit_ensemble(training, settings, workers, with_all)
    base = None
    if has_added:
        base = fit_ensemble(training, settings, workers, with_image, image_only=True)
    probe = training.probe(_MATCHING_PIXELS)
    pixels = training.features[:, probe]
    task = partial(_numbered, ensemble, base, pixels, training.brightness(probe))
    ensemble, base, overlaps = workers.call(task, numbering)
    if has_added:
        _report_matches(overlaps, settings, fitting)
    pixels = training.features[:, training.probe(_NOVELTY_PIXELS)]
    novelty = workers.call(partial(fit_novelty, ensemble, pixels), calibrating)
    predictor = Predictor(training.scalings, ensemble, novelty, base)
    recorded = tuple((name.upper(), str(value)) for name, value in asdict(settings).items())
    legend = Legend.of_categories(predictor.categories)
    return Model(tuple(sources), predictor, legend, "replicates", recorded)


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
            f"{cause}. With fewer than {10 * needed:,}, the fits can look more certain than they are."
        )


def fit_ensemble(
    training: Training,
    settings: Settings,
    workers: Workers,
    progress: Progress,
    image_only: bool = False,
) -> MixtureEnsemble:
    """Fitted and aligned, with its categories in no particular order."""
    scalings = training.scalings[:1] if image_only else training.scalings
    floor = np.concatenate([scaling.floor for scaling in scalings])
    features = training.features[: len(floor)]
    size = min(features.shape[1], settings.sample_size)
    which = " without the added source" if image_only else ""
    fitting, aligning = progress.split(8, 1)
    probe = features[:, training.probe(_CHECKING_PIXELS)]
    bootstrap = Bootstrap(resampling.by_pixel(features, size), size, floor, settings)
    title = f"Fitting {settings.replicates:,} replicates{which}"
    fits = bootstrap.fit(probe, workers, fitting.begin(title))
    tell = progress.info if fits.converged.all() else progress.warn
    tell(
        f"Fits converged{which}: {fits.converged.sum():,} of {settings.replicates:,}, "
        f"on {size:,} pixels each."
    )
    return workers.call(
        partial(align, MixtureEnsemble(fits.moments), probe[:, :_ALIGNMENT_PIXELS]), aligning
    )


def _numbered(
    ensemble: MixtureEnsemble, base: MixtureEnsemble | None, pixels: Array, brightness: Array
) -> tuple[MixtureEnsemble, MixtureEnsemble | None, Array]:
    """Number the categories from dark to bright, and the base's to match; give the overlaps."""
    consensus = Voters(ensemble).spread(pixels).mean
    order = np.argsort(consensus @ brightness / consensus.sum(axis=1), kind="stable")
    ensemble, consensus = ensemble.relabelled(order), consensus[order]
    if base is None:
        return ensemble, None, np.empty(0)
    without = Voters(base).spread(pixels[: base.features]).mean
    [order] = best_orders(footprints(consensus), footprints(without)[None])
    overlaps = overlap(consensus.argmax(axis=0), without[order].argmax(axis=0), len(order))
    return ensemble, base.relabelled(order), overlaps


def _report_matches(overlaps: Array, settings: Settings, progress: Progress) -> None:
    listed = ", ".join(f"{number}: {share:.0%}" for number, share in enumerate(overlaps, 1))
    weak = f" Below {_WEAK_MATCH:.0%}, the image alone has no real counterpart."
    progress.info(
        f"Overlap of each category with its match without the added source: {listed}."
        + (weak if overlaps.min() < _WEAK_MATCH else "")
    )
    if settings.replicates < FEWEST_DRAWS:
        progress.warn(f"With fewer than {FEWEST_DRAWS} replicates, KL is largely chance.")
