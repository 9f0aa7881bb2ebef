"""Polygons laid on a map, such as parcels or districts, and tables of what it holds in each."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Union, cast

import numpy as np

from ..arrays import Array, random_stream, ranks_within
from ..errors import require, require_type
from ..labels.vector_files import read_shapes
from ..mapping.totals import Totals
from ..raster.grid import Grid
from ..raster.sampling import windows_around
from ..raster.shapes import PlacedShapes, single_parts
from ..raster.spec import Shapes
from ..raster.windows import Block, Window
from ..results.open_map import Map, ModelMap
from ..runtime.progress import Progress
from ..stats.measures import Measures
from ..tables import Table
from ..wording import listed

#: Polygons, or a vector file of them.
ZonesLike = Union[Shapes, str, "os.PathLike[str]"]

MOST_ZONES, MOST_DISTRICTS = 1_000_000, 10_000

# Each shape burns this much besides its zone's number, so a sum tells whether it is one shape's.
_ONE_SHAPE = 2**24
# In a longer table, a class that a zone lacks has no row.
_MOST_ROWS_WITH_ZEROS = 10_000
_WHOLLY_MAPPED = 0.99


class Zones:
    """Numbered from 0. They may overlap, and each covers the pixels whose centres it holds.

    `field` names them. With `by_name` they are districts: features that have one name are one zone.
    """

    def __init__(self, given: ZonesLike, field: str, grid: Grid, by_name: bool = False) -> None:
        require_type("zones", given, (Shapes, str, os.PathLike), "shapes or a vector file's path")
        shapes = given if isinstance(given, Shapes) else read_shapes(given, field)
        named = given.column(field) if field and isinstance(given, Shapes) else shapes.values
        require(named is not None, f"“{shapes.label}” has no field “{field}”.")
        count, shapes = len(shapes.geometries), replace(shapes, values=named or ())
        require(0 < count <= MOST_ZONES, f"ZONES has {count:,} features; give 1 to {MOST_ZONES:,}.")
        values = shapes.values or [None] * count
        self.names = [str(number if one is None else one) for number, one in enumerate(values, 1)]
        parts, self._owners = single_parts(shapes)
        if by_name:
            keys = [(name, value is None) for name, value in zip(self.names, values)]
            numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
            self._owners = np.array([numbers[key] for key in keys])[self._owners]
            self.names = [name for name, _ in numbers]
            require(
                len(self) <= MOST_DISTRICTS,
                f"“{shapes.label}” has {len(self):,} zones, and no sample can serve more than "
                f"{MOST_DISTRICTS:,}. For one class for each parcel, use Measure areas.",
            )
        self.shapes, self._placed = shapes, PlacedShapes(parts, grid)
        self._part_counts = np.bincount(self._owners)

    def __len__(self) -> int:
        return len(self.names)

    def sizes(self) -> tuple[Array, Array]:
        """Each zone's whole area in pixels, and that of its part within the grid."""
        whole, within = (np.bincount(self._owners, one, len(self)) for one in self._placed.sizes())
        return whole, within

    def windows(self, windows: Iterable[Window]) -> list[Window]:
        """The parts of these that the zones reach."""
        parts = (
            self._placed.around(self._placed.near(window)).within(window) for window in windows
        )
        return [part for part in parts if part.area]

    def near(self, window: Window) -> tuple[Array, Array]:
        """The zones that may have pixels in a window, and whether each may have others too."""
        parts = self._placed.near(window)
        near, own = np.unique(self._owners[parts], return_inverse=True)
        left, top, right, bottom = self._placed.boxes[:, parts]
        is_inside = (left >= window.column) & (right <= window.column + window.width)
        is_inside &= (top >= window.row) & (bottom <= window.row + window.height)
        return near, np.bincount(own, is_inside, len(near)) < self._part_counts[near]

    def members(self, window: Window) -> Iterator[tuple[Array, Array]]:
        """Zones, by their places among those `near`, and their pixels' numbers in the window.

        One burn gives all the pixels that have one shape. Only overlapping shapes are burnt again.
        """
        parts = self._placed.near(window)
        zones = np.unique(self._owners[parts], return_inverse=True)[1]
        sums = self._placed.burn(window, zip(parts.tolist(), _ONE_SHAPE + zones), add=True)
        is_shared = sums >= 2 * _ONE_SHAPE
        places = np.flatnonzero((sums > 0) & ~is_shared)
        yield sums.ravel()[places].astype(np.intp) - _ONE_SHAPE, places
        for layer in self._layers(window, parts, zones, is_shared) if is_shared.any() else ():
            box = self._placed.around(parts[layer]).within(window)
            image = self._placed.burn(box, zip(parts[layer].tolist(), zones[layer] + 1))
            rows, columns = np.nonzero((image > 0) & is_shared[box.slices_in(window)])
            places = (rows + box.row - window.row) * window.width + columns + box.column
            yield image[rows, columns].astype(np.intp) - 1, places - window.column

    def points_in(self, pixels: Array) -> list[Array]:
        """For each zone, the numbers of those of the (n, 2) columns and rows that it holds."""
        found: list[list[int]] = [[] for _ in self.names]
        for window, own in windows_around(pixels).items():
            near, spots = self.near(window)[0], (pixels[own] - window[:2]) @ (1, window.width)
            for zones, places in self.members(window):
                image = np.full(window.area, -1)
                image[places] = near[zones]
                for point in np.flatnonzero(image[spots] >= 0):
                    found[image[spots[point]]].append(own[point])
        return [np.array(points, int) for points in found]

    def _layers(self, window: Window, parts: Array, zones: Array, is_shared: Array) -> list[Array]:
        """The shapes that may hold a shared pixel, in sets within which no two zones overlap."""
        corner = np.array([[window.column], [window.row]] * 2)
        boxes = np.maximum(self._placed.boxes[:, parts] - corner, 0).T.tolist()
        of_zones: dict[int, dict[int, tuple[slice, slice]]] = {}
        # In random order they pile up far less high than row by row.
        for one in random_stream(0).permutation(len(parts)).tolist():
            left, top, right, bottom = boxes[one]
            box = slice(top, bottom), slice(left, right)
            if is_shared[box].any():
                of_zones.setdefault(int(zones[one]), {})[one] = box
        heights, layers = np.zeros(window.shape, np.int32), np.zeros(len(parts), int)
        for own in of_zones.values():
            layer = 1 + max(heights[box].max() for box in own.values())
            for one, box in own.items():
                layers[one] = heights[box] = layer
        return [np.flatnonzero(layers == layer) for layer in range(1, layers.max() + 1)]


class ZoneTotals:
    """What a map holds in each zone, from one pass over the windows that the zones reach.

    Attributes:
        totals: by zone and class; a quantity is one class. Besides the pixels and the area, it has
            the area-weighted sum of "mean", or of "confident" if that is known.
        area: (zones,) what is mapped of each.
        notes: (zones,) why a zone's figures are missing or may mislead; else None.
    """

    def __init__(self, used: Map, zones: Zones, progress: Progress, with_doubt: bool) -> None:
        self.zones, self.used, self.knows_doubt = zones, used, with_doubt and used.knows_confidence
        self.totals = Totals(len(zones), 1 if used.subject.continuous else len(used.legend.codes))
        # Its "area" is the area times the mean probability, of the classes that may be largest.
        self._expected = Totals(*self.totals.shape)
        self._covered = np.zeros(len(zones), np.int64)  # the grid's pixels, valid or not
        progress = progress.begin("Measuring the zones")
        if self.knows_doubt:
            result, names = cast(ModelMap, used), ("category", "confident", "probabilities")
            windows = result.measured(names, progress, 0, zones.windows(result.tiled.windows()))
        else:
            windows = used.answers(progress, zones.windows(used.windows()))
        for block, _, measures, _ in windows:
            self._add(block, measures)
        (self._owners, self._classes), self._sums = self.totals.cells()
        pixels = np.bincount(self._owners, self._sums["pixels"], len(zones))
        self.area = np.bincount(self._owners, self._sums["area"], len(zones))
        whole, within = zones.sizes()
        on_grid = np.divide(within, whole, np.ones(len(whole)), where=whole > 0)
        self._mapped_share = (pixels / np.maximum(self._covered, 1) * on_grid).round(4)
        self._is_mapped, self.notes = pixels > 0, self._notes(pixels, whole, within)

    def _add(self, block: Block, measures: Measures) -> None:
        area = self.used.areas.of_block(block)
        classes = measures.get("category", np.zeros(block.count, int))
        numbers = block.image(np.arange(block.count), -1).ravel()
        values = {name: measures[name] for name in ("confident", "mean") if name in measures}
        probabilities = measures.get("probabilities", np.zeros((0, block.count)))
        near, goes_on = self.zones.near(block.window)
        totals = Totals(len(near), self.totals.shape[1])
        expected = np.zeros((len(near), len(probabilities)))
        for zones, places in self.zones.members(block.window):
            self._covered[near] += np.bincount(zones, minlength=len(near))
            own = numbers[places]
            zones, own = zones[own >= 0], own[own >= 0]
            sizes, own_values = area[own], {name: one[own] for name, one in values.items()}
            totals.add([zones, classes[own]], sizes, **own_values)
            for column, one in zip(expected.T, probabilities):
                column += np.bincount(zones, sizes * one[own], len(near))
        (zones, classes), sums = totals.cells()
        self.totals.add_sums([near[zones], classes], sums)
        if self.knows_doubt:
            # A class that a zone lacks here can only win if the zone goes on in another window.
            places = cast(ModelMap, self.used).places_in_model
            may_win = np.tile(goes_on[:, None], len(places))
            may_win[zones, classes] = True
            zones, classes = np.nonzero(may_win & (places >= 0))
            self._expected.add([near[zones], classes], expected[zones, places[classes]])

    def _notes(self, pixels: Array, whole: Array, within: Array) -> Array:
        causes = {
            "off the map": (self._covered == 0) & (within == 0),
            "smaller than a pixel": (self._covered <= 1) & (whole > 0) & (whole < 0.999),
            "narrower than a pixel": self._covered == 0,
            "no data": pixels == 0,
            "partly mapped": self._mapped_share < _WHOLLY_MAPPED,
        }
        first = np.select(list(causes.values()), list(range(len(causes))), len(causes))
        return np.array([*causes, None], object)[first]

    def warnings(self) -> Iterator[str]:
        for note in dict.fromkeys(filter(None, self.notes)):
            own = np.flatnonzero(self.notes == note)
            names = listed(self.zones.names[one] for one in own)
            yield f"Zones with the note “{note}”: {len(own):,} ({names})."

    def table(self) -> Table:
        """A zone with no valid pixel has no areas, but a note."""
        zones, count = self.totals.shape
        cells = np.flatnonzero(~self._is_mapped) * count
        if zones * count <= _MOST_ROWS_WITH_ZEROS:
            cells = np.arange(zones * count)
        owners, classes = np.divmod(np.union1d(cells, self._owners * count + self._classes), count)
        sums = {name: self.totals.at([owners, classes], name) for name in self._sums}
        columns = self._with_notes(_columns(self.used, classes, sums, self.area[owners]), owners)
        return Table.of({"zone": np.array(self.zones.names, object)[owners], **columns})

    def parcels(self) -> Table:
        """The zones with their own fields. One whose name is taken gains the prefix zone_."""
        shapes = self.zones.shapes
        if self.used.subject.continuous:
            columns = {"mean": self.totals["mean"][:, 0] / np.where(self.area, self.area, np.nan)}
        else:
            columns = self._majorities()
        columns = self._with_notes(columns, np.arange(len(self.zones)))
        own: dict[str, Array] = {}
        for name, values in shapes.columns or [("zone", shapes.values or self.zones.names)]:
            while name.casefold() in map(str.casefold, (*columns, *own)):
                name = f"zone_{name}"
            own[name] = np.array(values, object)
        crs = shapes.crs or self.used.grid.map_crs
        return replace(Table.of(own | columns), crs=crs, polygons=shapes.geometries)

    def _majorities(self) -> dict[str, Array]:
        """Each zone's largest class and its runner-up. The likelier of two equal ones wins."""
        legend, owners, classes = self.used.legend, self._owners, self._classes
        count, area = len(self.zones), self.area[self._owners]
        share, confidence = self._sums["area"] / np.where(area, area, 1), area * np.nan
        if self.knows_doubt:
            confidence = self._expected.at([owners, classes]) / np.where(area, area, 1)
        ranks = ranks_within(owners, -share.round(5) - 1e-6 * np.nan_to_num(confidence))

        def at_rank(rank: int, values: Array) -> Array:
            column = np.ma.masked_all(count, values.dtype)
            column[owners[ranks == rank]] = values[ranks == rank]
            return column.filled(np.nan) if values.dtype == float else column

        names = np.array(legend.names, object)[classes]
        return {
            "category": at_rank(0, np.array(legend.codes)[classes]),
            "name": at_rank(0, names),
            "share": at_rank(0, share.round(6)),
            "confidence": at_rank(0, np.minimum(confidence, 1).round(6)),
            "second": at_rank(1, names),
        }

    def _with_notes(self, columns: Mapping[str, Array], owners: Array) -> dict[str, Array]:
        shown = {
            name: np.where(self._is_mapped[owners], one, np.nan) if one.dtype == float else one
            for name, one in columns.items()
        }
        return {**shown, "mapped_share": self._mapped_share[owners], "note": self.notes[owners]}


def whole_map_table(used: Map, progress: Progress) -> Table:
    """A row for each class, or one for a quantity."""
    if used.subject.continuous:
        totals = Totals(1)
        for block, _, measures, _ in used.answers(progress.begin("Measuring")):
            area = used.areas.of_block(block)
            totals.add([np.zeros(block.count, int)], area, mean=measures["mean"])
        sums = {name: totals[name] for name in ("pixels", "area", "mean")}
    else:
        census = used.census(progress, by_doubt=True)
        sums = {"pixels": census.pixels.sum(axis=1), "area": census.area.sum(axis=1)}
        sums |= {"confident": census.confident_area} if census.knows_doubt else {}
    return Table.of(_columns(used, np.arange(len(sums["area"])), sums, sums["area"].sum()))


def _columns(used: Map, classes: Array, sums: Measures, whole: Array) -> dict[str, Array]:
    """A table's columns, from each row's class, its sums, and the area of its zone."""
    unit, area = used.areas.unit, sums["area"].astype(float)
    if used.subject.continuous:
        total, mean = sums["mean"], sums["mean"] / np.where(area, area, np.nan)
        return {"pixels": sums["pixels"], f"area_{unit}": area, "mean": mean, "total": total}
    return {
        "category": np.array(used.legend.codes)[classes],
        "name": np.array(used.legend.names, object)[classes],
        "pixels": sums["pixels"],
        "share": area / np.where(whole, whole, 1),
        f"area_{unit}": area,
        f"confident_{unit}": sums.get("confident", area * np.nan),
    }
