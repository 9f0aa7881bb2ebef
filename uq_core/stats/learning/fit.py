"""The way in: examples and settings to an ensemble."""

from __future__ import annotations

from ...errors import require_between
from ...progress import Progress
from ...workers import Workers
from ..ensemble import Ensemble
from .examples import Examples
from .network_fit import NetworkFit
from .process_fit import fit_process
from .settings import BAYES_BY_BACKPROP, GAUSSIAN_PROCESS, MC_DROPOUT, MOST_DRAWS, Learning

__all__ = ["Examples", "fit_learner"]


def fit_learner(
    examples: Examples, learning: Learning, draws: int, workers: Workers, progress: Progress
) -> Ensemble:
    """Fit an ensemble of `draws` members. The number of workers does not change the result."""
    require_between("DRAWS", draws, 2, MOST_DRAWS)
    if learning.method == GAUSSIAN_PROCESS:
        return fit_process(examples, learning, draws, workers, progress)
    networks = NetworkFit(examples, draws, learning.seed, workers, progress)
    if learning.method == MC_DROPOUT:
        return networks.mc_dropout()
    if learning.method == BAYES_BY_BACKPROP:
        return networks.bayes_by_backprop()
    return networks.deep_ensemble(learning.adversarial)
