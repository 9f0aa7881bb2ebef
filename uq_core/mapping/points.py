"""Picked pixels as a table of points, with their measures and band values."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..model.model import Model
from ..raster.grid import Grid
from ..runtime.progress import Progress
from ..runtime.workers import Workers
from ..tables import Table
from .runner import run_pixels
from .source import ModelSource

_MOST_LISTED_BANDS = 32
_NAME_COLUMNS = {"category": "name", "base_category": "base_name"}


def point_table(
    model: Model,
    source: ModelSource,
    grid: Grid,
    pixels: Array,
    extra: dict[str, Array],
    workers: Workers,
    progress: Progress,
) -> Table:
    values = np.empty((len(model.band_names), len(pixels)))
    for window in source.windows():
        progress.advance(0)
        local: Array = pixels - (window.column, window.row)
        here = ((local >= 0) & (local < (window.width, window.height))).all(axis=1)
        if here.any():
            block, _ = source.features_of(window)
            numbers = block.image(np.arange(block.count), -1)
            values[:, here] = block.values[:, numbers[local[here, 1], local[here, 0]]]
    found = run_pixels(
        model.predictor, model.pixel_measures, model.predictor.transform(values), workers, progress
    )
    coordinates = grid.to_map(pixels + 0.5)
    columns = {"point": np.arange(1, len(pixels) + 1), **dict(zip("xy", coordinates.T))}
    for name, measured in found.items():
        columns[name] = measured
        if name in _NAME_COLUMNS:
            columns[name] = np.array(model.legend.codes)[measured]
            columns[_NAME_COLUMNS[name]] = np.array(model.legend.names)[measured]
    columns |= extra
    columns |= {f"band_{number}": row for number, row in enumerate(values[:_MOST_LISTED_BANDS], 1)}
    lists = {name: column.tolist() for name, column in columns.items()}
    points = [(x, y) for x, y in coordinates.tolist()]
    kinds = {name: type(column[0]) for name, column in lists.items()}
    return Table(kinds, list(zip(*lists.values())), points, grid.map_crs)
