"""Recomputes the draws behind one pixel of a result."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..raster.inputs import RasterLike, as_raster
from ..raster.windows import Window
from ..stats.summary import measure
from .outputs import outputs_of
from .pixel import Pixel
from .result import Result, ResultScene, SourceLost, Whereabouts

# Another machine's BLAS rounds differently, and KL jumps when that moves a draw to the next bin.
_STORED_TOLERANCE = 0.02
_STORED_KL_TOLERANCE = 0.25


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
    cell = result.locator.fingerprint.cell_at(column, row).within(result.grid.bounds)
    with result.open_scene(whereabouts, near=cell) as scene:
        stored = scene.file.read(range(1, scene.file.count + 1), here).ravel()
        if np.isnan(stored[0]):
            raise PixelUQError(
                f"“{result.label}” has no data here: the pixel was masked or nodata in a source."
            )
        block = scene.read(cell)
        rows, columns = block.positions()
        values = block.values[:, (rows == row) & (columns == column)]
        features = scene.model.predictor.transform(values)
        _require_as_stored(scene, features, stored)
    return replace(
        Pixel.of(scene.model, column, row, features), values=tuple(values[:, 0].tolist())
    )


def _require_as_stored(scene: ResultScene, features: Array, stored: Array) -> None:
    model, name = scene.model, scene.result.locator.output
    output = outputs_of(model).get(name)
    if output is None:
        raise PixelUQError(f"“{scene.result.label}” is no output of its own model.")
    recomputed = output.values(model, measure(model.predictor, output.measures, features))[
        0
    ].ravel()
    tolerance = _STORED_KL_TOLERANCE if name.startswith("KL") else _STORED_TOLERANCE
    tolerance *= model.quantity.deviation if model.quantity else 1
    if recomputed.shape != stored.shape or np.abs(recomputed - stored).max() > tolerance:
        raise SourceLost(
            f"“{scene.result.label}” does not hold what its sources give at this pixel: one of "
            "them has changed. Locate the original, or run the algorithm again."
        )
