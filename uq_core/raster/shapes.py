"""Vector features on a raster's grid, whatever their own CRS."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from osgeo import gdal, ogr, osr

from ..arrays import Array
from ..errors import PixelUQError, require
from .errors import attempt
from .grid import Grid, needs_reprojection, spatial_reference, transformation
from .spec import Shapes
from .windows import Window

_SPECK_PIXELS = 1.5
# Of a pixel: a point on a pixel's edge may fall to either side.
_HAIR = 1e-6
_ONE_POLYGON = struct.pack("<BI", 1, ogr.wkbPolygon), struct.pack("<BII", 1, ogr.wkbMultiPolygon, 1)
_LONGEST_EMPTY = 22
# With its margins, a wider grid goes round the world.
_WIDEST_CLIPPED_DEGREES = 120
_TURN = 360.0


def rectangle(xmin: float, ymin: float, xmax: float, ymax: float) -> Shapes:
    box = _polygons(_corners(xmin, ymin, xmax, ymax))
    return Shapes((bytes(box.ExportToWkb()),), name="EXTENT")


def point_wkb(x: float, y: float) -> bytes:
    """A point's WKB; empty if a coordinate is NaN."""
    return struct.pack("<BIdd", 1, ogr.wkbPoint, x, y) if math.isfinite(x + y) else b""


class PlacedShapes:
    """Shapes in a grid's CRS. A polygon covers the pixels whose centres it holds."""

    def __init__(self, shapes: Shapes, grid: Grid) -> None:
        self.name = shapes.label
        self._grid = replace(grid, crs="")
        self._geometries = _in_crs_of(grid, shapes)
        envelopes = [
            (np.nan,) * 4 if one is None else one.GetEnvelope() for one in self._geometries
        ]
        corners = np.reshape(envelopes, (-1, 4))[:, [[0, 2], [0, 3], [1, 2], [1, 3]]]
        pixels = grid.to_pixel(corners.reshape(-1, 2)).reshape(corners.shape)
        self._low, self._high = pixels.min(axis=1), pixels.max(axis=1)
        edges = np.hstack([np.floor(self._low - _HAIR), np.ceil(self._high + _HAIR)])
        #: (4, n) the left, top, right and bottom edges of the pixels that each may cover.
        self.boxes = np.ascontiguousarray(np.nan_to_num(edges, nan=-1).clip(-1, 2**30).T, np.int64)
        #: The pixels whose centres the shapes may hold.
        self.bounds = Window.around(np.round(pixels.reshape(-1, 2))).within(grid.bounds)
        #: (n, 2) columns and rows of their boxes' middles, with fractions; NaN with no geometry.
        self.middles = (self._low + self._high) / 2
        #: (n,) their boxes' longer sides, in pixels.
        self.widths = (self._high - self._low).max(axis=1)
        #: 0 if there are points, 1 if lines and 2 if polygons.
        self.dimensions = {one.GetDimension() for one in self._geometries if one is not None}

    def sizes(self) -> tuple[Array, Array]:
        """(n,) their areas in pixels, and those of their parts within the grid."""
        bounds = self._grid.bounds
        whole = np.array([_area(one) for one in self._geometries])
        is_inside = ((self._low >= 0) & (self._high <= bounds.shape[::-1])).all(axis=1)
        within = np.where(is_inside, whole, 0)
        outline = _polygons(self._grid.to_map(bounds.lattice(2))[[0, 1, 3, 2]].tolist())
        for index in np.intersect1d(self.near(bounds), np.flatnonzero(~is_inside & (whole > 0))):
            valid = attempt(f"“{self.name}” cannot be measured.", self._geometries[index].MakeValid)
            whole[index], within[index] = _area(valid), _area(valid.Intersection(outline))
        pixel = outline.GetArea() / bounds.area
        return whole / pixel, within / pixel

    def near(self, window: Window) -> Array:
        """The numbers of the shapes whose boxes touch the window."""
        left, top, right, bottom = self.boxes
        is_across = (right > window.column) & (left < window.column + window.width)
        is_down = (bottom > window.row) & (top < window.row + window.height)
        return np.flatnonzero(is_across & is_down)

    def around(self, indices: Array) -> Window:
        return Window.around(self.boxes[:, indices].T.reshape(-1, 2))

    def covered(self, window: Window) -> Array:
        """(height, width): whether any shape covers a pixel."""
        return self.burn(window, ((index, 1) for index in self.near(window))) > 0

    def burn(self, window: Window, values: Iterable[tuple[int, float]], add: bool = False) -> Array:
        """(height, width) from (shape, value) pairs: their sum, or else the last one's value."""
        memory = gdal.GetDriverByName("MEM")
        # GDAL 3.11 merged the vector driver "Memory" into "MEM".
        driver = memory if memory.GetMetadataItem("DCAP_VECTOR") else gdal.GetDriverByName("Memory")
        store = driver.Create("", 0, 0, 0, gdal.GDT_Unknown)
        layer = store.CreateLayer("shapes")
        layer.CreateField(ogr.FieldDefn("value", ogr.OFTReal))
        feature = ogr.Feature(layer.GetLayerDefn())
        for index, value in values:
            feature.SetGeometry(self._geometries[index])
            feature.SetField(0, float(value))
            layer.CreateFeature(feature)
        canvas = self._grid.crop(window).canvas(1)
        options = ["ATTRIBUTE=value", f"MERGE_ALG={'ADD' if add else 'REPLACE'}"]
        attempt(
            f"“{self.name}” cannot be laid on the image.",
            lambda: gdal.RasterizeLayer(canvas, [1], layer, options=options),
        )
        return np.frombuffer(canvas.ReadRaster()).reshape(window.shape)

    def shrink_specks(self) -> None:
        """Make a point of each polygon so small that it may hold no pixel's centre."""
        for index in np.flatnonzero(self.widths < _SPECK_PIXELS):
            geometry = self._geometries[index]
            if geometry is not None and geometry.GetDimension() == 2:
                xmin, xmax, ymin, ymax = geometry.GetEnvelope()
                centre = point_wkb((xmin + xmax) / 2, (ymin + ymax) / 2)
                self._geometries[index] = ogr.CreateGeometryFromWkb(centre)


def _area(geometry: ogr.Geometry | None) -> float:
    return geometry.GetArea() if geometry is not None and geometry.GetDimension() == 2 else 0.0


def single_parts(shapes: Shapes) -> tuple[Shapes, Array]:
    """Each part of a multipart feature as a shape of its own, and the feature it came from."""
    parts, owners = list[bytes](), list[int]()
    for index, wkb in enumerate(shapes.geometries):
        # Its header may show a single polygon, which spares parsing it.
        if wkb.startswith(_ONE_POLYGON) and len(wkb) > _LONGEST_EMPTY:
            parts.append(wkb)
        elif (geometry := parsed([wkb])[0]) is not None:
            is_multi = ogr.GT_IsSubClassOf(geometry.GetGeometryType(), ogr.wkbGeometryCollection)
            parts += [bytes(one.ExportToIsoWkb()) for one in (geometry if is_multi else [geometry])]
        owners += [index] * (len(parts) - len(owners))
    return replace(shapes, geometries=tuple(parts), values=()), np.array(owners, int)


def _polygons(*rings: Sequence[Sequence[float]]) -> ogr.Geometry:
    """A multipolygon with a part for each list of corners."""
    parts = (", ".join(f"{x:.17g} {y:.17g}" for x, y in (*ring, ring[0])) for ring in rings)
    wkt = f"MULTIPOLYGON((({')), (('.join(parts)})))"
    return attempt("EXTENT is not a rectangle.", lambda: ogr.CreateGeometryFromWkt(wkt))


def _corners(xmin: float, ymin: float, xmax: float, ymax: float) -> list[tuple[float, float]]:
    return [(xmin, ymin), (xmax, ymin), (xmax, ymax), (xmin, ymax)]


def parsed(wkbs: Sequence[bytes]) -> list[ogr.Geometry | None]:
    """Each WKB as a geometry without curves, or None if it is empty."""
    problem = "A feature's geometry cannot be read."
    found = attempt(
        problem, lambda: [wkb and ogr.CreateGeometryFromWkb(wkb) for wkb in wkbs], opening=True
    )
    require(all(one is not None for one in found), problem)
    found = [one if wkb and not one.IsEmpty() else None for wkb, one in zip(wkbs, found)]
    return [one.GetLinearGeometry() if one and one.HasCurveGeometry() else one for one in found]


def _in_crs_of(grid: Grid, shapes: Shapes) -> list[ogr.Geometry | None]:
    """The geometries in the grid's CRS; None for one that is missing or has no place there."""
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
    if in_degrees:
        longitudes = grid.to_map(grid.bounds.lattice(2))[:, 0].tolist()
        geometries = [one and _between(one, min(longitudes), max(longitudes)) for one in geometries]
    return geometries


def _reach(grid: Grid, shapes: Shapes) -> ogr.Geometry | None:
    """A box well around the grid in the shapes' CRS, at each of its longitudes, if it has one."""
    points, shifts = transformation(grid, shapes.crs, shapes.label)(grid.bounds.lattice(17)), [0.0]
    if _is_in_degrees(shapes.crs):
        points[:, 0] = points[0, 0] + (points[:, 0] - points[0, 0] + 180) % _TURN - 180
        shifts += [_TURN, -_TURN]
    margin = np.ptp(points, axis=0)
    if not np.isfinite(margin).all() or (len(shifts) > 1 and margin[0] >= _WIDEST_CLIPPED_DEGREES):
        return None
    box = _corners(*(points.min(axis=0) - margin), *(points.max(axis=0) + margin))
    return _polygons(*([(x + shift, y) for x, y in box] for shift in shifts))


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
    """Whether a CRS is in degrees, where one place has many longitudes: 190 is -170."""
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
