"""Layers as plain values: rasters and shapes that a caller gives, and how a raster is stored."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Union
from urllib.parse import unquote

from ..errors import as_tuple, require_type, without_secrets

# Also behind a driver's prefix, as in NETCDF:"C:/data/sea.nc":depth.
_ABSOLUTE = re.compile(r'(?:\w\w+:"?)*(?:/|[A-Za-z]:[/\\]|\\\\)')


@dataclass(frozen=True)
class Overrides:
    """What a QGIS layer's properties say and its file does not.

    Attributes:
        crs: WKT that replaces the file's, if not empty.
        nodata_ranges: (band, lowest, highest) of further nodata, in true units.
        ignore_nodata: bands whose declared nodata value is data after all.
    """

    crs: str = ""
    nodata_ranges: tuple[tuple[int, float, float], ...] = ()
    ignore_nodata: tuple[int, ...] = ()


@dataclass(frozen=True)
class LegendEntry:
    """What a layer calls one of its values, and its colour as "#rrggbb". Either may be empty."""

    value: object
    name: str = ""
    colour: str = ""


@dataclass(frozen=True)
class Raster:
    """Anything that GDAL opens. `options` are its open options, as NAME=VALUE.

    `legend` is how its layer shows its classes now. That overrules what the file declares.
    """

    path: str
    name: str = ""
    options: tuple[str, ...] = ()
    overrides: Overrides = field(default_factory=Overrides)
    layer_id: str = ""
    legend: tuple[LegendEntry, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        require_type("path", self.path, (str, os.PathLike), "a path")
        object.__setattr__(self, "path", os.fspath(self.path))
        object.__setattr__(self, "options", as_tuple("options", self.options, str, "texts"))

    @property
    def label(self) -> str:
        """How messages and results refer to it: no folder, no credential."""
        is_named = self.name and not _repeats_a_secret(self.name, self.path)
        name = without_secrets(self.name if is_named else self.path)
        is_path = not is_named or _ABSOLUTE.match(name)
        return re.split(r"[/\\]", name.rstrip("/\\"))[-1] if is_path else name


def _repeats_a_secret(name: str, path: str) -> bool:
    """QGIS names a layer after what follows the last slash, which may be half a signature."""
    if without_secrets(path) == path:
        return False
    word = max(re.split(r"[\W_]+", name), key=len)
    return word.casefold() in f"{path} {unquote(path)}".casefold()


RasterLike = Union[Raster, str, "os.PathLike[str]"]
RASTER_TYPES = (Raster, str, os.PathLike)


def as_raster(raster: RasterLike) -> Raster:
    require_type("raster", raster, RASTER_TYPES, "a path or Raster(…)")
    return raster if isinstance(raster, Raster) else Raster(os.fspath(raster))


def as_rasters(name: str, rasters: object) -> tuple[RasterLike, ...]:
    """A list argument of the Python API."""
    return as_tuple(name, rasters, RASTER_TYPES, "paths or Raster(…)")


@dataclass(frozen=True)
class Shapes:
    """Vector features: WKB geometries, their CRS (empty for the image's) and one value each.

    Attributes:
        field: what the values are called.
        path: their file, if any, which no output may replace.
        legend: the names and colours that the layer gives to values.
        columns: (name, one value for each feature) of every field.
        placed_by: in words, the columns that gave a table its geometry.
    """

    geometries: tuple[bytes, ...]
    crs: str = ""
    values: tuple[object, ...] = ()
    name: str = "polygons"
    field: str = ""
    path: str = ""
    legend: tuple[LegendEntry, ...] = ()
    columns: tuple[tuple[str, tuple[object, ...]], ...] = ()
    placed_by: str = ""

    @property
    def label(self) -> str:
        """How messages and results refer to it: no folder, no credential."""
        return Raster("", self.name).label

    def column(self, name: str) -> tuple[object, ...] | None:
        """The values of a field, whatever its name's case and spaces; None if there is none."""
        return next((held for own, held in self.columns if _plain(own) == _plain(name)), None)


def _plain(name: str) -> str:
    return "_".join(name.casefold().split())


@dataclass(frozen=True)
class Encoding:
    """A numpy type, a nodata value, and the red, green and blue of any class codes."""

    dtype: str = "float32"
    nodata: float = math.nan
    colours: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    is_picture: bool = False
