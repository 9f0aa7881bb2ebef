"""Small pictures of a scene of any size, filled as its windows pass."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..arrays import Array, lazy
from ..raster.grid import Grid
from ..raster.ground import Ground, flips_of, ground_of
from ..raster.windows import Block, Window

# About 130 dots to the inch across an A4 page.
_PRINTED_SIDE = 900


class Lattice:
    """Every nth pixel of a grid each way, and its place in a picture that has north up."""

    def __init__(self, grid: Grid, longest_side: int) -> None:
        self.step = math.ceil(max(grid.width, grid.height) / longest_side)
        self.shape = math.ceil(grid.height / self.step), math.ceil(grid.width / self.step)
        self._flips = flips_of(grid)
        self._found_any = False
        self._stray: dict[tuple[int, int], tuple[int, int]] = {}

    def blank(self, *layers: int) -> Array:
        return np.full((*layers, *self.shape), np.nan, np.float32)

    def pick(self, block: Block) -> tuple[Array, Array, Array]:
        """Which of the block's valid pixels to show, and their rows and columns in the picture."""
        window, step = block.window, self.step
        top, left = -window.row % step, -window.column % step
        rows, columns = np.nonzero(block.valid[top::step, left::step])
        rows, columns = rows * step + top, columns * step + left
        # A sparse scene may miss the lattice altogether, so its first pixel stands in.
        is_stray = not (len(rows) or self._found_any)
        if is_stray:
            rows, columns = (one[:1] for one in np.nonzero(block.valid))
        self._found_any |= bool(len(rows))
        chosen = np.cumsum(block.valid, dtype=np.int32)[rows * window.width + columns] - 1
        rows, columns = rows + window.row, columns + window.column
        if is_stray and len(rows):
            self._stray[rows[0] // step, columns[0] // step] = int(columns[0]), int(rows[0])
        return chosen, *self._turned(rows // step, columns // step)

    def on_grid(self, row: int, column: int) -> tuple[int, int]:
        """The grid's column and row of a valid pixel, from its place in the picture."""
        row, column = self._turned(row, column)
        return self._stray.get((row, column), (column * self.step, row * self.step))

    def upright(self, image: Array) -> Array:
        """Any (height, width) part of the grid, turned like the picture."""
        return image[:: -1 if self._flips.rows else 1, :: -1 if self._flips.columns else 1]

    def outline(self, window: Window) -> tuple[float, float, float, float]:
        """A window's left, top, width and height, as shares of the picture's."""
        height, width = (side * self.step for side in self.shape)
        left = width - window.column - window.width if self._flips.columns else window.column
        top = height - window.row - window.height if self._flips.rows else window.row
        return left / width, top / height, window.width / width, window.height / height

    def _turned(self, rows: Any, columns: Any) -> tuple[Any, Any]:
        height, width = self.shape
        return (
            height - 1 - rows if self._flips.rows else rows,
            width - 1 - columns if self._flips.columns else columns,
        )


class Sketch:
    """A map as a report prints it. `picture` is (height, width), and NaN where it has no data."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self._lattice = Lattice(grid, _PRINTED_SIDE)
        self.picture = self._lattice.blank()

    def add(self, block: Block, values: Array) -> None:
        """The valid pixels' (n,) places in the legend, or values of a quantity."""
        chosen, rows, columns = self._lattice.pick(block)
        self.picture[rows, columns] = values[chosen]

    @lazy
    def ground(self) -> Ground:
        return ground_of(self.grid)

    @property
    def pixel_aspect(self) -> float:
        """Width over height on the ground, where a pixel in degrees is not square."""
        width, height = self.ground.metres or self.ground.pixel or (1, 1)
        return width / height

    @property
    def aspect(self) -> float:
        return self.pixel_aspect * self.grid.width / self.grid.height
