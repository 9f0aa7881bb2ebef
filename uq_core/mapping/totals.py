"""Pixels and their true area, added up by any key as the windows pass; and a map's census."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, joined, require_shape
from ..errors import require
from ..model.subject import Subject
from ..raster.sampling import hashed
from ..raster.windows import Block
from ..stats.assessment.strata import FIRST_CONFIDENT, LEVELS, doubt_levels
from ..stats.measures import Measures
from .outputs import Output

# Keys within this span are counted in a table, which is faster than sorting them.
_TABLE_SPAN = 2**18
_FEWEST_TO_MERGE = 10_000
_NO_SUMS = dict.fromkeys(("cells", "pixels", "area"), np.zeros(0, np.int64))


class Totals:
    """The sums "pixels" and "area" in each cell of a table, and the area-weighted sums of values.

    Only the cells that are used take memory, so the table may be of zones by classes.
    """

    def __init__(self, *shape: int) -> None:
        self.shape = shape
        self._parts: list[dict[str, Array]] = []
        self._unmerged = 0

    def add(self, keys: Sequence[Array], area: Array, **values: Array) -> None:
        """Count n pixels: their (n,) indices along each axis, (n,) areas and (n,) values."""
        weighted = {name: area * one for name, one in values.items()}
        self.add_sums(keys, {"area": area, **weighted})

    def add_sums(self, keys: Sequence[Array], sums: Mapping[str, Array]) -> None:
        """Add what `cells` of other totals gave. Without "pixels", each entry is one."""
        if not len(keys[0]):
            return
        cells = keys[0].astype(np.int64)
        for key, length in zip(keys[1:], self.shape[1:]):
            cells *= length
            cells += key
        self._parts.append(_sums_by_cell(cells, sums))
        self._unmerged += len(self._parts[-1]["cells"])
        if self._unmerged > max(_FEWEST_TO_MERGE, len(self._parts[0]["cells"])):
            self._merged()

    def cells(self) -> tuple[tuple[Array, ...], dict[str, Array]]:
        """The cells that are used, in rising order: their indices along each axis, and sums."""
        sums = dict(self._merged())
        return np.unravel_index(sums.pop("cells"), self.shape), sums

    def __getitem__(self, name: str) -> Array:
        """One of the sums as a whole table."""
        keys, sums = self.cells()
        table = np.zeros(self.shape, np.int64 if name == "pixels" else float)
        if self._parts:
            table[keys] = sums[name]
        return table

    def at(self, keys: Sequence[Array], name: str = "area") -> Array:
        """One of the sums in these cells."""
        sums, wanted = self._merged(), np.ravel_multi_index(keys, self.shape)
        if not self._parts:
            return np.zeros(len(wanted))
        places = np.minimum(np.searchsorted(sums["cells"], wanted), len(sums["cells"]) - 1)
        return np.where(sums["cells"][places] == wanted, sums[name][places], 0)

    def mean(self, name: str) -> float:
        """A value's mean over the whole area. For a true or false one, that is its share."""
        return float(self[name].sum() / (self["area"].sum() or 1))

    def _merged(self) -> Measures:
        if len(self._parts) > 1:
            sums = joined(self._parts)
            self._parts = [_sums_by_cell(sums.pop("cells"), sums)]
        self._unmerged = 0
        return self._parts[0] if self._parts else _NO_SUMS


def _sums_by_cell(cells: Array, amounts: Mapping[str, Array]) -> dict[str, Array]:
    lowest, highest = cells.min(), cells.max()
    if highest - lowest < _TABLE_SPAN:
        distinct, places = np.arange(lowest, highest + 1), cells - lowest
    else:
        distinct, places = np.unique(cells, return_inverse=True)
    entries = np.bincount(places)
    used = np.flatnonzero(entries)
    sums = {name: np.bincount(places, one)[used] for name, one in amounts.items()}
    pixels = sums.get("pixels", entries[used]).astype(np.int64)
    return {**sums, "cells": distinct[used], "pixels": pixels}


@dataclass(frozen=True, eq=False)
class Census:
    """(classes, levels) pixels and area by level of doubt. One level means that none is known.

    A result stores it, so that later tools need not run its model again.
    """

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


class MapTotals(Totals):
    """Takes the census of the map that an output stands for. `count` needs `measures`."""

    def __init__(self, subject: Subject, output: Output) -> None:
        super().__init__(subject.strata_count, 1 if subject.continuous else LEVELS)
        names = (subject.answer,) if subject.continuous else ("category", "confidence", "confident")
        self._subject, self.measures = subject, list(map(output.measure_of, names))

    def count(self, measures: Measures, area: Array) -> None:
        answers, *doubt = (measures[name] for name in self.measures)
        levels = doubt_levels(*doubt) if doubt else np.zeros(1, int)
        self.add([self._subject.strata(answers), levels], area)

    @property
    def census(self) -> Census:
        return Census(self["pixels"], self["area"])


class Checksum:
    """A checksum of every pixel's code and place, in whatever windows and order they come."""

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
