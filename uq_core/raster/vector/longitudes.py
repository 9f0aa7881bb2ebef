"""Geometries in degrees, where one place has many longitudes: 190 is -170."""

from __future__ import annotations

import math
from collections.abc import Callable

from osgeo import ogr

from ..grid import spatial_reference

_DEGREE = math.pi / 180
_TURN = 360.0


def is_in_degrees(crs: str) -> bool:
    reference = spatial_reference(crs) if crs else None
    return bool(
        reference
        and reference.IsGeographic()
        and math.isclose(reference.GetAngularUnits(), _DEGREE, rel_tol=1e-6)
    )


def unbroken(geometry: ogr.Geometry) -> ogr.Geometry:
    """Mend one that crossed the date line as it was converted, and so seems to span the world."""
    if _width(geometry) <= _TURN / 2:
        return geometry
    whole = _with_longitudes(geometry, lambda x: x % _TURN)
    return whole if _width(whole) < _TURN / 2 else geometry


def between(geometry: ogr.Geometry, west: float, east: float) -> ogr.Geometry:
    """The geometry at each of its longitudes that reaches into this range; else as it is."""
    left, right, _, _ = geometry.GetEnvelope()
    shifts = [
        shift for shift in (0, _TURN, -_TURN) if left + shift < east and right + shift >= west
    ]
    if not any(shifts):
        return geometry
    copies = [_with_longitudes(geometry, float(shift).__add__) for shift in shifts]
    if len(copies) == 1:
        return copies[0]
    collection = ogr.Geometry(ogr.wkbGeometryCollection)
    for copy in copies:
        collection.AddGeometry(copy)
    return collection


def _width(geometry: ogr.Geometry) -> float:
    left, right, _, _ = geometry.GetEnvelope()
    return float(right - left)


def _with_longitudes(geometry: ogr.Geometry, change: Callable[[float], float]) -> ogr.Geometry:
    copy = geometry.Clone()
    waiting = [copy]
    while waiting:
        part = waiting.pop()
        waiting += map(part.GetGeometryRef, range(part.GetGeometryCount()))
        if not part.GetGeometryCount():
            for index, (x, y, *_) in enumerate(part.GetPoints() or ()):
                part.SetPoint_2D(index, change(x), y)
    return copy
