"""Opens a raster or says why it cannot be, and finds the files behind GDAL's names."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

from osgeo import gdal

from ..errors import PixelUQError, require, without_secrets
from ..wording import MOST_CHOICES, listed
from .declared import readable
from .errors import attempt
from .spec import Raster

_MOST_PIXELS = 10**11
_ARCHIVE = re.compile(r"(?:/vsi(?:zip|tar)/)?(.*\.(zip|tar))/?", re.IGNORECASE)
_RASTER_FILE = re.compile(r".*\.(?:tiff?|jp2|img|vrt|asc|bil|nc)", re.IGNORECASE)
#: What may stand before a local file's path: a driver's prefix, an archive's, both or neither.
WRAPPER = re.compile(
    r"(?:DERIVED_SUBDATASET:\w+:)?"
    r"(?:(?:NETCDF|HDF5|HDF4_SDS:\w+|HDF4_EOS:\w+|GPKG|GTIFF_DIR:\d+|NITF_IM:\d+|SENTINEL2_\w+"
    r"|SENTINEL1_CALIB:\w+):\"?)?"
    r"(?P<archive>/vsi(?:zip|tar|gzip|7z|rar)/\{?)?",
    re.IGNORECASE,
)
# These name no further files, and there may be thousands of them, or one that is slow to open.
_WHOLE_IN_ONE_FILE = (".tif", ".tiff", ".jp2", ".gpkg", ".json", ".geojson", ".xlsx", ".ods")


def open_dataset(raster: Raster) -> gdal.Dataset:
    require(
        readable(raster.path) == raster.path,
        f"The path of “{readable(raster.label)}” is not UTF-8, and QGIS cannot keep it. Rename it.",
    )
    flags = gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR
    try:
        dataset = attempt(
            f"“{raster.label}” cannot be opened as a raster.",
            lambda: gdal.OpenEx(raster.path, flags, open_options=list(raster.options)),
            opening=True,
        )
    except PixelUQError:
        if names := _archived_rasters(raster.path):
            raise _container(raster, names) from None
        raise
    try:
        _require_readable(raster, dataset)
    except PixelUQError:
        dataset = None  # or the traceback would hold the file open
        raise
    return dataset


def require_one_page(raster: Raster, dataset: gdal.Dataset) -> None:
    """GDAL opens the first page of a TIFF that has several, and would leave out the others."""
    if dataset.GetDriver().ShortName == "GTiff" and os.path.isfile(raster.path):
        size = f"({dataset.RasterXSize}P x {dataset.RasterYSize}L"
        pages = [text.split(" (")[0] for _, text in dataset.GetSubDatasets() if size in text]
        if len(pages) > 1:
            raise _container(raster, pages)


def _require_readable(raster: Raster, dataset: gdal.Dataset) -> None:
    count, pixels = dataset.RasterCount, dataset.RasterXSize * dataset.RasterYSize
    names = [] if count else [readable(name) for name, _ in dataset.GetSubDatasets()]
    lacking = _lacks_its_end(raster, dataset) if count else False
    del dataset
    if not count:
        common = os.path.commonprefix(names)  # noqa: RUF071 - of text
        raise _container(raster, [name[common.rfind(":") + 1 :] for name in names])
    require(
        pixels <= _MOST_PIXELS,
        f"“{raster.label}” has more than {_MOST_PIXELS:,} pixels. Clip it first.",
    )
    require(not lacking, f"“{raster.label}” is truncated: it is shorter than its header says.")


def _lacks_its_end(raster: Raster, dataset: gdal.Dataset) -> bool:
    """GDAL reads the missing end of an ENVI file as zeros."""
    if dataset.GetDriver().ShortName != "ENVI" or not os.path.isfile(raster.path):
        return False
    header = dataset.GetMetadata("ENVI")
    bits = gdal.GetDataTypeSize(dataset.GetRasterBand(1).DataType)
    size = dataset.RasterXSize * dataset.RasterYSize * dataset.RasterCount * bits // 8
    is_plain = header.get("file_compression", "0") == "0"
    return is_plain and os.path.getsize(raster.path) < size + int(header.get("header_offset", 0))


def _archived_rasters(path: str) -> list[str]:
    archive = _ARCHIVE.fullmatch(path)
    if not archive or not os.path.isfile(archive[1]):
        return []
    names = gdal.ReadDirRecursive(f"/vsi{archive[2].lower()}/{archive[1]}") or ()
    return list(filter(_RASTER_FILE.fullmatch, map(readable, names)))


def _container(raster: Raster, names: Sequence[str]) -> PixelUQError:
    choices = without_secrets(listed(names, MOST_CHOICES)) or "none that GDAL can read"
    return PixelUQError(
        f"“{raster.label}” is a container of rasters ({choices}). "
        "Add the one that you want as a layer, and choose that."
    )


def unwrap(name: str) -> tuple[str, str]:
    """A GDAL name's wrapper, and the rest."""
    wrapper = WRAPPER.match(name)
    start = wrapper.end() if wrapper else 0
    return name[:start], name[start:]


def split_path(name: str) -> tuple[str, str, str]:
    """The local file within a GDAL name and the text around it; all empty if there is none."""
    before, rest = unwrap(name)
    ends = [match.start() for match in re.finditer(r'[":/\\}]', rest)] if before else []
    for end in [len(rest), *reversed(ends)]:
        if os.path.isfile(rest[:end]):
            return before, os.path.abspath(rest[:end]), rest[end:]
    return "", "", ""


def files_behind(names: Iterable[str]) -> set[str]:
    """Every local file that reading these rasters or vectors reads, through any depth of VRTs."""
    found: set[str] = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        file = name if os.path.isdir(name) else split_path(name)[1]
        if file and os.path.realpath(file) not in found:
            found.add(os.path.realpath(file))
            waiting += [] if file.lower().endswith(_WHOLE_IN_ONE_FILE) else _files_listed_by(name)
    return found


def _files_listed_by(name: str) -> list[str]:
    try:
        dataset = attempt("", lambda: gdal.OpenEx(name), opening=True)
        return attempt("", dataset.GetFileList, opening=True)
    except PixelUQError:
        return []
