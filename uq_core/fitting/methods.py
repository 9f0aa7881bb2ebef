"""What each choice of MIXTURE, RESAMPLING and METHOD stands for."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..errors import require, require_between
from ..parameters.settings import MOST_DRAWS, Learning, Method, Mixture, Resampling, Settings
from ..runtime.progress import Progress
from ..stats.divergence import FEWEST_DRAWS
from ..stats.learning.examples import Examples, FitResult
from ..stats.learning.network_fit import fit_bayes_by_backprop, fit_deep_ensemble, fit_mc_dropout
from ..stats.learning.process_fit import fit_process
from ..stats.mixtures import resampling
from ..stats.mixtures.bootstrap import Family
from ..stats.mixtures.components import Component
from ..stats.mixtures.dirichlet import DirichletFamily
from ..stats.mixtures.posterior import Posterior
from ..stats.predictor import transform
from .pool import ScaledPool

_DEFAULT_BLOCKS = 64
_FEWEST_BLOCKS = 4
_STUDENT_FREEDOM = 4.0


FAMILIES: dict[Mixture, Family] = {
    Mixture.GAUSSIAN: Family(),
    Mixture.DIRICHLET: DirichletFamily(),
    Mixture.STUDENT: Family(Component(_STUDENT_FREEDOM)),
}


def family_of(settings: Settings) -> Family:
    """Posterior draws all share their pixels, and differ by how the family is fitted to them."""
    family = FAMILIES[settings.mixture]
    return Posterior(family.component) if settings.resampling is Resampling.POSTERIOR else family


def resampler_of(
    pool: ScaledPool, settings: Settings, size: int, progress: Progress
) -> resampling.Resampler:
    """What gives each replicate its `size` pixels."""
    if settings.resampling is Resampling.PIXELS:
        return resampling.by_pixel(pool.features, size)
    if settings.resampling is Resampling.POSTERIOR:
        return resampling.by_order(pool.features[:, pool.probe(size)])
    if settings.resampling is Resampling.NOISE:
        values, deviations = pool.values(pool.probe(size)), pool.of_bands(settings.noise)
        return resampling.by_noise(values, deviations, partial(transform, pool.scalings))
    side = settings.block_size or pool.block_side(_DEFAULT_BLOCKS)
    blocks = resampling.square_blocks(*pool.places, side)
    count = len(np.unique(blocks))
    require(
        count >= _FEWEST_BLOCKS,
        f"Blocks of {side:,} pixels leave only {count} to draw from. Lower BLOCK_SIZE.",
    )
    progress.info(f"Resampling {count:,} blocks of {side:,} × {side:,} pixels.")
    return resampling.by_block(pool.features, size, blocks)


class Learner(NamedTuple):
    #: Gives an ensemble of so many members, whatever the number of workers.
    fit: Callable[[Examples, Learning, int, Progress], FitResult]
    members: str  # what its ensemble consists of, in the plural
    usual_draws: int
    needs_sklearn: bool = False


LEARNERS = {
    Method.DEEP_ENSEMBLE: Learner(fit_deep_ensemble, "networks", 5),
    Method.MC_DROPOUT: Learner(fit_mc_dropout, "dropout passes", 50),
    Method.BAYES_BY_BACKPROP: Learner(fit_bayes_by_backprop, "weight draws", 50),
    Method.GAUSSIAN_PROCESS: Learner(fit_process, "posterior draws", 50, needs_sklearn=True),
}


def draw_count(learning: Learning, compared: bool) -> int:
    """How many members to fit. Comparing with and without a source needs enough for a density."""
    count = learning.draws or LEARNERS[learning.method].usual_draws
    return max(count, FEWEST_DRAWS) if compared else count


def fit_learner(
    examples: Examples, learning: Learning, draws: int, progress: Progress
) -> FitResult:
    require_between("DRAWS", draws, 2, MOST_DRAWS)
    return LEARNERS[learning.method].fit(examples, learning, draws, progress)
