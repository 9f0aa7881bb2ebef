"""Rectangles of pixels, and what is read from them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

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


class SensorArea(NamedTuple):
    """In a fusion, consecutive sources that a pixel has or lacks together.

    Attributes:
        wanted: (height, width) its own area to analyse.
    """

    sources: int
    wanted: Array


@dataclass(frozen=True, eq=False)
class Presence:
    """What each pixel of a window has. All masks are (height, width).

    Attributes:
        wanted: for each source, its area to analyse.
        sources: for each, where in that it has enough bands.
        complete: for each, where it has all that are not empty.
        bands: for each, a mask for each band; None if it lacks no value.
    """

    wanted: tuple[Array, ...] = ()
    sources: tuple[Array, ...] = ()
    complete: tuple[Array, ...] = ()
    bands: tuple[Array | None, ...] = ()

    @classmethod
    def of(
        cls, wanted: Sequence[Array], sources: Sequence[Array], needed: Sequence[tuple[int, int]]
    ) -> Presence:
        """`needed` is how many bands make a pixel of each source usable, and how many complete."""
        found: list[tuple[Array, Array, Array, Array | None]] = []
        for area, source, (usable, complete) in zip(wanted, sources, needed):
            bands = np.isfinite(source)
            if bands.all():
                found.append((area, area, area, None))
            else:
                counts = bands.sum(axis=0, dtype=np.uint16)
                found.append((area, area & (counts >= usable), counts >= complete, bands))
        return cls(*zip(*found))

    @classmethod
    def nothing(cls, nowhere: Array, sources: int) -> Presence:
        masks = (nowhere,) * sources
        return cls(masks, masks, masks, (None,) * sources)

    def cropped(self, rows: slice, columns: slice) -> Presence:
        def crop(masks: Sequence[Any]) -> tuple[Any, ...]:
            return tuple(None if one is None else one[..., rows, columns] for one in masks)

        return Presence(*map(crop, (self.wanted, self.sources, self.complete, self.bands)))

    @property
    def missing(self) -> list[int]:
        """How many of its wanted pixels each source lacks."""
        pairs = zip(self.wanted, self.sources)
        return [int(np.count_nonzero(wanted)) - int(np.count_nonzero(has)) for wanted, has in pairs]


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
    presence: Presence = Presence()

    @classmethod
    def of(
        cls,
        window: Window,
        wanted: Array,
        sources: Sequence[Array],
        needed: Sequence[tuple[int, int]] = (),
        sensors: Sequence[SensorArea] = (),
    ) -> Block:
        """From each source's (bands, height, width) values, NaN where it has none.

        A pixel is valid if it has enough of every source or, in a fusion, of any one sensor's.
        """
        sensors = sensors or [SensorArea(len(sources), wanted)]
        areas = [wanted & one.wanted for one in sensors for _ in range(one.sources)]
        presence = Presence.of(areas, sources, needed or [(len(one),) * 2 for one in sources])
        valid, start, sources = np.zeros(window.shape, bool), 0, list(sources)
        for sensor in sensors:
            own = slice(start, start + sensor.sources)
            has_sensor = np.logical_and.reduce(presence.sources[own])
            if len(sensors) > 1:
                sources[own] = [np.where(has_sensor, one, np.nan) for one in sources[own]]
            valid, start = valid | has_sensor, own.stop
        values = sources[0] if len(sources) == 1 else np.concatenate(sources)
        values = values.reshape(-1, window.area)
        if not valid.all():
            values = values.take(np.flatnonzero(valid), axis=1)
        return cls(window, valid, values, presence)

    def has(self, sources: int) -> Array:
        """(valid pixels,) which have all of the first so many sources."""
        return np.asarray(np.logical_and.reduce(self.presence.sources[:sources])[self.valid])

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
        values, presence = self.inside(window, self.values), self.presence.cropped(rows, columns)
        return Block(window, self.valid[rows, columns], values, presence)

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
