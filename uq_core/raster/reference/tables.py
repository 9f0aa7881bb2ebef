"""Points that went through a spreadsheet, and have only columns to say where they are."""

from __future__ import annotations

import math
import struct
from dataclasses import replace

from osgeo import osr

from .attributes import as_numbers
from .given import Shapes

_IN_THE_IMAGE_CRS = (("x", "y"), ("easting", "northing"), ("point_x", "point_y"))
_IN_DEGREES = tuple(
    (east, north) for east in ("lon", "long", "lng", "longitude") for north in ("lat", "latitude")
)
_LITTLE_ENDIAN, _WKB_POINT = 1, 1


def with_points(shapes: Shapes) -> Shapes:
    """A table's rows as points, if it has columns of coordinates. Other shapes stay as they are."""
    if any(shapes.geometries):
        return shapes
    for pair in (*_IN_THE_IMAGE_CRS, *_IN_DEGREES):
        columns = [column for column in map(shapes.column, pair) if column]
        if len(columns) == len(pair):
            points = zip(*map(as_numbers, columns, pair))
            return replace(
                shapes,
                geometries=tuple(_point(x, y) for x, y in points),
                crs=str(osr.SRS_WKT_WGS84_LAT_LONG) if pair in _IN_DEGREES else shapes.crs,
            )
    return shapes


def _point(x: float, y: float) -> bytes:
    return struct.pack("<BIdd", _LITTLE_ENDIAN, _WKB_POINT, x, y) if math.isfinite(x + y) else b""
