"""What each category of a map is like: its share, its band values and some typical places.

A bounded sample is read, so that a whole tile takes no longer than a small scene.
"""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from osgeo import gdal

from ..arrays import Array
from ..errors import PixelUQError, require_package
from ..mapping.report_data import THUMBNAIL_SIDE, Lattice, photo_bands, share_around
from ..raster.errors import attempt
from ..raster.files import RasterFile
from ..raster.grid import Grid
from ..raster.spec import Raster
from ..raster.windows import Window
from ..results.finding import ResultScene, Whereabouts, open_sources
from ..results.result import Result
from ..stats.imported import IMPORTED_DRAWS

PLACES = 5
#: The side of the square that is shown around a typical place, in pixels.
SURROUNDINGS = 25

_THINNED_SIDE = 700
_SAMPLED_VALUES = 1_000_000
_GLIMPSES_A_SIDE = 4
_GLIMPSE_SIDE = 64
_ENOUGH_PIXELS = 300
_MOST_CANDIDATES = 4000
_PATCH_SIDE = 11
# A place on an edge must be this much more ordinary, in ranks from 0 to 1, than one in a patch.
_PURITY_WEIGHT = 3


class ClassProfile(NamedTuple):
    """What one category is like.

    Attributes:
        share: of the map's valid pixels.
        quartiles: (3, bands), NaN where no pixel was seen.
        places: (column, row) of pixels with ordinary values, inside patches and far apart.
    """

    share: float
    quartiles: Array
    places: tuple[tuple[int, int], ...]


class ClassProfiles(NamedTuple):
    """Each category's profile by its code, and the image that the map was made from."""

    by_code: dict[int, ClassProfile]
    image: Raster


def class_profiles_of(result: Result, whereabouts: Whereabouts = Whereabouts()) -> ClassProfiles:
    """Describes the categories as the raster holds them, edited or not.

    Of a mosaic, the shares are the whole's, and the rest is of its largest tile.
    """
    require_package("scipy", "Describing the categories")
    codes = result.model.legend.codes
    whole, (result, tile) = result, max(result.tiles, key=lambda one: one.window.area)
    with open_sources(result, whereabouts) as scene:
        thinned = scene.file.overview(1, _THINNED_SIDE)
        sampled = [_sample(scene, window) for window in _windows(scene, thinned, codes)]
        image = scene.readers[0].parts[0].file.raster
        if whole is not result:
            thinned = scene.open(whole.raster).overview(1, _THINNED_SIDE)
    mapped, purity, places, values = (np.concatenate(part, axis=-1) for part in zip(*sampled))
    spread = np.ma.masked_invalid(values).std(axis=1).filled(0)
    counts = [int(np.count_nonzero(thinned == code)) for code in codes]
    spacing = max(SURROUNDINGS, math.sqrt(result.grid.bounds.area) / (2 * PLACES))
    # Near the scene's edge, part of the picture would be blank.
    size = np.array([[result.grid.width], [result.grid.height]])
    purity[np.minimum(places, size - 1 - places).min(axis=0) < SURROUNDINGS // 2] /= 2
    by_code = {}
    for code, count in zip(codes, counts):
        own = np.flatnonzero(mapped == code)
        own = own[:: len(own) // _MOST_CANDIDATES + 1]
        quartiles, seen = np.full((3, len(values)), np.nan), np.isfinite(values[:, own]).any(axis=1)
        if seen.any():
            quartiles[:, seen] = np.nanpercentile(values[:, own][seen], [25, 50, 75], axis=1)
        offsets = (values[:, own] - quartiles[1][:, None])[spread > 0] / spread[spread > 0, None]
        oddness = np.nansum(np.square(offsets), axis=0).argsort().argsort() / max(1, len(own))
        best_first = own[np.argsort(oddness - _PURITY_WEIGHT * purity[own], kind="stable")]
        typical = _spaced(places[:, best_first].T + tile[:2], spacing)
        by_code[code] = ClassProfile(count / max(1, sum(counts)), quartiles, typical)
    return ClassProfiles(by_code, image)


def images_of(result: Result, whereabouts: Whereabouts) -> list[Raster]:
    """The first file of each source that a result, or its first tile, was made from."""
    with open_sources(result.tiles[0].result, whereabouts) as scene:
        return [reader.parts[0].file.raster for reader in scene.readers]


def photos_of(result: Result, whereabouts: Whereabouts) -> list[Array]:
    """Thumbnails of the image, or of both dates, for a report. Nothing if they are lost."""
    model, grid = result.model, result.grid
    if grid.affine is None or model.members == IMPORTED_DRAWS:
        return []
    lattice = Lattice(grid, THUMBNAIL_SIDE)
    x, *across, y, skew, down = grid.affine
    steps = lattice.step * np.array([*across, skew, down])
    small = Grid(*lattice.shape[::-1], (x, *steps[:2], y, *steps[2:]), grid.crs)
    shown = [photo_bands(one.used) for one in model.predictor.scalings]
    shown = shown[: 2 if model.compares_dates else 1]
    mapped, canvases = small.canvas(1), [[small.canvas(1) for _ in bands] for bands in shown]
    for canvas in chain([mapped], *canvases):
        canvas.GetRasterBand(1).Fill(math.nan)
    try:
        for tile in result.tiles:
            with open_sources(tile.result, whereabouts) as scene:
                _draw_band(scene.file, 1, mapped)
                for reader, bands, own in zip(scene.readers, shown, canvases):
                    stored = [(part.file, band) for part in reader.parts for band in part.bands]
                    for band, canvas in zip(bands, own):
                        _draw_band(*stored[band], canvas)
    except PixelUQError:
        return []
    blank = np.where(np.isnan(mapped.ReadAsArray()), np.nan, 0)  # Fill would spoil the stretch.
    return [
        np.array([lattice.upright(one.ReadAsArray() + blank) for one in own]) for own in canvases
    ]


def _draw_band(file: RasterFile, band: int, canvas: gdal.Dataset) -> None:
    """GDAL reads an overview, where there is one."""

    def draw() -> object:
        alone = gdal.Translate("", file.dataset, format="VRT", bandList=[band])
        replace(file.grid, transform=file.grid.affine).stamp(alone)
        return gdal.Warp(canvas, alone)

    attempt(f"“{file.label}” cannot be read.", draw, opening=True)


def _windows(scene: ResultScene, thinned: Array, codes: tuple[int, ...]) -> list[Window]:
    """A small scene whole; else glimpses spread over its valid part, and of each rare category."""
    bounds, bands = scene.bounds, len(scene.model.band_names)
    if bounds.area * bands <= _SAMPLED_VALUES:
        return [bounds]
    glimpses = _GLIMPSES_A_SIDE**2
    side = min(_GLIMPSE_SIDE, math.isqrt(_SAMPLED_VALUES // (glimpses * bands)))
    scale = np.array(bounds.shape) / thinned.shape

    def around(wanted: Array, count: int) -> list[Window]:
        spots = np.argwhere(wanted)
        if not len(spots):
            return []
        chosen = spots[np.random.default_rng(0).integers(len(spots), size=count)]
        corners = ((chosen + 0.5) * scale).astype(int) // side * side
        return [Window(column, row, side, side).within(bounds) for row, column in corners.tolist()]

    windows = dict.fromkeys(around(np.isin(thinned, codes), glimpses) or [Window(0, 0, 1, 1)])
    seen = np.concatenate([scene.file.read([1], window).ravel() for window in windows])
    for code in codes:
        if np.count_nonzero(seen == code) < _ENOUGH_PIXELS:
            windows.update(dict.fromkeys(around(thinned == code, PLACES - 2)))
    return list(windows)


def _sample(scene: ResultScene, window: Window) -> tuple[Array, Array, Array, Array]:
    """Each valid pixel's code, the share of its neighbours with that code, its place and values."""
    block = scene.read(window)
    around = window.grown(_PATCH_SIDE // 2).within(scene.bounds)
    mapped = scene.file.read([1], around)[0]
    purity = np.zeros(around.shape)
    for code in np.unique(mapped[np.isfinite(mapped)]):
        own = mapped == code
        purity[own] = share_around(own, _PATCH_SIDE)[own]
    inner = window.slices_in(around)
    places, own = np.stack(block.positions()[::-1]), block.valid
    return mapped[inner][own], purity[inner][own], places, block.values.astype(float)


def _spaced(best_first: Array, spacing: float) -> tuple[tuple[int, int], ...]:
    """The best of (n, 2) places, as far apart as the spacing or else as their surroundings."""
    chosen: list[tuple[int, int]] = []
    nearest = np.full(len(best_first), np.inf)
    for least in (spacing, SURROUNDINGS / 2):
        while len(chosen) < PLACES and (nearest >= least).any():
            chosen.append(tuple(best_first[np.argmax(nearest >= least)].tolist()))
            nearest = np.minimum(nearest, np.abs(best_first - chosen[-1]).max(axis=1))
    return tuple(chosen)
