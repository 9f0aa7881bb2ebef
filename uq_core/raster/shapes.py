"""Vector features on a raster's grid."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from osgeo import gdal, ogr

from ..arrays import Array
from .errors import attempt
from .geometries import corners_of, in_crs_of, parsed, polygons_of
from .grid import Grid
from .spec import Shapes
from .windows import Window

_SPECK_PIXELS = 1.5
# Of a pixel: a point on a pixel's edge may fall to either side.
_HAIR = 1e-6
_ONE_POLYGON = struct.pack("<BI", 1, ogr.wkbPolygon), struct.pack("<BII", 1, ogr.wkbMultiPolygon, 1)
_LONGEST_EMPTY = 22


def rectangle(xmin: float, ymin: float, xmax: float, ymax: float) -> Shapes:
    box = polygons_of(corners_of(xmin, ymin, xmax, ymax))
    return Shapes((bytes(box.ExportToWkb()),), name="EXTENT")


class PlacedShapes:
    """Shapes in a grid's CRS. A polygon covers the pixels whose centres it holds."""

    def __init__(self, shapes: Shapes, grid: Grid) -> None:
        self.name = shapes.label
        self._grid = replace(grid, crs="")
        self._geometries = in_crs_of(grid, shapes)
        envelopes = [
            (np.nan,) * 4 if one is None else one.GetEnvelope() for one in self._geometries
        ]
        corners = np.reshape(envelopes, (-1, 4))[:, [[0, 2], [0, 3], [1, 2], [1, 3]]]
        pixels = grid.to_pixel(corners.reshape(-1, 2)).reshape(corners.shape)
        self._low, self._high = pixels.min(axis=1), pixels.max(axis=1)
        #: The pixels whose centres the shapes may hold.
        self.bounds = Window.around(np.round(pixels.reshape(-1, 2))).within(grid.bounds)
        #: (n, 2) columns and rows of their boxes' middles, with fractions; NaN with no geometry.
        self.middles = (self._low + self._high) / 2
        #: (n,) their boxes' longer sides, in pixels.
        self.widths = (self._high - self._low).max(axis=1)
        #: 0 if there are points, 1 if lines and 2 if polygons.
        self.dimensions = {one.GetDimension() for one in self._geometries if one is not None}

    @property
    def boxes(self) -> Array:
        """(4, n) the left, top, right and bottom edges of the pixels that each may cover."""
        edges = np.hstack([np.floor(self._low - _HAIR), np.ceil(self._high + _HAIR)])
        return np.ascontiguousarray(np.nan_to_num(edges, nan=-1).clip(-1, 2**30).T, np.int64)

    def sizes(self) -> tuple[Array, Array]:
        """(n,) their areas in pixels, and those of their parts within the grid."""
        bounds = self._grid.bounds
        whole = np.array([_area(one) for one in self._geometries])
        is_inside = ((self._low >= 0) & (self._high <= bounds.shape[::-1])).all(axis=1)
        within = np.where(is_inside, whole, 0)
        outline = polygons_of(self._grid.to_map(bounds.lattice(2))[[0, 1, 3, 2]].tolist())
        for index in np.intersect1d(self.near(bounds), np.flatnonzero(~is_inside & (whole > 0))):
            valid = attempt(f"“{self.name}” cannot be measured.", self._geometries[index].MakeValid)
            whole[index], within[index] = _area(valid), _area(valid.Intersection(outline))
        pixel = outline.GetArea() / bounds.area
        return whole / pixel, within / pixel

    def near(self, window: Window) -> Array:
        """The numbers of the shapes whose boxes touch the window."""
        low = np.array([window.column, window.row])
        high = low + np.array([window.width, window.height])
        return np.flatnonzero(((self._high >= low - 1) & (self._low <= high + 1)).all(axis=1))

    def around(self, indices: Array) -> Window:
        return Window.around(np.concatenate([self._low[indices], self._high[indices]]), margin=1)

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
                centre = ogr.Geometry(ogr.wkbPoint)
                centre.AddPoint_2D((xmin + xmax) / 2, (ymin + ymax) / 2)
                self._geometries[index] = centre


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
