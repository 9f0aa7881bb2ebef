"""Maps a large scene with a few weighted members, chosen and checked on a probe of it.

Each member is described by what it adds, to first order, to every measure of some probe pixels.
Members are then picked greedily, with weights that bring their descriptions' mean to that of all.
A pixel far out in its region, or on a tie between categories, is left to the whole ensemble.

Shapes: K categories, S members, n pixels.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Stream, joined, random_stream, spans
from ..model.model import Model
from ..raster.sampling import Reservoir, hashed
from ..raster.windows import TILE, Window
from ..runtime.progress import Progress
from ..stats import divergence, regions
from ..stats.draws import Pixels, count_of, entropy, features_of
from ..stats.measures import Measures, is_offered, measure
from ..stats.predictor import Predictor
from ..stats.products import product
from ..stats.regions import MOST_REGIONS, Coreset, RegionCoresets
from ..stats.smoothing import REACH, Patch
from .runner import ModelSource

#: The mean error that a measure may have. A category's is the share of the pixels that differ.
CLASS_TOLERANCES = {"category": 0.005, "entropy": 0.005, "std": 0.003, "kl": 0.05}
BASE_TOLERANCES = {"base_category": 0.005, "base_entropy": 0.005, "base_std": 0.003}
#: As shares of the target's standard deviation.
QUANTITY_TOLERANCES = {"mean": 0.005, "std": 0.003, "low": 0.02, "high": 0.02}
#: At most this share of the pixels may be off by more than PIXEL_ERROR in one of these measures.
PIXEL_SHARE, PIXEL_ERROR = 0.001, 0.05
_BOUNDED = ("probabilities", "mean", "std")

# With fewer members, a coreset would save too little.
_FEWEST_MEMBERS = 16
_FEWEST_CHOSEN = 3
_MOST_CANDIDATES = 400
_MOST_CHOSEN = 128
# What a tolerance's worth of a region's error may cost in members, from the first try to the last.
_PRICES = np.geomspace(2, 2000, 64)
# The probe is a sample, so its error must be within the tolerance by this many standard errors.
_MARGIN = 2
# Few of its pixels are off, and the first size that passes may do so by luck.
_PIXEL_MARGIN = 3
_LEAST_SPREAD = 0.01
# The first order is only part of the error of an added source's KL.
_KL_WEIGHT = 3
_DRAWS_AT_ONCE, _TASKS_OF_A_CHECK = 600_000, 4
# The share of the pixels, the furthest out in their regions, that is left to all members.
_OUTLYING_SHARE = 0.01
# Below this, choosing the coresets takes as long as they save. With neighbours it takes longer.
_FEWEST_PIXELS = 100_000
_FEWEST_SMOOTHED_PIXELS = 250_000
_PIXELS_PER_REGION = 25_000
_TILES = 96
# More pixels to choose by give smaller coresets, which pays on a larger scene.
_CHOOSING_PIXELS, _SCENE_PER_CHOOSING, _CHOOSING_PER_REGION = (3000, 60_000), 1000, 500
# A larger check has a smaller margin, and so passes smaller coresets.
_CHECKING_PIXELS, _SCENE_PER_CHECKED, _CHECKED_PER_CHOOSING = (16_000, 32_000), 60, 1.5
# With neighbours, pixels are probed in squares, which share their surroundings.
_SPOT_SIDE = 4


class Probe(NamedTuple):
    """Pixels to choose by, in random order, and others to check by."""

    choosing: Pixels
    checking: Pixels
    spots: Array  # (n,) the square of each pixel to check by: neighbours have like errors


def with_shortcut(model: Model, source: ModelSource, exact: bool, progress: Progress) -> Model:
    """The model as this scene will be mapped. The log says with how many members."""
    predictor, size, found = model.predictor, model.predictor.ensemble.size, None
    area = source.bounds.area
    fewest = _FEWEST_SMOOTHED_PIXELS if predictor.smoothing else _FEWEST_PIXELS
    if not exact and size >= _FEWEST_MEMBERS and area >= fewest:
        count = 1 if predictor.smoothing else min(MOST_REGIONS, area // _PIXELS_PER_REGION)
        reading, choosing = progress.split(1, 2)
        if probe := _read_probe(source, count, reading):
            found = find_coresets(predictor, probe, model.subject.scale, count, choosing)
    if found:
        progress.info(
            f"Mapping with about {found[1]:.0f} weighted {model.members} of {size:,} for each "
            "pixel. On a check, their errors were within the tolerances. EXACT uses all."
        )
    elif size > 1:
        progress.info(f"Mapping with all {size:,} {model.members}.")
    return replace(model, predictor=replace(predictor, coresets=found[0] if found else None))


def _read_probe(source: ModelSource, region_count: int, progress: Progress) -> Probe | None:
    """From tiles picked at random, whatever the files' layout. None if few pixels are valid."""
    predictor, tiles = source.predictor, source.bounds.tiles(TILE, TILE)
    order = random_stream(0, Stream.PROBED_TILES).permutation(len(tiles))
    side, area = _SPOT_SIDE if predictor.smoothing else 1, source.bounds.area
    choosing = int(np.clip(area // _SCENE_PER_CHOOSING, *_CHOOSING_PIXELS))
    choosing = max(choosing, region_count * _CHOOSING_PER_REGION) // side**2
    checking = int(np.clip(area // (_SCENE_PER_CHECKED * side**2), *_CHECKING_PIXELS)) // side**2
    checking = max(checking, int(_CHECKED_PER_CHOOSING * choosing))
    reservoir, valid = Reservoir(choosing + checking, 0), 0
    for batch in spans(len(tiles), _TILES):
        # In reading order, so that a striped file is decoded once.
        for done, index in enumerate(np.sort(order[batch]).tolist()):
            progress.advance(done / min(_TILES, len(tiles)))
            valid += _offer_spots(reservoir, source, tiles[index], side) * side**2
        if valid >= _TILES * TILE**2 / 2:
            break
    if valid < _FEWEST_PIXELS:
        return None
    kept = reservoir.contents()
    shuffled = np.argsort(hashed(kept.pop("pixel_index"), 1))
    to_choose, to_check = shuffled[:choosing], shuffled[choosing:]
    if predictor.smoothing is None:
        features = kept["features"]
        return Probe(features[:, to_choose], features[:, to_check], np.arange(len(to_check)))
    spots = np.repeat(np.arange(len(to_check)), kept["wanted"].sum(axis=(0, 1))[to_check])
    return Probe(Patch.of_squares(kept, to_choose), Patch.of_squares(kept, to_check), spots)


def _offer_spots(reservoir: Reservoir, source: ModelSource, tile: Window, side: int) -> int:
    """Offer a tile's spots, with their pixels as named (..., spots) arrays, and count them."""
    if source.predictor.smoothing is None:
        block, features = source.features_of(tile)
        reservoir.offer(block.pixel_index(source.bounds.width), features=features)
        return block.count
    patch = source.patch_of(tile)
    height, width = (length - length % side for length in tile.shape)
    rows, columns = (
        side * one for one in np.nonzero(patch.wanted[REACH:, REACH:][:height:side, :width:side])
    )
    pixel_index = (rows + tile.row) * source.bounds.width + columns + tile.column
    reservoir.offer_lazily(
        pixel_index, None, lambda chosen: patch.squares(rows[chosen], columns[chosen], side)
    )
    return len(pixel_index)


def find_coresets(
    predictor: Predictor, probe: Probe, scale: float, count: int, progress: Progress
) -> tuple[RegionCoresets, float] | None:
    """The smallest coresets that pass the check, and how many members a pixel takes on average.

    Args:
        scale: the size of a regression's measures.
        count: of regions, at most. With smoothing there is one, as neighbours share their members.
    """
    predictor, progress = predictor.exact, progress.for_large_products()
    describing, choosing, _ = progress.split(1, 0, 1)
    centres, whiteners, parts = _divided(probe, count)
    sizes = list(map(count_of, parts))
    tolerances = QUANTITY_TOLERANCES if predictor.continuous else CLASS_TOLERANCES
    tolerances = tolerances | (BASE_TOLERANCES if predictor.base else {})
    names = [*tolerances, *(name for name in _BOUNDED if is_offered(predictor, name))]

    def checks(one: Predictor) -> list[Callable[[], Any]]:
        # Many regions make the tasks too small to gain by sharing.
        tasks = 1 if len(one.regions) > 1 else _TASKS_OF_A_CHECK
        return [partial(measure, one, names, part) for part in _split(probe.checking, tasks)]

    tasks: list[Callable[[], Any]] = [partial(_grams, predictor, part, scale) for part in parts]
    found = describing.call_all(tasks + checks(predictor))
    # For the ensemble and any base, the pursuit in each region.
    pursuits = list(zip(*(map(_Pursuit, grams) for grams in found[: len(parts)])))
    exact, fewest = joined(found[len(parts) :]), 0.0
    for price in choosing.through(_PRICES.tolist()):
        chosen = [[one.cheapest(price) for one in own] for own in pursuits]
        members = np.mean([[len(weights) for _, weights in own] for own in chosen], axis=0)
        if (average := float(np.average(members, weights=sizes))) > predictor.ensemble.size / 2:
            break
        if average > fewest:
            ensemble, *base = (tuple(Coreset(*one) for one in own) for own in chosen)
            coresets = RegionCoresets(centres, ensemble, base[0] if base else (), whiteners)
            few = joined(choosing.call_all(checks(replace(predictor, coresets=coresets))))
            errors = {name: _errors(few[name], exact[name]) / scale for name in exact}
            of_means, of_pixels = _excess(errors, tolerances, probe.spots)
            if max(of_means, of_pixels) <= 1:
                return coresets, average
            # Mean errors fall no faster than the square of the size grows.
            fewest = average * max(1.03, math.sqrt(of_means))
    return None


def _divided(probe: Probe, count: int) -> tuple[Array, Array | None, Sequence[Pixels]]:
    """The regions' centres and whiteners, and their pixels to choose by."""
    choosing, checking = probe.choosing, features_of(probe.checking)
    if isinstance(choosing, Patch):
        return np.zeros((1, len(checking))), None, [choosing]
    centres = regions.find_centres(choosing, count)
    parts = [choosing[:, own] for own in regions.by_region(centres, choosing).values()]
    whiteners = regions.find_whiteners(centres, parts)
    distances = [
        regions.squared_distances(centres[index], whiteners[index], checking[:, own])
        for index, own in regions.by_region(centres, checking).items()
    ]
    # A scene of few distinct pixels may have them all on their centres.
    whiteners /= math.sqrt(max(1, np.quantile(np.concatenate(distances), 1 - _OUTLYING_SHARE)))
    return centres, whiteners, parts


def _split(pixels: Pixels, count: int) -> Sequence[Pixels]:
    if not isinstance(pixels, Patch):
        return np.array_split(pixels, count, axis=1)
    return pixels.strips(math.ceil((len(pixels.valid) - 2 * REACH) / count))


def _errors(found: Array, exact: Array) -> Array:
    return np.abs(found - exact) if exact.dtype.kind == "f" else np.where(found == exact, 0.0, 1.0)


def _excess(errors: Measures, tolerances: dict[str, float], spots: Array) -> tuple[float, float]:
    """The worst mean error, and the share of pixels that are off, over their limits."""

    def upper_bound(values: Array, margin: float) -> float:
        residuals = np.bincount(spots, values - values.mean())
        return float(values.mean() + margin * np.linalg.norm(residuals) / len(values))

    worst = np.vstack([errors[name] for name in _BOUNDED if name in errors]).max(axis=0)
    return (
        max(upper_bound(errors[name], _MARGIN) / most for name, most in tolerances.items()),
        upper_bound((worst > PIXEL_ERROR).astype(float), _PIXEL_MARGIN) / PIXEL_SHARE,
    )


def _grams(predictor: Predictor, pixels: Pixels, scale: float) -> Array:
    """For the ensemble and any base, the mean inner products of its members' descriptions."""
    count = count_of(pixels)
    draws = count * predictor.ensemble.size * predictor.ensemble.outputs
    parts = _split(pixels, min(count, math.ceil(draws / _DRAWS_AT_ONCE)))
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
    # A pixel that lies wholly on a bound has no spread.
    spread = np.maximum(np.sqrt(squares.mean(axis=0)), QUANTITY_TOLERANCES["std"])
    return [
        means / QUANTITY_TOLERANCES["mean"],
        squares / (2 * spread * QUANTITY_TOLERANCES["std"]),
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
        self._chosen = np.array([gram.diagonal().argmin()], np.int64)
        self._steps = [(self._chosen, np.ones(1))]
        self._errors = [math.sqrt(gram.diagonal().min())]

    def cheapest(self, price: float) -> tuple[Array, Array]:
        """The members and weights for which their count plus `price` times their error is least."""
        most = min(_MOST_CHOSEN, len(self._gram))
        while True:
            costs = [size + price * error for size, error in enumerate(self._errors)]
            best = max(_FEWEST_CHOSEN - 1, costs.index(min(costs)))
            # A few steps past the best so far show whether it is the best.
            if len(self._steps) >= min(most, best + 4):
                return self._steps[min(best, most - 1)]
            self._grow()

    def _grow(self) -> None:
        gram, (members, weights) = self._gram, self._steps[-1]
        overlap, error = weights @ gram[members], self._errors[-1] ** 2
        gains = (error - overlap) / np.sqrt(np.abs(gram.diagonal() - 2 * overlap + error) + 1e-12)
        gains[self._chosen] = -np.inf
        self._chosen = chosen = np.append(self._chosen, gains.argmax())
        own = gram[chosen][:, chosen]
        weights = _best_weights(own / self._unit)
        self._steps.append((chosen[weights > 0], weights[weights > 0]))
        self._errors.append(math.sqrt(abs(weights @ own @ weights)))


def _best_weights(gram: Array) -> Array:
    """Non-negative and adding up to 1, with the least w'Gw."""
    # The least w'Gw + (sum w - 1)^2 lies in the same direction.
    system, ones = gram + 1 + (1e-7 + 1e-6 * gram.trace()) * np.eye(len(gram)), np.ones(len(gram))
    if (weights := np.linalg.solve(system, ones)).min() < 0:
        from scipy.optimize import nnls

        root = np.linalg.cholesky(system)
        weights = nnls(root.T, root.T @ weights, maxiter=50 * len(gram))[0]
    return weights / weights.sum()
