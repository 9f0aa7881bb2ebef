"""What a file's metadata says of its bands."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from osgeo import gdal

from ..arrays import Array
from ..parameters.lists import Range

#: Programs write 1e30 or the float32 extremes as fill, variously rounded. No sensor measures them.
HUGE = 1e29

#: The description of a band of flags.
QUALITY_BAND = re.compile(
    r"(?:SCL|QA_PIXEL|pixel_qa|BQA|QA60|QA|Fmask|quality|cloud[ _]?mask)(?![a-z0-9_])", re.I
)

_OTHER_FLAGS = re.compile(
    # MODIS has such as QC_Day, sur_refl_state_500m, SummaryQA and 250m 16 days VI Quality.
    r"(?:.*[ _])?(?:(?:Summary|Detailed)?QA|QC)(?:\d\d|[ _].+)?|MSK_\w+"
    r"|(?:.*[ _])?state_?(?:QA|\d+k?m\w*)"
    r"|.*[ _](?:quality(?:[ _]Band\d)?|reliability)",
    re.I,
)
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_OFFSET_TAGS = ("BOA_ADD_OFFSET", "RADIO_ADD_OFFSET")
_LISTED_OFFSET = re.compile(rf"<(?:{'|'.join(_OFFSET_TAGS)}) [^>]*>({_NUMBER.pattern})<")
# ArcGIS gives any integer raster a table of counts. A quantity has more rows than this.
_MOST_UNNAMED_CLASSES = 32


def readable(text: str | bytes) -> str:
    """GDAL hands over text that is not UTF-8 as bytes, or with surrogates."""
    raw = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
    return raw.decode(errors="replace")


def bands_set_aside(dataset: gdal.Dataset) -> dict[int, str]:
    """The bands that are not to be used unless asked for, each with the reason."""
    bands = range(1, dataset.RasterCount + 1)
    handles = {band: dataset.GetRasterBand(band) for band in bands}
    flags = _numbers(dataset, "bbl", "ENVI")
    if len(flags) != len(bands):  # EnMAP-Box marks each band
        flags = [
            min(_numbers(handle, "bbl") + _numbers(handle, "bbl", "ENVI"), default=1)
            for handle in handles.values()
        ]
    if not all(flags):
        aside = {band: "its header lists as bad" for band in bands if not flags[band - 1]}
    else:
        # A Sentinel-2 product has maps of haze, vapour, cloud and snow among its bands.
        aside = {
            band: "are not reflectance"
            for band, handle in handles.items()
            if handle.GetMetadataItem("BANDNAME") and not _numbers(handle, "WAVELENGTH")
        }
    for band, handle in handles.items():
        description = readable(handle.GetDescription())
        if QUALITY_BAND.match(description) or _OTHER_FLAGS.fullmatch(description):
            aside.setdefault(band, "are quality flags")
    return aside if len(aside) < len(bands) else {}


def valid_range(dataset: gdal.Dataset, band: int, is_counts: Callable[[], bool]) -> Range | None:
    """Of the stored values, as netCDF, HDF and Sentinel-2 products give it."""
    handle = dataset.GetRasterBand(band)
    for owner in (handle, dataset):
        both = _numbers(owner, "valid_range")
        low, high = _numbers(owner, "valid_min"), _numbers(owner, "valid_max")
        if len(both) == 2:
            return min(both), max(both)
        if low or high:
            return min(low, default=-HUGE), max(high, default=HUGE)
    is_product = _numbers(handle, "WAVELENGTH") and _numbers(dataset, "SPECIAL_VALUE_NODATA") == [0]
    return (1, HUGE) if is_product and is_counts() else None


def product_offset(dataset: gdal.Dataset, band: int, is_counts: Callable[[], bool]) -> float:
    """What a product says to add to its stored counts, unless the band's own offset does that."""
    handle = dataset.GetRasterBand(band)
    offsets = [one for tag in _OFFSET_TAGS for one in _numbers(handle, tag)]
    if not offsets and _numbers(handle, "WAVELENGTH"):
        # GDAL 3.6 shows them only in the product's own document. They are the same for all bands.
        document = "".join(map(readable, dataset.GetMetadata_List("xml:SENTINEL2") or ()))
        offsets = [float(one) for one in _LISTED_OFFSET.findall(document)]
    return offsets[0] if offsets and not handle.GetOffset() and is_counts() else 0.0


def holds_classes(handle: gdal.Band) -> bool:
    """Whether it has category names or an attribute table, and not merely a histogram."""
    if any(handle.GetCategoryNames() or ()):
        return True
    table = handle.GetDefaultRAT()
    columns = range(table.GetColumnCount() if table else 0)
    if not columns or any(table.GetUsageOfCol(one) == gdal.GFU_Min for one in columns):
        return False
    has_names = any(table.GetTypeOfCol(one) == gdal.GFT_String for one in columns)
    is_histogram = table.GetLinearBinning()[0]
    return has_names or (not is_histogram and 0 < table.GetRowCount() <= _MOST_UNNAMED_CLASSES)


def _numbers(owner: gdal.Dataset | gdal.Band, tag: str, domain: str = "") -> list[float]:
    text = readable(owner.GetMetadataItem(tag, domain) or "")
    return [float(number) for number in _NUMBER.findall(text)]


def blank(layer: Array, ranges: Sequence[Range], is_unsigned: bool = False) -> list[Range]:
    """Make the values in these ranges NaN, in place. Returns the ranges that were met."""
    if not ranges:
        return []
    # A quick pass or two rule out most ranges.
    lowest = 0.0 if is_unsigned else float(np.fmin.reduce(layer, None))
    highest = float(np.fmax.reduce(layer, None))
    met = []
    for low, high in ranges:
        wide_low, wide_high = _widened(low, high)
        if wide_high >= lowest and wide_low <= highest:
            inside = in_range(layer, low, high)
            if inside.any():
                np.copyto(layer, np.nan, where=inside)
                met.append((low, high))
    return met


def in_range(values: Array, low: float, high: float) -> Array:
    wide_low, wide_high = _widened(low, high)
    with np.errstate(over="ignore"):
        if wide_low == wide_high:
            return values == low
        if low == high:
            return (values == wide_low) | (values == wide_high)
        return (values >= wide_low) & (values <= wide_high)


@lru_cache(maxsize=1024)
def _widened(low: float, high: float) -> Range:
    """A range that was written in decimal, so that it also holds its ends as float32."""
    with np.errstate(over="ignore"):
        return min(low, float(np.float32(low))), max(high, float(np.float32(high)))
