"""Each class's area in each zone, added up as the windows pass."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from ..model.subject import Legend
from ..raster.geodesy import PixelAreas
from ..raster.grid import Grid
from ..raster.reference.given import Shapes
from ..raster.reference.shapes import PlacedShapes
from ..raster.windows import Block, Window
from ..tables import Table


class AreaTotals:
    """`pixels`, `area` and `confident` are (zones, classes). Zones may overlap."""

    def __init__(self, legend: Legend, grid: Grid, zones: Shapes | None) -> None:
        self._legend, self._zones, self._areas = legend, zones, PixelAreas(grid)
        self._placed = PlacedShapes(zones, grid) if zones else None
        self.unit = self._areas.unit
        shape = len(zones.geometries) if zones else 1, len(legend.codes)
        self.pixels = np.zeros(shape, np.int64)
        self.area, self.confident = np.zeros(shape), np.zeros(shape)

    def needs(self, window: Window) -> bool:
        return self._placed is None or len(self._placed.near(window)) > 0

    def add(self, block: Block, classes: Array, confident: Array) -> None:
        """The valid pixels' (n,) positions in the legend, and whether each is confident."""
        sizes, count = self._areas.of_window(block.window)[block.valid], len(self._legend.codes)
        for zone, own in self._members(block):
            self.pixels[zone] += np.bincount(classes[own], None, count)
            self.area[zone] += np.bincount(classes[own], sizes[own], count)
            self.confident[zone] += np.bincount(
                classes[own], np.where(confident[own], sizes[own], 0), count
            )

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
                rows.append(
                    (*zone, code, name, int(count), *(float(f"{one:.9g}") for one in amount))
                )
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
