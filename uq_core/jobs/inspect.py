"""Recomputes the draws behind one pixel of a result."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..mapping.pixel import Pixel, measured_pixel, measures_of_a_pixel
from ..raster.spec import RasterLike, as_raster
from ..raster.windows import Window
from ..results.finding import ResultScene, ResultSource, SourceLost, Whereabouts, open_sources
from ..results.result import Mosaic, Result, open_result
from ..stats.measures import Measures


def inspect(
    result: Result | RasterLike, column: int, row: int, whereabouts: Whereabouts = Whereabouts()
) -> Pixel:
    """The pixel at a column and row, counted from 0.

    Files are opened anew each time, so that none stays locked and no change goes unseen. For
    many pixels, pass one `Result`, which keeps its model.
    """
    result = result if isinstance(result, Result) else open_result(as_raster(result))
    here = Window(column, row, 1, 1)
    require(here.within(result.grid.bounds).area, f"That place is outside “{result.label}”.")
    if isinstance(result, Mosaic):
        for tile in reversed(result.tiles):
            if tile.has_values_at(np.array([[column, row]]))[0]:
                own = here.moved(-tile.window.column, -tile.window.row)
                pixel = inspect(tile.result, own.column, own.row, whereabouts)
                return replace(pixel, column=column, row=row)
        raise PixelUQError(f"No tile of “{result.label}” has data here.")
    around = here.grown(result.model.predictor.halo).within(result.grid.bounds)
    with open_sources(result, whereabouts, near=around) as scene:
        stored = scene.file.read(range(1, scene.file.count + 1), here).ravel()
        empty = f"“{result.label}” has no data here: the pixel was masked or nodata in a source."
        require(not np.isnan(stored[0]), empty)
        model, source, written = scene.model, ResultSource(scene), result.output.measures
        block, _, [task] = source.read(here, [*measures_of_a_pixel(model), *written])
        is_as_stored = partial(_is_as_stored, scene, stored)
        # These come from every member, and the raster's may have come from a coreset.
        if is_as_stored(found := task()) or is_as_stored(source.read(here, written).tasks[0]()):
            return measured_pixel(model, column, row, found, block)
    raise SourceLost(
        f"“{result.label}” does not hold what its sources give at this pixel: one of them has "
        "changed. Locate the original, or run the algorithm again."
    )


def _is_as_stored(scene: ResultScene, stored: Array, found: Measures) -> bool:
    model, output = scene.model, scene.result.output
    recomputed = output.values(model, found)[0].ravel()
    tolerance = output.tolerance * model.subject.scale
    return recomputed.shape == stored.shape and not np.abs(recomputed - stored).max() > tolerance
