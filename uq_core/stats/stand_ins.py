"""Finds a few weighted members whose maps are those of the whole ensemble, and checks them.

Each member is described by what it adds, to first order, to every measure of some probe pixels.
Members are then picked greedily, with weights that bring their descriptions' mean to that of all.

Shapes: K categories, S members, n pixels.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..runtime.workers import checkpoint
from . import divergence
from .draws import Pixels, entropy
from .measures import measure
from .predictor import Predictor, Shortcut, StandIns
from .products import product

#: The mean error that a measure may have. A category's is the share of the pixels that differ.
CLASS_TOLERANCES = {"category": 0.005, "entropy": 0.005, "std": 0.003, "kl": 0.05}
BASE_TOLERANCES = {"base_category": 0.005, "base_entropy": 0.005, "base_std": 0.003}
#: As shares of the target's standard deviation.
QUANTITY_TOLERANCES = {"mean": 0.005, "std": 0.003}

_SIZES = (4, 6, 8, 10, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96, 128, 160, 200)
_MOST_CANDIDATES = 400
# The probe is a sample, so its error must be within the tolerance by this many standard errors.
_MARGIN = 2
_LEAST_SPREAD = 0.01


class Probe(NamedTuple):
    """Pixels to choose by, and others to check by. Those of one spot are neighbours."""

    choosing: Sequence[Pixels]
    checking: Pixels
    spots: Array  # (n,) of each pixel to check by


def sizes_to_try(members: int) -> list[int]:
    """With most of the members, too little would be gained."""
    return [size for size in _SIZES if size <= members / 2]


def find_shortcut(predictor: Predictor, probe: Probe, scale: float) -> Shortcut | None:
    """The fewest stand-ins that pass the check. `scale` is the size of a regression's measures."""
    predictor, sizes = replace(predictor, stand_ins=None), sizes_to_try(predictor.ensemble.size)
    tolerances = QUANTITY_TOLERANCES if predictor.continuous else CLASS_TOLERANCES
    tolerances = tolerances | (BASE_TOLERANCES if predictor.base else {})
    exact = measure(predictor, tolerances, probe.checking)
    grams = np.sum([_grams(predictor, pixels, scale) for pixels in probe.choosing], axis=0)
    for chosen in zip(*(_pursue(gram, sizes) for gram in grams)):
        shortcut = Shortcut(*chosen)
        found = measure(replace(predictor, stand_ins=shortcut), tolerances, probe.checking)
        if all(
            _upper_bound(_errors(found[name], exact[name]) / scale, probe.spots) <= tolerance
            for name, tolerance in tolerances.items()
        ):
            return shortcut
    return None


def _errors(found: Array, exact: Array) -> Array:
    return np.abs(found - exact) if exact.dtype.kind == "f" else np.where(found == exact, 0.0, 1.0)


def _upper_bound(errors: Array, spots: Array) -> float:
    residuals = np.bincount(spots, errors - errors.mean())
    return float(errors.mean() + _MARGIN * np.linalg.norm(residuals) / len(errors))


def _grams(predictor: Predictor, pixels: Pixels, scale: float) -> list[Array]:
    """For the ensemble and any base, the inner products of its members' centred descriptions."""
    draws = measure(predictor, ["draws", "base_draws"] if predictor.base else ["draws"], pixels)
    describe = partial(_of_quantity, scale) if predictor.continuous else _of_classes
    descriptions = [describe(one) for one in draws.values()]
    if predictor.base:
        for description, effect in zip(descriptions, _on_kl(*draws.values())):
            description.append(effect / CLASS_TOLERANCES["kl"])
    grams = []
    for description in descriptions:
        rows = np.concatenate(description, axis=1)
        rows = (rows - rows.mean(axis=0))[:_MOST_CANDIDATES].astype(np.float64)
        grams.append(product(rows, rows.T))
    return grams


def _of_classes(draws: Array) -> list[Array]:
    """(S, n) each, in units of the tolerances, of (K, S, n) probabilities."""
    mean, columns = draws.mean(axis=1), np.arange(draws.shape[-1])
    second, first = np.argsort(mean, axis=0)[[-min(2, len(mean)), -1]]
    best, rival = (draws[one, :, columns].T for one in (first, second))
    on_entropy = np.einsum("ksn,kn->sn", draws, np.log(mean + _LEAST_SPREAD**2))
    # Only where the two likeliest are close can the category change.
    lead = (best - rival) / ((best - rival).mean(axis=0) + 5 * _LEAST_SPREAD)
    return [
        lead / (10 * CLASS_TOLERANCES["category"]),
        best / CLASS_TOLERANCES["entropy"],
        on_entropy / CLASS_TOLERANCES["entropy"],
        entropy(draws) / CLASS_TOLERANCES["kl"],
        np.square(best - best.mean(axis=0))
        / (2 * (best.std(axis=0) + _LEAST_SPREAD))
        / CLASS_TOLERANCES["std"],
    ]


def _of_quantity(scale: float, draws: Array) -> list[Array]:
    means, variances = draws[0] / scale, draws[1] / scale**2
    squares = variances + np.square(means - means.mean(axis=0))
    return [
        means / QUANTITY_TOLERANCES["mean"],
        squares / (2 * np.sqrt(squares.mean(axis=0))) / QUANTITY_TOLERANCES["std"],
    ]


def _on_kl(draws: Array, base_draws: Array) -> list[Array]:
    """(S, n) what each member of either ensemble adds to the KL between them."""
    category, columns = draws.mean(axis=1).argmax(axis=0), np.arange(draws.shape[-1])
    watched = [one[category, :, columns].T for one in (draws, base_draws)]
    shares = np.full(draws.shape[1], 1 / draws.shape[1])
    after, before = (divergence.density(one, shares) for one in watched)
    slopes = np.log(after / before), after / before
    return [
        (divergence.SMOOTHING.T @ slope)[divergence.bins_of(one), columns]
        for one, slope in zip(watched, slopes)
    ]


def _pursue(gram: Array, sizes: Sequence[int]) -> Iterator[StandIns]:
    """Stand-ins of each size in turn: matching pursuit, with the weights fitted anew each time."""
    gram = gram / (gram.diagonal().mean() or 1)
    chosen, weights = np.array([gram.diagonal().argmin()]), np.ones(1)
    for size in sizes:
        while len(chosen) < size:
            checkpoint()
            overlap = gram[:, chosen] @ weights
            error = overlap[chosen] @ weights
            gains = (error - overlap) / np.sqrt(
                np.abs(gram.diagonal() - 2 * overlap + error) + 1e-12
            )
            gains[chosen] = -np.inf
            chosen = np.append(chosen, gains.argmax())
            weights = _best_weights(gram[np.ix_(chosen, chosen)])
        yield StandIns(chosen[weights > 0].astype(np.int64), weights[weights > 0])


def _best_weights(gram: Array) -> Array:
    """Non-negative and adding up to 1, with the least w'Gw."""
    from scipy.optimize import nnls

    # The least w'Gw + (sum w - 1)^2 lies in the same direction.
    root = np.linalg.cholesky(gram + 1 + 1e-7 * np.eye(len(gram)))
    weights = nnls(root.T, np.linalg.solve(root, np.ones(len(gram))), maxiter=50 * len(gram))[0]
    return weights / weights.sum()
