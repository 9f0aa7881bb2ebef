"""The density of the training pixels, by which a supervised model knows what is novel."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..arrays import Array
from ..parameters.mixtures import Settings
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..stats.mixtures import resampling
from ..stats.mixtures.bootstrap import Bootstrap
from ..stats.mixtures.ensemble import MixtureEnsemble
from ..stats.mixtures.family import Family
from ..stats.novelty import Novelty, fit_novelty

_DENSITY_COMPONENTS = 8
_DENSITY_REPLICATES = 4
_DENSITY_PIXELS = 3000
# Training polygons are purer than the rest of their class, which should not count as novel.
_DENSITY_FLOOR = 0.01


def fit_density(
    features: Array, floor: Array, seed: int, workers: Workers, progress: Progress
) -> Novelty:
    """A mixture of as many components as the training pixels can bear."""
    dimensions, count = features.shape
    size = min(count, _DENSITY_PIXELS)
    components = int(np.clip(size // (10 * (dimensions + 1)), 2, _DENSITY_COMPONENTS))
    settings = Settings(components, _DENSITY_REPLICATES, starts=2, seed=seed)
    floor = np.maximum(floor, _DENSITY_FLOOR)
    # The densities are averaged, so a poorer optimum among them does no harm.
    bootstrap = Bootstrap(resampling.by_pixel(features, size), size, floor, settings, Family())
    fitting, levelling = progress.split(3, 1)
    mixtures = MixtureEnsemble(bootstrap.fit(workers, fitting).moments)
    return workers.call(partial(fit_novelty, mixtures, features), levelling)
