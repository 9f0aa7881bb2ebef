"""Recomputes the draws behind one pixel of a result."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..mapping.pixel import Pixel, measured_pixel, measures_of_a_pixel
from ..mapping.source import Measures
from ..raster.spec import RasterLike, as_raster
from ..raster.windows import Window
from ..results.finding import Whereabouts, open_sources
from ..results.result import Result
from ..results.sources import ResultScene, ResultSource, SourceLost


def inspect(
    result: Result | RasterLike, column: int, row: int, whereabouts: Whereabouts = Whereabouts()
) -> Pixel:
    """The pixel at a column and row, counted from 0.

    Files are opened anew each time, so that none stays locked and no change goes unseen. For
    many pixels, pass one `Result`, which keeps its model.
    """
    result = result if isinstance(result, Result) else Result(as_raster(result))
    here = Window(column, row, 1, 1)
    require(here.within(result.grid.bounds).area, f"That place is outside “{result.label}”.")
    around = here.grown(result.model.predictor.halo).within(result.grid.bounds)
    with open_sources(result, whereabouts, near=around) as scene:
        stored = scene.file.read(range(1, scene.file.count + 1), here).ravel()
        if np.isnan(stored[0]):
            raise PixelUQError(
                f"“{result.label}” has no data here: the pixel was masked or nodata in a source."
            )
        model = scene.model
        needed = [*measures_of_a_pixel(model), *result.output.measures]
        block, _, [task] = ResultSource(scene).read(here, needed)
        found = task()
        _require_as_stored(scene, found, stored)
    return measured_pixel(model, column, row, found, block)


def _require_as_stored(scene: ResultScene, found: Measures, stored: Array) -> None:
    model, output = scene.model, scene.result.output
    recomputed = output.values(model, found)[0].ravel()
    tolerance = output.tolerance * model.subject.scale
    if recomputed.shape != stored.shape or np.abs(recomputed - stored).max() > tolerance:
        raise SourceLost(
            f"“{scene.result.label}” does not hold what its sources give at this pixel: one of "
            "them has changed. Locate the original, or run the algorithm again."
        )
