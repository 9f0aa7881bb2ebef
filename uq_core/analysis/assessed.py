"""A class map's accuracy, and each class's area, from a random sample of labelled points."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from ..arrays import Array
from ..mapping.report_data import Preview
from ..model.subject import Legend
from ..raster.spec import RasterLike
from ..raster.vector.spec import Shapes
from ..results.open_map import Map
from ..runtime.progress import Progress
from ..stats.assessment.domains import domain_areas
from ..stats.assessment.estimates import Assessment, Estimate, assessment_of
from ..tables import Table, cell
from .districts import District, districts_of
from .sample import PlacedPoints
from .sample_check import Sample
from .sample_labels import class_sample


class AssessedZone(NamedTuple):
    """Each class's mapped and estimated area. It has no accuracies while points are lacking."""

    district: District
    mapped: Array
    areas: list[Estimate]
    assessment: Assessment | None

    def rows(self, legend: Legend) -> Iterator[tuple[object, ...]]:
        found, unknown = self.assessment, [Estimate()] * len(self.areas)
        accuracies = (found.users, found.producers) if found else (unknown, unknown)
        for code, name, size, area, *both in zip(
            legend.codes, legend.names, self.mapped, self.areas, *accuracies
        ):
            ends = [end for one in both for end in (one.value, one.low, one.high)]
            yield code, name, *map(cell, (size, *area, *ends))


@dataclass(frozen=True, eq=False)
class Assessed:
    """Areas are in `unit`: "ha" or "px"."""

    sample: Sample
    legend: Legend
    unit: str
    whole: AssessedZone
    zones: list[AssessedZone]

    @property
    def assessment(self) -> Assessment:
        return cast(Assessment, self.whole.assessment)

    def outputs(self) -> dict[str, object]:
        overall = self.assessment.overall
        return {
            "TABLE": self._table(),
            "MATRIX": self._matrix(),
            "OVERALL_ACCURACY": overall.value,
            "OVERALL_ACCURACY_LOW": overall.low,
            "OVERALL_ACCURACY_HIGH": overall.high,
        }

    def _table(self) -> Table:
        """A row for each class of the whole map, which has no `zone`, and then of each zone."""
        areas = [
            f"{name}_{self.unit}"
            for name in ("mapped", "estimated", "standard_error", "low", "high")
        ]
        accuracies = [
            f"{whose}_accuracy{end}"
            for whose in ("users", "producers")
            for end in ("", "_low", "_high")
        ]
        columns = {"category": int, "name": str, **dict.fromkeys(areas + accuracies, float)}
        if not self.zones:
            return Table(columns, list(self.whole.rows(self.legend)))
        rows = [
            (zone.district.name, *row, len(zone.district.members), zone.district.lacking)
            for zone in (self.whole, *self.zones)
            for row in zone.rows(self.legend)
        ]
        return Table({"zone": str, **columns, "points": int, "more_points": int}, rows)

    def _matrix(self) -> Table:
        """A row for each mapped class, and a column for each true one: shares of the whole area."""
        legend = self.legend
        truths = [f"ref_{code}".replace("-", "minus") for code in legend.codes]
        rows = [
            (code, name, *map(cell, shares))
            for code, name, shares in zip(legend.codes, legend.names, self.assessment.matrix)
        ]
        return Table({"category": int, "name": str, **dict.fromkeys(truths, float)}, rows)


def assessed_classes(
    used: Map,
    points: PlacedPoints,
    strata: RasterLike | None,
    zones: Shapes | None,
    preview: Preview | None,
    progress: Progress,
) -> Assessed:
    """It also fills the preview, if there is one."""
    checking, zoning, drawing = progress.split(1, 0 if zones is None else 2, 2 if preview else 0)
    sample, legend, of_map = class_sample(used, points, strata, checking)
    districts, sample = districts_of(used, zones, sample, zoning)
    design, count = sample.design, len(legend.codes)
    area = used.census(checking).area.sum(axis=1)
    everywhere = District(None, area, 0.0, np.flatnonzero(sample.on_map))
    mapped = np.array([np.bincount(of_map, one.mapped, count) for one in (*districts, everywhere)])
    found = assessment_of(design, sample.mapped, sample.truth, count)
    whole = AssessedZone(
        everywhere, mapped[-1], [one.times(area.sum()) for one in found.shares], found
    )
    members, parts = [one.members for one in districts], []
    estimates = domain_areas(design, sample.mapped, sample.truth, mapped, members)
    for district, on_map, areas in zip(districts, mapped, estimates):
        own = None
        if len(district.members) and not district.lacking:
            said = np.where(sample.inside(district.members), sample.mapped, -1)
            own = assessment_of(design, said, sample.truth, count)
        parts.append(AssessedZone(district, on_map, areas, own))
    if preview:
        for block, _, measures, _ in used.answers(drawing.begin("Reporting")):
            preview.add(block, of_map[measures["category"]])
    return Assessed(sample, legend, used.areas.unit, whole, parts)
