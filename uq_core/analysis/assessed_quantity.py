"""A quantity map's error, and its mean and total, from a random sample of measured plots.

Neighbouring pixels err alike, so their deviations cannot be summed. The total is the map's own,
corrected by the plots' weighted residuals: the model-assisted difference estimator.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from ..arrays import Array
from ..errors import PixelUQError, require
from ..labels import sample_fields as fields
from ..labels.attributes import numbers, tidy
from ..mapping.report_data import Preview
from ..model.subject import Quantity
from ..raster.spec import RasterLike
from ..raster.vector.spec import Shapes
from ..results.open_map import Map
from ..runtime.progress import Progress
from ..stats.assessment.domains import domain_total
from ..stats.assessment.estimates import Estimate
from ..tables import Table, cell
from .districts import District, districts_of
from .sample import PlacedPoints
from .sample_check import Sample, checked_sample, counted_notes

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
        return self.mean.times(self.area)


@dataclass(frozen=True, eq=False)
class AssessedQuantity:
    """`areas` are the whole map and then each zone, in `unit`: "ha" or "px"."""

    sample: Sample
    quantity: Quantity
    unit: str
    areas: list[AssessedArea]

    @property
    def bias(self) -> float:
        """Positive where the map is too high."""
        return self._mean(self.sample.mapped - self.sample.truth)

    @property
    def rmse(self) -> float:
        return math.sqrt(self._mean(np.square(self.sample.mapped - self.sample.truth)))

    def _mean(self, values: Array) -> float:
        own = self.sample.on_map
        return float(np.average(values[own], weights=self.sample.design.weights[own]))

    def outputs(self) -> dict[str, object]:
        means = "mapped_mean", "estimated_mean", "standard_error", "low", "high"
        figures = dict.fromkeys((*means, "total", "total_low", "total_high"), float)
        columns = {"zone": str, f"area_{self.unit}": float, "points": int}
        rows = []
        for one in self.areas:
            values = one.mapped_mean, *one.mean, one.total.value, one.total.low, one.total.high
            rows.append((one.name, one.area, one.points, *map(cell, values), one.lacking))
        table = Table(columns | figures | {"more_points": int}, rows)
        return {"TABLE": table, "RMSE": self.rmse, "BIAS": self.bias}


def holds_amounts(used: Map, points: PlacedPoints) -> bool:
    """Whether a raster of whole numbers is a quantity, such as per cent cover, and not classes."""
    if not _has_bare_codes(used):
        return False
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
    unmeasured = "Points with no measurement, which are taken to be like the others"
    notes = counted_notes({unmeasured: points.on_map & np.isnan(values)})
    sample = checked_sample(used, points, values, notes, strata, checking)
    whole, least = _whole_map(used, sample, preview, summing.begin("Adding up"))
    districts, sample = districts_of(used, zones, sample, zoning)
    floor = 0.0 if min(least, sample.truth[sample.on_map].min()) >= 0 else -math.inf
    areas = [_assessed(one, sample, floor) for one in (whole, *districts)]
    return AssessedQuantity(sample, cast(Quantity, used.subject), used.areas.unit, areas)


def _assessed(district: District, sample: Sample, floor: float) -> AssessedArea:
    """No interval reaches below `floor`."""
    name, mapped, total, members, lacking = district
    if not (area := float(mapped.sum())):
        return AssessedArea(name, 0.0, 0, math.nan, Estimate())
    residuals = np.where(sample.on_map, sample.truth - sample.mapped, 0)
    mean = domain_total(sample.design, total, residuals, sample.inside(members)).times(1 / area)
    mean = Estimate(mean.value) if lacking else mean.within(floor, math.inf)
    return AssessedArea(name, area, len(members), total / area, mean, lacking)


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


def _whole_map(
    used: Map, sample: Sample, preview: Preview | None, progress: Progress
) -> tuple[District, float]:
    """The map as one district, and its least value."""
    area, total, least = used.census(progress).area.sum(axis=1), 0.0, math.inf
    for block, _, measures, _ in used.answers(progress):
        values = measures[used.subject.answer]
        total += float(used.areas.of_block(block) @ values)
        least = float(values.min(initial=least))
        if preview:
            preview.add(block, values)
    return District(None, area, total, np.flatnonzero(sample.on_map)), least
