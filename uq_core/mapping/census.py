"""What a result remembers of its map, so that later tools need not run its model again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, require_shape
from ..errors import require
from ..model.model import Model
from ..raster.geodesy import PixelAreas
from ..raster.grid import Grid
from ..raster.sampling import lottery
from ..raster.windows import Block
from ..stats.assessment.strata import FIRST_CONFIDENT, LEVELS, doubt_levels
from .outputs import Output, Role
from .source import Measures

_WITHOUT_ADDED = {
    "category": "base_category",
    "probabilities": "base_probabilities",
    "confidence": "base_confidence",
    "confident": "base_confident",
    "entropy": "base_entropy",
    "std": "base_std",
}
#: What a census counts by.
COUNTED = ("category", "confidence", "confident")


def is_class_map(output: Output) -> bool:
    return output.measures in (("category",), ("base_category",))


def measure_of(output: Output, name: str) -> str:
    """The model's measure that is `name` for the map that this raster stands for."""
    return _WITHOUT_ADDED.get(name, name) if output.role is Role.MAP_WITHOUT_ADDED else name


@dataclass(frozen=True, eq=False)
class Census:
    """(classes, levels) pixels and area by level of doubt. One level means that none is known."""

    pixels: Array
    area: Array

    def __post_init__(self) -> None:
        require_shape("counts of pixels", self.pixels, None, None)
        require_shape("areas", self.area, *self.pixels.shape)
        require(
            self.pixels.dtype.kind == "i"
            and self.pixels.shape[1] in (1, LEVELS)
            and min(self.pixels.min(), self.area.min()) >= 0,
            "The census is not valid.",
        )

    @classmethod
    def blank(cls, classes: int, levels: int = LEVELS) -> Census:
        return cls(np.zeros((classes, levels), np.int64), np.zeros((classes, levels)))

    @property
    def knows_doubt(self) -> bool:
        return self.pixels.shape[1] == LEVELS

    @property
    def confident_area(self) -> Array:
        return self.area[:, FIRST_CONFIDENT:].sum(axis=1)

    def add(self, classes: Array, levels: Array | int, sizes: Array) -> None:
        """Some pixels' (n,) places in the legend, levels and areas."""
        cells = classes.astype(np.intp) * self.pixels.shape[1] + levels
        for totals, amounts in ((self.pixels, None), (self.area, sizes)):
            totals += np.bincount(cells, amounts, totals.size).reshape(totals.shape)


def sizes_of(areas: PixelAreas, block: Block) -> Array:
    """(n,) the area of each valid pixel."""
    sizes = areas.of_window(block.window)
    return sizes.ravel() if block.count == block.window.area else sizes[block.valid]


class MapCounter:
    """Takes the census of each map that some outputs stand for. Without `measures`, none."""

    def __init__(self, model: Model, grid: Grid, outputs: Sequence[Output]) -> None:
        counted = [] if model.subject.continuous else map(self._counted_by, outputs)
        self._censuses = {names: Census.blank(len(model.legend.codes)) for names in counted}
        self._areas = PixelAreas(grid)
        self.measures = [name for names in self._censuses for name in names]

    def add(self, block: Block, measures: Measures) -> None:
        self._censuses = {
            names: census for names, census in self._censuses.items() if measures.keys() >= {*names}
        }
        if not self._censuses or not block.count:
            return
        sizes = sizes_of(self._areas, block)
        for (category, confidence, confident), census in self._censuses.items():
            levels = doubt_levels(measures[confidence], measures[confident])
            census.add(measures[category], levels, sizes)

    def census_of(self, output: Output) -> Census | None:
        return self._censuses.get(self._counted_by(output))

    @staticmethod
    def _counted_by(output: Output) -> tuple[str, ...]:
        return tuple(measure_of(output, name) for name in COUNTED)


class Checksum:
    """Of every pixel's code and place, in whatever windows and order they come."""

    def __init__(self) -> None:
        self._sum = 0

    def add(self, block: Block, codes: Array) -> None:
        column, row, width, height = block.window
        # Odd factors lose no bit of a change, and an odd number tells any code from nodata.
        across, down = (
            lottery(np.arange(start, start + length), seed) | np.uint64(1)
            for seed, (start, length) in enumerate([(column, width), (row, height)])
        )
        image = block.image(2 * codes.astype(np.int64) + 1, 0).view(np.uint64)
        self._sum = (self._sum + int(down @ (image @ across))) % 2**64

    def __str__(self) -> str:
        return f"{self._sum:016x}"
