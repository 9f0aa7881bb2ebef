"""One open raster: its bands' stored values, with all that the file declares missing as NaN."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from osgeo import gdal

from ..arrays import Array, lazy
from ..errors import PixelUQError, require, without_secrets
from ..parameters.lists import Range
from .declared import HUGE, blank, holds_classes, in_range, readable
from .decoded import DecodedBlocks, Spool
from .errors import attempt
from .grid import Grid
from .opening import open_dataset, require_one_page
from .spec import Raster
from .windows import TILE, Window, miniature
from .writer import DOMAIN

#: How much of GDAL's shared cache a run may fill.
CACHE_BYTES = 16 * 2**20

_EXACT_IN_FLOAT32 = ("Byte", "SignedByte", "Int8", "UInt16", "Int16", "Float16", "Float32")
# Sentinel-2's counts begin at 1000, but for noise.
_DARKEST_COUNT = 800
_WHOLE_NUMBERS = {"Byte": "u1", "UInt16": "u2", "Int16": "i2"}
# Sentinel-2's, at 10 m.
_JPEG_2000_TILE = 1024
_REMOTE = re.compile(r"/vsi(?:curl|s3|gs|az|adls|oss|swift|webhdfs|hdfs)|\b(?:https?|ftp)://")


class _Band(NamedTuple):
    """What reading a band needs, asked of GDAL once."""

    type: str
    nodata: list[Range]
    #: The band whose mask it has, or 0.
    masked_by: int
    scale: float
    offset: float


class RasterFile:
    """Bands count from 1, as in GDAL and QGIS. Use from one thread at a time."""

    def __init__(self, raster: Raster, spool: Spool | None = None) -> None:
        """With a spool, what is slow to decode is decoded only once."""
        self.raster, self._spool = raster, spool
        self.label = raster.label
        self.dataset = open_dataset(raster)
        self._bands: dict[int, _Band] = {}
        try:
            self.grid: Grid = attempt(
                f"“{self.label}” cannot be opened as a raster.",
                lambda: Grid.of(self.dataset, raster.overrides.crs),
                opening=True,
            )
        except PixelUQError:
            self.close()
            raise
        #: The part that is looked at to judge the whole.
        self.focus = self.grid.bounds

    def close(self) -> None:
        self.dataset = None

    @property
    def count(self) -> int:
        return int(self.dataset.RasterCount)

    def description(self, band: int) -> str:
        return without_secrets(readable(self.dataset.GetRasterBand(band).GetDescription()).strip())

    def is_unsigned(self, band: int) -> bool:
        return self._band(band).type.startswith(("Byte", "UInt"))

    def bits(self, band: int) -> int:
        return int(gdal.GetDataTypeSize(self.dataset.GetRasterBand(band).DataType))

    def is_lossy(self) -> bool:
        compression = self.dataset.GetMetadataItem("COMPRESSION", "IMAGE_STRUCTURE") or ""
        return "JPEG" in compression.split()

    def is_remote(self) -> bool:
        is_virtual = self.dataset.GetDriver().ShortName == "VRT"
        return any(map(_REMOTE.search, [self.raster.path, *(self.paths() if is_virtual else ())]))

    def paths(self) -> list[str]:
        """The files that GDAL lists for it. Of a VRT, those are its sources but not theirs."""
        return [os.fsdecode(path) for path in self.dataset.GetFileList() or ()]

    def is_tall(self) -> bool:
        """Whether tall windows decode fewer blocks twice. A VRT hides its sources' blocks."""
        width, height = self.dataset.GetRasterBand(1).GetBlockSize()
        is_virtual = self.dataset.GetDriver().ShortName == "VRT"
        return bool(is_virtual or (height > TILE and width < self.grid.width))

    def require_bands(self, bands: Sequence[int]) -> None:
        for band in bands:
            require(
                1 <= band <= self.count,
                f"“{self.label}” has no band {band}: its bands are 1 to {self.count}.",
            )

    def require_image(self, bands: Sequence[int]) -> None:
        """Refuse bands that are no measurements. An earlier result's sources are not checked."""
        self.require_bands(bands)
        require_one_page(self.raster, self.dataset)
        for band in () if self._is_result() else bands:
            what = f"Band {band} of “{self.label}”" if self.count > 1 else f"“{self.label}”"
            require(
                not holds_classes(self.dataset.GetRasterBand(band)),
                f"{what} is a class raster: it has category names or an attribute table, so its "
                "numbers are codes, not amounts. Leave it out, or make a band of 0 and 1 for each "
                "class that matters with Raster ▸ Raster Calculator.",
            )
        for band in bands:
            require(
                not self._band(band).type.startswith("C"),
                f"“{self.label}” holds complex numbers. Make an amplitude or dB raster first: "
                "Raster ▸ Conversion ▸ Translate, on its “log10 of amplitude” derived subdataset.",
            )
            is_paletted = self._has_colour_palette(band)
            require(
                not (is_paletted and self._is_result()),
                f"“{self.label}” is a category map, not an image. Choose the image itself.",
            )
            require(
                not is_paletted,
                f"“{self.label}” is paletted: its values are colour numbers, not measurements. "
                "Convert it first with Raster ▸ Conversion ▸ PCT to RGB.",
            )

    @lazy
    def alpha_bands(self) -> tuple[int, ...]:
        """Bands that really are transparency. GDAL tags any fourth Byte band, infrared too."""
        found = []
        for band in range(2, self.count + 1):
            if self.dataset.GetRasterBand(band).GetColorInterpretation() == gdal.GCI_AlphaBand:
                values = self.stored_miniature(band)
                shown = values[values != 0]
                if not len(shown) or np.mean(shown == shown.max()) >= 0.5:
                    found.append(band)
        return tuple(found)

    def keeps_counts(self) -> bool:
        """Whether a product's copy holds its counts still. One that was rescaled keeps the tags."""
        return self._band(1).type == "UInt16" or self._darkest > _DARKEST_COUNT

    @lazy
    def _darkest(self) -> float:
        values = self.stored_miniature(1)
        return float(np.quantile(values[values > 0], 0.02)) if (values > 0).any() else 0.0

    def stored_miniature(self, band: int) -> Array:
        return miniature(lambda window: self.stored([band], window), self.focus, self.count)[0]

    def dtype(self, bands: Sequence[int]) -> type:
        """float32 if that holds their values, else float64."""
        is_small = all(self._band(band).type in _EXACT_IN_FLOAT32 for band in bands)
        return np.float32 if is_small else np.float64

    def stored(self, bands: Sequence[int], window: Window, out: Array | None = None) -> Array:
        """(bands, height, width) exactly as stored. `out` must be contiguous, and of `dtype`."""
        if self._decoded is None:
            return self._decode(bands, window, out)
        values = self._decoded.read(self._decode, bands, window)
        return values if out is None else np.positive(values, out=out)

    @lazy
    def _decoded(self) -> DecodedBlocks | None:
        """For JPEG 2000, also behind a VRT or a Sentinel-2 product. GDAL uses all cores on it."""
        if not self._spool or not any(path.lower().endswith(".jp2") for path in self.paths()):
            return None
        types = [_WHOLE_NUMBERS.get(self._band(band + 1).type) for band in range(self.count)]
        if None in types:
            return None
        block = self.dataset.GetRasterBand(1).GetBlockSize()
        # A VRT hides its sources' blocks.
        width, height = block if min(block) >= TILE else (_JPEG_2000_TILE,) * 2
        return DecodedBlocks(self._spool, self.grid.bounds, (width, height), np.result_type(*types))

    def _decode(self, bands: Sequence[int], window: Window, out: Array | None = None) -> Array:
        values = np.empty((len(bands), *window.shape), self.dtype(bands)) if out is None else out
        kind = gdal.GDT_Float32 if values.dtype == np.float32 else gdal.GDT_Float64
        memory = values.reshape(-1).view(np.uint8).data
        self._read(
            self.dataset, window, buf_type=kind, band_list=[*map(int, bands)], buf_obj=memory
        )
        for layer, band in zip(values, bands):
            if self._band(band).type == "SignedByte":
                layer[layer > 127] -= 256
        return values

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
            band = self._band(number)
            blank(layer, band.nodata, self.is_unsigned(number))
            for target, low, high in self.raster.overrides.nodata_ranges:
                if target == number:
                    layer[in_range(self.true_values(number, layer), low, high)] = np.nan
            if owner := band.masked_by:
                if owner not in masks:
                    mask_band = self.dataset.GetRasterBand(owner).GetMaskBand()
                    mask = self._read(mask_band, window, buf_type=gdal.GDT_Byte)
                    masks[owner] = np.frombuffer(mask, np.uint8).reshape(window.shape) == 0
                np.copyto(layer, np.nan, where=masks[owner])
        if alpha and (hidden := (self.stored(alpha, window) == 0).any(axis=0)).any():
            np.copyto(values, np.nan, where=hidden)
        return values

    def is_scaled(self, band: int) -> bool:
        return (self._band(band).scale, self._band(band).offset) != (1, 0)

    def true_values(self, band: int, stored: Array) -> Array:
        if not self.is_scaled(band):
            return stored
        return np.asarray(stored, np.float64) * self._band(band).scale + self._band(band).offset

    def release_cache(self) -> None:
        self.dataset.FlushCache()

    def _read(self, owner: gdal.Dataset | gdal.Band, window: Window, **options: object) -> bytes:
        causes = "it may be truncated or damaged, or lack a tile"
        problem = f"“{self.label}” cannot be read to its end: {causes}."
        data: bytes = attempt(problem, lambda: owner.ReadRaster(*map(int, window), **options))
        require(data is not None, problem)
        return data

    def _band(self, number: int) -> _Band:
        if number not in self._bands:
            handle = self.dataset.GetRasterBand(int(number))
            name = str(gdal.GetDataTypeName(handle.DataType))
            # Before GDAL 3.7, Int8 is Byte with a tag.
            tags = handle.GetMetadata("IMAGE_STRUCTURE") or {}
            if name == "Byte" and tags.get("PIXELTYPE") == "SIGNEDBYTE":
                name = "SignedByte"
            nodata = [(-np.inf, -HUGE), (HUGE, np.inf)] if name.startswith("Float") else []
            value = handle.GetNoDataValue()
            if value is not None and number not in self.raster.overrides.ignore_nodata:
                nodata += [(value, value)] if abs(value) < HUGE else []
            flags, masked_by = handle.GetMaskFlags(), 0
            if not flags & (gdal.GMF_ALL_VALID | gdal.GMF_ALPHA) and flags != gdal.GMF_NODATA:
                masked_by = 1 if flags & gdal.GMF_PER_DATASET else int(number)
            scale, offset = handle.GetScale() or 1.0, handle.GetOffset() or 0.0
            self._bands[number] = _Band(name, nodata, masked_by, scale, offset)
        return self._bands[number]

    def _is_result(self) -> bool:
        return DOMAIN in (self.dataset.GetMetadataDomainList() or ())

    def _has_colour_palette(self, band: int) -> bool:
        """A grey ramp, which BMP and some scanners attach to plain grey images, is no palette."""
        table = self.dataset.GetRasterBand(band).GetColorTable()
        entries = range(table.GetCount() if table else 0)
        return any(table.GetColorEntry(entry)[:3] != (entry,) * 3 for entry in entries)
