"""How a result points back at the files that it was made from.

A result may come from a stranger and go to one. So a link tells nothing of its maker's accounts
or folders, and following one never leaves this machine, or the share that the result is on.
"""

from __future__ import annotations

import html
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from osgeo import gdal

from ..errors import PixelUQError, require
from ..raster.errors import attempt
from ..raster.inputs import MOST_BANDS
from ..raster.opening import WRAPPER, split_path, unwrap
from ..raster.sources import Part
from ..raster.spec import Overrides, Raster
from .codec import digest

_MOST_CLIMBS = 2
_DEEPEST_VRT = 4
_END_OF_FILE = '[":]'
# The server and share of a UNC path.
_SHARE = re.compile(r"//(?:[?.]/unc/)?[^/]*/?[^/]*")
_PLAIN_OPTION = re.compile(
    r"(?:OVERVIEW_LEVEL|GEOREF_SOURCES|TABLE|ZOOM_LEVEL|BAND_COUNT|DATATYPE|HONOUR_VALID_RANGE"
    r"|ASSUME_LONGLAT|IGNORE_XY_AXIS_NAME_CHECKS)=[\w ,.-]*",
    re.IGNORECASE,
)
# Formats that hold their own pixels. Others, such as a WMS description, may name a server.
_SELF_CONTAINED = re.compile(
    r"GTiff|COG|JP2\w+|HFA|ENVI|EHdr|AAIGrid|GPKG|netCDF|HDF\w+|PNG|JPEG|BMP|GIF|WEBP|NITF|SAGA"
    r"|SENTINEL2|SAFE|RST|RRASTER|GRIB|XYZ|USGSDEM|DTED|SRTMHGT|GS\w+G|ECW|MrSID|PCRaster"
)
_VRT_REFERENCE = re.compile(
    r"<(?:Source(?:Filename|Dataset)|\w*DatasetFilename\w*|DEMPath)\b([^>]*)>([^<]*)<", re.I
)
# Parts of a VRT that can name further files or run code in ways that are not followed here.
_VRT_OPAQUE = re.compile(
    r"<OpenOptions|GeoLocTransformer|RPCTransformer|PixelFunctionCode|ProcessedDataset|<!\[CDATA"
    r"|Source(?:Filename|Dataset)\s*=|/vsi(?!zip|tar|gzip|7z|rar)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Link:
    """One file of a source, and how it was read.

    Attributes:
        name: the file's name without its folder; for a remote raster, the layer's name.
        path: relative to the result, or empty.
        before, after: what GDAL needs around the path, as in NETCDF:"path":variable.
        layer: a hash of the QGIS layer's id, which repeats whatever the layer was first called.
    """

    name: str
    bands: tuple[int, ...]
    alpha: tuple[int, ...]
    overrides: Overrides
    path: str = ""
    before: str = ""
    after: str = ""
    options: tuple[str, ...] = ()
    layer: str = ""

    def __post_init__(self) -> None:
        require(
            self.bands
            and all(1 <= band <= 2**16 for band in (*self.bands, *self.alpha))
            and len(self.bands) + len(self.alpha) <= 2 * MOST_BANDS
            and WRAPPER.fullmatch(self.before)
            and (self.before or not self.after)
            and all(map(_PLAIN_OPTION.fullmatch, self.options))
            and "\0" not in self.name + self.path + self.after
            and _is_near(self.path),
            "A link to a source is not valid.",
        )

    @classmethod
    def to(cls, part: Part, folder: Path) -> Link:
        raster = part.file.raster
        before, file, after = split_path(raster.path)
        return cls(
            Path(file).name if file else raster.label,
            part.bands,
            part.alpha,
            raster.overrides,
            _relative(Path(file), folder) if file else "",
            before,
            after,
            tuple(filter(_PLAIN_OPTION.fullmatch, raster.options)),
            layer_key(raster),
        )

    def near(self, folder: Path) -> Iterator[Raster]:
        """What lies at this link's path from a folder, or in it under this name."""
        for path in dict.fromkeys([self.path, self.name if _is_near(self.name) else ""]):
            name = f"{self.before}{os.path.abspath(os.path.join(folder, path))}{self.after}"
            if path and stays_local(name, _share_of(str(folder))):
                yield Raster(name, Path(path).name, self.options, self.overrides)

    def read_as_before(self, raster: Raster) -> Raster:
        """The layer with the nodata settings that the run saw, whatever they are now."""
        crs = self.overrides.crs or raster.overrides.crs
        return replace(raster, overrides=replace(self.overrides, crs=crs))


def layer_key(raster: Raster) -> str:
    return digest(raster.layer_id)[:16] if raster.layer_id else ""


def _is_near(path: str) -> bool:
    """Whether a path is relative, and climbs at most two folders."""
    steps = re.split(r"[/\\]", path)
    return not re.match(r"[/\\]|[A-Za-z]:", path) and steps.count("..") <= _MOST_CLIMBS


def _relative(file: Path, folder: Path) -> str:
    with suppress(ValueError, RuntimeError):  # another drive; no home folder
        relative = Path(os.path.relpath(file, folder)).as_posix()
        names_home = Path.home() in file.parents and Path.home() not in (folder, *folder.parents)
        if _is_near(relative) and not names_home:
            return relative
    return ""


def _share_of(path: str) -> str:
    share = _SHARE.match(path.replace("\\", "/").lower())
    return share[0] if share else ""


def stays_local(path: str, share: str = "", depth: int = 0) -> bool:
    """Whether opening this GDAL name reads only files on this machine or on that share.

    Merely asking another server for a file would have Windows send it the user's login.
    """
    rest = unwrap(path)[1]
    if depth > _DEEPEST_VRT or rest.startswith("/vsi") or _share_of(rest) not in ("", share):
        return False
    before, file, after = split_path(path)
    if not file or "/vsi" in after:
        return False
    _, is_archived, archive = before.partition("/vsi")
    dataset = f"/vsi{archive}{file}{re.split(_END_OF_FILE, after)[0]}" if is_archived else file
    try:
        driver = attempt("", lambda: gdal.IdentifyDriver(dataset), opening=True).ShortName
        if driver != "VRT" or before:
            return bool(_SELF_CONTAINED.fullmatch(driver))
        text = Path(file).read_text(encoding="utf-8", errors="surrogateescape")
    except (PixelUQError, OSError, ValueError):
        return False
    named = {
        _beside(file, html.unescape(name).strip(), "1" in attributes)
        for attributes, name in _VRT_REFERENCE.findall(text)
    }
    return not _VRT_OPAQUE.search(text) and all(
        stays_local(name, share, depth + 1) for name in named
    )


def _beside(vrt: str, name: str, relative: bool) -> str:
    before, rest = unwrap(name)
    if not relative or "://" in rest[:12]:
        return name
    return before + os.path.join(os.path.dirname(vrt), rest)
