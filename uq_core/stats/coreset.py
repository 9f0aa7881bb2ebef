"""Finds a few weighted members whose maps are those of the whole ensemble, and checks them.

Each member is described by what it adds, to first order, to every measure of some probe pixels.
Members are then picked greedily, with weights that bring their descriptions' mean to that of all.

Shapes: K categories, S members, n pixels.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array, spans
from ..runtime.workers import checkpoint
from . import divergence
from .draws import Pixels, entropy
from .measures import measure
from .predictor import Coreset, Predictor, RegionCoresets
from .products import product
from .regions import find_centres, region_of
from .smoothing import REACH, Patch, with_reach

#: The mean error that a measure may have. A category's is the share of the pixels that differ.
CLASS_TOLERANCES = {"category": 0.005, "entropy": 0.005, "std": 0.003, "kl": 0.05}
BASE_TOLERANCES = {"base_category": 0.005, "base_entropy": 0.005, "base_std": 0.003}
#: As shares of the target's standard deviation.
QUANTITY_TOLERANCES = {"mean": 0.005, "std": 0.003}

#: With fewer members, a coreset would save too little.
FEWEST_MEMBERS = 16

_FEWEST_CHOSEN = 3
_MOST_CANDIDATES = 400
_MOST_CHOSEN = 128
# What a tolerance's worth of a region's error may cost in members, from the first try to the last.
_PRICES = np.geomspace(2, 2000, 32)
# The probe is a sample, so its error must be within the tolerance by this many standard errors.
_MARGIN = 2
_LEAST_SPREAD = 0.01
# The first order is only part of the error of an added source's KL.
_KL_WEIGHT = 3
_DRAWS_AT_ONCE = 1_000_000


class Probe(NamedTuple):
    """Pixels to choose by, in random order, and others to check by. A spot's are neighbours."""

    choosing: Pixels
    checking: Pixels
    spots: Array  # (n,) of each pixel to check by


def find_coresets(
    predictor: Predictor, probe: Probe, scale: float, regions: int = 1
) -> tuple[RegionCoresets, float] | None:
    """The smallest coresets that pass the check, and how many members a pixel takes on average.

    Args:
        scale: the size of a regression's measures.
        regions: at most; it must be 1 with neighbours, which all need the same members.
    """
    predictor = replace(predictor, coresets=None)
    tolerances = QUANTITY_TOLERANCES if predictor.continuous else CLASS_TOLERANCES
    tolerances = tolerances | (BASE_TOLERANCES if predictor.base else {})
    exact = measure(predictor, tolerances, probe.checking)
    centres, parts, shares = _divided(probe.choosing, regions)
    # For the ensemble and any base, the pursuit in each region.
    pursuits = list(zip(*(map(_Pursuit, _grams(predictor, part, scale)) for part in parts)))
    most, tried = predictor.ensemble.size / 2, 0.0
    for price in _PRICES:
        chosen = [tuple(one.worth(price) for one in own) for own in pursuits]
        average = float(np.mean([shares @ [len(one.members) for one in own] for own in chosen]))
        if average > most:
            break
        if average > 1.03 * tried:
            tried, shortcut = average, RegionCoresets(centres, *chosen)
            found = measure(replace(predictor, coresets=shortcut), tolerances, probe.checking)
            if all(
                _upper_bound(_errors(found[name], exact[name]) / scale, probe.spots) <= tolerance
                for name, tolerance in tolerances.items()
            ):
                return shortcut, average
    return None


def _divided(pixels: Pixels, count: int) -> tuple[Array, list[Pixels], Array]:
    """The regions' centres, their pixels, and their shares of all."""
    if isinstance(pixels, Patch):
        return np.zeros((1, len(pixels.features))), [pixels], np.ones(1)
    centres = find_centres(pixels, count)
    regions = region_of(centres, pixels)
    return (
        centres,
        [pixels[:, regions == one] for one in range(len(centres))],
        np.bincount(regions) / len(regions),
    )


def _errors(found: Array, exact: Array) -> Array:
    return np.abs(found - exact) if exact.dtype.kind == "f" else np.where(found == exact, 0.0, 1.0)


def _upper_bound(errors: Array, spots: Array) -> float:
    residuals = np.bincount(spots, errors - errors.mean())
    return float(errors.mean() + _MARGIN * np.linalg.norm(residuals) / len(errors))


def _grams(predictor: Predictor, pixels: Pixels, scale: float) -> Array:
    """For the ensemble and any base, the mean inner products of its members' descriptions."""
    at_once = max(1, _DRAWS_AT_ONCE // (predictor.ensemble.size * predictor.ensemble.outputs))
    if isinstance(pixels, Patch):
        count = int(pixels.wanted.sum())
        rows = spans(len(pixels.valid) - 2 * REACH, max(1, at_once * len(pixels.valid) // count))
        parts: list[Pixels] = [pixels.crop(with_reach(one), slice(None)) for one in rows]
    else:
        count = pixels.shape[1]
        parts = [pixels[:, one] for one in spans(count, at_once)]
    sums = np.array([_inner_products(predictor, part, scale) for part in parts], np.float64)
    return sums.sum(axis=0) / count


def _inner_products(predictor: Predictor, pixels: Pixels, scale: float) -> list[Array]:
    draws = measure(predictor, ["draws", "base_draws"] if predictor.base else ["draws"], pixels)
    describe = partial(_of_quantity, scale) if predictor.continuous else _of_classes
    descriptions = [describe(one) for one in draws.values()]
    if predictor.base:
        for description, effect in zip(descriptions, _on_kl(*draws.values())):
            description.append(effect * (_KL_WEIGHT / CLASS_TOLERANCES["kl"]))
    grams = []
    for description in descriptions:
        rows = np.concatenate(description, axis=1)
        rows = (rows - rows.mean(axis=0))[:_MOST_CANDIDATES]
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


class _Pursuit:
    """Ever larger coresets: matching pursuit, with the weights fitted anew at each step."""

    def __init__(self, gram: Array) -> None:
        self._gram, self._unit = gram, gram.diagonal().mean() or 1.0
        self._chosen = np.array([gram.diagonal().argmin()])
        self._steps = [Coreset(self._chosen.astype(np.int64), np.ones(1))]
        self._errors = [math.sqrt(gram.diagonal().min())]

    def worth(self, price: float) -> Coreset:
        """Those whose number, plus their error at this price, is least."""
        most = min(_MOST_CHOSEN, len(self._gram))
        while True:
            costs = np.arange(len(self._errors)) + price * np.array(self._errors)
            best = max(_FEWEST_CHOSEN - 1, int(costs.argmin()))
            # A few steps past the best so far show whether it is the best.
            if len(self._steps) >= min(most, best + 4):
                return self._steps[min(best, most - 1)]
            self._grow()

    def _grow(self) -> None:
        checkpoint()
        gram, last = self._gram, self._steps[-1]
        overlap, error = gram[:, last.members] @ last.weights, self._errors[-1] ** 2
        gains = (error - overlap) / np.sqrt(np.abs(gram.diagonal() - 2 * overlap + error) + 1e-12)
        gains[self._chosen] = -np.inf
        self._chosen = chosen = np.append(self._chosen, gains.argmax())
        own = gram[np.ix_(chosen, chosen)]
        weights = _best_weights(own / self._unit)
        self._steps.append(Coreset(chosen[weights > 0].astype(np.int64), weights[weights > 0]))
        self._errors.append(math.sqrt(abs(weights @ own @ weights)))


def _best_weights(gram: Array) -> Array:
    """Non-negative and adding up to 1, with the least w'Gw."""
    from scipy.optimize import nnls

    # The least w'Gw + (sum w - 1)^2 lies in the same direction.
    root = np.linalg.cholesky(gram + 1 + (1e-7 + 1e-6 * gram.diagonal().sum()) * np.eye(len(gram)))
    weights = nnls(root.T, np.linalg.solve(root, np.ones(len(gram))), maxiter=50 * len(gram))[0]
    return weights / weights.sum()
