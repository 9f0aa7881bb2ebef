"""Maps a large scene with a few weighted members, chosen and checked on a probe of it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import Stream, random_stream, spans
from ..model.model import Model
from ..raster.sampling import Reservoir, hashed
from ..raster.windows import TILE, Window
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..stats.coreset import FEWEST_MEMBERS, Probe, find_coresets
from ..stats.predictor import MOST_REGIONS
from ..stats.smoothing import REACH, Patch
from .source import ModelSource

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
