"""What a result remembers of its map, so that later tools need not run its model again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, require_shape
from ..errors import require
from ..model.subject import Subject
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


def is_class_map(output: Output) -> bool:
    return output.measures in (("category",), ("base_category",))


def measure_of(output: Output, name: str) -> str:
    """The model's measure that is `name` for the map that this raster stands for."""
    return _WITHOUT_ADDED.get(name, name) if _is_without_added(output) else name


def _is_without_added(output: Output) -> bool:
    return output.role is Role.MAP_WITHOUT_ADDED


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

    @property
    def knows_doubt(self) -> bool:
        return self.pixels.shape[1] == LEVELS

    @property
    def confident_area(self) -> Array:
        return self.area[:, FIRST_CONFIDENT:].sum(axis=1)


def sizes_of(areas: PixelAreas, block: Block) -> Array:
    """(n,) the area of each valid pixel."""
    sizes = areas.of_window(block.window)
    return sizes.ravel() if block.count == block.window.area else sizes[block.valid]


def strata_count(subject: Subject) -> int:
    """Its classes, or the ranges that a quantity is cut into."""
    if subject.continuous:
        return int(subject.strata(np.array([np.inf]))[0]) + 1
    return len(subject.as_legend().codes)


class Counting:
    """Takes a census as the windows pass. `add` needs `measures`."""

    def __init__(self, subject: Subject, by_doubt: bool) -> None:
        self._subject, by_doubt = subject, by_doubt and not subject.continuous
        self.measures = (
            (subject.answer, "confidence", "confident") if by_doubt else (subject.answer,)
        )
        shape = strata_count(subject), LEVELS if by_doubt else 1
        self.census = Census(np.zeros(shape, np.int64), np.zeros(shape))

    def add(self, measures: Measures, sizes: Array) -> None:
        cells = self._subject.strata(measures[self._subject.answer])
        if self.census.knows_doubt:
            cells = cells * LEVELS + doubt_levels(measures["confidence"], measures["confident"])
        for totals, amounts in ((self.census.pixels, None), (self.census.area, sizes)):
            totals += np.bincount(cells, amounts, totals.size).reshape(totals.shape)


class MapCounter:
    """Takes the census of each map that some outputs stand for. `add` needs `measures`."""

    def __init__(self, subject: Subject, grid: Grid, outputs: Sequence[Output]) -> None:
        self._areas = PixelAreas(grid)
        self._maps = {_is_without_added(one): (one, Counting(subject, True)) for one in outputs}
        self.measures = [
            measure_of(output, name) for output, one in self._maps.values() for name in one.measures
        ]

    def add(self, block: Block, measures: Measures) -> None:
        if self._maps and block.count:
            sizes = sizes_of(self._areas, block)
            for output, one in self._maps.values():
                one.add({name: measures[measure_of(output, name)] for name in one.measures}, sizes)

    def census_of(self, output: Output) -> Census:
        return self._maps[_is_without_added(output)][1].census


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
