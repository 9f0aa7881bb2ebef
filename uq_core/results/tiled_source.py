"""A result's model on its sources, tile by tile if the result is a mosaic."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..arrays import Array, joined
from ..mapping.runner import Reading, Task
from ..raster.windows import Block, Window, working_windows
from ..stats.measures import Measures
from .finding import ResultSource, Whereabouts
from .result import Result, Tile
from .workspace import Job

_MOST_OPEN_TILES = 8


@dataclass(eq=False)
class TiledSource:
    """Measures a result or a mosaic. A tile's sources open when read, and only a few stay so.

    Attributes:
        exact: whether the model runs with all its members.
        only: gives a window's (height, width) mask of the pixels to measure, if not all.
    """

    job: Job
    result: Result
    whereabouts: Whereabouts
    exact: bool
    only: Callable[[Window], Array] | None = None
    _open: dict[Tile, ResultSource] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.bounds, self.subject = self.result.grid.bounds, self.result.model.subject

    def source_of(self, tile: Tile) -> ResultSource:
        source = self._open.pop(tile, None)
        if source is None:
            source = self.job.open_result(tile.result, self.whereabouts)
            source = ResultSource(source.scene, source.predictor.exact) if self.exact else source
        self._open[tile] = source
        if len(self._open) > _MOST_OPEN_TILES:
            self._open.pop(next(iter(self._open))).scene.close()
        return source

    def windows(self) -> list[Window]:
        if (first := self.result.tiles[0]).window == self.bounds:
            return self.source_of(first).windows()
        return working_windows(self.bounds, len(self.result.model.band_names))

    def read(self, window: Window, names: Sequence[str]) -> Reading:
        tiles = [tile for tile in self.result.tiles if window.within(tile.window).area]
        readings = [self._read(tile, window.within(tile.window), names) for tile in tiles]
        if len(readings) == 1 and readings[0].block.window == window:
            return readings[0]
        numbers, count = np.full(window.shape, -1), 0
        for block, *_ in readings:
            numbers[block.window.slices_in(window)][block.valid] = count + np.arange(block.count)
            count += block.count
        if not readings:  # between tiles, where any pixel tells the shapes of the empty arrays
            tile = next(reversed(self._open), self.result.tiles[0])
            readings = [self._read(tile, tile.window._replace(width=1, height=1), names)]
        order = numbers[numbers >= 0]
        values = np.concatenate([one.block.values for one in readings], axis=1)[:, order]
        features = np.concatenate([one.features for one in readings], axis=1)[:, order]
        task = partial(_in_order, [task for one in readings for task in one.tasks], order)
        return Reading(Block(window, numbers >= 0, values), features, [task])

    def _read(self, tile: Tile, part: Window, names: Sequence[str]) -> Reading:
        own = part.moved(-tile.window.column, -tile.window.row)
        reading = self.source_of(tile).read(own, names, self.only(part) if self.only else None)
        return reading._replace(block=replace(reading.block, window=part))


def _in_order(tasks: Sequence[Task], order: Array) -> Measures:
    return {name: one[..., order] for name, one in joined([task() for task in tasks]).items()}
