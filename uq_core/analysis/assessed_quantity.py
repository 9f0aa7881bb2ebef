"""A quantity map's error, and its mean and total, from a random sample of measured plots.

Neighbouring pixels err alike, so their deviations cannot be summed. The total is the map's own,
corrected by the plots' weighted residuals: the model-assisted difference estimator.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..labels import sample_fields as fields
from ..labels.attributes import numbers, tidy
from ..mapping.preview import Preview
from ..model.subject import Quantity
from ..raster.spec import RasterLike
from ..raster.vector.spec import Shapes
from ..results.open_map import Map
from ..runtime.progress import Progress
from ..stats.assessment.domains import domain_total
from ..stats.assessment.estimates import Estimate
from ..tables import Table, cell
from .districts import districts_of
from .sample import SampleLike, checked_sample, place_points
from .sample_check import Stratum
from .sample_design import PlacedPoints

_FEWEST_PLOTS = 10
# Whole numbers are amounts if the map has so many in a row, and the labels seldom hit them exactly.
_MOST_MARKERS = 5
_FEWEST_STEPS, _MOST_EXACT = 12, 1 / 3


class AssessedArea(NamedTuple):
    """A zone, or with no name the whole map. It has no interval while points are `lacking`."""

    name: str | None
    area: float
    points: int
    mapped_mean: float
    mean: Estimate
    lacking: int = 0

    @property
    def total(self) -> Estimate:
        return Estimate(*(self.area * part for part in self.mean))


@dataclass(frozen=True, eq=False)
class AssessedQuantity:
    """Attributes:
    unit: of the areas: "ha" or "px".
    areas: the whole map, then each zone.
    mapped, measured, weights: (n,) of the plots that count.
    sample: what the sample is called.
    summary: a sentence on the design that was used.
    notes: what was left out or is amiss, in sentences.
    """

    quantity: Quantity
    unit: str
    areas: list[AssessedArea]
    mapped: Array
    measured: Array
    weights: Array
    sample: str
    strata: list[Stratum]
    summary: str
    notes: list[str]

    @property
    def bias(self) -> float:
        """Positive where the map is too high."""
        return float(np.average(self.mapped - self.measured, weights=self.weights))

    @property
    def rmse(self) -> float:
        return math.sqrt(np.average(np.square(self.mapped - self.measured), weights=self.weights))

    def table(self) -> Table:
        means = "mapped_mean", "estimated_mean", "standard_error", "low", "high"
        figures = dict.fromkeys((*means, "total", "total_low", "total_high"), float)
        columns = {"zone": str, f"area_{self.unit}": float, "points": int}
        rows = []
        for one in self.areas:
            values = one.mapped_mean, *one.mean, one.total.value, one.total.low, one.total.high
            rows.append((one.name, one.area, one.points, *map(cell, values), one.lacking))
        return Table(columns | figures | {"more_points": int}, rows)


def holds_amounts(used: Map, sample: SampleLike, field: str, progress: Progress) -> bool:
    """Whether a raster of whole numbers is a quantity, such as per cent cover, and not classes."""
    if not _has_bare_codes(used):
        return False
    points = place_points(used, sample, field, progress)
    try:
        values = _measurements(points.table)
    except PixelUQError:
        return False
    own = np.isfinite(values) & points.on_map
    codes = np.array(used.legend.codes)
    mapped, values = codes[points.classes[own]], values[own]
    # A few fractions among the map's own codes are markers, or the means of some interpreters.
    fractions = np.unique(values[values % 1 > 0])
    if len(fractions) > _MOST_MARKERS or (len(fractions) and np.isin(values, codes).mean() < 0.5):
        return True
    # Bare ground is hit exactly on any map.
    is_exact = (mapped == values)[(mapped > codes[0]) | (values > codes[0])]
    return has_steps(used, _FEWEST_STEPS) and bool(is_exact.sum() < _MOST_EXACT * len(is_exact))


def has_steps(used: Map, count: int) -> bool:
    """Whether a map of unnamed codes has more than so many whole numbers in a row."""
    if not _has_bare_codes(used):
        return False
    codes = np.array(used.legend.codes)
    return bool((codes[count:] - codes[:-count] == count).any())


def _has_bare_codes(used: Map) -> bool:
    return not (used.subject.continuous or used.model or used.names)


def assessed_quantity(
    used: Map,
    points: PlacedPoints,
    strata: RasterLike | None,
    zones: Shapes | None,
    preview: Preview | None,
    progress: Progress,
) -> AssessedQuantity:
    """It also fills the preview, if there is one."""
    checking, summing, zoning = progress.split(2, 1, 0 if zones is None else 2)
    values = _checked_measurements(used, points)
    checked = checked_sample(used, points, values, strata, checking)
    on_map, mapped, measured = (
        one[checked.counted] for one in (points.on_map, points.answers, values)
    )
    area, total, least = _totals(used, preview, summing.begin("Adding up"))
    design = checked.design
    design = replace(design, weights=design.weights * area / design.weights[on_map].sum())
    residuals = np.where(on_map, measured - mapped, 0)
    floor = 0.0 if min(least, measured[on_map].min()) >= 0 else -math.inf

    def assessed(
        name: str | None, size: float, mapped_total: float, inside: Array, lacking: int = 0
    ) -> AssessedArea:
        if not size:
            return AssessedArea(name, 0.0, 0, math.nan, Estimate())
        value, error, low, high = (
            part / size for part in domain_total(design, mapped_total, residuals, inside)
        )
        mean = Estimate(value) if lacking else Estimate(value, error, max(floor, low), high)
        return AssessedArea(name, size, int(inside.sum()), mapped_total / size, mean, lacking)

    areas, notes = [assessed(None, area, total, on_map)], [*_notes(points, values), *checked.notes]
    if zones is not None:
        found = districts_of(used, zones, points.pixels[checked.counted], on_map, design, zoning)
        for zone, (name, size) in enumerate(zip(found.names, found.area.tolist())):
            own = float(found.mapped_totals[zone])
            areas.append(assessed(name, size, own, found.inside(zone), found.lacking[zone]))
        notes += found.notes
    return AssessedQuantity(
        cast(Quantity, used.subject),
        used.areas.unit,
        areas,
        mapped[on_map],
        measured[on_map],
        design.weights[on_map],
        points.table.label,
        checked.strata,
        checked.summary,
        notes,
    )


def _checked_measurements(used: Map, points: PlacedPoints) -> Array:
    table, mismatch = points.table, f"“{used.label}” holds measurements, not class codes."
    try:
        values = _measurements(table)
    except PixelUQError as error:
        raise PixelUQError(f"{mismatch} {error}") from None
    own = np.isfinite(values) & points.on_map
    plots, measured = len(np.unique(points.spots[own])), values[own]
    require(
        plots >= _FEWEST_PLOTS,
        f"“{table.label}” has only {plots} measured plots on “{used.label}”, and at least "
        f"{_FEWEST_PLOTS} are needed. Write each one's value in “{table.field}”.",
    )
    may_be_codes = not (measured % 1).any() and 1 < len(np.unique(measured)) <= _FEWEST_STEPS
    errors = points.answers[own] - measured
    require(
        used.model or not may_be_codes or np.square(errors).mean() < 4 * measured.var(),
        f"{mismatch} The few whole numbers in “{table.field}” look like classes, and are far from "
        "its values. Give the class map, or the field of measurements.",
    )
    return values


def _measurements(table: Shapes) -> Array:
    cells = [None if tidy(one).casefold() == fields.CANNOT_TELL else one for one in table.values]
    return numbers(cells, table.field)


def _totals(used: Map, preview: Preview | None, progress: Progress) -> tuple[float, float, float]:
    """The map's area, the sum of its values times their areas, and its least value."""
    area, total, least = 0.0, 0.0, math.inf
    for block, _, measures, _ in used.answers(progress):
        values, sizes = measures[used.subject.answer], used.areas.of_block(block)
        area, total = area + float(sizes.sum()), total + float(sizes @ values)
        least = min(least, float(values.min())) if len(values) else least
        if preview:
            preview.add(block, values)
    return area, total, least


def _notes(points: PlacedPoints, values: Array) -> list[str]:
    causes = {
        "Points off the map or on its nodata": ~points.on_map,
        "Points with no measurement, which are taken to be like the others": points.on_map
        & np.isnan(values),
    }
    return [f"{cause}: {own.sum():,}." for cause, own in causes.items() if own.any()]
