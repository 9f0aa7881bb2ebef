"""How a grid lies on the ground: its scale, its north, and its pixels' area on the ellipsoid."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .grid import Grid, spatial_reference, transformation
from .windows import Block, Window

# Area changes so smoothly that it can be interpolated over this distance, to a part in 100,000.
_METRES_BETWEEN_KNOTS = 20_000
_MOST_PIXELS_BETWEEN_KNOTS = 64
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
# In degrees. If north turns by more than this across a map, as near a pole, no arrow is true.
_MOST_TURN_OF_NORTH = 20
_MOST_CHANGE_OF_SCALE = 0.05
# Half a pixel right and down, then left and up.
_CROSS = np.array([[0.5, 0], [0, 0.5], [-0.5, 0], [0, -0.5]])
_MIDDLE = 4  # of a lattice of 3 by 3


class PixelAreas:
    """The pixels' true areas: in hectares or, without a CRS, in pixels. `unit` says which."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.unit = "ha" if grid.map_crs and (grid.transform or not grid.affine) else "px"
        if self.unit == "px":
            return
        self._crs = spatial_reference(grid.map_crs)
        if not self._crs.IsLocal():
            self._earth = self._crs.CloneGeogCS()
            self._to_earth = transformation(grid, self._earth.ExportToWkt())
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
        corners = self.in_space((pixels[:, None] + _CORNERS).reshape(-1, 2).astype(float))
        first, second, third, fourth = corners.reshape(-1, 4, 3).swapaxes(0, 1)
        return np.nan_to_num(np.linalg.norm(np.cross(third - first, fourth - second), axis=1) / 2)

    def in_space(self, pixels: Array) -> Array:
        """(n, 3) metres for (n, 2) columns and rows. The pole is along z."""
        if self._crs.IsLocal():
            flat = self._grid.to_map(pixels) * self._crs.GetLinearUnits()
            return np.column_stack([flat, np.zeros(len(flat))])
        longitude, latitude = self._to_earth(pixels).T * self._earth.GetAngularUnits()
        major, minor = self._earth.GetSemiMajor(), self._earth.GetSemiMinor()
        across, up = major**2 * np.cos(latitude), minor**2 * np.sin(latitude)
        points = np.stack([across * np.cos(longitude), across * np.sin(longitude), up])
        return (points / np.hypot(major * np.cos(latitude), minor * np.sin(latitude))).T


def _between(knots: Array, length: int) -> Array:
    """(length, knots) weights of linear interpolation."""
    return np.stack([np.interp(np.arange(length), knots, one) for one in np.eye(len(knots))], 1)


class Ground(NamedTuple):
    """What a printed map says of its CRS, its scale and its north, once it has its `Flips`.

    Attributes:
        crs: its name and code; empty if it has none.
        pixel, pixel_unit: a pixel's width and height in the CRS's own unit, if it has a transform.
        metres: the same on the ground at the middle, if that is known.
        is_uniform: whether a pixel is about as wide everywhere, which on a map of a continent it
            is not.
        rotation: the degrees clockwise from the picture's top to the y axis of the CRS.
        north: the same to true north, if one direction holds for the whole picture.
    """

    crs: str
    pixel: tuple[float, float] | None
    pixel_unit: str
    metres: tuple[float, float] | None
    is_uniform: bool
    rotation: float
    north: float | None


class Flips(NamedTuple):
    """What to reverse, so that a picture is no mirror image and has north in its upper half."""

    rows: bool
    columns: bool


def flips_of(grid: Grid) -> Flips:
    along, down = _steps(grid.to_map, grid.bounds.lattice(3)[_MIDDLE])
    is_mirrored = bool(along[0] * down[1] - along[1] * down[0] > 0)
    rows = bool(down[1] > 0)
    return Flips(rows, rows != is_mirrored)


def ground_of(grid: Grid) -> Ground:
    flips = flips_of(grid)
    signs = np.array([[-1 if flips.columns else 1], [-1 if flips.rows else 1]])
    places, surface = grid.bounds.lattice(3), PixelAreas(grid)
    steps = signs * _steps(grid.to_map, places[_MIDDLE])
    name, unit, metres, is_uniform, north = "", "", None, True, None
    if grid.map_crs:
        crs = spatial_reference(grid.map_crs)
        code = crs.GetAuthorityCode(None)
        name = crs.GetName() + (f" ({crs.GetAuthorityName(None)}:{code})" if code else "")
        unit = crs.GetAngularUnitsName() if crs.IsGeographic() else crs.GetLinearUnitsName()
    if surface.unit != "px":
        on_ground = [signs * _steps(surface.in_space, place) for place in places]
        metres = _lengths(on_ground[_MIDDLE])
        widths = np.array([np.linalg.norm(one[0]) for one in on_ground])
        is_uniform = bool(np.ptp(widths) <= _MOST_CHANGE_OF_SCALE * widths.max())
        bearings = [_bearing(one, (0, 0, 1)) for one in on_ground]
        turns = [abs((one - bearings[_MIDDLE] + 180) % 360 - 180) for one in bearings]
        north = bearings[_MIDDLE] if all(one <= _MOST_TURN_OF_NORTH / 2 for one in turns) else None
    pixel = _lengths(steps) if grid.transform else None
    rotation = float(np.nan_to_num(_bearing(steps, (0, 1))))
    return Ground(name, pixel, unit, metres, is_uniform, rotation, north)


def _steps(locate: Callable[[Array], Array], place: Array) -> Array:
    """How far the coordinates that `locate` gives change to the next column, and the next row."""
    cross = locate(place + _CROSS)
    return cross[:2] - cross[2:]


def _lengths(steps: Array) -> tuple[float, float] | None:
    width, height = np.linalg.norm(steps, axis=1).tolist()
    return (width, height) if width > 0 and height > 0 else None


def _bearing(steps: Array, direction: tuple[float, ...]) -> float:
    """Degrees clockwise from the picture's top; NaN if the direction does not lie in it."""
    with np.errstate(invalid="ignore"):
        right, down = steps @ direction / np.linalg.norm(steps, axis=1)
    return math.degrees(math.atan2(right, -down)) if right or down else math.nan
