"""Brings values from a raster's own grid to the grid of the run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Array, spans
from ..errors import require
from .grid import Grid, needs_reprojection, transformation
from .resampling import resampled
from .windows import Window

#: Reads the values of a window that lies inside the raster's own grid.
Reader = Callable[[Window], Array]

_ALIGNED_WITHIN = 1e-3  # of a pixel
# How far down a pixel's diagonal lie the places that each method takes.
_INSETS = {"near": [0.5], "bilinear": [0.5], "average": [0.0, 1.0]}
_MOST_NATIVE_VALUES, _PIXELS_AT_ONCE = 8_000_000, 50_000
# A rim of nodata around the raster makes its edge behave as any other gap does.
_RIM = 3
# Reprojecting each pixel is slow. Across a window, a polynomial fitted on a lattice of this side is
# usually right to within this share of a pixel. Where it is not, the window is cut smaller.
_LATTICE, _TERMS, _FITS_WITHIN, _MOST_REPROJECTED = 11, 7, 1e-6, 1024
_POWERS = np.vander(np.linspace(-1, 1, _LATTICE), _TERMS)
_FIT = np.linalg.pinv(_POWERS)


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
        return self._around(self._to_native(window.lattice(_LATTICE))).within(self._bounds)

    def read(self, reader: Reader, bands: int, window: Window, bandwise: bool = False) -> Array:
        """(bands, height, width) on the target grid; NaN where the raster has nothing.

        With `bandwise`, resampling keeps each band's gaps to that band.
        """
        if not self.resampling:
            return self._padded(reader, bands, window.moved(*self._offset))
        lattice = self._to_native(window.lattice(_LATTICE))
        needed, is_lost = self._around(lattice), np.isnan(lattice)
        if is_lost.all() or not (is_lost.any() or needed.within(self._bounds).area):
            return np.full((bands, *window.shape), np.nan)
        places = (lattice - needed[:2]).T.reshape(2, _LATTICE, _LATTICE)
        polynomial = _FIT @ places @ _FIT.T
        fits = np.abs(_POWERS @ polynomial @ _POWERS.T - places).max() < _FITS_WITHIN
        is_slow = not fits and window.area > _MOST_REPROJECTED
        if is_slow or (needed.area * bands > _MOST_NATIVE_VALUES and window.area > 1):
            values = np.empty((bands, *window.shape))
            for part in window.tiles((window.width + 1) // 2, (window.height + 1) // 2):
                rows, columns = part.slices_in(window)
                values[:, rows, columns] = self.read(reader, bands, part, bandwise)
            return values

        def read(needed: Window) -> Array:
            values = self._padded(reader, bands, needed)
            if not bandwise and (gaps := np.isnan(values).any(axis=0)).any():
                np.copyto(values, np.nan, where=gaps)
            return values

        if fits:
            return self._by_polynomial(read(needed), polynomial, window)
        return self._pixel_by_pixel(read, window)

    def _around(self, places: Array) -> Window:
        return Window.around(places, _RIM).within(self._bounds.grown(_RIM))

    def _by_polynomial(self, values: Array, polynomial: Array, window: Window) -> Array:
        strips, step = [], window.height if self._is_upright else _PIXELS_AT_ONCE // window.width
        for rows in spans(window.height, max(1, step)):
            places, down = [], np.arange(rows.start, rows.stop)
            for inset in _INSETS[self.resampling]:
                x = np.vander(2 * (np.arange(window.width) + inset) / window.width - 1, _TERMS).T
                y = np.vander(2 * (down + inset) / window.height - 1, _TERMS)
                if self._is_upright:
                    places.append([y[:1] @ polynomial[0] @ x, y @ polynomial[1] @ x[:, :1]])
                else:
                    places.append(list(y @ polynomial @ x))
            strips.append(resampled(values, self.resampling, places))
        return strips[0] if len(strips) == 1 else np.concatenate(strips, axis=1)

    def _pixel_by_pixel(self, read: Reader, window: Window) -> Array:
        """Reprojects every pixel, where no polynomial fits: at a pole or the date line."""
        pixels = np.argwhere(np.ones(window.shape))[:, ::-1] + window[:2]
        centres = self._to_native(pixels + 0.5)
        found = np.array([self._to_native(pixels + one) for one in _INSETS[self.resampling]])
        # A corner that is lost, or lies across the date line, gives way to the centre.
        found = np.where(abs(found - centres) < self._bounds.width / 2, found, centres)
        needed = self._around(found.reshape(-1, 2))
        needed = needed if needed.area else Window(-_RIM, -_RIM, _RIM, _RIM)
        places = np.nan_to_num(found - needed[:2]).swapaxes(1, 2).reshape(-1, 2, *window.shape)
        values = resampled(read(needed), self.resampling, [*map(list, places)])
        return np.where(np.isnan(centres[:, 0]).reshape(window.shape), np.nan, values)

    def _padded(self, reader: Reader, bands: int, window: Window) -> Array:
        inside = window.within(self._bounds)
        if inside == window:
            return reader(window)
        found = reader(inside) if inside.area else np.empty((bands, *inside.shape))
        values = np.full((bands, *window.shape), np.nan, np.result_type(found, np.float32))
        rows, columns = inside.slices_in(window)
        values[:, rows, columns] = found
        return values


def by_nearest(read: Reader, native: Grid, target: Grid, label: str) -> Reader:
    """Turns a reader of one grid's (height, width) values into one of another grid's."""
    placement = Placement(native, target, label, categorical=True)
    return lambda window: placement.read(lambda own: read(own)[None], 1, window)[0]
