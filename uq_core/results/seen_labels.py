"""Keeps the labels that trained or named a map from also testing it.

Plots are often confidential, so a result holds only an ID for each set of labels. Their places
stay in the state folder of whoever made it, with a small picture of each map, by which a sieved or
clipped copy is recognised.
"""

from __future__ import annotations

import io
import json
import math
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError
from ..labels.pixels import LabelledPixels
from ..model.model import Model
from ..raster.files import RasterFile
from ..raster.grid import Grid, transformation
from ..raster.placement import by_nearest
from ..raster.sampling import hashed
from ..raster.spec import Raster
from ..raster.windows import miniature
from ..stats.calibration.densities import MOST_PARTS, PIXELS_PER_PART
from ..stats.mixtures.gaussian import term_count
from ..stats.softening import Softening
from .codec import digest
from .model_format import MODEL_FORMAT
from .open_map import Map
from .remembered import state_file, write_state

# Beyond chance: by this many standard deviations, this many labels, and this share of them.
_DEVIATIONS, _FEW_LABELS, _FEW_SHARE = 4, 2, 0.02
# A miniature that is sized for this many bands has 200 pixels a side.
_AS_FOR_BANDS = 100
# A sieve removes boundaries and draws none, where another map of the ground has its own.
_SHARED_BOUNDARIES, _LEAST_AGREEMENT = 0.7, 0.6
# A Gaussian's moments are sums over its pixels. From so many sums for each, they can be solved for.
_MOMENTS_PER_PIXEL = 3


def with_label_set(model: Model, known: LabelledPixels, grid: Grid) -> Model:
    """The model, with an ID under which its labels' places are now remembered.

    It also keeps how cloudy they were, since it is calibrated for that.
    """
    predictor = replace(model.predictor, softening=Softening(known.gap_odds))
    is_recoverable = _are_recoverable(known, model)
    if is_recoverable and model.is_supervised and predictor.novelty:
        predictor = replace(predictor, novelty=predictor.novelty.without_ranks())
    model = replace(
        model, predictor=predictor, reveals_labels=model.reveals_labels or is_recoverable
    )
    label_set = digest(MODEL_FORMAT.dumps(model))[:16]
    places = np.array([known.columns, known.rows], np.int32)
    _store("labels", label_set, grid, places=places, checksum=known.checksum)
    return replace(model, label_sets=(*model.label_sets, label_set))


def _are_recoverable(known: LabelledPixels, model: Model) -> bool:
    """Whether any of the model's Gaussians rests on few pixels for its number of features."""
    fewest = len(known.targets)
    if model.is_supervised and (novelty := model.predictor.novelty):
        fewest //= novelty.density.size  # Its members differ by one fold each.
    if known.legend:
        smallest = np.unique(known.targets, return_counts=True)[1].min()
        fewest = min(fewest, smallest, max(PIXELS_PER_PART, smallest // MOST_PARTS))
    return bool(_MOMENTS_PER_PIXEL * fewest <= term_count(len(known.features)))


def share_seen(used: Map, pixels: Array, weights: Array, valid: int, grid: Grid) -> float:
    """The share of these labels that trained or named the map; 0 if chance explains it.

    Args:
        pixels: (n, 2) columns and rows on `grid`, which has so many `valid` pixels.
        weights: (n,) how much each counts, such that they add up to the independent labels.
    """
    if used.result and (hashes := used.result.label_hashes) is not None:
        return _share_hashed(hashes, grid, pixels, weights)
    label_sets = used.model.label_sets if used.model else ()
    if used.stored and not used.model:
        label_sets = _label_sets_of_copy(used.stored.file, used.stored.band)
    seen = [np.empty(0, int)]
    for own, stored in _stored("labels", label_sets):
        with suppress(PixelUQError):  # the two grids have nothing in common
            places = stored["places"].T + 0.5
            places = places if own == grid else transformation(own, grid)(places)
            places = places[((places >= 0) & (places < (grid.width, grid.height))).all(axis=1)]
            seen.append(places.astype(int) @ (1, grid.width))
    trained = np.unique(np.concatenate(seen))
    hits = np.isin(pixels @ (1, grid.width), trained)
    return _beyond_chance(hits, weights, len(trained) / valid)


def is_seen_whole(label_sets: Sequence[str], known: LabelledPixels) -> bool:
    """Labels that cover the scene hit any pixel by chance, so only their checksum tells."""
    return any(stored["checksum"] == known.checksum for _, stored in _stored("labels", label_sets))


def _share_hashed(hashes: Array, grid: Grid, pixels: Array, weights: Array) -> float:
    """As `share_seen`, for a result in format 2, which has a hash of each feature's middle."""
    step = math.dist(*grid.to_map(np.array([[0.0, 0], [1, 0]]))) / 16
    x, y = np.nan_to_num(np.floor(grid.to_map(pixels + 0.5) / step + 1 / math.pi)).astype(int).T
    own = hashed(hashed(x, 0) ^ y.astype(np.uint64), 1).astype(np.uint16)
    chance = len(np.unique(hashes)) * (2**-16 + 1 / grid.bounds.area)
    return _beyond_chance(np.isin(own, hashes), weights, chance)


def _beyond_chance(hits: Array, weights: Array, chance: float) -> float:
    chance, total = min(chance, 1), weights.sum()
    deviation = math.sqrt(max(total, weights @ weights) * chance * (1 - chance))
    most = (chance + _FEW_SHARE) * total + _DEVIATIONS * deviation + _FEW_LABELS
    return float(hits.mean()) if weights @ hits > most else 0.0


def remember_map(model: Model, path: Path) -> None:
    """Keeps a small picture of a new class raster, by which its copies are recognised."""
    with suppress(PixelUQError), closing(RasterFile(Raster(str(path)))) as file:
        picture = _picture(file, 1, file.grid)
        key = "".join(model.label_sets) + repr(file.grid) + repr(model.legend.codes)
        _store("maps", key, file.grid, picture=picture, label_sets=model.label_sets)


def _label_sets_of_copy(file: RasterFile, band: int) -> tuple[str, ...]:
    """The label sets of the remembered map that this plain raster is a copy of, if any."""
    best: tuple[float, tuple[str, ...]] = _LEAST_AGREEMENT, ()
    picture_on = cache(partial(_picture, file, band))
    for grid, stored in _stored("maps"):
        if _shares_pixels(grid, file.grid):
            own, copy = stored["picture"], picture_on(grid)
            both = np.isfinite(own + copy)
            ours, theirs = (_boundaries(np.where(both, one, np.nan)) for one in (own, copy))
            if np.sum(ours & theirs) > _SHARED_BOUNDARIES * theirs.sum():
                agreement = float(np.mean(own[both] == copy[both]))
                best = max(best, (agreement, tuple(stored["label_sets"].tolist())))
    return best[1]


def _shares_pixels(one: Grid, other: Grid) -> bool:
    """Whether they overlap, with pixels of one size."""
    if not (one.transform and other.transform):
        return one == other
    corners = other.to_pixel(one.to_map(one.bounds.lattice(2)))
    return bool(
        np.allclose(np.ptp(corners, axis=0), (one.width, one.height), atol=0.5)
        and (corners.max(axis=0) > 0).all()
        and (corners.min(axis=0) < (other.width, other.height)).all()
    )


def _picture(file: RasterFile, band: int, grid: Grid) -> Array:
    read = by_nearest(partial(file.image, band), replace(file.grid, crs=grid.crs), grid, file.label)
    return miniature(read, grid.bounds, _AS_FOR_BANDS)


def _boundaries(picture: Array) -> Array:
    """For each pair of neighbours, whether their classes differ."""
    return np.concatenate([np.abs(np.diff(picture, axis=axis)).ravel() > 0 for axis in (0, 1)])


def _store(kind: str, key: str, grid: Grid, **arrays: Any) -> None:
    content = io.BytesIO()
    georeferencing = json.dumps([grid.width, grid.height, grid.transform or (), grid.crs])
    np.savez_compressed(content, grid=georeferencing, **arrays)
    write_state(kind, key, ".npz", content.getvalue())


def _stored(kind: str, keys: Sequence[str] | None = None) -> Iterator[tuple[Grid, Any]]:
    """The entries with these keys, or all. One that is missing or damaged is passed over."""
    with suppress(RuntimeError):
        folder = state_file(kind, "", ".npz").parent
        files = (state_file(kind, key, ".npz") for key in keys or ())
        for file in folder.glob("*.npz") if keys is None else files:
            with (
                suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
                np.load(file) as stored,
            ):
                width, height, transform, crs = json.loads(str(stored["grid"]))
                yield Grid(width, height, tuple(transform) or None, crs), stored
