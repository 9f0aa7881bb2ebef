"""Vector features as plain values. Needs no GDAL."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Shapes:
    """Vector features: WKB geometries, their CRS (empty for the image's) and one value each.

    `field` names the values. `path` is their file, if any, which no output may replace.
    """

    geometries: tuple[bytes, ...]
    crs: str = ""
    values: tuple[object, ...] = ()
    name: str = "polygons"
    field: str = ""
    path: str = ""
