"""Brings values from a raster's own grid to the grid of the run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..arrays import Array, spans
from ..errors import require
from .grid import Grid, needs_reprojection, transformation
from .resampling import average, bilinear, nearest
from .windows import Window

#: Reads (bands, height, width) from a window that lies inside the raster's own grid.
Reader = Callable[[Window], Array]

_ALIGNED_WITHIN = 1e-3  # of a pixel
_MOST_NATIVE_VALUES, _PIXELS_AT_ONCE = 8_000_000, 50_000
# A rim of nodata around the raster makes its edge behave as any other gap does.
_RIM = 3
# Reprojecting each pixel is slow. Across a window, a bicubic fitted on a lattice of this side is
# usually right to within this share of a pixel. Where it is not, the window is cut smaller.
_LATTICE, _CUBIC_WITHIN, _MOST_REPROJECTED = 9, 1e-6, 1024
_TERMS = np.kron(*[np.vander(np.linspace(0, 1, _LATTICE), 4)] * 2)
_FIT = np.linalg.pinv(_TERMS)


class Placement:
    """How one grid lies on another: pixel on pixel, or in need of resampling.

    But for rounding, a pixel's value never depends on the window that it is read in.
    """

    def __init__(self, native: Grid, target: Grid, label: str, categorical: bool = False) -> None:
        self._bounds, self._offset = native.bounds, (0, 0)
        #: "near", "bilinear" or "average"; empty if the pixels lie on each other.
        self.resampling = ""
        #: Whether the two were joined on their equal sizes alone.
        self.by_size = native != target
        if self.by_size and native.transform and target.transform:
            self._locate(native, target, label, categorical)
        require(
            not self.by_size or native.bounds == target.bounds,
            f"“{label}” cannot be placed on the image: one of them has no usable "
            f"georeferencing, and their sizes differ ({native.width} × {native.height} and "
            f"{target.width} × {target.height}). Georeference or warp both first.",
        )

    def _locate(self, native: Grid, target: Grid, label: str, categorical: bool) -> None:
        lacks_a_crs = bool(native.crs) != bool(target.crs)
        if native.crs and target.crs and (native.runs_past_180 or target.runs_past_180):
            native = native.wrapping()
        elif not needs_reprojection(native.crs, target.crs):
            native, target = replace(native, crs=""), replace(target, crs="")
        self._is_upright = not native.crs and native.is_upright and target.is_upright
        self._to_native = transformation(target, native, label)
        lattice = target.bounds.lattice(17)
        places = self._to_native(lattice)
        if not Window.around(places).within(native.bounds).area:
            require(
                lacks_a_crs,
                f"“{label}” does not overlap the area to analyse. "
                "Check that it covers the same place, and that its CRS is right.",
            )
            return
        self.by_size = False
        if np.abs(places - lattice - places[0].round()).max() < _ALIGNED_WITHIN:
            self._offset = round(places[0, 0]), round(places[0, 1])
            return
        (a, b), (c, d) = ((self._to_native(lattice + step) - places).T for step in np.eye(2))
        is_finer = np.nanmedian(np.abs(a * d - b * c)) > 1.01
        self.resampling = "near" if categorical else "average" if is_finer else "bilinear"

    def footprint(self, window: Window) -> Window:
        """The part of the raster that reading this window takes."""
        if not self.resampling:
            return window.moved(*self._offset).within(self._bounds)
        return Window.around(self._to_native(window.lattice(_LATTICE)), _RIM).within(self._bounds)

    def read(self, reader: Reader, bands: int, window: Window, bandwise: bool = False) -> Array:
        """(bands, height, width) on the target grid; NaN where the raster has nothing.

        With `bandwise`, resampling keeps each band's gaps to that band.
        """
        if not self.resampling:
            return self._padded(reader, bands, window.moved(*self._offset))
        lattice, rimmed = self._to_native(window.lattice(_LATTICE)), self._bounds.grown(_RIM)
        needed = Window.around(lattice, _RIM).within(rimmed)
        if not needed.within(self._bounds).area:
            return np.full((bands, *window.shape), np.nan)
        cubic = _fitted_cubic(lattice - needed[:2])
        is_slow = cubic is None and window.area > _MOST_REPROJECTED
        if is_slow or (needed.area * bands > _MOST_NATIVE_VALUES and window.area > 1):
            values = np.empty((bands, *window.shape))
            for part in window.tiles((window.width + 1) // 2, (window.height + 1) // 2):
                rows, columns = part.slices_in(window)
                values[:, rows, columns] = self.read(reader, bands, part, bandwise)
            return values
        if cubic is None and needed.width > rimmed.width / 2:  # both sides of the date line
            needed = needed._replace(column=rimmed.column, width=rimmed.width)
        values = self._padded(reader, bands, needed)
        if not bandwise and (gaps := np.isnan(values).any(axis=0)).any():
            np.copyto(values, np.nan, where=gaps)
        if cubic is None:
            return self._reprojected(values, needed, window)
        across, down = np.arange(window.width), np.arange(window.height)

        def places(rows: slice, inset: float) -> list[Array]:
            x = np.vander((across + inset) / window.width, 4).T
            y = np.vander((down[rows] + inset) / window.height, 4)
            if self._is_upright:
                return [y[:1] @ cubic[0] @ x, y @ cubic[1] @ x[:, :1]]
            return list(y @ cubic @ x)

        step = window.height if self._is_upright else 1 + _PIXELS_AT_ONCE // window.width
        strips = [self._sampled(values, partial(places, one)) for one in spans(len(down), step)]
        return strips[0] if len(strips) == 1 else np.concatenate(strips, axis=1)

    def _reprojected(self, values: Array, needed: Window, window: Window) -> Array:
        """Pixel by pixel, as at a pole, the date line or the Earth's edge."""
        pixels = np.argwhere(np.ones(window.shape))[:, ::-1] + window[:2]
        centres = self._to_native(pixels + 0.5) - needed[:2]

        def places(inset: float) -> list[Array]:
            found = self._to_native(pixels + inset) - needed[:2]
            # A corner that is lost, or lies across the date line, gives way to the centre.
            found = np.where(abs(found - centres) < self._bounds.width / 2, found, centres)
            return list(np.nan_to_num(found).T.reshape(2, *window.shape))

        is_lost = np.isnan(centres[:, 0]).reshape(window.shape)
        return np.where(is_lost, np.nan, self._sampled(values, places))

    def _sampled(self, values: Array, places: Callable[[float], list[Array]]) -> Array:
        """`places` gives the columns and rows of the point so far down each pixel's diagonal."""

        def at(inset: float) -> list[Array]:
            sides = zip(places(inset), values.shape[:0:-1])
            return [one.clip(0.5, side - 0.5, out=one) for one, side in sides]

        if self.resampling == "average":
            return average(values, at(0), at(1))
        return (nearest if self.resampling == "near" else bilinear)(values, at(0.5))

    def _padded(self, reader: Reader, bands: int, window: Window) -> Array:
        inside = window.within(self._bounds)
        if inside == window:
            return reader(window)
        found = reader(inside) if inside.area else np.empty((bands, *inside.shape))
        values = np.full((bands, *window.shape), np.nan, np.result_type(found, np.float32))
        rows, columns = inside.slices_in(window)
        values[:, rows, columns] = found
        return values


def _fitted_cubic(places: Array) -> Array | None:
    """(2, 4, 4) for a lattice's columns and rows, by falling powers of the way down and across."""
    cubic = _FIT @ places
    fits = np.abs(_TERMS @ cubic - places).max() < _CUBIC_WITHIN
    return cubic.T.reshape(2, 4, 4) if fits else None
