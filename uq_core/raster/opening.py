"""Opens a raster or says why it cannot be, and finds the files behind GDAL's names."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

from osgeo import gdal

from ..errors import PixelUQError, require, without_secrets
from ..wording import MOST_CHOICES, listed
from .errors import attempt, readable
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
    problem = f"“{raster.label}” cannot be opened as a raster."
    dataset = attempt(
        container_problem(raster, names) if (names := _archived_rasters(raster.path)) else problem,
        lambda: gdal.OpenEx(raster.path, flags, open_options=list(raster.options)),
        opening=True,
    )
    if problem := _problem_with(raster, dataset):
        del dataset  # or the traceback would hold the file open
        raise PixelUQError(problem)
    return dataset


def _problem_with(raster: Raster, dataset: gdal.Dataset) -> str:
    if not dataset.RasterCount:
        names = [readable(name) for name, _ in dataset.GetSubDatasets()]
        start = os.path.commonprefix(names).rfind(":") + 1  # noqa: RUF071 - of text
        return container_problem(raster, [name[start:] for name in names])
    pixels = dataset.RasterXSize * dataset.RasterYSize
    if pixels > _MOST_PIXELS:
        return f"“{raster.label}” has more than {_MOST_PIXELS:,} pixels. Clip it first."
    # GDAL reads the missing end of an ENVI file as zeros.
    if dataset.GetDriver().ShortName == "ENVI" and os.path.isfile(raster.path):
        header = dataset.GetMetadata("ENVI")
        bits = gdal.GetDataTypeSize(dataset.GetRasterBand(1).DataType)
        size = pixels * dataset.RasterCount * bits // 8 + int(header.get("header_offset", 0))
        if header.get("file_compression", "0") == "0" and os.path.getsize(raster.path) < size:
            return f"“{raster.label}” is truncated: it is shorter than its header says."
    return ""


def _archived_rasters(path: str) -> list[str]:
    archive = _ARCHIVE.fullmatch(path)
    if not archive or not os.path.isfile(archive[1]):
        return []
    names = gdal.ReadDirRecursive(f"/vsi{archive[2].lower()}/{archive[1]}") or ()
    return list(filter(_RASTER_FILE.fullmatch, map(readable, names)))


def container_problem(raster: Raster, names: Sequence[str]) -> str:
    choices = without_secrets(listed(names, MOST_CHOICES)) or "none that GDAL can read"
    return (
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
            if not file.lower().endswith(_WHOLE_IN_ONE_FILE):
                with suppress(PixelUQError):
                    dataset = attempt("", partial(gdal.OpenEx, name), opening=True)
                    waiting += attempt("", dataset.GetFileList, opening=True)
    return found
