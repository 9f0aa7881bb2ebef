"""The one table of methods: what each choice of MIXTURE, RESAMPLING and METHOD stands for."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

from ..errors import require_between
from ..parameters.learning import Learning, Method
from ..parameters.limits import MOST_DRAWS
from ..parameters.mixtures import Mixture, Resampling, Settings
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..stats.divergence import FEWEST_DRAWS
from ..stats.learning.examples import Examples
from ..stats.learning.fit_result import FitResult
from ..stats.learning.network_fit import fit_bayes_by_backprop, fit_deep_ensemble, fit_mc_dropout
from ..stats.learning.process_fit import fit_process
from ..stats.mixtures.bootstrap import Resampler
from ..stats.mixtures.dirichlet import DirichletFamily
from ..stats.mixtures.family import Family, MaximumLikelihood
from ..stats.mixtures.forms import Student
from ..stats.mixtures.posterior import Posterior
from . import resamplers
from .pool import ScaledPool

_STUDENT_FREEDOM = 4.0

FAMILIES: dict[Mixture, Family] = {
    Mixture.GAUSSIAN: MaximumLikelihood(),
    Mixture.DIRICHLET: DirichletFamily(),
    Mixture.STUDENT: MaximumLikelihood(Student(_STUDENT_FREEDOM)),
}


class Variation(NamedTuple):
    """How replicates come to differ: by their pixels, or by how the family is fitted to them."""

    resampler: Callable[[ScaledPool, Settings, int, Progress], Resampler]
    fitted: Callable[[Family], Family] = lambda family: family


VARIATIONS = {
    Resampling.PIXELS: Variation(resamplers.of_pixels),
    Resampling.BLOCKS: Variation(resamplers.of_blocks),
    Resampling.NOISE: Variation(resamplers.of_noise),
    Resampling.POSTERIOR: Variation(resamplers.of_one_sample, lambda one: Posterior(one.form)),
}


class Fit(Protocol):
    def __call__(
        self,
        examples: Examples,
        learning: Learning,
        draws: int,
        workers: Workers,
        progress: Progress,
    ) -> FitResult:
        """An ensemble of `draws` members, whatever the number of workers."""


class Learner(NamedTuple):
    fit: Fit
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
    """S. Comparing the draws with and without an added source needs enough for a density."""
    count = learning.draws or LEARNERS[learning.method].usual_draws
    return max(count, FEWEST_DRAWS) if compared else count


def fit_learner(
    examples: Examples, learning: Learning, draws: int, workers: Workers, progress: Progress
) -> FitResult:
    require_between("DRAWS", draws, 2, MOST_DRAWS)
    return LEARNERS[learning.method].fit(examples, learning, draws, workers, progress)
