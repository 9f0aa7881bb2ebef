"""Writes a tiled, compressed GeoTIFF window by window."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from osgeo import gdal

from ..arrays import Array
from ..errors import require
from ..runtime.staging import writing
from .errors import attempt
from .grid import Grid
from .spec import Encoding
from .windows import TILE, Window

#: The metadata domain of the model and the locator. In the default one they would slow QGIS.
DOMAIN = "PIXELUQ"

#: Where GDAL keeps the names of a GeoTIFF's classes.
NAMES_SIDECAR = ".aux.xml"

_TYPES = {"uint8": "Byte", "uint16": "UInt16", "int32": "Int32", "float32": "Float32"}
_OVERVIEWS_FROM = 2048
# The overview at half size is a fifth of the writing, and spares a screen only a moment.
_HALF_SIZE_UP_TO = 8192
# An overview's row of tiles waits in memory until it is whole, so they are the smallest there are.
_OVERVIEW_TILE_OPTION, _OVERVIEW_TILE = "GDAL_TIFF_OVR_BLOCKSIZE", "64"
# Older bindings could set it only for all of QGIS, and so keep the larger tiles.
_set_for_this_thread = getattr(gdal, "SetThreadLocalConfigOption", lambda _name, _value: None)

# GDAL before 3.4.2 puts metadata of over 32,000 bytes in an .aux.xml, but reads any length from its
# TIFF tag. So there we write that tag ourselves.
_IS_LIMITED = int(gdal.VersionInfo()) < 3_04_02_00
_GDAL_METADATA_TAG = 42112
_END = b"</GDALMetadata>"
_BIGTIFF = 43


def category_names(codes: Sequence[int], names: Sequence[str]) -> str:
    """The text of a NAMES_SIDECAR, for small codes from 0 up."""
    known = dict(zip(codes, names))
    # XML cannot hold control characters, even escaped.
    texts = (re.sub("[\x00-\x1f]", " ", known.get(code, "")) for code in range(max(codes) + 1))
    entries = "".join(f"<Category>{escape(text, False)}</Category>" for text in texts)
    band = f'<PAMRasterBand band="1"><CategoryNames>{entries}</CategoryNames></PAMRasterBand>'
    return f"<PAMDataset>{band}</PAMDataset>\n"


class RasterWriter:
    """Takes whole tiles, row by row. Call `finish` at the end, and `close` in any case."""

    def __init__(
        self, path: Path, label: str, grid: Grid, bands: Sequence[str], encoding: Encoding
    ) -> None:
        self._path, self._grid = path, grid
        self._problem = f"“{label}” cannot be written. Check that the disk has room."
        self._dataset: gdal.Dataset = None
        self._dtype = encoding.dtype
        longest = max(grid.width, grid.height)
        levels = range(2 if longest > _HALF_SIZE_UP_TO else 1, 9)
        self._factors = [
            2**level for level in levels if longest > max(_OVERVIEWS_FROM, TILE * 2**level)
        ]
        attempt(self._problem, lambda: self._create(bands, encoding), opening=True)

    def close(self) -> None:
        gdal.PushErrorHandler("CPLQuietErrorHandler")
        self._dataset = None
        gdal.PopErrorHandler()

    def write(self, window: Window, image: Array) -> None:
        """(bands, height, width) or (height, width)."""
        image = image.astype(self._dtype, copy=False).reshape(-1, *window.shape)
        attempt(self._problem, lambda: self._write(window, image))

    def finish(self, metadata: Mapping[str, str] | None = None) -> None:
        def flush() -> None:
            self._dataset.FlushCache()
            self._dataset = None

        attempt(self._problem, flush)
        store_metadata(self._path, metadata or {}, self._problem)

    def _create(self, bands: Sequence[str], encoding: Encoding) -> gdal.Dataset:
        options = ["TILED=YES", "COMPRESS=DEFLATE", "ZLEVEL=1", "BIGTIFF=IF_SAFER"]
        options += ["INTERLEAVE=BAND", "PREDICTOR=3" if self._dtype == "float32" else "PREDICTOR=1"]
        options += ["PHOTOMETRIC=RGB", "ALPHA=YES"] if encoding.is_picture else []
        size = self._grid.width, self._grid.height, len(bands)
        kind = gdal.GetDataTypeByName(_TYPES[self._dtype])
        dataset = gdal.GetDriverByName("GTiff").Create(str(self._path), *size, kind, options)
        if dataset is None:
            return None
        self._grid.stamp(dataset)
        for number, description in enumerate(bands, 1):
            band = dataset.GetRasterBand(number)
            band.SetDescription(description)
            if not encoding.is_picture:
                band.SetNoDataValue(encoding.nodata)
        if encoding.colours and self._dtype == "uint8":
            table = gdal.ColorTable()
            for code, colour in encoding.colours.items():
                table.SetColorEntry(code, colour)
            dataset.GetRasterBand(1).SetColorTable(table)
        if self._factors:
            _set_for_this_thread(_OVERVIEW_TILE_OPTION, _OVERVIEW_TILE)
            try:
                # Left empty, and filled as windows arrive: GDAL would read the whole file back.
                dataset.BuildOverviews("NONE", self._factors)
            finally:
                _set_for_this_thread(_OVERVIEW_TILE_OPTION, None)
        self._dataset = dataset
        return dataset

    def _write(self, window: Window, image: Array) -> None:
        right, bottom = window.column + window.width, window.row + window.height
        for number, layer in enumerate(image, 1):
            band = self._dataset.GetRasterBand(number)
            band.WriteRaster(*window, layer.tobytes())
            band.FlushCache()
            for level, factor in enumerate(self._factors):
                overview, thinned = band.GetOverview(level), layer[::factor, ::factor]
                corner = window.column // factor, window.row // factor
                overview.WriteRaster(*corner, *thinned.shape[::-1], thinned.tobytes())
                # Only whole tiles, as a compressed tile written twice takes room twice.
                if right == self._grid.width and not bottom % (factor * overview.GetBlockSize()[1]):
                    overview.FlushCache()


def store_metadata(path: Path, items: Mapping[str, str], problem: str) -> None:
    """Add items to the DOMAIN of a GeoTIFF that is closed."""

    def update() -> bool:
        if dataset := gdal.Open(str(path), gdal.GA_Update):
            whole = {**dataset.GetMetadata(DOMAIN), **items}
            # Stand-ins make GDAL create the tag.
            dataset.SetMetadata(dict.fromkeys(whole, "-") if _IS_LIMITED else whole, DOMAIN)
            dataset = None
            if _IS_LIMITED and whole:
                _append_to_tag(path, whole)
        # Errors while closing do not always surface, so prove that the file reads back.
        written = gdal.Open(str(path))
        return bool(written) and items.items() <= written.GetMetadata(DOMAIN).items()

    require(attempt(problem, update), problem)


def _append_to_tag(path: Path, items: Mapping[str, str]) -> None:
    """Append the whole text to the file, and point the tag at that."""
    # GDAL escapes a value twice, and takes the last item of each name.
    added = "".join(
        f'<Item name="{name}" domain="{DOMAIN}">{escape(escape(value, False), False)}</Item>'
        for name, value in items.items()
    )
    with writing(path), open(path, "r+b") as file:
        order = "<" if file.read(2) == b"II" else ">"

        def read(layout: str) -> tuple[int, ...]:
            return struct.unpack(order + layout, file.read(struct.calcsize(order + layout)))

        is_big = read("H") == (_BIGTIFF,)
        first_directory, entry_count, span = ("4xQ", "Q", "QQ") if is_big else ("I", "H", "II")
        file.seek(*read(first_directory))
        for _ in range(*read(entry_count)):
            tag, _kind = read("HH")
            entry = file.tell()
            length, start = read(span)
            if tag == _GDAL_METADATA_TAG:
                file.seek(start)
                text = file.read(length).replace(_END, added.encode() + _END)
                # TIFF wants a value to begin on an even byte.
                file.write(b"\0" * (file.seek(0, os.SEEK_END) % 2))
                start = file.tell()
                file.write(text)
                file.seek(entry)
                file.write(struct.pack(order + span, len(text), start))
                return
