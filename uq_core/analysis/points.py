"""A map's measures at scattered pixels, without mapping what lies between, and their table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..labels import sample_fields as fields
from ..mapping.runner import Mapped, Measures
from ..model.subject import Legend, Subject
from ..raster.geodesy import PixelAreas
from ..raster.grid import Grid
from ..raster.sampling import read_at
from ..raster.windows import Block, Window
from ..results.finding import ResultSource
from ..results.open_map import Map, ModelMap
from ..runtime.progress import Progress
from ..stats.assessment.strata import Plan
from ..tables import Table

# A window of its own costs as much as reading this many pixels, or mapping this many with
# their neighbours.
_READ_PER_WINDOW = 10_000
_MAPPED_PER_WINDOW = 2_000
_MOST_BANDS = 32
_NAME_COLUMNS = {"category": fields.NAME, "base_category": "base_name"}


class AtPoints(NamedTuple):
    """Which of the n pixels are on the map; and of those, the measures and the first bands."""

    on_map: Array
    measures: Measures
    values: Array

    def only(self, chosen: Array) -> AtPoints:
        """Some of those on the map, in this order."""
        measures = {name: one[..., chosen] for name, one in self.measures.items()}
        return AtPoints(np.ones(len(chosen), bool), measures, self.values[:, chosen])


def answers_at(used: Map, pixels: Array, progress: Progress) -> AtPoints:
    """The map alone, at (n, 2) columns and rows within its bounds."""
    if isinstance(used, ModelMap) and used.stored is None:
        return measures_at(used, pixels, [used.subject.answer], progress)
    found = _read(pixels, partial(used.answers, progress), _READ_PER_WINDOW)
    return found._replace(values=found.values[:0])


def described_at(used: Map, pixels: Array, progress: Progress) -> AtPoints:
    """All that is known of the pixels."""
    if not isinstance(used, ModelMap):
        return answers_at(used, pixels, progress)
    names = used.result.model.pixel_measures + (() if used.subject.continuous else ("confident",))
    return measures_at(used, pixels, names, progress)


def measures_at(
    used: ModelMap, pixels: Array, names: Sequence[str], progress: Progress
) -> AtPoints:
    # A source is checked against the result in whole cells.
    cell, adapt = used.result.locator.fingerprint.cell, None
    if used.result.model.predictor.halo:
        cost = _MAPPED_PER_WINDOW + cell**2 // 4
    else:
        in_rows = np.ascontiguousarray(pixels[np.argsort(pixels[:, 1])].T)
        cost, adapt = _READ_PER_WINDOW + cell**2, partial(_OnlyAt, in_rows)
    return _read(pixels, partial(used.measured, names, progress, 0, adapt=adapt), cost)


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


def _read(
    pixels: Array, measured: Callable[[list[Window]], Iterable[Mapped]], window_cost: int
) -> AtPoints:
    def read(windows: list[Window]) -> Iterator[tuple[Block, Measures]]:
        for block, _, measures, _ in measured(windows):
            yield block, measures | {"bands": block.values[:_MOST_BANDS]}

    on_map, found = read_at(pixels, read, window_cost)
    values = found.pop("bands")
    return AtPoints(on_map, found, values)


def measure_columns(
    subject: Subject, measures: Measures, model_legend: Legend | None
) -> dict[str, Array]:
    """`category` counts in the map's legend, and `base_category` in its model's."""
    columns = {}
    for name, measured in measures.items():
        if name in _NAME_COLUMNS:
            own = subject.as_legend()
            counted = own if name == "category" else model_legend or own
            names = dict(zip(own.codes, own.names))
            columns[name] = np.array(counted.codes)[measured]
            columns[_NAME_COLUMNS[name]] = np.array([names[one] for one in counted.codes])[measured]
        elif measured.dtype != bool:
            columns[name] = measured
    return columns


def design_columns(plan: Plan, strata: Array, areas: PixelAreas, pixels: Array) -> dict[str, Array]:
    """Each point's stratum, its size, and what the point stands for."""
    columns = {fields.STRATUM: strata + 1}
    if areas.unit == "ha":
        columns[fields.STRATUM_HECTARES] = plan.area[strata]
    columns[fields.STRATUM_PIXELS] = plan.pixels[strata]
    columns[fields.WEIGHT_PIXELS] = plan.pixels[strata] / plan.points[strata]
    if areas.unit == "ha":
        columns[fields.WEIGHT_HECTARES] = columns[fields.WEIGHT_PIXELS] * areas.at(pixels)
    return columns


def point_table(
    grid: Grid,
    pixels: Array,
    design: str,
    further: Mapping[str, Array],
    values: Array,
    first: int = 1,
) -> Table:
    """`values` are (bands, n). A label is null until it is given, as QGIS leaves an empty cell."""
    coordinates, count = grid.to_map(pixels + 0.5), len(pixels)
    columns = {
        fields.POINT: np.arange(first, first + count),
        **dict(zip("xy", coordinates.T.astype(object))),  # which are not rounded
        fields.REFERENCE: np.full(count, None),
        fields.DESIGN: np.full(count, design),
        **further,
        **{f"band_{number}": row for number, row in enumerate(values, 1)},
    }
    points = [(x, y) for x, y in coordinates.tolist()]
    return replace(Table.of(columns), points=points, crs=grid.map_crs)
