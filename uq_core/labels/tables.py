"""Points that went through a spreadsheet, and have only columns to say where they are."""

from __future__ import annotations

import math
import os
import re
import struct
from dataclasses import replace
from itertools import islice

from osgeo import osr

from ..raster.vector.spec import Shapes
from .attributes import as_numbers, tidy

MOST_TITLE_ROWS = 20

_TEXT_TABLES = (".csv", ".tsv", ".txt")
_IN_THE_IMAGE_CRS = (("x", "y"), ("easting", "northing"), ("point_x", "point_y"))
_IN_DEGREES = tuple(
    (east, north) for east in ("lon", "long", "lng", "longitude") for north in ("lat", "latitude")
)
_LITTLE_ENDIAN, _WKB_POINT = 1, 1


def from_its_header(path: str, field: str) -> str:
    """What GDAL should open: of a text table, the part from the line that names the field."""
    if not (
        path.lower().endswith(_TEXT_TABLES) and os.path.isfile(path) and os.access(path, os.R_OK)
    ):
        return path
    start = 0
    with open(path, "rb") as file:
        for line in islice(file, MOST_TITLE_ROWS):
            cells = [
                tidy(cell).strip('" \ufeff').casefold() for cell in re.split(rb"[,;\t|]", line)
            ]
            if field and len(cells) > 1 and field.casefold() in cells:
                return f"CSV:/vsisubfile/{start},{path}" if start else f"CSV:{path}"
            start += len(line)
    return f"CSV:{path}"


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
