"""Brings values from a raster's own grid to the grid of the run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.polynomial.polynomial import polyvander, polyvander2d
from osgeo import gdal

from ..arrays import Array, spans
from ..errors import PixelUQError, require
from .errors import attempt
from .grid import Grid, moved, needs_reprojection
from .windows import Window

#: Reads (bands, height, width) from a window that lies inside the raster's own grid.
Reader = Callable[[Window], Array]

_ALIGNED_WITHIN = 1e-3  # of a pixel
_TIE = 1e-7  # a centre on the line between two pixels takes the second
_MOST_NATIVE_VALUES = 8_000_000
# A rim of nodata around the raster makes its edge behave as any other gap does.
_RIM = 3
_VALUES_AT_ONCE = 32_768
# Reprojecting every pixel is slow. Across a window, a cubic fitted on a lattice of this side is
# usually right to within this share of a pixel, which is as good as exact.
_LATTICE, _CUBIC_WITHIN = 9, 1e-6


class Placement:
    """How one grid lies on another: pixel on pixel, or in need of resampling.

    But for rounding, a pixel's value never depends on the window that it is read in.
    """

    def __init__(
        self,
        native: Grid,
        target: Grid,
        label: str,
        categorical: bool = False,
        bandwise: bool = False,
    ) -> None:
        """With `bandwise`, resampling keeps each band's gaps to that band."""
        self._bandwise = bandwise
        self._native, self._target, self._label = native, target, label
        self._offset: tuple[int, int] | None = (0, 0)
        self._method, self._may_wrap, self._is_upright = "near", True, False
        #: Whether the two were joined on their equal sizes alone.
        self.by_size = False
        if native == target:
            return
        if not (native.transform and target.transform):
            self._join_by_size()
            return
        if native.crs and target.crs and (native.runs_past_180 or target.runs_past_180):
            self._native = native.wrapping()
        elif not needs_reprojection(native.crs, target.crs):
            self._native, self._target = replace(native, crs=""), replace(target, crs="")
            self._may_wrap = False
            self._is_upright = not any(
                transform[2] or transform[4] for transform in (native.transform, target.transform)
            )
        self._transformer = attempt(
            f"“{label}” cannot be converted to the image's coordinate reference system.",
            lambda: gdal.Transformer(self._target.canvas(), self._native.canvas(), []),
            opening=True,
        )
        lattice = target.bounds.lattice(17)
        shifts = moved(self._transformer, lattice) - lattice
        if not Window.around(lattice + shifts).within(native.bounds).area:
            if bool(native.crs) == bool(target.crs):
                raise PixelUQError(
                    f"“{label}” does not overlap the area to analyse. "
                    "Check that it covers the same place, and that its CRS is right."
                )
            self._join_by_size()
        elif np.abs(shifts - np.round(shifts[0])).max() < _ALIGNED_WITHIN:
            self._offset = (round(shifts[0, 0]), round(shifts[0, 1]))
        else:
            self._offset = None
            if not categorical:
                self._method = "average" if self._coarsens(lattice, shifts) else "bilinear"

    @property
    def resampling(self) -> str | None:
        return self._method if self._offset is None else None

    def read(self, reader: Reader, bands: int, window: Window) -> Array:
        """(bands, height, width) on the target grid; NaN where the raster has nothing."""
        if self._offset is not None:
            return self._padded(reader, bands, window.moved(*self._offset))
        needed = self._needed(window)
        inside = needed.within(self._native.bounds)
        if not inside.area:
            return np.full((bands, *window.shape), np.nan)
        if needed.area * bands <= _MOST_NATIVE_VALUES or window.area == 1:
            return self._resample(reader(inside), inside, needed, window)
        values = np.empty((bands, *window.shape))
        for part in window.tiles((window.width + 1) // 2, (window.height + 1) // 2):
            rows, columns = part.slices_in(window)
            values[:, rows, columns] = self.read(reader, bands, part)
        return values

    def footprint(self, window: Window) -> Window:
        """The part of the raster that reading this window takes."""
        needed = self._needed(window) if self._offset is None else window.moved(*self._offset)
        return needed.within(self._native.bounds)

    def _needed(self, window: Window) -> Window:
        places = moved(self._transformer, window.lattice(_LATTICE))
        needed, whole = Window.around(places, margin=_RIM), self._native.bounds.grown(_RIM)
        is_wide = self._may_wrap and needed.width > self._native.width / 2
        if is_wide and _fitted_cubic(places) is None:  # both sides of the date line
            needed = needed._replace(column=whole.column, width=whole.width)
        return needed.within(whole)

    def _join_by_size(self) -> None:
        native, target = self._native, self._target
        require(
            native.bounds == target.bounds,
            f"“{self._label}” cannot be placed on the image: one of them has no usable "
            f"georeferencing, and their sizes differ ({native.width} × {native.height} and "
            f"{target.width} × {target.height}). Georeference or warp both first.",
        )
        self.by_size = True

    def _coarsens(self, lattice: Array, shifts: Array) -> bool:
        """Whether a target pixel covers more than one of the raster's."""
        points = lattice[np.isfinite(shifts).all(axis=1)]
        corners = moved(self._transformer, (points[:, None] + np.eye(3, 2)).reshape(-1, 2))
        right, down, origin = corners.reshape(-1, 3, 2).transpose(1, 2, 0)
        (a, b), (c, d) = right - origin, down - origin
        return bool(np.nanmedian(np.abs(a * d - b * c)) > 1.01)

    def _padded(self, reader: Reader, bands: int, window: Window) -> Array:
        inside = window.within(self._native.bounds)
        if inside == window:
            return reader(window)
        if not inside.area:
            return np.full((bands, *window.shape), np.nan)
        found = reader(inside)
        values = np.full((bands, *window.shape), np.nan, np.result_type(found.dtype, np.float32))
        rows, columns = inside.slices_in(window)
        values[:, rows, columns] = found
        return values

    def _resample(self, values: Array, inside: Window, needed: Window, window: Window) -> Array:
        """`values` are those of the needed window that lie inside the raster."""
        if self._is_upright and self._method != "average" and not np.isnan(values).any():
            first, last = moved(self._transformer, window.lattice(2)[[0, -1]]) - inside[:2]
            columns, rows = (
                start + (stop - start) * (np.arange(count) + 0.5) / count
                for start, stop, count in zip(first, last, window[2:])
            )
            if _lie_within(columns, inside.width) and _lie_within(rows, inside.height):
                stretch = _nearest if self._method == "near" else _linear
                return stretch(stretch(values, columns, 2), rows, 1)
        values = self._padded(lambda _: values, len(values), needed)
        gaps = np.isnan(values) if self._bandwise else np.isnan(values).any(axis=0)
        if gaps.all():
            return np.full((len(values), *window.shape), np.nan)
        np.copyto(values, np.nan, where=gaps)
        places = moved(self._transformer, window.lattice(_LATTICE)) - needed[:2]
        cubic = _fitted_cubic(places)
        if cubic is not None and self._method != "average":
            down, across = (polyvander((np.arange(n) + 0.5) / n, 3) for n in window.shape)
            result = np.empty((len(values), *window.shape))
            for rows in spans(window.height, max(1, _VALUES_AT_ONCE // result[:, 0].size)):
                centres = (down[rows] @ cubic @ across.T).reshape(2, -1)
                found = _sampled(values, centres[0], centres[1], self._method)
                result[:, rows] = found.reshape(len(values), -1, window.width)
            return result
        return self._warp(values, needed, window, None if cubic is None else places)

    def _warp(self, values: Array, needed: Window, window: Window, places: Array | None) -> Array:
        """By GDAL, with a cubic through the places of the window's lattice if they are given."""
        if places is None:
            source = self._native.crop(needed).canvas(len(values))
            warped = self._target.crop(window).canvas(len(values))
        else:
            source, warped = (
                gdal.GetDriverByName("MEM").Create("", *one[2:], len(values), gdal.GDT_Float64)
                for one in (needed, window)
            )
            warped.SetGeoTransform((0, 1, 0, 0, 0, -1))
            points = np.hstack([window.lattice(_LATTICE) - window[:2], places]).tolist()
            source.SetGCPs([gdal.GCP(x, -y, 0, column, row) for x, y, column, row in points], "")
        source.WriteRaster(0, 0, needed.width, needed.height, values.astype(float).tobytes())
        # The default approximations depend on the window, and the inspector reads small ones.
        options = ["INIT_DEST=NO_DATA", "XSCALE=1", "YSCALE=1"]
        options += [f"UNIFIED_SRC_NODATA={'NO' if self._bandwise else 'YES'}"]
        if places is None and needed.width > self._native.width:
            options += [f"SOURCE_EXTRA={needed.width}"]
        attempt(
            f"“{self._label}” cannot be brought to the image's grid.",
            lambda: gdal.Warp(
                warped,
                source,
                resampleAlg=self._method,
                errorThreshold=0,
                polynomialOrder=None if places is None else 3,
                srcNodata="nan",
                dstNodata="nan",
                warpOptions=options,
            ),
            opening=True,
        )
        return np.frombuffer(warped.ReadRaster()).reshape(len(values), *window.shape).copy()


def _fitted_cubic(places: Array) -> Array | None:
    """(2, 4, 4) coefficients of the column and row, by powers of the share down and across.

    None if no cubic fits the lattice's (n, 2) places, as at a pole or the date line.
    """
    if np.isnan(places).any():
        return None
    across, down = Window(0, 0, 1, 1).lattice(_LATTICE).T
    is_cubic = np.add.outer(range(4), range(4)).ravel() <= 3
    terms = polyvander2d(down, across, (3, 3)) * is_cubic
    cubic = np.linalg.lstsq(terms, places, rcond=None)[0]
    fits = np.abs(terms @ cubic - places).max() < _CUBIC_WITHIN
    return cubic.T.reshape(2, 4, 4) if fits else None


# What follows gives what GDAL's warper does, and far sooner.


def _sampled(values: Array, columns: Array, rows: Array, method: str) -> Array:
    """(bands, n) of (bands, H, W) values. A place beyond them takes the value of their rim."""
    (_, height, width), flat = values.shape, values.reshape(len(values), -1)
    columns, rows = np.clip(columns, 1, width - 1), np.clip(rows, 1, height - 1)

    def nearest(chosen: Array | slice) -> Array:
        return (rows[chosen] + _TIE).astype(int) * width + (columns[chosen] + _TIE).astype(int)

    if method == "near":
        return flat.take(nearest(slice(None)), axis=1)
    left, top = np.floor(columns - 0.5), np.floor(rows - 0.5)
    across, down = (columns - 0.5 - left).astype(flat.dtype), (rows - 0.5 - top).astype(flat.dtype)
    first = (top * width + left).astype(int)
    corners = [flat.take(first + step, axis=1) for step in (0, 1, width, width + 1)]
    weights = [row * column for row in (1 - down, down) for column in (1 - across, across)]
    # Only the differences are weighted, so that float32 loses nothing of a large value.
    result = corners[0].astype(np.float64)
    result += sum((one - corners[0]) * weight for one, weight in zip(corners[1:], weights[1:]))
    # Beside a gap, the corners that have a value share the weight.
    bands, places = np.divmod(np.flatnonzero(np.isnan(result)), len(first))
    is_beside = ~np.isnan(flat[bands, nearest(places)])
    bands, places = bands[is_beside], places[is_beside]
    around = np.array([one[bands, places] for one in corners], np.float64)
    shares = np.array([one[places] for one in weights], np.float64) * ~np.isnan(around)
    result[bands, places] = np.nansum(around * shares, axis=0) / shares.sum(axis=0)
    return result


# Where there is no gap and the axes agree, each axis can be resampled by itself.


def _lie_within(centres: Array, length: int) -> bool:
    return bool(centres.min() > 2 * _TIE and centres.max() < length - 2 * _TIE)


def _nearest(values: Array, centres: Array, axis: int) -> Array:
    return values.take((centres + _TIE).astype(int), axis)


def _linear(values: Array, centres: Array, axis: int) -> Array:
    before, fraction = np.divmod(np.maximum(centres - 0.5, 0), 1)
    values = values.astype(np.float64, copy=False)
    low = values.take(before.astype(int), axis)
    result = values.take(before.astype(int) + 1, axis, mode="clip")
    result -= low
    result *= fraction if axis == 2 else fraction[:, None]
    result += low
    return result
