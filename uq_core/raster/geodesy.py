"""The true area of pixels: on the ellipsoid, whatever the projection and its unit."""

from __future__ import annotations

import numpy as np
from osgeo import gdal

from ..arrays import Array
from .grid import Grid, moved, spatial_reference
from .windows import Block, Window

# Area changes so smoothly that it can be interpolated over this distance, to a part in 100,000.
_METRES_BETWEEN_KNOTS = 20_000
_MOST_PIXELS_BETWEEN_KNOTS = 64
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


class PixelAreas:
    """In hectares or, where the grid has no CRS, in pixels: `unit` says which."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.unit = "ha" if grid.map_crs and (grid.transform or not grid.affine) else "px"
        if self.unit == "px":
            return
        self._crs = spatial_reference(grid.map_crs)
        if not self._crs.IsLocal():
            self._earth = self._crs.CloneGeogCS()
            options = [f"SRC_SRS={grid.map_crs}", f"DST_SRS={self._earth.ExportToWkt()}"]
            self._to_earth = gdal.Transformer(grid.canvas(), None, options)
        side = np.sqrt(self._square_metres(grid.bounds.lattice(5)).max())
        self._step = int(
            np.clip(_METRES_BETWEEN_KNOTS / (side or 1e9), 1, _MOST_PIXELS_BETWEEN_KNOTS)
        )

    def of_window(self, window: Window) -> Array:
        """(height, width)."""
        if self.unit == "px":
            return np.ones(window.shape)
        rows, columns = (np.unique([*range(0, n, self._step), n - 1]) for n in window.shape)
        knots = np.stack(np.meshgrid(columns + window.column, rows + window.row), axis=-1)
        areas = self.at(knots.reshape(-1, 2)).reshape(knots.shape[:2])
        return _between(rows, window.height) @ areas @ _between(columns, window.width).T

    def of_block(self, block: Block) -> Array:
        """(n,) for its valid pixels."""
        sizes = self.of_window(block.window)
        return sizes.ravel() if block.count == block.window.area else sizes[block.valid]

    def at(self, pixels: Array) -> Array:
        """(n,) for (n, 2) columns and rows."""
        return np.ones(len(pixels)) if self.unit == "px" else self._square_metres(pixels) / 10_000

    def _square_metres(self, pixels: Array) -> Array:
        """Half the cross product of each pixel's diagonals in space; 0 off the Earth."""
        corners = self._in_space((pixels[:, None] + _CORNERS).reshape(-1, 2).astype(float))
        first, second, third, fourth = corners.reshape(-1, 4, 3).swapaxes(0, 1)
        return np.nan_to_num(np.linalg.norm(np.cross(third - first, fourth - second), axis=1) / 2)

    def _in_space(self, pixels: Array) -> Array:
        if self._crs.IsLocal():
            flat = self._grid.to_map(pixels) * self._crs.GetLinearUnits()
            return np.column_stack([flat, np.zeros(len(flat))])
        longitude, latitude = moved(self._to_earth, pixels).T * self._earth.GetAngularUnits()
        major, minor = self._earth.GetSemiMajor(), self._earth.GetSemiMinor()
        across, up = major**2 * np.cos(latitude), minor**2 * np.sin(latitude)
        points = np.stack([across * np.cos(longitude), across * np.sin(longitude), up])
        return (points / np.hypot(major * np.cos(latitude), minor * np.sin(latitude))).T


def _between(knots: Array, length: int) -> Array:
    """(length, knots) weights of linear interpolation."""
    return np.stack([np.interp(np.arange(length), knots, one) for one in np.eye(len(knots))], 1)
