"""A map's measures at scattered pixels, without mapping what lies between."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Array
from ..mapping.runner import Measures
from ..raster.sampling import read_at
from ..raster.windows import Block, Window
from ..results.finding import ResultSource
from ..results.open_map import Map, ModelMap
from ..runtime.progress import Progress

# A window of its own costs as much as reading this many pixels, or mapping this many with
# their neighbours.
_READ_PER_WINDOW = 10_000
_MAPPED_PER_WINDOW = 2_000
_MOST_BANDS = 32


def measures_at(
    used: Map, pixels: Array, names: Sequence[str], progress: Progress
) -> tuple[Array, Measures]:
    """Which of (n, 2) columns and rows within the grid are on the map, and the measures of those.

    With no `names`, or no model, that is the map alone. Else they come with the first "bands".
    """
    measured, cost, bands = partial(used.answers, progress), _READ_PER_WINDOW, 0
    if isinstance(used, ModelMap) and (names or used.stored is None):
        # A source is checked against the result in whole cells.
        cell, adapt = used.result.locator.fingerprint.cell, None
        if used.result.model.predictor.halo:
            cost = _MAPPED_PER_WINDOW + cell**2 // 4
        else:
            in_rows = np.ascontiguousarray(pixels[np.argsort(pixels[:, 1])].T)
            cost, adapt = cost + cell**2, partial(_OnlyAt, in_rows)
        names, bands = names or [used.subject.answer], _MOST_BANDS
        measured = partial(used.measured, names, progress, 0, adapt=adapt)

    def read(windows: list[Window]) -> Iterator[tuple[Block, Measures]]:
        for block, _, measures, _ in measured(windows):
            yield block, measures | {"bands": block.values[:bands]}

    return read_at(pixels, read, cost)


def described_at(used: Map, pixels: Array, progress: Progress) -> tuple[Array, Measures]:
    """With all the measures that are worth telling."""
    names = used.model.pixel_measures if used.model else ()
    names += ("confident",) if used.knows_confidence else ()
    return measures_at(used, pixels, names, progress.begin("Describing the points"))


def answers_at(used: Map, pixels: Array, progress: Progress) -> Array:
    """(n,) places in the map's legend, or its quantity at any columns and rows; NaN off the map."""
    answers, size = np.full(len(pixels), np.nan), (used.grid.width, used.grid.height)
    inside = np.flatnonzero(((pixels >= 0) & (pixels < size)).all(axis=1))
    if len(inside):
        on_map, found = measures_at(used, pixels[inside], (), progress)
        answers[inside[on_map]] = found[used.subject.answer]
    return answers


class _OnlyAt(ResultSource):
    """For a model whose pixels do not look at their neighbours: all others are left out."""

    def __init__(self, in_rows: Array, source: ResultSource, tile: Window) -> None:
        """`in_rows` are (2, n) columns and rising rows of the map, on which the tile lies."""
        super().__init__(source.scene, source.predictor)
        (self._columns, self._rows), self._tile = in_rows, tile

    def scaled_of(self, window: Window) -> tuple[Block, Array]:
        block, features = super().scaled_of(window)
        if window.area == 1:
            return block, features
        window = window.moved(self._tile.column, self._tile.row)
        near = slice(*np.searchsorted(self._rows, [window.row, window.row + window.height]))
        columns, rows = self._columns[near] - window.column, self._rows[near] - window.row
        inside = (columns >= 0) & (columns < window.width)
        wanted = np.zeros(window.shape, bool)
        wanted[rows[inside], columns[inside]] = True
        kept = np.flatnonzero(wanted[block.valid])
        block = replace(block, valid=block.valid & wanted, values=block.values[:, kept])
        return block, features[:, kept]
