"""A source's bands, read from one or more files with its fill rule applied."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..arrays import Array
from .files import RasterFile, in_range
from .grid import Grid
from .inputs import Fill, Source
from .placement import Placement
from .windows import Window


@dataclass(frozen=True, eq=False)
class Part:
    """Some bands of one file, and those of its bands that are transparency."""

    file: RasterFile
    bands: tuple[int, ...]
    alpha: tuple[int, ...]


class Stack:
    """Those bands of a source that share a grid, and so can be masked before resampling."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.parts: list[Part] = []
        #: Each band's number within the source.
        self.positions: list[int] = []

    @property
    def bands(self) -> list[tuple[RasterFile, int]]:
        return [(part.file, band) for part in self.parts for band in part.bands]

    def stored(self, window: Window) -> Array:
        reads = [part.file.read(part.bands, window, part.alpha) for part in self.parts]
        return reads[0] if len(reads) == 1 else np.concatenate(reads)

    def release_cache(self) -> None:
        for part in self.parts:
            part.file.release_cache()

    def read(self, fill: Fill, window: Window) -> Array:
        values = self.without_fill(fill, self.stored(window))
        for index, (file, band) in enumerate(self.bands):
            values[index] = file.true_values(band, values[index])
        return values

    def without_fill(self, fill: Fill, values: Array) -> Array:
        """Make the fill among stored values NaN, in place."""
        if fill.all_zero and len(values) > 1:
            values[:, ~values.any(axis=0)] = np.nan
        for value in fill.bright:
            values[:, (values == value).all(axis=0)] = np.nan
        for position, layer in zip(self.positions, values):
            if position in fill.zero_bands:
                layer[layer == 0] = np.nan
            for target, low, high in fill.ranges:
                if target == position:
                    layer[in_range(layer, low, high)] = np.nan
        return values


def stacks_of(parts: Sequence[Part], skipped: Sequence[int] = ()) -> list[Stack]:
    """Group a source's bands by grid, leaving out the skipped places."""
    stacks: dict[Grid, Stack] = {}
    start = 0
    for part in parts:
        kept = {
            position: band
            for position, band in enumerate(part.bands, start)
            if position not in skipped
        }
        start += len(part.bands)
        if kept:
            stack = stacks.setdefault(part.file.grid, Stack(part.file.grid))
            stack.parts.append(Part(part.file, tuple(kept.values()), part.alpha))
            stack.positions += kept
    return list(stacks.values())


def describe(parts: Sequence[Part]) -> Source:
    """Name the bands as an analyst would: by description, else by file and number."""
    names, descriptions = [], []
    for part in parts:
        for band in part.bands:
            label, description = part.file.label, part.file.description(band)
            names.append(description or (f"{label} band {band}" if part.file.count > 1 else label))
            descriptions.append(description)
    return Source(parts[0].file.label, tuple(names), tuple(descriptions))


class SourceReader:
    """A source on the grid of the run."""

    def __init__(self, parts: Sequence[Part], source: Source, grid: Grid) -> None:
        self.parts, self.source = parts, source
        self._peeked: dict[Window, Array] = {}
        self.placed = [
            (stack, Placement(stack.grid, grid, stack.parts[0].file.label))
            for stack in stacks_of(parts, source.fill.empty)
        ]

    def peek(self, window: Window) -> Array:
        """As `read`, which then need not read this window again."""
        self._peeked = {window: self.read(window)}
        return self._peeked[window]

    def read(self, window: Window) -> Array:
        """(bands, height, width) true values; NaN where missing, 0 in an empty band."""
        if window in self._peeked:
            return self._peeked.pop(window)
        values = np.zeros((len(self.source.bands), *window.shape))
        for stack, placement in self.placed:
            reader = partial(stack.read, self.source.fill)
            values[stack.positions] = placement.read(reader, len(stack.positions), window)
        return values
