"""A map's classes and measures at scattered pixels, without mapping all that lies between."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, joined
from ..mapping.runner import Mapped
from ..mapping.source import Measures
from ..raster.windows import TILE, Block, Window
from ..results.open_map import Map, ModelMap
from ..results.sources import ResultSource
from ..runtime.progress import Progress

# A window of its own costs as much as reading this many pixels, or mapping this many with
# their neighbours.
_READ_PER_WINDOW = 10_000
_MAPPED_PER_WINDOW = 2_000
_MOST_BANDS = 32


class Found(NamedTuple):
    """Which of the n pixels are on the map; and of those, the measures and the first bands."""

    on_map: Array
    measures: Measures
    values: Array

    def only(self, chosen: Array) -> Found:
        """Some of those on the map, in this order."""
        measures = {name: one[..., chosen] for name, one in self.measures.items()}
        return Found(np.ones(len(chosen), bool), measures, self.values[:, chosen])


def answers_at(used: Map, pixels: Array, progress: Progress) -> Found:
    """The map alone, at (n, 2) columns and rows within its bounds."""
    if isinstance(used, ModelMap) and used.stored is None:
        return measures_at(used, pixels, [used.subject.answer], progress)
    groups = _groups(pixels, _READ_PER_WINDOW)
    found = _gathered(pixels, groups, used.answers(progress, list(groups)))
    return found._replace(values=found.values[:0])


def described_at(used: Map, pixels: Array, progress: Progress) -> Found:
    """All that is known of the pixels."""
    if not isinstance(used, ModelMap):
        return answers_at(used, pixels, progress)
    names = used.source.model.pixel_measures + (() if used.subject.continuous else ("confident",))
    return measures_at(used, pixels, names, progress)


def measures_at(used: ModelMap, pixels: Array, names: Sequence[str], progress: Progress) -> Found:
    source = used.source
    # A source is checked against the result in whole cells.
    cell = source.result.locator.fingerprint.cell
    if not source.predictor.halo:
        groups, source = _groups(pixels, _READ_PER_WINDOW + cell**2), _OnlyAt(source, pixels)
    else:
        groups = _groups(pixels, _MAPPED_PER_WINDOW + cell**2 // 4)
    return _gathered(pixels, groups, used.measured(names, progress, 0, list(groups), source))


class _OnlyAt(ResultSource):
    """For a model whose pixels do not look at their neighbours: all others are left out."""

    def __init__(self, source: ResultSource, pixels: Array) -> None:
        super().__init__(source.scene, source.predictor)
        self._columns, self._rows = np.ascontiguousarray(pixels[np.argsort(pixels[:, 1])].T)

    def scaled_of(self, window: Window) -> tuple[Block, Array]:
        block, features = super().scaled_of(window)
        if window.area == 1:
            return block, features
        near = slice(*np.searchsorted(self._rows, [window.row, window.row + window.height]))
        columns, rows = self._columns[near] - window.column, self._rows[near] - window.row
        inside = (columns >= 0) & (columns < window.width)
        wanted = np.zeros(window.shape, bool)
        wanted[rows[inside], columns[inside]] = True
        kept = np.flatnonzero(wanted[block.valid])
        block = replace(block, valid=block.valid & wanted, values=block.values[:, kept])
        return block, features[:, kept]


def _groups(pixels: Array, window_cost: int) -> dict[Window, list[int]]:
    """Windows and the pixels in each: one around all those of a tile, or one for each pixel."""
    tiles: dict[tuple[int, int], list[int]] = {}
    for number, (column, row) in enumerate((pixels // TILE).tolist()):
        tiles.setdefault((row, column), []).append(number)
    groups: dict[Window, list[int]] = {}
    for _, numbers in sorted(tiles.items()):
        box = Window.around(np.concatenate([pixels[numbers], pixels[numbers] + 1]))
        if box.area < window_cost * len(numbers):
            groups[box] = numbers
        else:
            for number in numbers:
                column, row = pixels[number].tolist()
                groups.setdefault(Window(column, row, 1, 1), []).append(number)
    return groups


def _gathered(pixels: Array, groups: dict[Window, list[int]], windows: Iterable[Mapped]) -> Found:
    parts, values, numbers = [], [], []
    for block, _, measures, core in windows:
        own = np.array(groups[core])
        columns, rows = (pixels[own] - (core.column, core.row)).T
        valid = block.valid[rows, columns]
        places = np.searchsorted(np.flatnonzero(block.valid), (rows * core.width + columns)[valid])
        numbers.append(own[valid])
        parts.append({name: one[..., places] for name, one in measures.items()})
        values.append(block.values[:_MOST_BANDS, places])
    found = np.concatenate(numbers)
    order, on_map = np.argsort(found), np.zeros(len(pixels), bool)
    on_map[found] = True
    in_order = {name: one[..., order] for name, one in joined(parts).items()}
    return Found(on_map, in_order, np.concatenate(values, axis=1)[:, order])
