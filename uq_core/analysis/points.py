"""Picked pixels as a table of points, with their design, measures and band values."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from ..arrays import Array
from ..labels import sample_fields as fields
from ..mapping.source import Measures
from ..model.subject import Legend, Subject
from ..raster.geodesy import PixelAreas
from ..raster.grid import Grid
from ..stats.assessment.strata import Plan
from ..tables import Table

_NAME_COLUMNS = {"category": fields.NAME, "base_category": "base_name"}
_KINDS = {"i": int, "u": int, "f": float, "U": str}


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
        **dict(zip("xy", coordinates.T)),
        fields.REFERENCE: np.full(count, ""),
        fields.DESIGN: np.full(count, design),
        **further,
        **{f"band_{number}": row for number, row in enumerate(values, 1)},
    }
    cells = {name: [_cell(one) for one in column.tolist()] for name, column in columns.items()}
    cells[fields.REFERENCE] = [None] * count
    kinds = {name: _KINDS[column.dtype.kind] for name, column in columns.items()}
    points = [(x, y) for x, y in coordinates.tolist()]
    return Table(kinds, list(zip(*cells.values())), points, grid.map_crs)


def _cell(value: object) -> object:
    """A sensor that is fused late may have no value at a pixel."""
    return None if isinstance(value, float) and math.isnan(value) else value
