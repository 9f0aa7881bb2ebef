"""Vector features on a raster's grid."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from osgeo import gdal, ogr, osr

from ...arrays import Array
from ...errors import PixelUQError
from ..errors import attempt
from ..grid import Grid, moved, needs_reprojection, spatial_reference
from ..windows import Window
from .given import Shapes

_SPECK_PIXELS = 1.5


def rectangle(xmin: float, ymin: float, xmax: float, ymax: float) -> Shapes:
    corners = [(xmin, ymin), (xmax, ymin), (xmax, ymax), (xmin, ymax), (xmin, ymin)]
    ring = ", ".join(f"{x:.17g} {y:.17g}" for x, y in corners)
    polygon = attempt(
        "EXTENT is not a rectangle.", lambda: ogr.CreateGeometryFromWkt(f"POLYGON(({ring}))")
    )
    return Shapes((bytes(polygon.ExportToWkb()),), name="EXTENT")


class PlacedShapes:
    """Shapes in a grid's CRS. A polygon covers the pixels whose centres it holds."""

    def __init__(self, shapes: Shapes, grid: Grid) -> None:
        self.name = shapes.name
        self._grid = replace(grid, crs="")
        transformation = None
        if needs_reprojection(shapes.crs, grid.map_crs):
            transformation = attempt(
                f"“{shapes.name}” cannot be converted to the image's coordinate reference system.",
                lambda: osr.CreateCoordinateTransformation(
                    spatial_reference(shapes.crs), spatial_reference(grid.map_crs)
                ),
                opening=True,
            )
        reach = _reach(grid, shapes.crs) if transformation else None
        self._geometries = [_geometry(wkb, transformation, reach) for wkb in shapes.geometries]
        if grid.runs_past_180:
            self._geometries = [one and _also_a_turn_east(one) for one in self._geometries]
        corners = np.full((len(self._geometries), 4, 2), np.nan)
        for index, geometry in enumerate(self._geometries):
            if geometry is not None:
                xmin, xmax, ymin, ymax = geometry.GetEnvelope()
                corners[index] = [(xmin, ymin), (xmin, ymax), (xmax, ymin), (xmax, ymax)]
        pixels = grid.to_pixel(corners.reshape(-1, 2)).reshape(corners.shape)
        self._low, self._high = pixels.min(axis=1), pixels.max(axis=1)
        #: The pixels whose centres the shapes may hold.
        self.bounds = Window.around(np.round(pixels.reshape(-1, 2))).within(grid.bounds)

    @property
    def are_points(self) -> bool:
        return all(one is None or one.GetDimension() == 0 for one in self._geometries)

    def near(self, window: Window) -> Array:
        """The numbers of the shapes whose boxes touch the window."""
        low = np.array([window.column, window.row])
        high = low + np.array([window.width, window.height])
        return np.flatnonzero(((self._high >= low - 1) & (self._low <= high + 1)).all(axis=1))

    def box(self, index: int) -> Window:
        return Window.around(np.stack([self._low[index], self._high[index]]), margin=1)

    def covered(self, window: Window, indices: Iterable[int] | None = None) -> Array:
        """(height, width): whether any of these shapes, by default any at all, covers a pixel."""
        chosen = self.near(window) if indices is None else indices
        return self.burn(window, ((index, 1) for index in chosen)) > 0

    def burn(self, window: Window, values: Iterable[tuple[int, float]], add: bool = False) -> Array:
        """(height, width) from (shape, value) pairs: their sum, or else the last one's value."""
        memory = gdal.GetDriverByName("MEM")
        # GDAL 3.11 merged the vector driver "Memory" into "MEM".
        driver = memory if memory.GetMetadataItem("DCAP_VECTOR") else gdal.GetDriverByName("Memory")
        store = driver.Create("", 0, 0, 0, gdal.GDT_Unknown)
        layer = store.CreateLayer("shapes")
        layer.CreateField(ogr.FieldDefn("value", ogr.OFTReal))
        for index, value in values:
            feature = ogr.Feature(layer.GetLayerDefn())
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
        for index in np.flatnonzero((self._high - self._low).max(axis=1) < _SPECK_PIXELS):
            geometry = self._geometries[index]
            if geometry is not None and geometry.GetDimension() == 2:
                xmin, xmax, ymin, ymax = geometry.GetEnvelope()
                centre = ogr.Geometry(ogr.wkbPoint)
                centre.AddPoint_2D((xmin + xmax) / 2, (ymin + ymax) / 2)
                self._geometries[index] = centre


def single_parts(shapes: Shapes) -> tuple[Shapes, Array]:
    """Each part of a multipart feature as a shape of its own, and the feature it came from."""
    parts, owners = [], []
    for index, wkb in enumerate(shapes.geometries):
        geometry = _geometry(wkb, None)
        if geometry is not None:
            is_multi = ogr.GT_IsSubClassOf(geometry.GetGeometryType(), ogr.wkbGeometryCollection)
            count = geometry.GetGeometryCount()
            for part in map(geometry.GetGeometryRef, range(count)) if is_multi else [geometry]:
                parts.append(bytes(part.ExportToIsoWkb()))
                owners.append(index)
    return replace(shapes, geometries=tuple(parts), values=()), np.array(owners, int)


def has_polygons(shapes: Shapes) -> bool:
    geometries = (_geometry(wkb, None) for wkb in shapes.geometries)
    return any(one is not None and one.GetDimension() == 2 for one in geometries)


def _reach(grid: Grid, crs: str) -> ogr.Geometry | None:
    """A box well around the grid, in another CRS."""
    options = [f"SRC_SRS={grid.map_crs}", f"DST_SRS={crs}"]
    problem = "The layers' coordinates cannot be converted."
    transformer = attempt(
        problem, lambda: gdal.Transformer(grid.canvas(), None, options), opening=True
    )
    points = moved(transformer, grid.bounds.lattice(17))
    if not np.isfinite(points).all() or grid.runs_past_180:
        return None
    margin = np.ptp(points, axis=0)
    return _geometry(
        rectangle(*points.min(axis=0) - margin, *points.max(axis=0) + margin).geometries[0], None
    )


def _also_a_turn_east(geometry: ogr.Geometry) -> ogr.Geometry:
    if geometry.GetEnvelope()[0] >= 0:
        return geometry
    options = osr.CoordinateTransformationOptions()
    options.SetOperation("+proj=affine +xoff=360")
    copy, both = geometry.Clone(), ogr.Geometry(ogr.wkbGeometryCollection)
    copy.Transform(osr.CoordinateTransformation(None, None, options))
    if geometry.GetEnvelope()[1] < 0:
        return copy
    both.AddGeometry(geometry)
    both.AddGeometry(copy)
    return both


def _geometry(
    wkb: bytes,
    transformation: osr.CoordinateTransformation | None,
    reach: ogr.Geometry | None = None,
) -> ogr.Geometry | None:
    """None for a feature with no geometry, or one that has no place in the image's CRS."""
    if not wkb:
        return None
    problem = "A feature's geometry cannot be read."
    geometry = attempt(problem, lambda: ogr.CreateGeometryFromWkb(wkb), opening=True)
    geometry = geometry.GetLinearGeometry()
    if geometry.IsEmpty():
        return None
    if transformation is None:
        return geometry
    if reach is not None and geometry.GetDimension() == 2 and geometry.GetArea() > reach.GetArea():
        # A projection cannot hold a polygon of half the world. An invalid one stays whole.
        with suppress(PixelUQError):
            geometry = attempt(problem, lambda: geometry.Intersection(reach), opening=True)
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
