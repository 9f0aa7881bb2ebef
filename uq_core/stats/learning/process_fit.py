"""Fits a Gaussian process.

Shapes: D features, m training pixels, L latent functions (K, or 1 in regression).
"""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from ...arrays import Array, Stream, random_stream
from ...errors import needing_sklearn
from ...parameters.settings import Learning
from ...runtime.progress import Progress
from ...runtime.workers import Workers, checkpoint
from ..assessment.groups import deal_folds
from ..predictive import Bounds, Predictive
from ..products import product
from .calibration import calibrate_scores
from .examples import ABSENT_SCORE, FOLD_COUNT, Examples, FitResult, spread_subset
from .process import MOST_PROCESS_PIXELS, ProcessEnsemble, correlation
from .units import MOST_GROWTH, Units

_SEARCH_PIXELS = 400
_DIRICHLET_PRIOR = 0.01
# Two members with the posterior's mean and variance.
_TWO_DEVIATES = np.array([[-1.0, 1.0]])
# In nats of log-likelihood: more than four parameters gain by chance.
_DECISIVE_GAIN = 10
_WEIGHT_OF_SQUARES, _LEAST_SQUARES = 2, 1e-9
_SHARPENINGS = np.geomspace(0.1, 2, 25)


def fit_process(
    examples: Examples, learning: Learning, draws: int, workers: Workers, progress: Progress
) -> FitResult:
    with needing_sklearn("The Gaussian process"):
        from .marginal_likelihood import likeliest

    chosen = spread_subset(
        examples, MOST_PROCESS_PIXELS, random_stream(learning.seed, Stream.PROCESS_PIXELS)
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
    deviates = _deviates(len(targets), draws, random_stream(learning.seed, Stream.PROCESS_DRAWS))
    solve = partial(
        condition,
        kernel=learning.kernel,
        amplitude=amplitude,
        lengths=lengths,
        noise=noise,
        bounds=examples.bounds,
    )
    ensemble = workers.call(partial(solve, subset, deviates=deviates), solving)
    stream = random_stream(learning.seed, Stream.PROCESS_FOLDS)
    folds = deal_folds(examples.groups, examples.strata, FOLD_COUNT, stream)
    others = {
        fold: subset.subset(folds[chosen] != fold)
        for fold in range(FOLD_COUNT)
        if (folds == fold).any() and np.count_nonzero(folds[chosen] != fold) > 1
    }
    # Classes are scored by the posterior mean alone, which is far cheaper to draw.
    refit = partial(solve, deviates=np.zeros((len(targets), 1)) if labels else _TWO_DEVIATES)
    fold_models = list(workers.map(refit, others.values(), judging, len(others)))
    judging.advance(1)
    return FitResult(ensemble, folds, dict(zip(others, fold_models)))


def condition(
    examples: Examples,
    kernel: int,
    amplitude: float,
    lengths: Array,
    noise: float,
    deviates: Array,
    bounds: Bounds | None = None,
) -> ProcessEnsemble:
    """The posterior under given hyperparameters, which refer to standardised targets.

    Given a quantity's bounds, it is also calibrated within them.
    """
    from scipy.linalg import solve_triangular

    offsets, scale, targets = _latent_targets(examples)
    points, identity = examples.features / lengths[:, None], np.eye(examples.count)
    gram = correlation(kernel, points, points) + noise / amplitude * identity
    whitener = solve_triangular(np.linalg.cholesky(gram), identity, lower=True)
    checkpoint()
    precision = product(whitener.T, whitener)
    coefficients = targets @ precision
    held_out = targets - held_out_errors(precision, coefficients, examples.groups)
    units = None
    if examples.classes is None:
        units = Units(examples.centre, examples.spread, noise * examples.spread**2)
        if bounds is not None:
            doubt = np.sqrt(np.maximum(amplitude / precision.diagonal() - noise, 0))
            latents = held_out + _TWO_DEVIATES.T * doubt
            units = _calibrated(units, latents, examples.targets, bounds)
    else:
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


def _calibrated(plain: Units, latents: Array, values: Array, bounds: Bounds) -> Units:
    """The units that suit (2, m) held-out draws best, if they are clearly better than the plain.

    Censoring a prediction of 0 ± 3 m would give bare ground a mean height of over a metre. Moved
    down and stretched, with noise that grows with it, it lies on the floor there and still reaches
    the trees.
    """
    from scipy.optimize import minimize

    def units(change: Array) -> Units:
        shift, stretch, widening, growth = np.clip(change, -MOST_GROWTH, MOST_GROWTH).tolist()
        return Units(
            plain.centre + shift * plain.spread,
            math.exp(stretch) * plain.spread,
            math.exp(widening) * plain.noise,
            growth,
        )

    def loss(change: Array) -> float:
        checkpoint()
        found = Predictive.of(units(change).restore(latents, np.ones(1)), bounds)
        # The likelihood alone would give up the rare large values for a narrow fit to the rest.
        squares = np.square((found.moments.mean - values) / plain.spread).mean() + _LEAST_SQUARES
        return float(_WEIGHT_OF_SQUARES * np.log(squares) - found.log_density(values).mean())

    start = np.zeros(4)
    simplex = np.vstack([start, np.diag([-0.2, 0.2, -0.5, 1.0])])
    options = {"initial_simplex": simplex, "xatol": 0.1, "fatol": 1e-3}
    found = minimize(loss, start, method="Nelder-Mead", options=options)
    return units(found.x) if len(values) * (loss(start) - found.fun) > _DECISIVE_GAIN else plain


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
