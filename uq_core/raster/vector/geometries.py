"""Geometries, from their own CRS to a grid's."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from osgeo import gdal, ogr, osr

from ...errors import PixelUQError, require
from ..errors import attempt
from ..grid import Grid, moved, needs_reprojection, spatial_reference
from .spec import Shapes

# With its margins, a wider grid goes round the world.
_WIDEST_CLIPPED_DEGREES = 120
# In degrees, one place has many longitudes: 190 is -170.
_DEGREE = math.pi / 180
_TURN = 360.0


def polygon_of(corners: Sequence[Sequence[float]]) -> ogr.Geometry:
    ring = ", ".join(f"{x:.17g} {y:.17g}" for x, y in (*corners, corners[0]))
    return attempt(
        "EXTENT is not a rectangle.", lambda: ogr.CreateGeometryFromWkt(f"POLYGON(({ring}))")
    )


def box_of(xmin: float, ymin: float, xmax: float, ymax: float) -> ogr.Geometry:
    return polygon_of([(xmin, ymin), (xmax, ymin), (xmax, ymax), (xmin, ymax)])


def in_crs_of(grid: Grid, shapes: Shapes) -> list[ogr.Geometry | None]:
    """None for a feature with no geometry, or one that has no place in the grid's CRS."""
    geometries = _all_parsed(shapes.geometries)
    in_degrees = is_in_degrees(grid.map_crs)
    if needs_reprojection(shapes.crs, grid.map_crs):
        transformation = attempt(
            f"“{shapes.label}” cannot be converted to the image's coordinate reference system.",
            lambda: osr.CreateCoordinateTransformation(
                spatial_reference(shapes.crs), spatial_reference(grid.map_crs)
            ),
            opening=True,
        )
        reach = _reach(grid, shapes.crs)
        geometries = [one and _converted(one, transformation, reach) for one in geometries]
        geometries = [one and unbroken(one) for one in geometries] if in_degrees else geometries
    if not in_degrees:
        return geometries
    longitudes = grid.to_map(grid.bounds.lattice(2))[:, 0]
    west, east = float(longitudes.min()), float(longitudes.max())
    return [one and between(one, west, east) for one in geometries]


def _reach(grid: Grid, crs: str) -> list[ogr.Geometry]:
    """A box well around the grid in another CRS, at each of its longitudes; none if it has none."""
    options = [f"SRC_SRS={grid.map_crs}", f"DST_SRS={crs}"]
    problem = "The layers' coordinates cannot be converted."
    transformer = attempt(
        problem, lambda: gdal.Transformer(grid.canvas(), None, options), opening=True
    )
    points = moved(transformer, grid.bounds.lattice(17))
    if not np.isfinite(points).all():
        return []
    shifts = [0]
    if is_in_degrees(crs):
        points[:, 0] = points[0, 0] + (points[:, 0] - points[0, 0] + 180) % 360 - 180
        shifts = [0, 360, -360]
    margin = np.ptp(points, axis=0)
    if len(shifts) > 1 and margin[0] >= _WIDEST_CLIPPED_DEGREES:
        return []
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    return [box_of(low[0] + shift, low[1], high[0] + shift, high[1]) for shift in shifts]


def parsed(wkb: bytes) -> ogr.Geometry | None:
    """None if it is empty."""
    return _all_parsed([wkb])[0]


def _all_parsed(wkbs: Sequence[bytes]) -> list[ogr.Geometry | None]:
    problem = "A feature's geometry cannot be read."
    found = attempt(
        problem, lambda: [wkb and ogr.CreateGeometryFromWkb(wkb) for wkb in wkbs], opening=True
    )
    require(all(one is not None for one in found), problem)
    found = [one if wkb and not one.IsEmpty() else None for wkb, one in zip(wkbs, found)]
    return [one.GetLinearGeometry() if one and one.HasCurveGeometry() else one for one in found]


def _converted(
    geometry: ogr.Geometry, transformation: osr.CoordinateTransformation, reach: list[ogr.Geometry]
) -> ogr.Geometry | None:
    problem = "A feature's geometry cannot be converted."
    if reach and geometry.GetDimension() == 2 and geometry.GetArea() > reach[0].GetArea():
        # A projection cannot hold a polygon of half the world. An invalid one stays whole.
        with suppress(PixelUQError):
            geometry = attempt(problem, lambda: _within(geometry, reach))
        if geometry.IsEmpty():
            return None
    # A long straight edge is a curve in another CRS.
    xmin, xmax, ymin, ymax = geometry.GetEnvelope()
    if geometry.GetDimension() and xmax - xmin + ymax - ymin > 0:
        geometry.Segmentize((xmax - xmin + ymax - ymin) / 64)
    try:
        attempt(problem, lambda: geometry.Transform(transformation))
    except PixelUQError:
        return None
    return geometry


def _within(geometry: ogr.Geometry, boxes: list[ogr.Geometry]) -> ogr.Geometry:
    area = ogr.Geometry(ogr.wkbMultiPolygon)
    for box in boxes:
        area.AddGeometry(box)
    return geometry.Intersection(area)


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
