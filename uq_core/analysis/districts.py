"""Zones as domains of a sample: a plan that gives each enough points, and the points each has."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import require
from ..mapping.totals import Census, Totals, strata_count
from ..raster.vector.spec import Shapes
from ..raster.windows import Block
from ..results.open_map import Map
from ..runtime.progress import Progress
from ..stats.assessment.domains import FEWEST_POINTS, points_lacking
from ..stats.assessment.strata import LEVELS, Plan, in_proportion
from ..wording import listed
from .sample_check import Sample
from .zones import Zones, ZoneTables, ZoneTotals

MOST_DISTRICTS = 10_000

_MOST_ZONES_NAMED = 20
# Some points will not be labelled.
_SPARE = 1.5
_POINTS_PER_CLASS = 10
# With fewer points to a zone, its classes could not be cut by doubt anyway.
_FEWEST_FOR_DOUBT = 100


class District(NamedTuple):
    """A zone or, with no name, the whole map.

    Attributes:
        mapped: (K,) the area of each of the map's classes, or ranges of values.
        mapped_total: of a quantity, its mapped mean times the area.
        members: the numbers of the sample's points in it, all of which are labelled and on the map.
        lacking: how many more points it needs for an interval.
    """

    name: str | None
    mapped: Array
    mapped_total: float
    members: Array
    lacking: int = 0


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
    used: Map, shapes: Shapes | None, sample: Sample, progress: Progress
) -> tuple[list[District], Sample]:
    """Those of the zones, if there are any; and the sample with notes on them."""
    if shapes is None:
        return [], sample
    zones, on_map = district_zones(shapes, used), np.flatnonzero(sample.on_map)
    found = ZoneTotals(used, zones, progress, with_doubt=False)
    totals = found.totals["mean" if used.subject.continuous else "area"].sum(axis=1).tolist()
    members = [on_map[own] for own in zones.points_in(sample.pixels[on_map])]
    districts = [
        District(name, area, total, own, points_lacking(sample.design, own, area.sum()))
        for name, area, total, own in zip(zones.names, found.totals["area"], totals, members)
    ]
    notes = [*sample.notes, *ZoneTables(found).warnings()]
    if needs := [f"{one.name} needs {one.lacking} more" for one in districts if one.lacking]:
        notes.append(
            f"Zones with too few points for an interval: {listed(needs, _MOST_ZONES_NAMED)}. "
            "Pick points to review gives each enough, if it is given the zones."
        )
    return districts, replace(sample, notes=notes)


class Spreading:
    """Plans a sample by *kinds*: classes within zones. Ground in no zone counts as a last one."""

    def __init__(self, used: Map, zones: Zones) -> None:
        self._used, self._zones, self._classes = used, zones, strata_count(used.subject)
        self._sizes = np.append(zones.sizes()[0], np.inf)
        self._kinds = np.arange((len(zones) + 1) * self._classes)

    def kinds_of(self, block: Block, classes: Array) -> Array:
        """From the valid pixels' (n,) classes. Of several zones, a pixel is in the smallest."""
        near = self._zones.near(block.window)[0]
        owners = np.full(block.window.area, len(self._zones))
        for zones, places in self._zones.members(block.window):
            is_smaller = self._sizes[near[zones]] < self._sizes[owners[places]]
            owners[places[is_smaller]] = near[zones[is_smaller]]
        return self._kinds[owners[block.valid.ravel()] * self._classes + classes]

    def plan(
        self,
        plan_of: Callable[[Array, Array, int], Plan],
        count: int,
        by_doubt: bool,
        progress: Progress,
    ) -> tuple[Plan, Census]:
        """The zones' own plans as one, and the census by kind."""
        census = self._census(by_doubt and count >= _FEWEST_FOR_DOUBT * len(self._zones), progress)
        shape = -1, self._classes, census.pixels.shape[1]
        pixels, area = census.pixels.reshape(shape), census.area.reshape(shape)
        strata, plans, numbered = np.full(pixels.shape, -1), [], 0
        for zone, share in enumerate(self._shares(pixels, area, count).tolist()):
            if share:
                self._pool_small_classes(zone, pixels[zone], area[zone], share)
                own = plan_of(pixels[zone], area[zone], share)
                strata[zone] = np.where(own.strata < 0, -1, own.strata + numbered)
                plans.append((own.classes + zone * self._classes, own.pixels, own.area, own.points))
                numbered += len(own.points)
        return Plan(strata.reshape(census.pixels.shape), *map(np.concatenate, zip(*plans))), census

    def _census(self, by_doubt: bool, progress: Progress) -> Census:
        used, by_doubt = self._used, by_doubt and self._used.knows_confidence
        totals = Totals(len(self._kinds), LEVELS if by_doubt else 1)
        for block, classes, levels in used.strata(progress.begin("Measuring the zones"), by_doubt):
            totals.add([self.kinds_of(block, classes), levels], used.areas.of_block(block))
        return Census(totals["pixels"], totals["area"])

    def _shares(self, pixels: Array, area: Array, count: int) -> Array:
        """Each zone's points: enough for an interval, and then in proportion to its area."""
        sizes, label = pixels.sum(axis=(1, 2)), self._zones.shapes.label
        require(sizes[:-1].any(), f"No valid pixel of “{self._used.label}” lies in “{label}”.")
        fewest = np.append(np.full(len(self._zones), FEWEST_POINTS), _POINTS_PER_CLASS)
        least, ample = (np.minimum(fewest * factor, sizes).astype(int) for factor in (1, _SPARE))
        require(
            count >= least.sum(),
            f"The {np.count_nonzero(sizes[:-1]):,} zones of “{label}” need {FEWEST_POINTS} points "
            f"each for an interval. Raise COUNT to {least.sum():,} or, with some to spare, "
            f"{ample.sum():,}.",
        )
        least = in_proportion(np.ones(len(sizes)), least, ample, count)
        return in_proportion(area.sum(axis=(1, 2)), least, sizes, count)

    def _pool_small_classes(self, zone: int, pixels: Array, area: Array, points: int) -> None:
        """Make one kind of a zone's smallest classes, if it has too few points for each.

        It changes the zone's (K, L) `pixels` and `area` to match.
        """
        first, *others = np.argsort(-area.sum(axis=1), kind="stable")[
            min(max(points // _POINTS_PER_CLASS, 1), self._classes) - 1 :
        ].tolist()
        self._kinds[zone * self._classes + np.array(others, int)] = zone * self._classes + first
        for amounts in (pixels, area):
            amounts[first] += amounts[others].sum(axis=0)
            amounts[others] = 0
