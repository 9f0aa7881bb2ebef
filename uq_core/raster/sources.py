"""A source's bands, read from one or more files with its fill rule applied."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from osgeo import gdal

from ..arrays import Array, lazy
from ..runtime.progress import Progress
from .declared import blank, in_range, product_offset, valid_range
from .files import CACHE_BYTES, RasterFile
from .grid import Grid
from .inputs import Fill, Source
from .placement import Placement
from .quality import DateMaskReader
from .windows import Window, miniature, working_windows

# A copy that was rescaled may keep its original's valid range, which then holds next to nothing.
_LEAST_IN_RANGE = 0.01


@dataclass(frozen=True, eq=False)
class Part:
    """Some bands of one file, those that are transparency, and those that it advises against."""

    file: RasterFile
    bands: tuple[int, ...]
    alpha: tuple[int, ...]
    set_aside: tuple[int, ...] = ()


class Stack:
    """Those bands of a source that share a grid, and so can be masked before resampling."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.parts: list[Part] = []
        #: Each band's number within the source.
        self.positions: list[int] = []
        #: The undeclared fill that has been met, in words.
        self.met: dict[str, None] = {}

    @lazy
    def bands(self) -> list[tuple[RasterFile, int]]:
        return [(part.file, band) for part in self.parts for band in part.bands]

    @property
    def focus(self) -> Window:
        return self.parts[0].file.focus

    def stored(self, window: Window) -> Array:
        values, start = np.empty((len(self.positions), *window.shape), self._dtype), 0
        for part in self.parts:
            own, start = values[start : start + len(part.bands)], start + len(part.bands)
            if part.file.dtype(part.bands) == self._dtype:
                part.file.read(part.bands, window, part.alpha, own)
            else:
                own[:] = part.file.read(part.bands, window, part.alpha)
        return values

    @lazy
    def _dtype(self) -> np.dtype[Any]:
        return np.result_type(*{part.file.dtype(part.bands) for part in self.parts})

    def miniature(self, progress: Progress) -> Array:
        limit = gdal.GetCacheUsed() + CACHE_BYTES

        def read(window: Window) -> Array:
            progress.advance(0)
            # Between rows only, since the pieces of a row share the strips of a striped file.
            if window.column == self.focus.column and gdal.GetCacheUsed() > limit:
                self.release_cache()
            return self.stored(window)

        return miniature(read, self.focus, len(self.positions))

    def declared_ranges(self, stored: Array) -> Fill:
        """The valid ranges that the files declare, if they fit these values of theirs."""
        valid = []
        for position, (file, band), values in zip(self.positions, self.bands, stored):
            if limits := valid_range(file.dataset, band, file.keeps_counts):
                present = np.count_nonzero(np.nan_to_num(values))
                if in_range(values, *limits).sum() >= _LEAST_IN_RANGE * present:
                    valid.append((position, *limits))
        return Fill(valid=tuple(valid))

    def empty_positions(self, fill: Fill, seen: Array, progress: Progress) -> tuple[int, ...]:
        """Bands with no value anywhere. Most show one among the values already seen."""
        empty = np.asarray(np.isnan(seen).all(axis=(1, 2)))
        for window in working_windows(self.focus, len(empty)):
            if not empty.any():
                break
            progress.advance(0)
            empty &= np.isnan(self.read(fill, window)).all(axis=(1, 2))
            self.release_cache()
        return tuple(position for position, is_empty in zip(self.positions, empty) if is_empty)

    def release_cache(self) -> None:
        for part in self.parts:
            part.file.release_cache()

    def read(self, fill: Fill, window: Window, offsets: Sequence[float] = ()) -> Array:
        return self.true_values(fill, self.stored(window), offsets)

    def true_values(self, fill: Fill, values: Array, offsets: Sequence[float]) -> Array:
        """From stored values, which are overwritten. `offsets` are the whole source's."""
        self.remove(fill, values)
        if any(file.is_scaled(band) for file, band in self.bands):
            values = values.astype(np.float64, copy=False)
        for layer, position, (file, band) in zip(values, self.positions, self.bands):
            if offsets and offsets[position]:
                layer += offsets[position]
            if file.is_scaled(band):
                layer[:] = file.true_values(band, layer)
        return values

    def remove(self, fill: Fill, values: Array) -> None:
        """Make the fill among stored values NaN, in place."""
        shared = (0.0,) * (fill.all_zero and len(values) > 1) + fill.shared
        for value in shared:
            same = values[0] == value
            if same.any() and (same := (values == value).all(axis=0)).any():
                np.copyto(values, np.nan, where=same)
                if not any(low <= value <= high for low, high in fill.typed):
                    self.met[f"pixels that are {value:.9g} in every band"] = None
        for position, (file, band), layer in zip(self.positions, self.bands, values):
            blank(layer, fill.typed)
            if limits := fill.valid_ranges.get(position):
                np.copyto(layer, np.nan, where=~in_range(layer, *limits))
            for low, high in blank(
                layer, fill.band_ranges.get(position, ()), file.is_unsigned(band)
            ):
                words = f"the value {low:.9g}" if low == high else f"values below {high:.9g}"
                self.met[words] = None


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
            stack.parts.append(replace(part, bands=tuple(kept.values())))
            stack.positions += kept
    return list(stacks.values())


def describe(parts: Sequence[Part]) -> Source:
    """Name the bands as an analyst would: by description, else by file and number."""
    bands = [(part.file, band) for part in parts for band in part.bands]
    descriptions = tuple(file.description(band) for file, band in bands)
    names = tuple(
        description or (f"{file.label} band {band}" if file.count > 1 else file.label)
        for description, (file, band) in zip(descriptions, bands)
    )
    return Source(
        parts[0].file.label,
        names,
        descriptions,
        files=tuple(file.label for file, _ in bands),
        offsets=tuple(
            product_offset(file.dataset, band, file.keeps_counts) for file, band in bands
        ),
    )


class SourceReader:
    """A source on the grid of the run. `tell` is told of undeclared fill when that is first met.

    Its parts end with those of its date masks, if it has any.
    """

    def __init__(
        self,
        parts: Sequence[Part],
        source: Source,
        grid: Grid,
        tell: Callable[[str], None] | None = None,
    ) -> None:
        self.parts, self.source, self._grid, self._tell = parts, source, grid, tell
        self._peeked: dict[Window, Array] = {}
        self._told: set[str] = set()
        self.date_masks = None
        if masks := source.date_masks:
            parts, of_masks = parts[: -masks.files], parts[-masks.files :]
            files = [(part.file, part.bands) for part in of_masks]
            self.date_masks = DateMaskReader(files, masks, grid)
        self.placed = [
            (
                stack,
                Placement(stack.grid, grid, stack.parts[0].file.label, False, source.is_bridged),
            )
            for stack in stacks_of(parts, source.fill.empty)
        ]

    def reading(self, source: Source, more: Sequence[Part] = ()) -> SourceReader:
        """The same files, and any more, under other rules."""
        reader = SourceReader([*self.parts, *more], source, self._grid, self._tell)
        reader._told = self._told
        return reader

    def peek(self, window: Window) -> Array:
        """As `read`, which then need not read this window again."""
        self._peeked = {window: self.read(window)}
        return self._peeked[window]

    def read(self, window: Window) -> Array:
        """(bands, height, width) true values; NaN where missing."""
        if window in self._peeked:
            return self._peeked.pop(window)
        reads = [
            placement.read(
                partial(stack.read, self.source.fill, offsets=self.source.offsets),
                len(stack.positions),
                window,
            )
            for stack, placement in self.placed
        ]
        self._tell_of_fill()
        if reads and len(reads[0]) == len(self.source.bands):
            values = reads[0]
        else:
            dtype = np.result_type(np.float32, *(one.dtype for one in reads))
            values = np.empty((len(self.source.bands), *window.shape), dtype)
            values[list(self.source.fill.empty)] = np.nan
            for (stack, _), read in zip(self.placed, reads):
                values[stack.positions] = read
        if self.date_masks:
            self.date_masks.blank(values, window)
        return values

    def _tell_of_fill(self) -> None:
        met = dict.fromkeys(words for stack, _ in self.placed for words in stack.met)
        if self._tell and (new := [words for words in met if words not in self._told]):
            self._told.update(new)
            text = f"“{self.source.name}”: left out as undeclared fill: {'; '.join(new)}."
            if any(part.file.is_lossy() for part in self.parts):
                text += (
                    " Compression has frayed its edge. To remove the fringe too, run Raster ▸ "
                    "Analysis ▸ Near Black, and add an alpha band."
                )
            self._tell(f"{text} If that is data, turn DETECT_FILL off.")
