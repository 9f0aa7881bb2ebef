"""What a checked sample says of a map and its districts: true areas, or a quantity's total.

Neighbouring pixels err alike, so their deviations cannot be summed. A quantity's total is the map's
own, corrected by the plots' weighted residuals: the model-assisted difference estimator.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from ..arrays import Array
from ..mapping.report_data import Preview
from ..runtime.progress import Progress
from ..stats.assessment import estimates
from ..stats.assessment.estimates import Assessment, Estimate
from ..tables import Table
from ..wording import listed
from .sample import Sample
from .zones import Zones, ZoneTotals

_MOST_ZONES_NAMED = 20
_AREA_COLUMNS = "mapped", "estimated", "standard_error", "low", "high"
_MEAN_COLUMNS = "mapped_mean", "estimated_mean", "standard_error", "low", "high"


@dataclass(eq=False)
class District:
    """A zone or, with no name, the whole map.

    Attributes:
        members: the numbers of the sample's points in it, all of which are labelled and on the map.
        lacking: how many more it needs for an interval.
        mapped, estimates: each class's area, or a quantity's mean and total; as mapped and as true.
        accuracy: of the classes, if it has enough points.
    """

    name: str | None
    area: float
    members: Array
    lacking: int
    mapped: Array
    estimates: Sequence[Estimate] = ()
    accuracy: Assessment | None = None


class AssessedMap:
    """A sample's estimates, with areas in `unit`: "ha" or "px". Making it fills the preview."""

    def __init__(
        self, sample: Sample, zones: Zones | None, preview: Preview | None, progress: Progress
    ) -> None:
        self.sample, self.subject, self.unit = sample, sample.labels.subject, sample.used.areas.unit
        summing, zoning = progress.split(1, 0 if zones is None else 2)
        total, least = self._add_up(preview, summing.begin("Adding up"))
        on_map = np.flatnonzero(sample.on_map)
        self.whole = self._district(None, sample.census.area.sum(axis=1), total, on_map)
        self.zones = [] if zones is None else self._districts(zones, on_map, zoning)
        if self.subject.continuous:
            least = sample.truth[on_map].min(initial=least)
            self._estimate_totals(0.0 if least >= 0 else -math.inf)
        else:
            self._estimate_areas()

    def _add_up(self, preview: Preview | None, progress: Progress) -> tuple[float, float]:
        """A quantity's total and least value on the map."""
        used, total, least = self.sample.used, 0.0, math.inf
        is_needed = preview or self.subject.continuous
        for block, _, measures, _ in used.answers(progress) if is_needed else ():
            values = measures[self.subject.answer]
            if self.subject.continuous:
                total += float(used.areas.of_block(block) @ values)
                least = float(values.min(initial=least))
            else:
                values = self.sample.labels.of_map[values]
            if preview:
                preview.add(block, values)
        return total, least

    def _district(self, name: str | None, areas: Array, total: float, members: Array) -> District:
        """A district, from the area of each of the map's classes and a quantity's total."""
        area = float(areas.sum())
        lacking = 0 if name is None else estimates.points_lacking(self.sample.design, members, area)
        if self.subject.continuous:
            mapped = np.array([total / (area or math.nan), total])
        else:
            mapped = np.bincount(self.sample.labels.of_map, areas, len(self.subject.draw_names))
        return District(name, area, members, lacking, mapped)

    def _districts(self, zones: Zones, on_map: Array, progress: Progress) -> list[District]:
        found = ZoneTotals(self.sample.used, zones, progress, with_doubt=False)
        totals = found.totals["mean" if self.subject.continuous else "area"].sum(axis=1)
        members = [on_map[own] for own in zones.points_in(self.sample.pixels[on_map])]
        districts = list(map(self._district, zones.names, found.totals["area"], totals, members))
        self.sample.notes += found.warnings()
        if needs := [f"{one.name} needs {one.lacking} more" for one in districts if one.lacking]:
            self.sample.notes.append(
                f"Zones with too few points for an interval: {listed(needs, _MOST_ZONES_NAMED)}. "
                "Pick points to review gives each enough, if it is given the zones."
            )
        return districts

    def _estimate_totals(self, floor: float) -> None:
        """Estimates each district's mean and total. No interval reaches below `floor`."""
        sample, numbers = self.sample, np.arange(len(self.sample.truth))
        residuals = np.where(sample.on_map, sample.truth - sample.mapped, 0)
        for one in (self.whole, *self.zones):
            inside = np.isin(numbers, one.members)
            total = estimates.domain_total(sample.design, one.mapped[1], residuals, inside)
            total = Estimate(total.value) if one.lacking else total.within(floor, math.inf)
            one.estimates = (total.times(1 / one.area), total) if one.area else [Estimate()] * 2

    def _estimate_areas(self) -> None:
        sample, whole, zones = self.sample, self.whole, self.zones
        said, truth = np.nan_to_num([sample.mapped, sample.truth], nan=-1).astype(int)
        mapped = np.array([one.mapped for one in (*zones, whole)])
        members = [one.members for one in zones]
        areas = estimates.domain_areas(sample.design, said, truth, mapped, members)
        for one, own in zip(zones, areas):
            one.estimates = own
        for one in (whole, *zones):
            if len(one.members) and not one.lacking:
                here = np.where(np.isin(np.arange(len(said)), one.members), said, -1)
                one.accuracy = estimates.assessment_of(sample.design, here, truth, len(one.mapped))
        whole.estimates = [share.times(whole.area) for share in self.accuracy.shares]

    @property
    def accuracy(self) -> Assessment:
        """The whole map's accuracy. A quantity has none."""
        return cast(Assessment, self.whole.accuracy)

    @property
    def errors(self) -> tuple[float, float]:
        """A quantity's RMSE, and its bias, which is positive where the map is too high."""
        weights = self.sample.design.weights * self.sample.on_map / self.whole.area
        errors = np.nan_to_num(self.sample.mapped - self.sample.truth)
        return math.sqrt(weights @ errors**2), float(weights @ errors)

    def outputs(self) -> dict[str, object]:
        if self.subject.continuous:
            return {"TABLE": self._quantity_table(), **dict(zip(("RMSE", "BIAS"), self.errors))}
        legend, overall = self.subject.as_legend(), self.accuracy.overall
        truths = [f"ref_{code}".replace("-", "minus") for code in legend.codes]
        rows = zip(legend.codes, legend.names, *self.accuracy.matrix.T)
        return {
            "TABLE": self._class_table(),
            "MATRIX": Table.of_rows(("category", "name", *truths), rows),
            "OVERALL_ACCURACY": overall.value,
            "OVERALL_ACCURACY_LOW": overall.low,
            "OVERALL_ACCURACY_HIGH": overall.high,
        }

    def _quantity_table(self) -> Table:
        rows = []
        for one in (self.whole, *self.zones):
            mean, total = one.estimates
            values = one.mapped[0], *mean, total.value, total.low, total.high
            rows.append((one.name, one.area, len(one.members), *values, one.lacking))
        names = "zone", f"area_{self.unit}", "points", *_MEAN_COLUMNS
        return Table.of_rows((*names, "total", "total_low", "total_high", "more_points"), rows)

    def _class_table(self) -> Table:
        """A row for each class of the whole map, which has no `zone`, and then of each zone."""
        legend, rows = self.subject.as_legend(), []
        for one in (self.whole, *self.zones):
            for place, (code, name) in enumerate(zip(legend.codes, legend.names)):
                users, producers = Estimate(), Estimate()
                if one.accuracy:
                    users, producers = one.accuracy.users[place], one.accuracy.producers[place]
                ends = [end for own in (users, producers) for end in (own.value, own.low, own.high)]
                row = code, name, one.mapped[place], *one.estimates[place], *ends
                rows.append((one.name, *row, len(one.members), one.lacking) if self.zones else row)
        names = ["category", "name", *(f"{name}_{self.unit}" for name in _AREA_COLUMNS)]
        for whose in ("users", "producers"):
            names += [f"{whose}_accuracy{end}" for end in ("", "_low", "_high")]
        names = ["zone", *names, "points", "more_points"] if self.zones else names
        return Table.of_rows(names, rows)
