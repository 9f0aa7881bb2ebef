"""One open raster: its bands' stored values, with all that the file declares missing as NaN."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from osgeo import gdal

from ..arrays import Array, lazy
from ..errors import PixelUQError, require, without_secrets
from .errors import attempt
from .given import Raster
from .grid import Grid
from .windows import TILE, Window
from .writer import DOMAIN

_MOST_PIXELS = 10**11
# Programs write 1e30 or the float32 extremes as fill, variously rounded. No sensor measures them.
_HUGE = 1e29


class RasterFile:
    """Bands count from 1, as in GDAL and QGIS. Use from one thread at a time."""

    def __init__(self, raster: Raster) -> None:
        self.raster = raster
        self.label = raster.label
        problem = f"“{self.label}” cannot be opened as a raster."
        self.dataset = attempt(problem, lambda: _open(raster), opening=True)
        try:
            self._require_readable()
            self.grid: Grid = attempt(
                problem, lambda: Grid.of(self.dataset, raster.overrides.crs), opening=True
            )
        except PixelUQError:
            self.close()
            raise

    def close(self) -> None:
        self.dataset = None

    @property
    def count(self) -> int:
        return int(self.dataset.RasterCount)

    def description(self, band: int) -> str:
        return without_secrets(self.dataset.GetRasterBand(band).GetDescription().strip())

    def is_unsigned(self, band: int) -> bool:
        return self._type(band).startswith(("Byte", "UInt"))

    def is_lossy(self) -> bool:
        compression = self.dataset.GetMetadataItem("COMPRESSION", "IMAGE_STRUCTURE") or ""
        return "JPEG" in compression.split()

    def paths(self) -> set[str]:
        """Every file that it reads. A VRT lists its own sources, but not theirs."""
        found: set[str] = set()
        waiting = list(self.dataset.GetFileList() or ())
        while waiting:
            path = os.path.realpath(waiting.pop())
            if path not in found and path.lower().endswith(".vrt") and os.path.isfile(path):
                with suppress(PixelUQError):
                    waiting += RasterFile(Raster(path)).dataset.GetFileList() or ()
            found.add(path)
        return found

    def is_tall(self) -> bool:
        """Whether tall windows decode fewer blocks twice. A VRT hides its sources' blocks."""
        width, height = self.dataset.GetRasterBand(1).GetBlockSize()
        is_virtual = self.dataset.GetDriver().ShortName == "VRT"
        return bool(is_virtual or (height > TILE and width < self.grid.width))

    def require_measurements(self, bands: Sequence[int]) -> None:
        """Refuse bands whose numbers are not amounts of anything."""
        for band in bands:
            require(
                1 <= band <= self.count,
                f"“{self.label}” has no band {band}: its bands are 1 to {self.count}.",
            )
            require(
                not self._type(band).startswith("C"),
                f"“{self.label}” holds complex numbers. Make an amplitude or dB raster first: "
                "Raster ▸ Conversion ▸ Translate, on its “log10 of amplitude” derived subdataset.",
            )
            is_paletted = self._has_colour_palette(band)
            require(
                not (is_paletted and DOMAIN in (self.dataset.GetMetadataDomainList() or ())),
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
                glimpses = self.grid.bounds.glimpses(self.count)
                values = np.concatenate([self.stored([band], one).ravel() for one in glimpses])
                shown = values[values != 0]
                if not len(shown) or np.mean(shown == shown.max()) >= 0.5:
                    found.append(band)
        return tuple(found)

    def stored(self, bands: Sequence[int], window: Window) -> Array:
        """(bands, height, width) float64, exactly as stored."""
        data = self._read(
            self.dataset, window, buf_type=gdal.GDT_Float64, band_list=list(map(int, bands))
        )
        values = np.frombuffer(data).reshape(len(bands), *window.shape).copy()
        for layer, band in zip(values, bands):
            if self._type(band) == "SignedByte":
                layer[layer > 127] -= 256
        return values

    def read(self, bands: Sequence[int], window: Window, alpha: Sequence[int] = ()) -> Array:
        """Stored values, NaN where nodata, masked, transparent or not finite."""
        values = self.stored(bands, window)
        masks: dict[int, Array] = {}
        for layer, band in zip(values, bands):
            handle = self.dataset.GetRasterBand(band)
            if self._type(band).startswith("Float"):
                layer[~(np.abs(layer) < _HUGE)] = np.nan
            nodata = handle.GetNoDataValue()
            if nodata is not None and band not in self.raster.overrides.ignore_nodata:
                layer[in_range(layer, nodata, nodata)] = np.nan
            for target, low, high in self.raster.overrides.nodata_ranges:
                if target == band:
                    layer[in_range(self.true_values(band, layer), low, high)] = np.nan
            flags = handle.GetMaskFlags()
            if not flags & (gdal.GMF_ALL_VALID | gdal.GMF_ALPHA) and flags != gdal.GMF_NODATA:
                key = 0 if flags & gdal.GMF_PER_DATASET else band
                if key not in masks:
                    mask = self._read(handle.GetMaskBand(), window, buf_type=gdal.GDT_Byte)
                    masks[key] = np.frombuffer(mask, np.uint8).reshape(window.shape) == 0
                layer[masks[key]] = np.nan
        if alpha:
            values[:, (self.stored(alpha, window) == 0).any(axis=0)] = np.nan
        return values

    def true_values(self, band: int, stored: Array) -> Array:
        handle = self.dataset.GetRasterBand(band)
        scale, offset = handle.GetScale() or 1.0, handle.GetOffset() or 0.0
        return stored if (scale, offset) == (1, 0) else stored * scale + offset

    def release_cache(self) -> None:
        self.dataset.FlushCache()

    def _read(self, owner: gdal.Dataset | gdal.Band, window: Window, **options: object) -> bytes:
        causes = "it may be truncated or damaged, or lack a tile"
        problem = f"“{self.label}” cannot be read to its end: {causes}."
        data: bytes = attempt(problem, lambda: owner.ReadRaster(*map(int, window), **options))
        require(data is not None, problem)
        return data

    def _type(self, band: int) -> str:
        handle = self.dataset.GetRasterBand(band)
        name = str(gdal.GetDataTypeName(handle.DataType))
        # Before GDAL 3.7, Int8 is Byte with a tag.
        tags = handle.GetMetadata("IMAGE_STRUCTURE") or {}
        return "SignedByte" if name == "Byte" and tags.get("PIXELTYPE") == "SIGNEDBYTE" else name

    def _has_colour_palette(self, band: int) -> bool:
        """A grey ramp, which BMP and some scanners attach to plain grey images, is no palette."""
        table = self.dataset.GetRasterBand(band).GetColorTable()
        entries = range(table.GetCount() if table else 0)
        return any(table.GetColorEntry(entry)[:3] != (entry,) * 3 for entry in entries)

    def _require_readable(self) -> None:
        dataset = self.dataset
        if not dataset.RasterCount:
            names = [name.rsplit(":", 1)[-1] for name, _ in dataset.GetSubDatasets()]
            listed = without_secrets(", ".join(names[:20])) or "none that GDAL can read"
            raise PixelUQError(
                f"“{self.label}” is a container of rasters ({listed}). "
                "Add the one that you want as a layer, and choose that."
            )
        require(
            dataset.RasterXSize * dataset.RasterYSize <= _MOST_PIXELS,
            f"“{self.label}” has more than {_MOST_PIXELS:,} pixels. Clip it first.",
        )
        if dataset.GetDriver().ShortName == "ENVI" and os.path.isfile(self.raster.path):
            # GDAL reads the missing end of an ENVI file as zeros.
            header = dataset.GetMetadata("ENVI")
            bits = gdal.GetDataTypeSize(dataset.GetRasterBand(1).DataType)
            size = dataset.RasterXSize * dataset.RasterYSize * dataset.RasterCount * bits // 8
            require(
                header.get("file_compression", "0") != "0"
                or os.path.getsize(self.raster.path) >= size + int(header.get("header_offset", 0)),
                f"“{self.label}” is truncated: it is shorter than its header says.",
            )


def _open(raster: Raster) -> gdal.Dataset | None:
    flags = gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR
    return gdal.OpenEx(raster.path, flags, open_options=list(raster.options))


def in_range(values: Array, low: float, high: float) -> Array:
    """Whether values lie in a range that was written in decimal but may be stored as float32."""
    with np.errstate(over="ignore"):
        rounded_low, rounded_high = float(np.float32(low)), float(np.float32(high))
    if low == high:
        return values == low if rounded_low == low else (values == low) | (values == rounded_low)
    return (values >= min(low, rounded_low)) & (values <= max(high, rounded_high))
