"""A map's measures at scattered pixels, without mapping what lies between."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ..arrays import Array
from ..raster.sampling import read_at
from ..raster.windows import Block, Window
from ..results.open_map import Map, ModelMap
from ..runtime.progress import Progress
from ..stats.measures import Measures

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
        cell, halo = used.result.locator.fingerprint.cell, used.result.model.predictor.halo
        cost = _MAPPED_PER_WINDOW + cell**2 // 4 if halo else cost + cell**2
        in_rows = np.ascontiguousarray(pixels[np.argsort(pixels[:, 1])].T)
        names, bands = names or [used.subject.answer], _MOST_BANDS
        measured = partial(used.measured, names, progress, 0, only=partial(_mask_of, *in_rows))

    def read(windows: list[Window]) -> Iterator[tuple[Block, Measures]]:
        for block, _, measures, _ in measured(windows):
            yield block, measures | {"bands": block.values[:bands]}

    return read_at(pixels, read, cost)


def described_at(used: Map, pixels: Array, progress: Progress) -> tuple[Array, Measures]:
    """As `measures_at`, for all the measures that a table of points shows."""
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


def _mask_of(columns: Array, rows: Array, window: Window) -> Array:
    """(height, width) where in the window these pixels lie. Their rows rise."""
    near = slice(*np.searchsorted(rows, [window.row, window.row + window.height]))
    columns, rows = columns[near] - window.column, rows[near] - window.row
    inside = (columns >= 0) & (columns < window.width)
    mask = np.zeros(window.shape, bool)
    mask[rows[inside], columns[inside]] = True
    return mask
