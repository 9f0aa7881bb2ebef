"""The tables of `areas`: each class's area or a quantity's mean, and one answer for each parcel."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ..arrays import Array, ranks_within
from ..mapping.totals import Totals
from ..results.open_map import Map
from ..runtime.progress import Progress
from ..tables import Table
from ..wording import listed
from .zones import ZoneTotals

# In a longer table, a class that a zone lacks has no row.
_MOST_ROWS_WITH_ZEROS = 10_000
_WHOLLY_MAPPED = 0.99


def whole_map_table(used: Map, progress: Progress) -> Table:
    """A row for each class, or one for a quantity."""
    if used.subject.continuous:
        totals = Totals(1, 1)
        for block, _, measures, _ in used.answers(progress.begin("Measuring")):
            keys = [np.zeros(block.count, int)] * 2
            totals.add(keys, used.areas.of_block(block), mean=measures["mean"])
        return Table.of(_quantity_columns(used, totals))
    census = used.census(progress, by_doubt=True)
    sums = {"pixels": census.pixels.sum(axis=1), "area": census.area.sum(axis=1)}
    sums |= {"confident": census.confident_area} if census.knows_doubt else {}
    return Table.of(_class_columns(used, np.arange(len(census.area)), sums, census.area.sum()))


class ZoneTables:
    """Attributes:
    area, mapped_share: (zones,) the mapped area, and its share of the zone's.
    notes: (zones,) why a zone's figures are missing or may mislead; else None.
    """

    def __init__(self, used: Map, found: ZoneTotals) -> None:
        self._used, self._found, self._zones = used, found, found.zones
        (self._owners, self._classes), self._sums = found.totals.cells()
        pixels, self.area = (
            np.bincount(self._owners, self._sums[name], len(self._zones))
            for name in ("pixels", "area")
        )
        whole, within = self._zones.sizes()
        on_grid = np.divide(within, whole, np.ones(len(whole)), where=whole > 0)
        self.mapped_share = (pixels / np.maximum(found.covered, 1) * on_grid).round(4)
        self._is_mapped = pixels > 0
        causes = {
            "off the map": (found.covered == 0) & (within == 0),
            "smaller than a pixel": (found.covered <= 1) & (whole > 0) & (whole < 0.999),
            "narrower than a pixel": found.covered == 0,
            "no data": pixels == 0,
            "partly mapped": self.mapped_share < _WHOLLY_MAPPED,
        }
        first = np.select(list(causes.values()), list(range(len(causes))), len(causes))
        self.notes = np.array([*causes, None], object)[first]

    def warnings(self) -> Iterator[str]:
        for note in dict.fromkeys(filter(None, self.notes)):
            own = np.flatnonzero(self.notes == note)
            names = listed(self._zones.names[one] for one in own)
            yield f"Zones with the note “{note}”: {len(own):,} ({names})."

    def table(self) -> Table:
        """A zone with no valid pixel has no areas, but a note."""
        totals = self._found.totals
        if self._used.subject.continuous:
            owners, columns = np.arange(len(self.area)), _quantity_columns(self._used, totals)
        else:
            count, cells = totals.shape[1], np.arange(0)
            if len(self.area) * count <= _MOST_ROWS_WITH_ZEROS:
                cells = np.arange(len(self.area) * count)
            cells = np.union1d(cells, np.flatnonzero(~self._is_mapped) * count)
            keys = np.divmod(np.union1d(cells, self._owners * count + self._classes), count)
            owners, sums = keys[0], {name: totals.at(keys, name) for name in self._sums}
            columns = _class_columns(self._used, keys[1], sums, self.area[owners])
        names = np.array(self._zones.names, object)
        return Table.of({"zone": names[owners]} | self._with_notes(columns, owners))

    def parcels(self) -> Table:
        """The zones with their own fields. One whose name is taken gains the prefix zone_."""
        shapes = self._zones.shapes
        if self._used.subject.continuous:
            columns = {"mean": _quantity_columns(self._used, self._found.totals)["mean"]}
        else:
            columns = self._majorities()
        columns = self._with_notes(columns, np.arange(len(self._zones)))
        own: dict[str, Array] = {}
        for name, values in shapes.columns or [("zone", shapes.values or self._zones.names)]:
            while name.casefold() in map(str.casefold, (*columns, *own)):
                name = f"zone_{name}"
            own[name] = np.array(values, object)
        crs = shapes.crs or self._used.grid.map_crs
        return replace(Table.of(own | columns), crs=crs, polygons=shapes.geometries)

    def _majorities(self) -> dict[str, Array]:
        """Each zone's largest class and its runner-up. The likelier of two equal ones wins."""
        legend, owners, classes = self._used.legend, self._owners, self._classes
        count, area = len(self._zones), self.area[self._owners]
        share, confidence = self._sums["area"] / np.where(area, area, 1), area * np.nan
        if self._found.knows_doubt:
            confidence = self._found.expected.at([owners, classes]) / np.where(area, area, 1)
        ranks = ranks_within(owners, -share.round(5) - 1e-6 * np.nan_to_num(confidence))

        def at_rank(rank: int, values: Array) -> Array:
            column = np.ma.masked_all(count, values.dtype)
            column[owners[ranks == rank]] = values[ranks == rank]
            return column.filled(np.nan) if values.dtype == float else column

        names = np.array(legend.names, object)[classes]
        return {
            "category": at_rank(0, np.array(legend.codes)[classes]),
            "name": at_rank(0, names),
            "share": at_rank(0, share),
            "confidence": at_rank(0, np.minimum(confidence, 1)),
            "second": at_rank(1, names),
        }

    def _with_notes(self, columns: Mapping[str, Array], owners: Array) -> dict[str, Array]:
        shown = {
            name: np.where(self._is_mapped[owners], one, np.nan) if one.dtype == float else one
            for name, one in columns.items()
        }
        return {**shown, "mapped_share": self.mapped_share[owners], "note": self.notes[owners]}


def _class_columns(
    used: Map, classes: Array, sums: Mapping[str, Array], whole: Array
) -> dict[str, Array]:
    legend, unit, area = used.legend, used.areas.unit, sums["area"].astype(float)
    return {
        "category": np.array(legend.codes)[classes],
        "name": np.array(legend.names, object)[classes],
        "pixels": sums["pixels"],
        "share": area / np.where(whole, whole, 1),
        f"area_{unit}": area,
        f"confident_{unit}": sums.get("confident", area * np.nan),
    }


def _quantity_columns(used: Map, totals: Totals) -> dict[str, Array]:
    """`total` is the mean times the area."""
    pixels, area, total = (totals[name].sum(axis=1) for name in ("pixels", "area", "mean"))
    mean = total / np.where(area, area, np.nan)
    return {"pixels": pixels, f"area_{used.areas.unit}": area, "mean": mean, "total": total}
