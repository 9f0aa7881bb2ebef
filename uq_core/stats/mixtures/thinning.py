"""Fits more replicates than are wanted, and keeps a few that stand for them.

The share of the replicates that reach each rival optimum is itself a random number, and with 200
it moves the layers from seed to seed. The few have their shares from the many, at no cost to
the model's size or to mapping.

Shapes: K categories, S replicates, n probe pixels.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from ...arrays import Array, Stream, random_stream
from ..draws import Members
from ..products import product
from .alignment import Reference
from .em import Fits, taken
from .ensemble import MixtureEnsemble

#: On real scenes, up to a tenth of the fits stop at optima that are hundreds of nats worse than
#: the rest. They show the optimiser's luck, and one in 200 adds 0.07 to the std of a whole cover.
KEPT_PER_TRIMMED = 9
# How far most pairs of seeds may differ: in the share of categories, and in 1 - r of the std.
# A mean over the pairs would hide a tie, which moves much ground but only in a few of them.
_CHANGED_CATEGORIES, _DECORRELATION, _MOST_PAIRS = 0.018, 0.02, 0.9
# A std that varies less than this is one colour on the map.
_LEAST_VARIANCE = 1e-6
_LEAST_STD = 0.01
_TRIALS, _PIXELS, _PASSES = 24, 1000, 3


def _likeliest(log_likelihoods: Array) -> Array:
    trimmed = len(log_likelihoods) // (KEPT_PER_TRIMMED + 1)
    return np.sort(np.argsort(log_likelihoods)[trimmed:])


def fits_needed(fits: Fits, reference: Reference, seed: int) -> float:
    """About how many would give other seeds the same layers. Resamples of the fits imitate them."""
    count = len(fits.moments)
    resamples = random_stream(seed, Stream.IMITATED_SEEDS).integers(count, size=(_TRIALS, count))
    kept = [drawn[_likeliest(fits.log_likelihood[drawn])] for drawn in resamples]
    shares = np.array([np.bincount(own, minlength=count) / len(own) for own in kept])
    members = Members(MixtureEnsemble(fits.moments, reference.freedom))
    categories, deviations = members.reduce(partial(_layers, shares), reference.pixels[:, :_PIXELS])
    first, second = np.triu_indices(_TRIALS, 1)
    changed = np.mean(categories[first] != categories[second], axis=1)
    covariance = np.cov(deviations) + _LEAST_VARIANCE
    variance = covariance.diagonal()
    correlation = covariance[first, second] / np.sqrt(variance[first] * variance[second])
    # Changed ground shrinks as a standard error does, and 1 - r as a variance.
    by_categories = (np.quantile(changed, _MOST_PAIRS) / _CHANGED_CATEGORIES) ** 2
    by_std = np.quantile(1 - correlation, _MOST_PAIRS) / _DECORRELATION
    return count * float(max(by_categories, by_std))


def _layers(shares: Array, draws: Array) -> list[Array]:
    """(T, n) categories and stds of (K, S, n) draws, under each of (T, S) weightings."""
    draws = draws.astype(np.float64)
    means = product(shares, draws)
    variances = product(shares, np.square(draws, out=draws)) - np.square(means)
    categories = means.argmax(axis=0)
    return [categories, np.sqrt(np.abs(np.take_along_axis(variances, categories[None], axis=0)[0]))]


def thinned(fits: Fits, reference: Reference, count: int) -> Fits:
    """So many of the likeliest, whose confidence and std are those of all the likeliest."""
    kept = _likeliest(fits.log_likelihood)
    if len(kept) > count:
        members = Members(MixtureEnsemble(fits.moments[kept], reference.freedom))
        [effects] = members.reduce(_effects, reference.pixels[:, :_PIXELS])
        kept = kept[balanced(effects.reshape(len(kept), -1), count)]
    return taken(fits, kept)


def _effects(draws: Array) -> list[Array]:
    """(S, 2, n) what each of (K, S, n) draws adds, to first order, to confidence and std."""
    best = draws[draws.mean(axis=1).argmax(axis=0), :, np.arange(draws.shape[2])].T
    deviations, std = best - best.mean(axis=0), best.std(axis=0)
    return [np.stack([deviations, (deviations**2 - std**2) / (2 * (std + _LEAST_STD))], axis=1)]


def balanced(rows: Array, count: int) -> Array:
    """So many of some centred rows, whose sum is near 0: the first, each exchanged for the best."""
    gram, chosen = product(rows, rows.T), np.arange(count)
    # Half of what the squared length of the sum would gain by each row.
    costs = gram[chosen].sum(axis=0, dtype=np.float64) + gram.diagonal() / 2
    for place in np.tile(np.arange(count), _PASSES):
        costs -= gram[chosen[place]]
        free = costs.copy()
        free[np.delete(chosen, place)] = np.inf
        chosen[place] = free.argmin()
        costs += gram[chosen[place]]
    return np.sort(chosen)
