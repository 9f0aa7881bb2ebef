"""Fits more replicates than are wanted, and keeps a few that stand for them.

The share of the replicates that reach each rival optimum is itself a random number, and with 200
it moves the layers from seed to seed. The few have their shares from the many, at no cost to
the model's size or to mapping.

Shapes: K categories, S replicates, n probe pixels.
"""

from __future__ import annotations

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
# How far two seeds may differ on average: in the share of categories, and in 1 - r of the std.
# The worst pair of a few seeds differs two or three times as much.
_CHANGED_CATEGORIES = 0.011
_DECORRELATION = 0.011
# A std that varies less than this is one colour on the map.
_LEAST_VARIANCE = 1e-6
_LEAST_STD = 0.01
_TRIALS, _PIXELS, _PASSES = 12, 1000, 3


def _likeliest(log_likelihoods: Array) -> Array:
    trimmed = len(log_likelihoods) // (KEPT_PER_TRIMMED + 1)
    return np.sort(np.argsort(log_likelihoods)[trimmed:])


def shortfall(fits: Fits, reference: Reference, seed: int) -> float:
    """How many times as many fits would make the layers steady.

    Another seed is imitated by a resample of these fits.
    """
    count, trials = len(fits.moments), []
    for drawn in random_stream(seed, Stream.IMITATED_SEEDS).integers(count, size=(_TRIALS, count)):
        kept = fits.moments[drawn[_likeliest(fits.log_likelihood[drawn])]]
        members = Members(MixtureEnsemble(kept, reference.freedom))
        trials.append(members.summary(reference.pixels[:, :_PIXELS], aleatoric=False))
    pairs = np.triu_indices(_TRIALS, 1)
    categories = np.array([trial.category for trial in trials])
    changed = np.mean(categories[pairs[0]] != categories[pairs[1]])
    deviations = np.array([trial.std for trial in trials])
    noise = deviations.var(axis=0, ddof=1).mean()
    decorrelation = noise / max(deviations.var(), _LEAST_VARIANCE)
    return float(max((changed / _CHANGED_CATEGORIES) ** 2, decorrelation / _DECORRELATION))


def thinned(fits: Fits, reference: Reference, count: int) -> Fits:
    """So many of the likeliest, whose confidence and std are those of all the likeliest."""
    kept = _likeliest(fits.log_likelihood)
    if len(kept) > count:
        members = Members(MixtureEnsemble(fits.moments[kept], reference.freedom))
        effects = np.hstack(members.reduce(_effects, reference.pixels[:, :_PIXELS]))
        kept = kept[balanced(effects, count)]
    return taken(fits, kept)


def _effects(draws: Array) -> list[Array]:
    """(S, n) what each of (K, S, n) draws adds, to first order, to the confidence and the std."""
    best = draws[draws.mean(axis=1).argmax(axis=0), :, np.arange(draws.shape[2])].T
    deviations, std = best - best.mean(axis=0), best.std(axis=0)
    return [deviations, (deviations**2 - std**2) / (2 * (std + _LEAST_STD))]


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
