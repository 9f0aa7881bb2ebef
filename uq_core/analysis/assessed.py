"""An assessment in the map's own classes and unit of area, and its tables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..model.subject import Legend
from ..stats.assessment.domains import domain_areas
from ..stats.assessment.estimates import Assessment, Estimate, assessment_of
from ..tables import Table, cell
from .districts import Districts
from .sample import Sample


class AssessedZone(NamedTuple):
    """Each class's mapped and estimated area. It has no accuracies while points are `lacking`."""

    name: str
    mapped: Array
    areas: list[Estimate]
    assessment: Assessment | None
    points: int
    lacking: int


@dataclass(frozen=True, eq=False)
class Assessed:
    """`mapped` is each class's area on the map, in `unit`: "ha" or "px"."""

    legend: Legend
    mapped: Array
    unit: str
    assessment: Assessment
    zones: Sequence[AssessedZone] = ()

    @property
    def areas(self) -> list[Estimate]:
        total = self.mapped.sum()
        return [Estimate(*(total * part for part in one)) for one in self.assessment.shares]

    def table(self) -> Table:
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
        rows = self._rows(self.mapped, self.areas, self.assessment)
        if not self.zones:
            return Table(columns, rows)
        rows = [(None, *row, int(self.assessment.counts.sum()), 0) for row in rows]
        for zone in self.zones:
            own = self._rows(zone.mapped, zone.areas, zone.assessment)
            rows += [(zone.name, *row, zone.points, zone.lacking) for row in own]
        return Table({"zone": str, **columns, "points": int, "more_points": int}, rows)

    def _rows(
        self, mapped: Array, areas: list[Estimate], found: Assessment | None
    ) -> list[tuple[object, ...]]:
        legend, unknown = self.legend, [Estimate()] * len(areas)
        accuracies = (found.users, found.producers) if found else (unknown, unknown)
        return [
            (code, name, *map(cell, (size, *area, *_with_ends(users), *_with_ends(producers))))
            for code, name, size, area, users, producers in zip(
                legend.codes, legend.names, mapped, areas, *accuracies
            )
        ]

    def matrix(self) -> Table:
        """A row for each mapped class, and a column for each true one: shares of the whole area."""
        legend = self.legend
        truths = [f"ref_{code}".replace("-", "minus") for code in legend.codes]
        rows = [
            (code, name, *map(cell, shares))
            for code, name, shares in zip(legend.codes, legend.names, self.assessment.matrix)
        ]
        return Table({"category": int, "name": str, **dict.fromkeys(truths, float)}, rows)


def assessed_zones(districts: Districts, sample: Sample, whole: Array) -> list[AssessedZone]:
    """`whole` is the mapped area of each class of the sample's legend."""
    design, zones = districts.design, []
    mapped = np.array([np.bincount(sample.of_map, one, len(whole)) for one in districts.mapped])
    areas = domain_areas(
        design, sample.mapped, sample.truth, np.vstack([mapped, whole]), districts.members
    )
    for zone, (name, lacking) in enumerate(zip(districts.names, districts.lacking)):
        found, points = None, len(districts.members[zone])
        if points and not lacking:
            said = np.where(districts.inside(zone), sample.mapped, -1)
            found = assessment_of(design, said, sample.truth, len(whole))
        zones.append(AssessedZone(name, mapped[zone], areas[zone], found, points, lacking))
    return zones


def _with_ends(estimate: Estimate) -> tuple[float, float, float]:
    return estimate.value, estimate.low, estimate.high
