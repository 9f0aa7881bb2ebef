"""Fits a Gaussian process.

Shapes: D features, m training pixels, L latent functions (K, or 1 in regression).
"""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from ...arrays import Array, random_stream
from ...errors import needing_sklearn
from ...parameters.learning import Learning
from ...runtime.progress import Progress
from ...runtime.workers import Workers, checkpoint
from ..assessment.groups import deal_folds
from ..products import product
from .calibration import calibrate_scores
from .examples import ABSENT_SCORE, Examples
from .fit_result import FOLD_COUNT, FitResult
from .kernels import correlation
from .process import MOST_PROCESS_PIXELS, ProcessEnsemble
from .sampling import spread_subset
from .units import Units

_SUBSET_STREAM, _DEVIATE_STREAM, _FOLD_STREAM = 103, 104, 106
_SEARCH_PIXELS = 400
_DIRICHLET_PRIOR = 0.01
_SHARPENINGS = np.geomspace(0.1, 2, 25)


def fit_process(
    examples: Examples, learning: Learning, draws: int, workers: Workers, progress: Progress
) -> FitResult:
    with needing_sklearn("The Gaussian process"):
        from .marginal_likelihood import likeliest

    chosen = spread_subset(
        examples, MOST_PROCESS_PIXELS, random_stream(learning.seed, _SUBSET_STREAM)
    )
    if len(chosen) < examples.count:
        progress.info(
            f"The Gaussian process takes at most {MOST_PROCESS_PIXELS:,} training pixels. These "
            f"were picked from all over the {examples.count:,} given."
        )
    subset = examples.subset(chosen)
    searching, solving, judging = progress.split(4, 1, 1)
    _, _, targets = _latent_targets(subset)
    labels = examples.classes is not None
    inputs = subset.features[:, :_SEARCH_PIXELS].astype(np.float64)
    search = partial(likeliest, learning.kernel, inputs, targets[:, :_SEARCH_PIXELS], labels)
    amplitude, lengths, noise = workers.call(search, searching)
    deviates = _deviates(len(targets), draws, random_stream(learning.seed, _DEVIATE_STREAM))
    solve = partial(
        condition, kernel=learning.kernel, amplitude=amplitude, lengths=lengths, noise=noise
    )
    ensemble = workers.call(partial(solve, subset, deviates=deviates), solving)
    stream = random_stream(learning.seed, _FOLD_STREAM)
    folds = deal_folds(examples.groups, examples.strata, FOLD_COUNT, stream)
    others = {
        fold: subset.subset(folds[chosen] != fold)
        for fold in range(FOLD_COUNT)
        if labels and (folds == fold).any() and np.count_nonzero(folds[chosen] != fold) > 1
    }
    mean_only = partial(solve, deviates=np.zeros((len(targets), 1)))
    fold_models = list(workers.map(mean_only, others.values(), judging, len(others)))
    judging.advance(1)
    return FitResult(ensemble, folds, dict(zip(others, fold_models)))


def condition(
    examples: Examples, kernel: int, amplitude: float, lengths: Array, noise: float, deviates: Array
) -> ProcessEnsemble:
    """The posterior under given hyperparameters, which refer to standardised targets."""
    from scipy.linalg import solve_triangular

    offsets, scale, targets = _latent_targets(examples)
    points, identity = examples.features / lengths[:, None], np.eye(examples.count)
    gram = correlation(kernel, points, points) + noise / amplitude * identity
    whitener = solve_triangular(np.linalg.cholesky(gram), identity, lower=True)
    checkpoint()
    precision = product(whitener.T, whitener)
    coefficients = targets @ precision
    units = None
    if examples.classes is None:
        units = Units(examples.centre, examples.spread, noise * examples.spread**2)
    else:
        held_out = targets - held_out_errors(precision, coefficients, examples.groups)
        factor = _sharpening(offsets[:, None] + scale * held_out, examples)
        offsets, scale = np.where(examples.absent, ABSENT_SCORE, offsets * factor), scale * factor
    return ProcessEnsemble(
        int(kernel),
        lengths,
        examples.features,
        offsets,
        scale * coefficients,
        whitener[np.tril_indices(examples.count)],
        scale * math.sqrt(amplitude) * deviates,
        units,
    )


def _latent_targets(examples: Examples) -> tuple[Array, float, Array]:
    """(L,) prior means, one scale, and the (L, m) targets standardised by them.

    A label is read as a Dirichlet distribution, whose Gamma parts are matched by log-normals.
    All classes share one prior mean, so that far from the data none is favoured.
    """
    if examples.classes is None:
        return np.zeros(1), 1.0, examples.standard_targets[None]
    shapes = _DIRICHLET_PRIOR + (examples.strata == np.arange(examples.classes)[:, None])
    latents = np.log(shapes) - np.log1p(1 / shapes) / 2
    mean, scale = latents.mean(), float(latents.std())
    return np.full(examples.classes, mean), scale, (latents - mean) / scale


def held_out_errors(precision: Array, coefficients: Array, groups: Array) -> Array:
    """(L, m) target minus prediction when the pixel's whole group is left out, in closed form."""
    errors = np.empty_like(coefficients)
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        errors[:, own] = np.linalg.solve(precision[np.ix_(own, own)], coefficients[:, own].T).T
    return errors


def _sharpening(held_out_scores: Array, examples: Examples) -> float:
    """The inverse temperature, judged on the classes that outlast the loss of any one group."""
    strata = examples.strata
    spread_out = [s for s in np.unique(strata) if np.ptp(examples.groups[strata == s]) > 0]
    if len(spread_out) < 2:
        return 1.0
    judged = np.isin(strata, spread_out)
    return calibrate_scores(held_out_scores[:, judged], strata[judged], _SHARPENINGS).gain


def _deviates(latents: int, draws: int, stream: np.random.Generator) -> Array:
    """(L, S) with mean 0 and variance 1 exactly, so that the draws have the posterior's own."""
    deviates = stream.standard_normal((latents, draws))
    deviates -= deviates.mean(axis=1, keepdims=True)
    return deviates / deviates.std(axis=1, keepdims=True)
