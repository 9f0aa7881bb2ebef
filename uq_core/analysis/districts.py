"""Zones as domains of a sample: which points each has, and whether they are enough."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..errors import require
from ..raster.vector.spec import Shapes
from ..results.open_map import Map
from ..runtime.progress import Progress
from ..stats.assessment.domains import points_lacking
from ..stats.assessment.estimates import Design
from ..wording import listed
from .areas import ZoneTables
from .zones import Zones, ZoneTotals

MOST_DISTRICTS = 10_000

_MOST_ZONES_NAMED = 20


@dataclass(frozen=True, eq=False)
class Districts:
    """Z zones, and the n points of a sample.

    Attributes:
        mapped: (Z, K) the area of each of the map's classes, or ranges of values.
        mapped_totals: (Z,) of a quantity, its mapped mean times the area.
        design: the sample's, with weights that add up to the map's area.
        members: the numbers of each zone's points, all of which are labelled and on the map.
        lacking: (Z,) how many more points each needs for an interval.
        notes: what is amiss, in sentences.
    """

    names: list[str]
    mapped: Array
    mapped_totals: Array
    design: Design
    members: list[Array]
    lacking: list[int]
    notes: list[str]

    @property
    def area(self) -> Array:
        return self.mapped.sum(axis=1)

    def inside(self, zone: int) -> Array:
        """(n,) whether each point lies in it."""
        return np.isin(np.arange(len(self.design.weights)), self.members[zone])


def district_zones(shapes: Shapes, used: Map) -> Zones:
    """Features that have one name are one district, as its islands often are."""
    zones = Zones(shapes, used.grid, by_name=True)
    require(
        len(zones) <= MOST_DISTRICTS,
        f"“{shapes.label}” has {len(zones):,} zones, and no sample can serve more than "
        f"{MOST_DISTRICTS:,}. For one class for each parcel, use Measure areas.",
    )
    return zones


def districts_of(
    used: Map, shapes: Shapes, pixels: Array, on_map: Array, design: Design, progress: Progress
) -> Districts:
    """From the (n, 2) columns and rows of the points in `design`, and which are on the map."""
    zones, whole = district_zones(shapes, used), used.census(progress, False).area.sum()
    found = ZoneTotals(used, zones, progress, with_doubt=False)
    tables = ZoneTables(used, found)
    design = replace(design, weights=design.weights * whole / design.weights[on_map].sum())
    members = [np.flatnonzero(on_map)[own] for own in zones.points_in(pixels[on_map])]
    lacking = [points_lacking(design, own, area) for own, area in zip(members, tables.area)]
    totals = found.totals["mean"].sum(axis=1) if used.subject.continuous else np.zeros(0)
    notes = [*tables.warnings(), *_too_few(zones.names, lacking)]
    return Districts(zones.names, found.totals["area"], totals, design, members, lacking, notes)


def _too_few(names: list[str], lacking: list[int]) -> Iterator[str]:
    needs = [f"{name} needs {more} more" for name, more in zip(names, lacking) if more]
    if needs:
        yield (
            f"Zones with too few points for an interval: {listed(needs, _MOST_ZONES_NAMED)}. "
            "Pick points to review gives each enough, if it is given the zones."
        )
