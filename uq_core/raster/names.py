"""GDAL's names for datasets, and the files on disk behind them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from osgeo import gdal

from ..errors import PixelUQError
from .errors import attempt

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
