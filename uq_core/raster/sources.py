"""A source's bands, read from one or more files with its fill rule applied."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..arrays import Array
from ..errors import require
from ..runtime.progress import Progress
from ..wording import DATE
from .declared import product_offset
from .files import CacheLimit, RasterFile, blank, in_range
from .grid import Grid
from .inputs import Fill, Source
from .placement import Placement
from .quality import Flags
from .windows import Window, miniature, working_windows

_CLEAR_OR_GAP = np.array([1, np.nan], np.float32)


@dataclass(frozen=True, eq=False)
class Part:
    """The bands to read of one file, with its alpha bands and any that were set aside."""

    file: RasterFile
    bands: tuple[int, ...]
    alpha: tuple[int, ...] = ()
    set_aside: tuple[int, ...] = ()


def bands_of(parts: Sequence[Part]) -> list[tuple[RasterFile, int]]:
    return [(part.file, band) for part in parts for band in part.bands]


class Stack:
    """Those bands of a source that share a grid, and so can be masked before resampling."""

    def __init__(self, parts: Sequence[Part], positions: list[int]) -> None:
        """`positions` are the bands' numbers within the source."""
        self.parts, self.positions, self.bands = parts, positions, bands_of(parts)
        self.grid, self._focus = parts[0].file.grid, parts[0].file.focus
        self._dtype = np.result_type(*{part.file.dtype(part.bands) for part in parts})
        self._is_scaled = any(file.is_scaled(band) for file, band in self.bands)
        self._cache = CacheLimit([part.file for part in parts])
        #: The undeclared fill that has been met, in words.
        self.met: dict[str, None] = {}

    def _stored(self, window: Window) -> Array:
        values, end = np.empty((len(self.positions), *window.shape), self._dtype), 0
        for part in self.parts:
            start, end = end, end + len(part.bands)
            part.file.read(part.bands, window, part.alpha, values[start:end])
        return values

    def miniature(self, progress: Progress) -> Array:
        def read(window: Window) -> Array:
            progress.advance(0)
            with self._cache.reading(window):
                return self._stored(window)

        return miniature(read, self._focus, len(self.positions))

    def empty_positions(self, fill: Fill, seen: Array, progress: Progress) -> tuple[int, ...]:
        """Bands with no value anywhere. Most show one among the values already seen."""
        empty = np.asarray(np.isnan(seen).all(axis=(1, 2)))
        for window in working_windows(self._focus, len(seen)):
            if not empty.any():
                break
            progress.advance(0)
            with self._cache.reading(window):
                empty &= np.isnan(self.read(fill, (), window)).all(axis=(1, 2))
        return tuple(np.compress(empty, self.positions).tolist())

    def read(self, fill: Fill, offsets: Sequence[float], window: Window) -> Array:
        return self.true_values(fill, self._stored(window), offsets)

    def true_values(self, fill: Fill, values: Array, offsets: Sequence[float]) -> Array:
        """Turns stored values into true ones, in place. `offsets` are the whole source's."""
        self.remove(fill, values)
        if self._is_scaled:
            values = values.astype(np.float64, copy=False)
        for layer, position, (file, band) in zip(values, self.positions, self.bands):
            if offsets and offsets[position]:
                layer += offsets[position]
            if self._is_scaled:
                layer[:] = file.true_values(band, layer)
        return values

    def remove(self, fill: Fill, values: Array) -> None:
        """Make the fill among stored values NaN, in place."""
        for value in (0.0,) * (fill.all_zero and len(values) > 1) + fill.shared:
            if (values[0] == value).any() and (same := (values == value).all(axis=0)).any():
                np.copyto(values, np.nan, where=same)
                if not any(low <= value <= high for low, high in fill.typed):
                    self.met[f"pixels that are {value:.9g} in every band"] = None
        for position, (file, band), layer in zip(self.positions, self.bands, values):
            blank(layer, fill.typed)
            if limits := fill.valid_ranges.get(position):
                np.copyto(layer, np.nan, where=~in_range(layer, *limits))
            guessed = fill.band_ranges.get(position, ())
            for low, high in blank(layer, guessed, file.band(band).dtype):
                words = f"the value {low:.9g}" if low == high else f"values below {high:.9g}"
                self.met[words] = None


def stacks_of(parts: Sequence[Part], skipped: Sequence[int] = ()) -> list[Stack]:
    """Group a source's bands by grid, leaving out the skipped places."""
    groups, start = dict[Grid, tuple[list[Part], list[int]]](), 0
    for part in parts:
        kept = {place: band for place, band in enumerate(part.bands, start) if place not in skipped}
        start += len(part.bands)
        if kept:
            own, positions = groups.setdefault(part.file.grid, ([], []))
            own.append(replace(part, bands=tuple(kept.values())))
            positions += kept
    return [Stack(*group) for group in groups.values()]


def describe(parts: Sequence[Part]) -> Source:
    """Name the bands as an analyst would: by description, else by file and number."""
    bands = bands_of(parts)
    descriptions = tuple(file.description(band) for file, band in bands)
    names = tuple(
        description or (f"{file.label} band {band}" if file.count > 1 else file.label)
        for description, (file, band) in zip(descriptions, bands)
    )
    files = tuple(file.label for file, _ in bands)
    offsets = tuple(product_offset(file, band) for file, band in bands)
    return Source(_name_of(files), names, descriptions, files=files, offsets=offsets)


def _name_of(files: Sequence[str]) -> str:
    """A source's name: its first file's or, for a season, their shared words and span of dates."""
    found = [DATE.search(file) for file in files]
    dates = sorted({"-".join(date.groups()) for date in found if date})
    if len(dates) < 2 or not all(found):
        return files[0]
    starts = [re.findall(r"[^\W_]+", DATE.split(file)[0]) for file in files]
    shared = [word for word in starts[0] if all(word in start for start in starts)]
    return " ".join([*shared, f"{dates[0]} to {dates[-1]}"])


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
        self.parts, self.source, self.grid, self._tell = parts, source, grid, tell
        self._peeked: dict[Window, Array] = {}
        self._told: set[str] = set()
        first_mask = len(parts) - source.mask_files
        self.placed = [
            (stack, Placement(stack.grid, grid, stack.parts[0].file.label))
            for stack in stacks_of(parts[:first_mask], source.fill.empty)
        ]
        self._flags: list[Callable[[Window], Array]] = []
        if masks := source.date_masks:
            for part in parts[first_mask:]:
                flags = Flags(part.file, grid, masks.values, masks.bits)
                self._flags.append(partial(flags.read, part.bands))
            dates = len(bands_of(parts[first_mask:]))
            require(max(masks.dates) < dates, "The dates do not fit their quality bands.")

    def reading(self, source: Source, more: Sequence[Part] = ()) -> SourceReader:
        """A reader of the same files, and any more, under this source's rules."""
        reader = SourceReader([*self.parts, *more], source, self.grid, self._tell)
        reader._told = self._told
        return reader

    def peek(self, window: Window) -> Array:
        """Reads a window and keeps it, so that the next `read` of it costs nothing."""
        self._peeked = {window: self.read(window)}
        return self._peeked[window]

    def read(self, window: Window) -> Array:
        """(bands, height, width) true values; NaN where missing."""
        if window in self._peeked:
            return self._peeked.pop(window)
        source, reads = self.source, []
        for stack, placement in self.placed:
            read = partial(stack.read, source.fill, source.offsets)
            reads.append(placement.read(read, len(stack.positions), window, source.is_bridged))
        self._tell_of_fill()
        if reads and len(reads[0]) == len(source.bands):
            values = reads[0]
        else:
            values = np.empty((len(source.bands), *window.shape), np.result_type("f4", *reads))
            values[list(source.fill.empty)] = np.nan
            for (stack, _), own in zip(self.placed, reads):
                values[stack.positions] = own
        for date, flagged in enumerate(one for read in self._flags for one in read(window)):
            if source.date_masks and flagged.any():
                factors = _CLEAR_OR_GAP.take(flagged.view(np.uint8))
                for band in np.flatnonzero(np.equal(source.date_masks.dates, date)):
                    values[band] *= factors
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
