"""Each class's area in each zone, added up as the windows pass."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import numpy as np

from ..arrays import Array
from ..mapping.census import Census
from ..model.subject import Legend
from ..raster.geodesy import PixelAreas
from ..raster.grid import Grid
from ..raster.vector.shapes import PlacedShapes
from ..raster.vector.spec import Shapes
from ..raster.windows import Block, Window
from ..tables import Table


class AreaTotals:
    """`pixels`, `area` and `confident` are (zones, classes). Zones may overlap.

    `confident` is NaN for a map whose confidence is not known.
    """

    def __init__(self, legend: Legend, grid: Grid, zones: Shapes | None) -> None:
        self._legend, self._zones, self._areas = legend, zones, PixelAreas(grid)
        self._placed = PlacedShapes(zones, grid) if zones else None
        self.unit = self._areas.unit
        shape = len(zones.geometries) if zones else 1, len(legend.codes)
        self.pixels = np.zeros(shape, np.int64)
        self.area, self.confident = np.zeros(shape), np.zeros(shape)

    def windows(self, windows: Iterable[Window]) -> list[Window]:
        """The parts of these that the zones reach."""
        placed = self._placed
        if placed is None:
            return list(windows)
        parts = []
        for window in windows:
            boxes = [placed.box(zone) for zone in placed.near(window).tolist()]
            corners = [(box.column, box.row) for box in boxes]
            corners += [(box.column + box.width, box.row + box.height) for box in boxes]
            parts.append(Window.around(np.reshape(corners, (-1, 2))).within(window))
        return [part for part in parts if part.area]

    def add(self, block: Block, classes: Array, confident: Array | None) -> None:
        """The valid pixels' (n,) positions in the legend, and whether each is confident."""
        sizes, count = self._areas.of_block(block), len(self._legend.codes)
        for zone, own in self._members(block):
            self.pixels[zone] += np.bincount(classes[own], None, count)
            self.area[zone] += np.bincount(classes[own], sizes[own], count)
            if confident is not None:
                sure = np.where(confident[own], sizes[own], 0)
                self.confident[zone] += np.bincount(classes[own], sure, count)
        if confident is None and not np.isnan(self.confident[0, 0]):
            self.confident[:] = np.nan

    def add_whole(self, census: Census) -> None:
        """Instead of `add`, where there are no zones."""
        self.pixels[0], self.area[0] = census.pixels.sum(axis=1), census.area.sum(axis=1)
        self.confident[0] = census.confident_area if census.knows_doubt else np.nan

    def table(self) -> Table:
        zones, legend = self._zones, self._legend
        columns: dict[str, type] = {"zone": str} if zones else {}
        columns |= {"category": int, "name": str, "pixels": int, "share": float}
        columns |= {f"area_{self.unit}": float, f"confident_{self.unit}": float}
        rows = []
        for index, (pixels, area, confident) in enumerate(
            zip(self.pixels, self.area, self.confident)
        ):
            value = zones.values[index] if zones and zones.values else None
            zone = [str(index + 1 if value is None else value)] if zones else []
            amounts = zip(area / (area.sum() or 1), area, confident)
            for code, name, count, amount in zip(legend.codes, legend.names, pixels, amounts):
                rows.append((*zone, code, name, int(count), *map(cell, amount)))
        return Table(columns, rows)

    def _members(self, block: Block) -> Iterator[tuple[int, Array | slice]]:
        """Each zone's pixels among the block's."""
        if self._placed is None:
            yield 0, slice(None)
            return
        numbers = block.image(np.arange(block.count), -1)
        for zone in self._placed.near(block.window).tolist():
            box = self._placed.box(zone).within(block.window)
            if box.area:
                inside = numbers[box.slices_in(block.window)][self._placed.covered(box, [zone])]
                yield zone, inside[inside >= 0]


def cell(value: float) -> float | None:
    """A number for a table, without the noise of its last digits."""
    return None if math.isnan(value) else float(f"{value:.9g}")
