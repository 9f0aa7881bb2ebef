"""Rectangles of pixels, and what is read from them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import Array

TILE = 256

_MOST_LENGTHENED = 16
# Of a miniature.
_MOST_VALUES, _PIECES, _PIECE_SIDE = 4_000_000, 5, 128


class Window(NamedTuple):
    column: int
    row: int
    width: int
    height: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def area(self) -> int:
        return self.width * self.height

    def moved(self, columns: int, rows: int) -> Window:
        return self._replace(column=self.column + columns, row=self.row + rows)

    def grown(self, halo: int) -> Window:
        return Window(
            self.column - halo, self.row - halo, self.width + 2 * halo, self.height + 2 * halo
        )

    def within(self, other: Window) -> Window:
        """The part that lies in the other window; of area 0 if none does."""
        column, row = max(self.column, other.column), max(self.row, other.row)
        right = min(self.column + self.width, other.column + other.width)
        bottom = min(self.row + self.height, other.row + other.height)
        return Window(column, row, max(0, right - column), max(0, bottom - row))

    def slices_in(self, outer: Window) -> tuple[slice, slice]:
        """Where this window lies in an array that holds the outer one."""
        row, column = self.row - outer.row, self.column - outer.column
        return slice(row, row + self.height), slice(column, column + self.width)

    def tiles(self, width: int, height: int) -> list[Window]:
        """Windows of at most this size that cover this one, row by row."""
        return [
            Window(column, row, width, height).within(self)
            for row in range(self.row, self.row + self.height, height)
            for column in range(self.column, self.column + self.width, width)
        ]

    def tiles_under(self, part: Window, width: int, height: int) -> list[Window]:
        """Those of `tiles` that hold some of the part. This window must begin at (0, 0)."""
        left, top = part.column % width, part.row % height
        covered = Window(part.column - left, part.row - top, part.width + left, part.height + top)
        corners = covered.within(self).tiles(width, height)
        return [one._replace(width=width, height=height).within(self) for one in corners]

    def corners(self) -> list[Window]:
        """Its four corner pixels."""
        pixel = Window(self.column, self.row, 1, 1)
        return [pixel.moved(x, y) for x in (0, self.width - 1) for y in (0, self.height - 1)]

    @classmethod
    def around(cls, points: Array, margin: int = 0) -> Window:
        """The smallest window that holds (n, 2) pixel coordinates, widened by a margin."""
        points = np.clip(points[np.isfinite(points).all(axis=1)], -1e9, 1e9)
        if not len(points):
            return cls(0, 0, 0, 0)
        low, high = np.floor(points.min(axis=0)) - margin, np.ceil(points.max(axis=0)) + margin
        return cls(*map(int, (*low, *(high - low))))

    def lattice(self, side: int) -> Array:
        """(side^2, 2) pixel coordinates spread evenly from corner to corner."""
        columns = np.linspace(self.column, self.column + self.width, side)
        rows = np.linspace(self.row, self.row + self.height, side)
        return np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)


class Presence(NamedTuple):
    """What a window's pixels have of one source, as (height, width) masks.

    Attributes:
        wanted: its area to analyse.
        usable: where in that it has enough bands.
        complete: where it has all that are not empty.
        bands: a mask for each band; None if it lacks no value.
    """

    wanted: Array
    usable: Array
    complete: Array
    bands: Array | None = None

    @classmethod
    def of(cls, wanted: Array, values: Array, usable: int, complete: int) -> Presence:
        """The last two are numbers of bands."""
        if not np.isnan(values.min()):
            return cls(wanted, wanted, wanted)
        bands = np.isfinite(values)
        counts = bands.sum(axis=0, dtype=np.uint16)
        return cls(wanted, wanted & (counts >= usable), counts >= complete, bands)

    @property
    def missing(self) -> int:
        """How many of its wanted pixels it lacks."""
        return int(np.count_nonzero(self.wanted)) - int(np.count_nonzero(self.usable))


@dataclass(frozen=True, eq=False)
class Block:
    """One window's valid pixels.

    Attributes:
        valid: (height, width).
        values: (bands, valid pixels), row by row, in true units; float32 where that is exact.
            NaN in a gap that is to be bridged, and in all bands of a sensor that is absent.
    """

    window: Window
    valid: Array
    values: Array
    presence: Sequence[Presence] = ()

    @classmethod
    def of(
        cls,
        window: Window,
        wanted: Array,
        sources: Sequence[Array],
        needed: Sequence[tuple[int, int]] = (),
        sensors: Sequence[tuple[int, Array]] = (),
    ) -> Block:
        """From each source's (bands, height, width) values, NaN where it has none.

        A pixel is valid if it has enough of every source or, in a fusion, of any one sensor's.

        Args:
            needed: how many bands make a pixel of each source usable, and how many complete.
            sensors: how many consecutive sources each has, and its own area to analyse.
        """
        needed, sources = needed or [(len(one),) * 2 for one in sources], list(sources)
        valid, presence = np.zeros(window.shape, bool), list[Presence]()
        for count, area in sensors or [(len(sources), wanted)]:
            own = range(len(presence), len(presence) + count)
            presence += [Presence.of(wanted & area, sources[one], *needed[one]) for one in own]
            has_sensor = np.logical_and.reduce([presence[one].usable for one in own])
            valid |= has_sensor
            for one in own if len(sensors) > 1 else ():
                sources[one] = np.where(has_sensor, sources[one], np.nan)
        values = sources[0] if len(sources) == 1 else np.concatenate(sources)
        values = values.reshape(-1, window.area)
        if not valid.all():
            values = values.take(np.flatnonzero(valid), axis=1)
        return cls(window, valid, values, presence)

    def has(self, sources: int) -> Array:
        """(valid pixels,) which have all of the first so many sources."""
        return np.logical_and.reduce([one.usable[self.valid] for one in self.presence[:sources]])

    @property
    def count(self) -> int:
        return int(self.values.shape[1])

    def pixel_index(self, width: int) -> Array:
        """The valid pixels' numbers in reading order, in a grid of this width."""
        column, row, across, down = self.window
        starts = np.arange(row, row + down, dtype=np.int64) * width
        pixel_index = starts[:, None] + np.arange(column, column + across)
        return pixel_index.ravel() if self.count == pixel_index.size else pixel_index[self.valid]

    def inside(self, window: Window, values: Array) -> Array:
        """Of (..., valid pixels) values, those in a part of this block's window."""
        if window == self.window:
            return values
        chosen = np.zeros(self.window.shape, bool)
        chosen[window.slices_in(self.window)] = True
        return values.compress(chosen[self.valid], axis=-1)

    def cropped(self, window: Window) -> Block:
        if window == self.window:
            return self
        rows, columns = window.slices_in(self.window)
        presence = [
            Presence._make(mask if mask is None else mask[..., rows, columns] for mask in one)
            for one in self.presence
        ]
        return Block(window, self.valid[rows, columns], self.inside(window, self.values), presence)

    def positions(self) -> tuple[Array, Array]:
        """The valid pixels' rows and columns in the whole grid."""
        rows, columns = np.divmod(np.flatnonzero(self.valid), self.window.width)
        return rows + self.window.row, columns + self.window.column

    def image(self, values: Array, nodata: float) -> Array:
        """(..., valid pixels) values back in their places: (..., height, width)."""
        if values.shape[-1] == self.window.area:
            return values.reshape(*values.shape[:-1], *self.window.shape)
        image = np.full((*values.shape[:-1], *self.window.shape), nodata, values.dtype)
        image[..., self.valid] = values
        return image


class Readable(Protocol):
    """Sources on one grid, in files or in memory."""

    #: Whether the sources go on past the bounds, and may be read there.
    is_cut_out: bool

    @property
    def bounds(self) -> Window: ...

    def windows(self) -> list[Window]: ...

    def read(self, window: Window) -> Block: ...


def working_windows(bounds: Window, bands: int, tall: bool = False) -> list[Window]:
    """Whole output tiles, as many to a window as keep its values to a few tens of megabytes."""
    length = TILE * max(1, min(4, 64 // bands))
    # A window costs much the same however thin, so those of a narrow strip are longer.
    if (breadth := min(bounds.shape)) < TILE and bounds.area:
        length *= min(_MOST_LENGTHENED, TILE // breadth)
        tall = bounds.height > bounds.width
    return bounds.tiles(TILE, length) if tall else bounds.tiles(length, TILE)


def miniature(read: Callable[[Window], Array], area: Window, bands: int) -> Array:
    """A small picture of an area's values, to judge it by without reading it whole.

    A large area gives pieces from its corners, sides and middle, pushed together.
    """
    side = min(_PIECE_SIDE, int((_MOST_VALUES / bands) ** 0.5 / _PIECES))

    def pieces(start: int, length: int) -> list[tuple[int, int]]:
        if length <= _PIECES * side:
            return [(start, length)]
        return [(start + int(one), side) for one in np.linspace(0, length - side, _PIECES)]

    columns = pieces(area.column, area.width)
    return np.block(
        [
            [read(Window(column, row, width, height)) for column, width in columns]
            for row, height in pieces(area.row, area.height)
        ]
    )
