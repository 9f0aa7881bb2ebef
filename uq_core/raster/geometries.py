"""Geometries, from their own CRS to a grid's."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from osgeo import ogr, osr

from ..errors import PixelUQError, require
from .errors import attempt
from .grid import Grid, needs_reprojection, spatial_reference, transformation
from .spec import Shapes

# With its margins, a wider grid goes round the world.
_WIDEST_CLIPPED_DEGREES = 120
_TURN = 360.0


def polygons_of(*rings: Sequence[Sequence[float]]) -> ogr.Geometry:
    """A multipolygon with a part for each list of corners."""
    parts = (", ".join(f"{x:.17g} {y:.17g}" for x, y in (*ring, ring[0])) for ring in rings)
    wkt = f"MULTIPOLYGON((({')), (('.join(parts)})))"
    return attempt("EXTENT is not a rectangle.", lambda: ogr.CreateGeometryFromWkt(wkt))


def corners_of(xmin: float, ymin: float, xmax: float, ymax: float) -> list[tuple[float, float]]:
    return [(xmin, ymin), (xmax, ymin), (xmax, ymax), (xmin, ymax)]


def parsed(wkbs: Sequence[bytes]) -> list[ogr.Geometry | None]:
    """None for one that is empty."""
    problem = "A feature's geometry cannot be read."
    found = attempt(
        problem, lambda: [wkb and ogr.CreateGeometryFromWkb(wkb) for wkb in wkbs], opening=True
    )
    require(all(one is not None for one in found), problem)
    found = [one if wkb and not one.IsEmpty() else None for wkb, one in zip(wkbs, found)]
    return [one.GetLinearGeometry() if one and one.HasCurveGeometry() else one for one in found]


def in_crs_of(grid: Grid, shapes: Shapes) -> list[ogr.Geometry | None]:
    """None for a feature with no geometry, or one that has no place in the grid's CRS."""
    geometries, in_degrees = parsed(shapes.geometries), _is_in_degrees(grid.map_crs)
    if needs_reprojection(shapes.crs, grid.map_crs):
        systems = spatial_reference(shapes.crs), spatial_reference(grid.map_crs)
        conversion = attempt(
            f"“{shapes.label}” cannot be converted to the image's coordinate reference system.",
            lambda: osr.CreateCoordinateTransformation(*systems),
            opening=True,
        )
        reach = _reach(grid, shapes)
        geometries = [one and _converted(one, conversion, reach) for one in geometries]
        geometries = [one and _unbroken(one) for one in geometries] if in_degrees else geometries
    if not in_degrees:
        return geometries
    longitudes = grid.to_map(grid.bounds.lattice(2))[:, 0].tolist()
    return [one and _between(one, min(longitudes), max(longitudes)) for one in geometries]


def _reach(grid: Grid, shapes: Shapes) -> ogr.Geometry | None:
    """A box well around the grid in the shapes' CRS, at each of its longitudes, if it has one."""
    points, shifts = transformation(grid, shapes.crs, shapes.label)(grid.bounds.lattice(17)), [0.0]
    if _is_in_degrees(shapes.crs):
        points[:, 0] = points[0, 0] + (points[:, 0] - points[0, 0] + 180) % _TURN - 180
        shifts += [_TURN, -_TURN]
    margin = np.ptp(points, axis=0)
    if not np.isfinite(margin).all() or (len(shifts) > 1 and margin[0] >= _WIDEST_CLIPPED_DEGREES):
        return None
    box = corners_of(*(points.min(axis=0) - margin), *(points.max(axis=0) + margin))
    return polygons_of(*([(x + shift, y) for x, y in box] for shift in shifts))


def _converted(
    geometry: ogr.Geometry, conversion: osr.CoordinateTransformation, reach: ogr.Geometry | None
) -> ogr.Geometry | None:
    is_polygon = geometry.GetDimension() == 2
    if reach and is_polygon and geometry.GetArea() > reach.GetGeometryRef(0).GetArea():
        # A projection cannot hold a polygon of half the world. An invalid one stays whole.
        with suppress(PixelUQError):
            geometry = attempt("", lambda: geometry.Intersection(reach))
    # A long straight edge is a curve in another CRS.
    xmin, xmax, ymin, ymax = geometry.GetEnvelope()
    if geometry.GetDimension() and xmax - xmin + ymax - ymin > 0:
        geometry.Segmentize((xmax - xmin + ymax - ymin) / 64)
    try:
        attempt("", lambda: geometry.Transform(conversion))
    except PixelUQError:
        return None
    return None if geometry.IsEmpty() else geometry


def _is_in_degrees(crs: str) -> bool:
    """There, one place has many longitudes: 190 is -170."""
    if not (crs and (reference := spatial_reference(crs)).IsGeographic()):
        return False
    return math.isclose(reference.GetAngularUnits(), math.radians(1), rel_tol=1e-6)


def _unbroken(geometry: ogr.Geometry) -> ogr.Geometry:
    """Mend one that crossed the date line as it was converted, and so seems to span the world."""
    left, right, _, _ = geometry.GetEnvelope()
    if right - left <= _TURN / 2:
        return geometry
    whole = _with_longitudes(geometry, lambda x: x % _TURN)
    left, right, _, _ = whole.GetEnvelope()
    return whole if right - left < _TURN / 2 else geometry


def _between(geometry: ogr.Geometry, west: float, east: float) -> ogr.Geometry:
    """The geometry at each of its longitudes that reaches into this range; else as it is."""
    left, right, _, _ = geometry.GetEnvelope()
    shifts = [one for one in (0.0, _TURN, -_TURN) if left + one < east and right + one >= west]
    if not any(shifts):
        return geometry
    copies = ogr.Geometry(ogr.wkbGeometryCollection)
    for shift in shifts:
        copies.AddGeometry(copy := _with_longitudes(geometry, shift.__add__))
    return copies if len(shifts) > 1 else copy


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
