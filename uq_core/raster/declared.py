"""What a file's metadata says of its bands."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from osgeo import gdal

from ..errors import PixelUQError, require
from ..parameters.lists import Range
from .errors import readable
from .files import HUGE, RasterFile
from .opening import container_problem
from .writer import DOMAIN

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


def valid_range(file: RasterFile, band: int) -> Range | None:
    """The valid range of a band's stored values, as netCDF, HDF and Sentinel-2 declare it."""
    dataset, handle = file.dataset, file.dataset.GetRasterBand(band)
    for owner in (handle, dataset):
        both = _numbers(owner, "valid_range")
        low, high = _numbers(owner, "valid_min"), _numbers(owner, "valid_max")
        if len(both) == 2:
            return min(both), max(both)
        if low or high:
            return min(low, default=-HUGE), max(high, default=HUGE)
    is_product = _numbers(handle, "WAVELENGTH") and _numbers(dataset, "SPECIAL_VALUE_NODATA") == [0]
    return (1, HUGE) if is_product and file.keeps_counts else None


def product_offset(file: RasterFile, band: int) -> float:
    """What a product says to add to its stored counts, unless the band's own offset does that."""
    handle = file.dataset.GetRasterBand(band)
    offsets = [one for tag in _OFFSET_TAGS for one in _numbers(handle, tag)]
    if not offsets and _numbers(handle, "WAVELENGTH"):
        # GDAL 3.6 shows them only in the product's own document. They are the same for all bands.
        document = "".join(map(readable, file.dataset.GetMetadata_List("xml:SENTINEL2") or ()))
        offsets = [float(one) for one in _LISTED_OFFSET.findall(document)]
    return offsets[0] if offsets and not handle.GetOffset() and file.keeps_counts else 0.0


def colour_table(handle: gdal.Band) -> list[tuple[int, ...]]:
    """Each code's red, green, blue and opacity. A grey ramp, as BMP has, is no palette."""
    table = handle.GetColorTable()
    colours = [table.GetColorEntry(code) for code in range(table.GetCount() if table else 0)]
    return colours if any(one[:3] != (code,) * 3 for code, one in enumerate(colours)) else []


def require_image(file: RasterFile, bands: Sequence[int]) -> None:
    """Refuse bands that are no measurements. An earlier result's sources are not checked."""
    file.require_bands(bands)
    dataset, label = file.dataset, file.label
    # GDAL opens the first page of a TIFF that has several, and would leave out the others.
    if dataset.GetDriver().ShortName == "GTiff" and os.path.isfile(file.raster.path):
        size = f"({dataset.RasterXSize}P x {dataset.RasterYSize}L"
        pages = [text.split(" (")[0] for _, text in dataset.GetSubDatasets() if size in text]
        if len(pages) > 1:
            raise PixelUQError(container_problem(file.raster, pages))
    is_result = DOMAIN in (dataset.GetMetadataDomainList() or ())
    for band in bands:
        what = f"Band {band} of “{label}”" if file.count > 1 else f"“{label}”"
        require(
            is_result or not _holds_classes(dataset.GetRasterBand(band)),
            f"{what} is a class raster: it has category names or an attribute table, so its "
            "numbers are codes, not amounts. Leave it out, or make a band of 0 and 1 for each "
            "class that matters with Raster ▸ Raster Calculator.",
        )
        require(
            not file.band(band).type.startswith("C"),
            f"“{label}” holds complex numbers. Make an amplitude or dB raster first: "
            "Raster ▸ Conversion ▸ Translate, on its “log10 of amplitude” derived subdataset.",
        )
        require(
            not colour_table(dataset.GetRasterBand(band)),
            f"“{label}” is a category map, not an image. Choose the image itself."
            if is_result
            else f"“{label}” is paletted: its values are colour numbers, not measurements. "
            "Convert it first with Raster ▸ Conversion ▸ PCT to RGB.",
        )


def _holds_classes(handle: gdal.Band) -> bool:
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
