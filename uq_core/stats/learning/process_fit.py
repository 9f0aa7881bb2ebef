"""Fits a Gaussian process.

Shapes: D features, m training pixels, L latent functions (K, or 1 in regression).
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ...arrays import Array, Stream, random_stream
from ...errors import needing_sklearn
from ...parameters.settings import Learning
from ...runtime.progress import Progress
from ...runtime.workers import checkpoint
from ..assessment.groups import deal_folds
from ..predictive import Predictive
from ..products import product
from ..recalibration import knot_shares, knots_among
from .examples import FOLD_COUNT, Examples, FitResult, spread_subset
from .losses import COMPONENTS, Units, mixture_loss
from .process import MOST_PROCESS_PIXELS, ProcessEnsemble, ProcessHead, correlation
from .training import calibrate_scores

_SEARCH_PIXELS = 400
_DIRICHLET_PRIOR = 0.01
# In nats of log-likelihood: more than a head gains by chance.
_DECISIVE_GAIN = 30
# Measured: the folds share the hyperparameters, which flatters their errors.
_ERROR_RATIO = 1.03
_SHARPENINGS = np.geomspace(0.1, 2, 25)

# A head's first Gaussian starts on the narrowest of so many equal shares of the values.
_CROWDS, _NARROWEST_CROWD = 6, 0.01
# The others start about as wide as the error, by these logarithms.
_FIRST_WIDTHS = np.array([[-0.7], [0.3]])
_LEAST_ERROR = 1e-5
# The prior's precisions, of the steps between knots and of the change from the start.
_SMOOTHNESS, _SHRINKAGE = 4.0, 0.1
_SCORE_SCALE = 3.0
_MOST_EVALUATIONS = 80


def fit_process(
    examples: Examples, learning: Learning, draws: int, progress: Progress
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
    amplitude, lengths, noise = searching.call(
        likeliest, learning.kernel, inputs, targets[:, :_SEARCH_PIXELS], labels
    )
    deviates = _deviates(len(targets), draws, random_stream(learning.seed, Stream.PROCESS_DRAWS))
    solve = partial(
        condition, kernel=learning.kernel, amplitude=amplitude, lengths=lengths, noise=noise
    )
    ensemble = solving.call(partial(solve, subset, deviates=deviates, least_gain=_DECISIVE_GAIN))
    stream = random_stream(learning.seed, Stream.PROCESS_FOLDS)
    folds = deal_folds(examples.groups, examples.strata, FOLD_COUNT, stream)
    others = {
        fold: subset.subset(folds[chosen] != fold)
        for fold in range(FOLD_COUNT)
        if (folds == fold).any() and np.count_nonzero(folds[chosen] != fold) > 1
    }
    # Classes are scored by the posterior mean alone, which is far cheaper to draw.
    refit = partial(
        solve,
        deviates=np.zeros((len(targets), 1)) if labels else deviates,
        least_gain=-math.inf if ensemble.head else math.inf,
    )
    fold_models = list(judging.map(refit, others.values(), len(others)))
    judging.advance(1)
    return FitResult(ensemble, folds, dict(zip(others, fold_models)), _ERROR_RATIO)


def condition(
    examples: Examples,
    kernel: int,
    amplitude: float,
    lengths: Array,
    noise: float,
    deviates: Array,
    least_gain: float = math.inf,
) -> ProcessEnsemble:
    """The posterior under given hyperparameters, which refer to standardised targets.

    A quantity gets a head if that gains at least so much held-out log-likelihood.
    """
    from scipy.linalg import solve_triangular

    offsets, scale, targets = _latent_targets(examples)
    points, identity = examples.features / lengths[:, None], np.eye(examples.count)
    gram = correlation(kernel, points, points) + noise / amplitude * identity
    whitener = solve_triangular(np.linalg.cholesky(gram), identity, lower=True)
    checkpoint()
    precision = product(whitener.T, whitener)
    coefficients = targets @ precision
    errors, variances = held_out_errors(precision, coefficients, examples.groups)
    held_out, units, head = targets - errors, None, None
    if examples.classes is None:
        units = Units(examples.centre, examples.spread, noise * examples.spread**2)
        if least_gain < math.inf:
            left = np.maximum(variances - noise / amplitude, 0)
            shaped, loss = _fit_head(examples, held_out[0], left, noise / amplitude)
            draws = np.stack([held_out, amplitude * variances[None]])
            plain = Predictive.of(draws, examples.standard_bounds)
            if -plain.log_density(targets[0]).sum() - loss > least_gain:
                head, units, amplitude = shaped, replace(units, noise=examples.spread**2), 1
    else:
        factor = _sharpening(offsets[:, None] + scale * held_out, examples)
        offsets, scale = offsets * factor, scale * factor
    return ProcessEnsemble(
        int(kernel),
        lengths,
        examples.features,
        offsets,
        scale * coefficients,
        whitener[np.tril_indices(examples.count)],
        scale * math.sqrt(amplitude) * deviates,
        units,
        head,
    )


def _fit_head(
    examples: Examples, means: Array, left: Array, noise: float
) -> tuple[ProcessHead, float]:
    """The likeliest head for the examples' held-out posterior, and its loss with the prior's."""
    from scipy.optimize import minimize

    targets, bounds = examples.standard_targets, examples.standard_bounds
    knots = np.union1d(knots_among(means), np.quantile(means, [0.01, 0.99]))
    shares, steps = knot_shares(knots, means), np.diff(np.eye(len(knots)), axis=0)
    prior = _SMOOTHNESS * steps.T @ steps + _SHRINKAGE * np.eye(len(knots))
    error = max(_LEAST_ERROR, np.sqrt(np.mean(np.square(targets - means))))
    marks = np.quantile(targets, np.linspace(0, 1, _CROWDS + 1))
    crowd = max(_NARROWEST_CROWD, np.diff(marks).min())
    start = np.zeros((3 * COMPONENTS, len(knots)))
    _, centres, widths = np.split(start, 3)
    centres[0], widths[0] = marks[np.diff(marks).argmin()], np.log(crowd)
    widths[1:] = np.log(error / np.sqrt(np.mean(noise + left))) + _FIRST_WIDTHS
    scales = np.c_[[_SCORE_SCALE] * COMPONENTS + [crowd, error, error] + [1] * COMPONENTS]

    def head_of(change: Array) -> ProcessHead:
        return ProcessHead(knots, start + scales * change.reshape(start.shape), noise)

    def cost(change: Array) -> tuple[float, Array]:
        checkpoint()
        losses, slope = mixture_loss(head_of(change).outputs(means, left), targets, bounds)
        pull = (change.reshape(start.shape) @ prior).ravel()
        return losses.sum() + pull @ change / 2, (scales * product(slope, shares.T)).ravel() + pull

    options = {"maxfun": _MOST_EVALUATIONS}
    found = minimize(cost, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options)
    return head_of(found.x), float(found.fun)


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


def held_out_errors(precision: Array, coefficients: Array, groups: Array) -> tuple[Array, Array]:
    """(L, m) target minus prediction when the pixel's group is left out, and its (m,) variance."""
    errors, variances = np.empty_like(coefficients), np.empty(len(groups))
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        covariance = np.linalg.inv(precision[np.ix_(own, own)])
        errors[:, own], variances[own] = coefficients[:, own] @ covariance, covariance.diagonal()
    return errors, variances


def _sharpening(held_out_scores: Array, examples: Examples) -> float:
    """The inverse temperature, judged on the classes that outlast the loss of any one group."""
    strata = examples.strata
    spread_out = [s for s in np.unique(strata) if np.ptp(examples.groups[strata == s]) > 0]
    if len(spread_out) < 2:
        return 1.0
    judged = np.isin(strata, spread_out)
    return calibrate_scores(held_out_scores[:, judged], strata[judged], _SHARPENINGS).gain


def _deviates(latents: int, draws: int, stream: np.random.Generator) -> Array:
    """(L, S) even quantiles with variance 1 exactly, so that few draws have the posterior's own."""
    from scipy.special import ndtri

    quantiles = ndtri((np.arange(draws) + 0.5) / draws)
    return np.array([stream.permutation(quantiles / quantiles.std()) for _ in range(latents)])
