"""Fits the features of change between two dates and, without labels, the thresholds on them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import Array, Stream, random_stream, spans
from ..errors import require
from ..mapping.features import FeatureReader
from ..model.model import Model
from ..model.palette import NO_CHANGE_COLOUR
from ..model.subject import Legend
from ..parameters import recorded
from ..parameters.settings import LabelledNeighbours, Learning
from ..raster.scene import Scene
from ..runtime.progress import Progress
from ..runtime.workers import checkpoint
from ..stats.features.change import ChangeFit, fit_change
from ..stats.mixtures import resampling
from ..stats.predictor import Predictor
from ..stats.smoothing import SMOOTHINGS, Patch
from ..stats.thresholds import Thresholds, threshold_of
from .mixtures import fit_density
from .pool import SCALING_PIXELS, ScaledPool, prepare

CHANGE_LEGEND = Legend((1, 2), ("No change", "Change"), (NO_CHANGE_COLOUR, "#cc2233"), named=True)

# The principal components that are kept of a date with many bands.
_COMPONENTS = 8
_FEWEST_PIXELS = 100
# Each comes with the square around it, so that many bands afford fewer.
_MOST_PIXELS, _MOST_VALUES = 20_000, 200_000
_SQUARES_AT_ONCE = 1000
_BLOCKS = 256


def prepare_dates(scene: Scene, seed: int, progress: Progress) -> tuple[ScaledPool, ChangeFit]:
    """A pool whose features are those of the change between the scene's two sources."""
    scaling, reading, fitting = progress.split(3, 3, 1)
    pool = prepare(scene, scene.sources, _COMPONENTS, seed, scaling, SCALING_PIXELS, apart=True)
    before, after = (f"“{source.name}”" for source in scene.sources)
    require(
        pool.sample.valid >= _FEWEST_PIXELS,
        f"{before} and {after} have only {pool.sample.valid} valid pixels in common, and at least "
        f"{_FEWEST_PIXELS} are needed.",
    )
    chosen = pool.probe(min(_MOST_PIXELS, _MOST_VALUES // len(pool.features)))
    pool, reader = (
        replace(pool, kept=pool.kept[np.sort(chosen)]),
        FeatureReader(scene, pool.scalings),
    )
    squares = reader.squares_at(*pool.places, reading.begin("Comparing the dates"))
    fit, features = fitting.call(_fit, squares, pool.scalings[0].features)
    compared = "" if fit.step.logarithms is None else " as logarithms"
    progress.info(
        f"{before} and {after} are compared{compared}, whatever their gain. Against noise, "
        f"a pixel counts for {fit.step.own:.0%} and the mean around it for {1 - fit.step.own:.0%}."
    )
    return replace(pool, features=features, steps=(fit.step,)), fit


def _fit(squares: dict[str, Array], bands_before: int) -> tuple[ChangeFit, Array]:
    """The fitted step, and the (D, n) features that it makes of the squares' middles."""
    fit, features = fit_change(squares["features"], squares["valid"], bands_before), []
    for part in spans(len(fit.magnitudes), _SQUARES_AT_ONCE):
        checkpoint()
        patch = Patch.of_squares(squares, part)
        features.append(fit.step.apply(patch.features, patch.valid)[:, patch.wanted])
    return fit, np.concatenate(features, axis=1)


def detect_change(scene: Scene, learning: Learning, replicates: int, progress: Progress) -> Model:
    """Change or no change, from no labels."""
    preparing, splitting, densities = progress.split(8, 1, 1)
    pool, fit = prepare_dates(scene, learning.seed, preparing)
    thresholds = splitting.call(_thresholds, pool, fit, replicates)
    low, middle, high = np.quantile(thresholds, [0.05, 0.5, 0.95])
    progress.info(
        f"Change begins at a MAGNITUDE of {middle:.1f} times the typical difference; from "
        f"{low:.1f} to {high:.1f} in nine of ten replicates."
    )
    # Change is rare, and would itself be novel if the density were of the pixels as they come.
    changed = fit.magnitudes > middle
    repeats = np.where(changed, max(1, len(changed) // (4 * changed.sum() + 1)), 1)
    balanced = np.repeat(pool.features, repeats, axis=1)
    predictor = Predictor(
        pool.scalings,
        Thresholds(np.log1p(thresholds), len(pool.features)),
        fit_density(balanced, pool.floor, learning.seed, densities),
        steps=pool.steps,
    )
    if learning.neighbours != LabelledNeighbours.CHOSEN:
        predictor = replace(predictor, smoothing=SMOOTHINGS[learning.neighbours])
    used = [one for one in recorded(learning) if one[0] in ("SEED", "NEIGHBOURS", "EXACT")]
    settings = ("REPLICATES", str(replicates)), *used
    return Model(scene.sources, predictor, CHANGE_LEGEND, "replicates", settings=settings)


def _thresholds(pool: ScaledPool, fit: ChangeFit, replicates: int) -> Array:
    """Change comes in patches, so the replicates resample blocks of the scene, not pixels."""
    blocks = resampling.square_blocks(*pool.places, pool.block_side(_BLOCKS))
    resample = resampling.by_block(np.stack([fit.magnitudes, fit.isolated]), len(blocks), blocks)
    thresholds = []
    for replicate in range(replicates):
        checkpoint()
        magnitudes, isolated = resample(random_stream(pool.seed, Stream.REPLICATES, replicate))
        thresholds.append(threshold_of(magnitudes, isolated, len(fit.step.differences)))
    return np.array(thresholds)
