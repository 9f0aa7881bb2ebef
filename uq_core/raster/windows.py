"""Rectangles of pixels, and what is read from them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import Array

TILE = 256

_GLIMPSE_VALUES = 4_000_000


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

    def glimpses(self, bands: int) -> list[Window]:
        """This window if it is small, else a few small ones spread over it."""
        if self.area * bands <= _GLIMPSE_VALUES:
            return [self]
        side = min(TILE, int((_GLIMPSE_VALUES / 16 / bands) ** 0.5))
        middles = [(2 * step + 1) / 8 for step in range(4)]
        return [
            Window(int(x * self.width), int(y * self.height), side, side)
            .moved(self.column - side // 2, self.row - side // 2)
            .within(self)
            for y in middles
            for x in middles
        ]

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


@dataclass(frozen=True, eq=False)
class Block:
    """One window's valid pixels.

    Attributes:
        valid: (height, width).
        values: (bands, valid pixels), row by row, in true units.
        wanted: how many of the window's pixels lie in the area to analyse.
        missing: how many of those each source lacks.
    """

    window: Window
    valid: Array
    values: Array
    wanted: int = 0
    missing: tuple[int, ...] = ()

    @classmethod
    def of(cls, window: Window, wanted: Array, sources: list[Array]) -> Block:
        """From each source's (bands, height, width) values, NaN where it has none."""
        present = [np.isfinite(source).all(axis=0) for source in sources]
        valid = np.logical_and.reduce([wanted, *present])
        values = np.concatenate(sources).reshape(-1, window.area)
        if not valid.all():
            values = values.compress(valid.ravel(), axis=1)
        missing = tuple(int(np.count_nonzero(wanted & ~mask)) for mask in present)
        return cls(window, valid, values, int(np.count_nonzero(wanted)), missing)

    @property
    def count(self) -> int:
        return int(self.values.shape[1])

    def serials(self, width: int) -> Array:
        """The valid pixels' numbers in reading order, in a grid of this width."""
        rows, columns = self.positions()
        return rows * width + columns

    def inside(self, window: Window) -> Array | slice:
        """Which of the valid pixels lie in a part of this block's window."""
        if window == self.window:
            return slice(None)
        chosen = np.zeros(self.window.shape, bool)
        chosen[window.slices_in(self.window)] = True
        return np.flatnonzero(chosen[self.valid])

    def cropped(self, window: Window) -> Block:
        """A part of this block. The counts of wanted and missing pixels stay the whole's."""
        valid = self.valid[window.slices_in(self.window)]
        return replace(self, window=window, valid=valid, values=self.values[:, self.inside(window)])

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
    return bounds.tiles(TILE, length) if tall else bounds.tiles(length, TILE)
