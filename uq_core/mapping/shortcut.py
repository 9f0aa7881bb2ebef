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
from typing import Any, NamedTuple, cast

import numpy as np

from ..arrays import Array, Stream, random_stream, spans
from ..model.model import Model
from ..raster.sampling import Reservoir, hashed
from ..raster.windows import TILE, Window
from ..runtime.progress import Progress
from ..runtime.workers import Workers, checkpoint
from ..stats import divergence
from ..stats.draws import Pixels, entropy
from ..stats.measures import is_offered, measure
from ..stats.predictor import MOST_REGIONS, Coreset, Predictor, RegionCoresets
from ..stats.products import product
from ..stats.regions import find_centres, find_whiteners, region_of, squared_distances
from ..stats.smoothing import REACH, Patch, with_reach
from .runner import ModelSource

#: The mean error that a measure may have. A category's is the share of the pixels that differ.
CLASS_TOLERANCES = {"category": 0.005, "entropy": 0.005, "std": 0.003, "kl": 0.05}
BASE_TOLERANCES = {"base_category": 0.005, "base_entropy": 0.005, "base_std": 0.003}
#: As shares of the target's standard deviation.
QUANTITY_TOLERANCES = {"mean": 0.005, "std": 0.003, "low": 0.02, "high": 0.02}
#: At most this share of the pixels may be off by more than PIXEL_ERROR in one of these measures.
PIXEL_SHARE, PIXEL_ERROR = 0.001, 0.05
_BOUNDED = ("probabilities", "mean", "std")

#: With fewer members, a coreset would save too little.
FEWEST_MEMBERS = 16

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
_DRAWS_AT_ONCE = 600_000
# The share of the pixels, the furthest out in their regions, that is left to all members.
_OUTLYING_SHARE = 0.01
# Below this, choosing the coresets takes as long as they save. With neighbours it takes longer.
_FEWEST_PIXELS = 100_000
_FEWEST_SMOOTHED_PIXELS = 250_000
_PIXELS_PER_REGION = 25_000
_TILES = 96
_CHOOSING_PIXELS, _CHOOSING_PER_REGION = 3000, 500
# A larger check has a smaller margin, and so passes smaller coresets.
_CHECKING_PIXELS, _SCENE_PER_CHECKED = (16_000, 32_000), 60
# With neighbours, pixels are probed in squares, which share their surroundings.
_SPOT_SIDE = 4


class Probe(NamedTuple):
    """Pixels to choose by, in random order, and others to check by."""

    choosing: Pixels
    checking: Pixels
    spots: Array  # (n,) the square of each pixel to check by: neighbours have like errors


class _Regions(NamedTuple):
    centres: Array
    whiteners: Array | None
    pixels: list[Pixels]  # to choose by
    shares: Array


def find_coresets(
    predictor: Predictor,
    probe: Probe,
    scale: float,
    count: int,
    workers: Workers,
    progress: Progress,
) -> tuple[RegionCoresets, float] | None:
    """The smallest coresets that pass the check, and how many members a pixel takes on average.

    Args:
        scale: the size of a regression's measures.
        count: of regions, at most. With smoothing there is one, as neighbours share their members.
    """
    predictor, workers = predictor.exact, workers.for_large_products()
    dividing, describing, choosing = progress.split(1, 10, 10)
    regions = workers.call(partial(_divided, probe, count), dividing)
    tasks: list[Callable[[], Any]] = [partial(_Check, predictor, probe, scale)]
    tasks += [partial(_grams, predictor, pixels, scale) for pixels in regions.pixels]
    check, *grams = workers.call_all(tasks, describing)
    most = predictor.ensemble.size / 2
    return workers.call(partial(_smallest, regions, grams, check, most), choosing)


def _divided(probe: Probe, count: int) -> _Regions:
    choosing, checking, _ = probe
    if isinstance(choosing, Patch) or isinstance(checking, Patch):
        centres = np.zeros((1, len(cast(Patch, choosing).features)))
        return _Regions(centres, None, [choosing], np.ones(1))
    centres = find_centres(choosing, count)

    def by_region(pixels: Array) -> list[Array]:
        regions = region_of(centres, pixels)
        return [pixels[:, regions == one] for one in range(len(centres))]

    parts = by_region(choosing)
    whiteners = find_whiteners(centres, parts)
    distances = np.concatenate([*map(squared_distances, centres, whiteners, by_region(checking))])
    # A scene of few distinct pixels may have them all on their centres.
    whiteners /= math.sqrt(max(1, np.quantile(distances, 1 - _OUTLYING_SHARE)))
    shares = np.array([part.shape[1] for part in parts]) / choosing.shape[1]
    return _Regions(centres, whiteners, list(parts), shares)


def _smallest(
    regions: _Regions, grams: Sequence[Array], check: _Check, most: float
) -> tuple[RegionCoresets, float] | None:
    # For the ensemble and any base, the pursuit in each region.
    pursuits, fewest = list(zip(*(map(_Pursuit, own) for own in grams))), 0.0
    for price in _PRICES:
        ensemble, *base = chosen = [tuple(one.cheapest(price) for one in own) for own in pursuits]
        sizes = np.mean([[len(one.members) for one in own] for own in chosen], axis=0)
        if (average := float(regions.shares @ sizes)) > most:
            break
        if average > fewest:
            coresets = RegionCoresets(
                regions.centres, ensemble, base[0] if base else (), regions.whiteners
            )
            of_means, of_pixels = check.excess(coresets)
            if max(of_means, of_pixels) <= 1:
                return coresets, average
            # Mean errors fall no faster than the square of the size grows.
            fewest = average * max(1.03, math.sqrt(of_means))
    return None


class _Check:
    """Compares coresets with the whole ensemble, on pixels that they were not chosen by."""

    def __init__(self, predictor: Predictor, probe: Probe, scale: float) -> None:
        self._predictor, self._probe, self._scale = predictor, probe, scale
        tolerances = QUANTITY_TOLERANCES if predictor.continuous else CLASS_TOLERANCES
        self._tolerances = tolerances | (BASE_TOLERANCES if predictor.base else {})
        self._bounded = [name for name in _BOUNDED if is_offered(predictor, name)]
        self._exact = measure(predictor, [*self._tolerances, *self._bounded], probe.checking)

    def excess(self, coresets: RegionCoresets) -> tuple[float, float]:
        """The worst mean error, and the share of pixels that are off, over their limits."""
        _, pixels, spots = self._probe
        found = measure(replace(self._predictor, coresets=coresets), self._exact, pixels)
        errors = {name: _errors(found[name], self._exact[name]) / self._scale for name in found}
        is_off = np.vstack([errors[name] for name in self._bounded]).max(axis=0) > PIXEL_ERROR
        return (
            max(
                _upper_bound(errors[name], spots, _MARGIN) / most
                for name, most in self._tolerances.items()
            ),
            _upper_bound(is_off.astype(float), spots, _PIXEL_MARGIN) / PIXEL_SHARE,
        )


def _errors(found: Array, exact: Array) -> Array:
    return np.abs(found - exact) if exact.dtype.kind == "f" else np.where(found == exact, 0.0, 1.0)


def _upper_bound(errors: Array, spots: Array, margin: float) -> float:
    residuals = np.bincount(spots, errors - errors.mean())
    return float(errors.mean() + margin * np.linalg.norm(residuals) / len(errors))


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

    def cheapest(self, price: float) -> Coreset:
        """The coreset for which its size plus `price` times its error is least."""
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


def with_shortcut(
    model: Model, source: ModelSource, exact: bool, workers: Workers, progress: Progress
) -> Model:
    """The model as this scene will be mapped. The log says with how many members."""
    predictor, size, found = model.predictor, model.predictor.ensemble.size, None
    area = source.bounds.area
    fewest = _FEWEST_SMOOTHED_PIXELS if predictor.smoothing else _FEWEST_PIXELS
    if not exact and size >= FEWEST_MEMBERS and area >= fewest:
        regions = 1 if predictor.smoothing else min(MOST_REGIONS, area // _PIXELS_PER_REGION)
        reading, choosing = progress.split(1, 2)
        if probe := _read_probe(
            source, max(_CHOOSING_PIXELS, regions * _CHOOSING_PER_REGION), reading
        ):
            found = find_coresets(predictor, probe, model.subject.scale, regions, workers, choosing)
    if found:
        progress.info(
            f"Mapping with about {found[1]:.0f} weighted {model.members} of {size:,} for each "
            "pixel. On a check, their errors were within the tolerances. EXACT uses all."
        )
    elif size > 1:
        progress.info(f"Mapping with all {size:,} {model.members}.")
    return replace(model, predictor=replace(predictor, coresets=found[0] if found else None))


def _read_probe(source: ModelSource, to_choose_by: int, progress: Progress) -> Probe | None:
    """From tiles picked at random, whatever the files' layout. None if few pixels are valid."""
    predictor, tiles = source.predictor, source.bounds.tiles(TILE, TILE)
    order = random_stream(0, Stream.PROBED_TILES).permutation(len(tiles))
    side = _SPOT_SIDE if predictor.smoothing else 1
    to_check_by = int(
        np.clip(source.bounds.area // (_SCENE_PER_CHECKED * side**2), *_CHECKING_PIXELS)
    )
    choosing, checking = to_choose_by // side**2, to_check_by // side**2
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
