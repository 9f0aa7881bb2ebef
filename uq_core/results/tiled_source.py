"""The measures of a result's model on each of its tiles, as one source."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Array, joined
from ..mapping.source import Measures, MeasureSource, Reading, Task
from ..raster.windows import Block, Window, working_windows
from .result import Result, Tile


class TiledSource:
    """`source_of` gives a tile's own source, whose windows count from the tile's corner."""

    def __init__(self, result: Result, source_of: Callable[[Tile], MeasureSource]) -> None:
        self._result, self._source_of, self._latest = result, source_of, result.tiles[0]

    @property
    def bounds(self) -> Window:
        return self._result.grid.bounds

    def windows(self) -> list[Window]:
        if self._latest.window == self.bounds:
            return self._source_of(self._latest).windows()
        return working_windows(self.bounds, len(self._result.model.band_names))

    def offers(self, measure: str) -> bool:
        return self._source_of(self._latest).offers(measure)

    def read(self, window: Window, names: Sequence[str]) -> Reading:
        parts = [(tile, window.within(tile.window)) for tile in self._result.tiles]
        parts = [(tile, part) for tile, part in parts if part.area]
        readings = [self._read(tile, part, names) for tile, part in parts]
        if len(parts) == 1 and parts[0][1] == window:
            return readings[0]
        numbers, count = np.full(window.shape, -1), 0
        for block, *_ in readings:
            numbers[block.window.slices_in(window)][block.valid] = count + np.arange(block.count)
            count += block.count
        # Between tiles, any pixel tells the shapes of the empty arrays.
        corner = self._latest.window._replace(width=1, height=1)
        readings = readings or [self._read(self._latest, corner, names)]
        order = numbers[numbers >= 0]
        values = np.concatenate([one.block.values for one in readings], axis=1)[:, order]
        features = np.concatenate([one.features for one in readings], axis=1)[:, order]
        task = partial(_in_order, [task for one in readings for task in one.tasks], order)
        return Reading(Block(window, numbers >= 0, values), features, [task])

    def _read(self, tile: Tile, part: Window, names: Sequence[str]) -> Reading:
        self._latest = tile
        reading = self._source_of(tile).read(
            part.moved(-tile.window.column, -tile.window.row), names
        )
        return reading._replace(block=replace(reading.block, window=part))


def _in_order(tasks: Sequence[Task], order: Array) -> Measures:
    return {name: one[..., order] for name, one in joined([task() for task in tasks]).items()}
