"""An assessment in the map's own classes and unit of area, and its tables."""

from __future__ import annotations

from dataclasses import dataclass

from ..arrays import Array
from ..model.subject import Legend
from ..stats.assessment.estimates import Assessment, Estimate
from ..tables import Table, cell


@dataclass(frozen=True, eq=False)
class Assessed:
    """`mapped` is each class's area on the map, in `unit`: "ha" or "px"."""

    legend: Legend
    mapped: Array
    unit: str
    assessment: Assessment

    @property
    def areas(self) -> list[Estimate]:
        total = self.mapped.sum()
        return [Estimate(*(total * part for part in one)) for one in self.assessment.shares]

    def table(self) -> Table:
        found, legend = self.assessment, self.legend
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
        rows = [
            (code, name, *map(cell, (mapped, *area, *_with_ends(users), *_with_ends(producers))))
            for code, name, mapped, area, users, producers in zip(
                legend.codes, legend.names, self.mapped, self.areas, found.users, found.producers
            )
        ]
        return Table(columns, rows)

    def matrix(self) -> Table:
        """A row for each mapped class, and a column for each true one: shares of the whole area."""
        legend = self.legend
        truths = [f"ref_{code}".replace("-", "minus") for code in legend.codes]
        rows = [
            (code, name, *map(cell, shares))
            for code, name, shares in zip(legend.codes, legend.names, self.assessment.matrix)
        ]
        return Table({"category": int, "name": str, **dict.fromkeys(truths, float)}, rows)


def _with_ends(estimate: Estimate) -> tuple[float, float, float]:
    return estimate.value, estimate.low, estimate.high
