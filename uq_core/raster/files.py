"""One open raster: its bands' stored values, with all that the file declares missing as NaN."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from osgeo import gdal

from ..arrays import Array, lazy
from ..errors import PixelUQError, require, without_secrets
from ..parameters.lists import Range
from .decoded import Spool
from .errors import attempt, readable
from .grid import Grid
from .opening import open_dataset
from .spec import Raster
from .windows import TILE, Window, miniature

#: Programs write 1e30 or the float32 extremes as fill, variously rounded. No sensor measures them.
HUGE = 1e29

# How much of GDAL's shared cache a run may fill.
_CACHE_BYTES = 16 * 2**20
# Any other type is read as Float64.
_READ_AS = {"Byte": "u1", "Int8": "i1", "UInt16": "u2", "Int16": "i2", "Float32": "f4"}
# Sentinel-2's counts begin at 1000, but for noise. At 10 m, its tiles have this side.
_DARKEST_COUNT, _JPEG_2000_TILE = 800, 1024
_REMOTE = re.compile(r"/vsi(?:curl|s3|gs|az|adls|oss|swift|webhdfs|hdfs)|\b(?:https?|ftp)://")


class Band(NamedTuple):
    """What reading a band needs, asked of GDAL once."""

    type: str
    dtype: np.dtype[Any]
    nodata: list[Range]
    #: The band whose mask it has, or 0.
    masked_by: int
    scale: float
    offset: float


class RasterFile:
    """Bands count from 1, as in GDAL and QGIS. Use from one thread at a time."""

    def __init__(self, raster: Raster, spool: Spool | None = None) -> None:
        """With a spool, what is slow to decode is decoded only once."""
        self.raster, self.label, self._spool = raster, raster.label, spool
        self.dataset = open_dataset(raster)
        self.count = int(self.dataset.RasterCount)
        self.is_virtual = self.dataset.GetDriver().ShortName == "VRT"
        self._bands: dict[int, Band] = {}
        problem = f"“{self.label}” cannot be opened as a raster."
        try:
            self.grid: Grid = attempt(
                problem, lambda: Grid.of(self.dataset, raster.overrides.crs), opening=True
            )
        except PixelUQError:
            self.close()
            raise
        #: The part that is looked at to judge the whole.
        self.focus = self.grid.bounds

    def close(self) -> None:
        self.dataset = None

    def description(self, band: int) -> str:
        return without_secrets(readable(self.dataset.GetRasterBand(band).GetDescription()).strip())

    def paths(self) -> list[str]:
        """The files that GDAL lists for it. Of a VRT, those are its sources but not theirs."""
        return [os.fsdecode(path) for path in self.dataset.GetFileList() or ()]

    def is_lossy(self) -> bool:
        compression = self.dataset.GetMetadataItem("COMPRESSION", "IMAGE_STRUCTURE") or ""
        return "JPEG" in compression.split()

    def is_remote(self) -> bool:
        return any(map(_REMOTE.search, [self.raster.path, *self.paths()]))

    def is_tall(self) -> bool:
        """Whether tall windows decode fewer blocks twice. A VRT hides its sources' blocks."""
        width, height = self.dataset.GetRasterBand(1).GetBlockSize()
        return bool(self.is_virtual or (height > TILE and width < self.grid.width))

    def require_bands(self, bands: Sequence[int]) -> None:
        for band in bands:
            require(
                1 <= band <= self.count,
                f"“{self.label}” has no band {band}: its bands are 1 to {self.count}.",
            )

    @lazy
    def alpha_bands(self) -> tuple[int, ...]:
        """Bands that really are transparency. GDAL tags any fourth Byte band, infrared too."""
        found = []
        for band in range(2, self.count + 1):
            if self.dataset.GetRasterBand(band).GetColorInterpretation() == gdal.GCI_AlphaBand:
                shown = self.positive_sample(band)
                if not len(shown) or np.mean(shown == shown.max()) >= 0.5:
                    found.append(band)
        return tuple(found)

    @lazy
    def keeps_counts(self) -> bool:
        """Whether a product's copy holds its counts still. One that was rescaled keeps the tags."""
        if self.band(1).type == "UInt16":
            return True
        values = self.positive_sample(1)
        return bool(len(values) and np.quantile(values, 0.02) > _DARKEST_COUNT)

    def positive_sample(self, band: int) -> Array:
        """Some of its stored values that are above 0."""
        values = miniature(lambda window: self.stored([band], window), self.focus, self.count)
        return values[values > 0]

    def dtype(self, bands: Sequence[int]) -> np.dtype[Any]:
        """float32 if that holds their values, else float64."""
        return np.result_type("f4", *{self.band(band).dtype for band in bands})

    def stored(self, bands: Sequence[int], window: Window, out: Array | None = None) -> Array:
        """(bands, height, width) exactly as stored."""
        out = np.empty((len(bands), *window.shape), self.dtype(bands)) if out is None else out
        if not (self._spool and self._slow_blocks):
            out[:] = self._decode(bands, window)
            return out
        for block in self.grid.bounds.tiles_under(window, *self._slow_blocks):
            part = window.within(block)
            rows, columns = part.slices_in(block)
            for layer, found in zip(out, self._spool.read(self._decode, bands, block, rows)):
                layer[part.slices_in(window)] = found[:, columns]
        return out

    @lazy
    def _slow_blocks(self) -> tuple[int, ...]:
        """The width and height of its JPEG 2000 blocks, also behind a VRT; else empty."""
        if not any(path.lower().endswith(".jp2") for path in self.paths()):
            return ()
        block = self.dataset.GetRasterBand(1).GetBlockSize()
        return tuple(block) if min(block) >= TILE else (_JPEG_2000_TILE,) * 2

    def _decode(self, bands: Sequence[int], window: Window) -> Array:
        """Reads bands in their own type, if they share one: numpy converts faster than GDAL."""
        name, dtype, *_ = self.band(bands[0])
        if name not in _READ_AS or any(self.band(band).type != name for band in bands[1:]):
            name, dtype = "Float64", np.dtype(float)
        data = self._read(self.dataset, window, name, band_list=[*map(int, bands)])
        return np.frombuffer(data, dtype).reshape(-1, *window.shape)

    def read(
        self,
        bands: Sequence[int],
        window: Window,
        alpha: Sequence[int] = (),
        out: Array | None = None,
    ) -> Array:
        """Stored values, NaN where nodata, masked, transparent or not finite."""
        values = self.stored(bands, window, out)
        masks: dict[int, Array] = {}
        for layer, number in zip(values, bands):
            band = self.band(number)
            blank(layer, band.nodata, band.dtype)
            for target, low, high in self.raster.overrides.nodata_ranges:
                if target == number:
                    layer[in_range(self.true_values(number, layer), low, high)] = np.nan
            if owner := band.masked_by:
                if owner not in masks:
                    mask_band = self.dataset.GetRasterBand(owner).GetMaskBand()
                    mask = self._read(mask_band, window, "Byte")
                    masks[owner] = np.frombuffer(mask, np.uint8).reshape(window.shape) == 0
                np.copyto(layer, np.nan, where=masks[owner])
        if alpha and (hidden := (self.stored(alpha, window) == 0).any(axis=0)).any():
            np.copyto(values, np.nan, where=hidden)
        return values

    def image(self, band: int, window: Window) -> Array:
        """(height, width) one band's stored values, as `read` gives them."""
        return self.read([band], window, self.alpha_bands)[0]

    def overview(self, band: int, side: int) -> Array:
        """The whole band by nearest neighbour, at most this wide and high."""
        height, width = (min(side, one) for one in self.grid.bounds.shape)
        handle, size = self.dataset.GetRasterBand(band), {"buf_xsize": width, "buf_ysize": height}
        data = self._read(handle, self.grid.bounds, "Float64", **size)
        return np.frombuffer(data).reshape(height, width)

    def is_scaled(self, band: int) -> bool:
        return (self.band(band).scale, self.band(band).offset) != (1, 0)

    def true_values(self, band: int, stored: Array) -> Array:
        if not self.is_scaled(band):
            return stored
        return np.asarray(stored, np.float64) * self.band(band).scale + self.band(band).offset

    def _read(self, owner: gdal.Dataset | gdal.Band, window: Window, kind: str, **more: Any) -> Any:
        causes = "it may be truncated or damaged, or lack a tile"
        problem = f"“{self.label}” cannot be read to its end: {causes}."
        more["buf_type"] = gdal.GetDataTypeByName(kind)
        data = attempt(problem, lambda: owner.ReadRaster(*map(int, window), **more))
        require(data is not None, problem)
        return data

    def band(self, number: int) -> Band:
        if number not in self._bands:
            handle = self.dataset.GetRasterBand(int(number))
            name = str(gdal.GetDataTypeName(handle.DataType))
            # Before GDAL 3.7, Int8 is Byte with a tag.
            tags = handle.GetMetadata("IMAGE_STRUCTURE") or {}
            is_signed = name == "Byte" and tags.get("PIXELTYPE") == "SIGNEDBYTE"
            dtype = np.dtype("i1" if is_signed else _READ_AS.get(name, "f8"))
            nodata = [(-np.inf, -HUGE), (HUGE, np.inf)] if name.startswith("Float") else []
            value = handle.GetNoDataValue()
            if value is not None and number not in self.raster.overrides.ignore_nodata:
                nodata += [(value, value)] if abs(value) < HUGE else []
            flags, masked_by = handle.GetMaskFlags(), 0
            if not flags & (gdal.GMF_ALL_VALID | gdal.GMF_ALPHA) and flags != gdal.GMF_NODATA:
                masked_by = 1 if flags & gdal.GMF_PER_DATASET else int(number)
            scale, offset = handle.GetScale() or 1.0, handle.GetOffset() or 0.0
            self._bands[number] = Band(name, dtype, nodata, masked_by, scale, offset)
        return self._bands[number]


class CacheLimit:
    """Bounds some files' share of GDAL's cache, whose own limit is global and 5% of memory.

    Their blocks are dropped between rows of windows, which share the strips of a striped
    file, and within a row once it takes much more than its first window did.
    """

    def __init__(self, files: Collection[RasterFile]) -> None:
        self._files, self._row, self._limit = files, 0, 0
        self._base = self._when_opened = gdal.GetCacheUsed()

    @contextmanager
    def reading(self, window: Window) -> Iterator[None]:
        if window.row != self._row and gdal.GetCacheUsed() > self._base + _CACHE_BYTES:
            self.release()
        self._row, before = window.row, gdal.GetCacheUsed()
        yield
        used = gdal.GetCacheUsed()
        self._limit = self._limit or used + max(_CACHE_BYTES, (used - before) // 2)
        if used > max(self._limit, before):
            self.release()

    def release(self) -> None:
        for file in self._files:
            file.dataset.FlushCache()
        if gdal.GetCacheUsed() > self._when_opened + _CACHE_BYTES:
            # A VRT passes a flush on to only some of its sources' bands. Closing it drops them all.
            for file in (one for one in self._files if one.is_virtual):
                file.close()
                file.dataset = open_dataset(file.raster)
            self._when_opened = gdal.GetCacheUsed()
        self._limit, self._base = 0, gdal.GetCacheUsed()


def blank(layer: Array, ranges: Sequence[Range], stored_as: DTypeLike = float) -> list[Range]:
    """Make the values in these ranges NaN, in place. Returns the ranges that were met."""
    if not ranges:
        return []
    # A quick pass or two rule out most ranges.
    lowest = 0.0 if np.dtype(stored_as).kind == "u" else float(np.fmin.reduce(layer, None))
    highest = float(np.fmax.reduce(layer, None))
    met = []
    for low, high in ranges:
        may_meet = high + 1e-6 * abs(high) >= lowest and low - 1e-6 * abs(low) <= highest
        if may_meet and (inside := in_range(layer, low, high)).any():
            np.copyto(layer, np.nan, where=inside)
            met.append((low, high))
    return met


def in_range(values: Array, low: float, high: float) -> Array:
    """The range was written in decimal, so it also holds its ends as float32."""
    with np.errstate(over="ignore"):
        low, high = min(low, float(np.float32(low))), max(high, float(np.float32(high)))
        return values == low if low == high else (values >= low) & (values <= high)
