"""What a result remembers of its map, so that later tools need not run its model again."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, require_shape
from ..errors import require
from ..model.subject import Subject
from ..raster.sampling import hashed
from ..raster.windows import Block
from ..stats.assessment.strata import FIRST_CONFIDENT, LEVELS, doubt_levels
from .outputs import Output, Role
from .source import Measures
from .totals import Totals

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

    @property
    def knows_doubt(self) -> bool:
        return self.pixels.shape[1] == LEVELS

    @property
    def confident_area(self) -> Array:
        return self.area[:, FIRST_CONFIDENT:].sum(axis=1)


def strata_count(subject: Subject) -> int:
    """Its classes, or the ranges that a quantity is cut into."""
    if subject.continuous:
        return int(subject.strata(np.array([np.inf]))[0]) + 1
    return len(subject.as_legend().codes)


class MapTotals(Totals):
    """Takes a map's census as the windows pass. `count` needs `measures`.

    With an `output`, the map is the one that this raster stands for.
    """

    def __init__(self, subject: Subject, by_doubt: bool, output: Output | None = None) -> None:
        self._subject, by_doubt = subject, by_doubt and not subject.continuous
        super().__init__(strata_count(subject), LEVELS if by_doubt else 1)
        names = (subject.answer, "confidence", "confident") if by_doubt else (subject.answer,)
        self.measures = [measure_of(output, name) if output else name for name in names]

    def count(self, measures: Measures, area: Array) -> None:
        answers, *doubt = (measures[name] for name in self.measures)
        levels = doubt_levels(*doubt) if doubt else np.zeros(1, int)
        self.add([self._subject.strata(answers), levels], area)

    @property
    def census(self) -> Census:
        return Census(self["pixels"], self["area"])


class Checksum:
    """Of every pixel's code and place, in whatever windows and order they come."""

    def __init__(self) -> None:
        self._sum = 0

    def add(self, block: Block, codes: Array) -> None:
        column, row, width, height = block.window
        # Odd factors lose no bit of a change, and an odd number tells any code from nodata.
        across, down = (
            hashed(np.arange(start, start + length), seed) | np.uint64(1)
            for seed, (start, length) in enumerate([(column, width), (row, height)])
        )
        image = block.image(2 * codes.astype(np.int64) + 1, 0).view(np.uint64)
        self._sum = (self._sum + int(down @ (image @ across))) % 2**64

    def __str__(self) -> str:
        return f"{self._sum:016x}"
