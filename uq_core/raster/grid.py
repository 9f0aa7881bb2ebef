"""Where a raster's pixels lie."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from osgeo import gdal, osr

from ..arrays import Array
from ..errors import PixelUQError
from .errors import attempt, readable
from .windows import Window

# Where QGIS draws a raster that has no georeferencing.
_UNPLACED = (0.0, 1.0, 0.0, 0.0, 0.0, -1.0)


@dataclass(frozen=True)
class Grid:
    """A size and its georeferencing: a geotransform, control points, RPCs or nothing."""

    width: int
    height: int
    transform: tuple[float, ...] | None = None
    crs: str = ""
    control_points: tuple[tuple[float, ...], ...] = ()  # x, y, z, column, row
    rpc: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, dataset: gdal.Dataset, crs: str = "") -> Grid:
        transform = dataset.GetGeoTransform(can_return_null=True)
        size = dataset.RasterXSize, dataset.RasterYSize
        if transform and tuple(transform) != (0, 1, 0, 0, 0, 1):
            return cls(*size, tuple(transform), crs or _wkt(dataset.GetSpatialRef()))
        points = tuple((p.GCPX, p.GCPY, p.GCPZ, p.GCPPixel, p.GCPLine) for p in dataset.GetGCPs())
        crs = crs or _wkt(dataset.GetGCPSpatialRef() if points else dataset.GetSpatialRef())
        return cls(*size, None, crs, points, tuple((dataset.GetMetadata("RPC") or {}).items()))

    @property
    def bounds(self) -> Window:
        return Window(0, 0, self.width, self.height)

    @property
    def map_crs(self) -> str:
        """The CRS of `to_map`'s coordinates."""
        by_rpc = self.rpc and not self.control_points
        return str(osr.SRS_WKT_WGS84_LAT_LONG) if by_rpc else self.crs

    @property
    def affine(self) -> tuple[float, ...] | None:
        """The geotransform by which QGIS draws it, unless QGIS has to warp it."""
        return self.transform or (None if self.control_points or self.rpc else _UNPLACED)

    @property
    def is_upright(self) -> bool:
        return bool(self.transform and not self.transform[2] and not self.transform[4])

    @property
    def runs_past_180(self) -> bool:
        """Whether its longitudes count on beyond the date line, as climate grids' do."""
        if not (self.transform and self.crs):
            return False
        furthest = np.abs(self.to_map(self.bounds.lattice(2))[:, 0]).max()
        # A grid of the whole world may begin half a pixel early.
        limit = 180 + 0.6 * min(1.0, abs(self.transform[1]))
        return bool(limit < furthest < 361 and spatial_reference(self.crs).IsGeographic())

    def wrapping(self) -> Grid:
        """The grid with a CRS that brings any longitude to its own side of the Earth."""
        reference = spatial_reference(self.crs)
        if not reference.IsGeographic():
            return self
        middle = self.to_map(self.bounds.lattice(2))[:, 0].mean()
        reference.ImportFromProj4(f"{reference.ExportToProj4()} +lon_wrap={middle:.0f}")
        return replace(self, crs=_wkt(reference))

    def crop(self, window: Window) -> Grid:
        column, row, width, height = window
        cropped = replace(self, width=width, height=height)
        if self.affine:
            _, a, b, _, d, e = self.affine
            x, y = gdal.ApplyGeoTransform(self.affine, column, row)
            return replace(cropped, transform=(x, a, b, y, d, e))
        shift = {"SAMP_OFF": column, "LINE_OFF": row}
        return replace(
            cropped,
            control_points=tuple((*p[:3], p[3] - column, p[4] - row) for p in self.control_points),
            rpc=tuple(
                (key, repr(float(value.split()[0]) - shift[key]) if key in shift else value)
                for key, value in self.rpc
            ),
        )

    def stamp(self, dataset: gdal.Dataset) -> None:
        """Give a dataset this georeferencing."""
        if self.control_points:
            dataset.SetGCPs([gdal.GCP(*point) for point in self.control_points], self.crs)
        elif self.crs:
            dataset.SetProjection(self.crs)
        if self.transform:
            dataset.SetGeoTransform(self.transform)
        if self.rpc:
            dataset.SetMetadata(dict(self.rpc), "RPC")

    def canvas(self, bands: int = 0) -> gdal.Dataset:
        """An empty dataset in memory, on this grid."""
        size = self.width, self.height, bands
        dataset = gdal.GetDriverByName("MEM").Create("", *size, gdal.GDT_Float64)
        replace(self, transform=self.affine).stamp(dataset)
        return dataset

    def to_map(self, pixels: Array) -> Array:
        """(n, 2) columns and rows, counted from the corner -> (n, 2) x and y."""
        if self.affine:
            return _apply(self.affine, pixels)
        return _moved(gdal.Transformer(self.canvas(), None, []), pixels)

    def to_pixel(self, points: Array) -> Array:
        if self.affine:
            return _apply(gdal.InvGeoTransform(self.affine), points)
        return _moved(gdal.Transformer(self.canvas(), None, []), points, backwards=True)


def _apply(transform: tuple[float, ...], points: Array) -> Array:
    matrix = np.reshape(transform, (2, 3))
    return points @ matrix[:, 1:].T + matrix[:, 0]


def transformation(grid: Grid, to: Grid | str, label: str = "") -> Callable[[Array], Array]:
    """A function from a grid's (n, 2) pixel coordinates to another grid's, or to a CRS's."""
    target = None if isinstance(to, str) else to.canvas()
    options = [] if target else [f"SRC_SRS={grid.map_crs}", f"DST_SRS={to}"]
    transformer = attempt(
        f"“{label or 'A layer'}” cannot be converted to the image's coordinate reference system.",
        lambda: gdal.Transformer(grid.canvas(), target, options),
        opening=True,
    )
    return partial(_moved, transformer)


def _moved(transformer: gdal.Transformer, points: Array, backwards: bool = False) -> Array:
    """Transform (n, 2) points; NaN where that cannot be done."""
    if not len(points):
        return points
    try:
        found, succeeded = attempt(
            "", lambda: transformer.TransformPoints(int(backwards), points.tolist()), opening=True
        )
    except PixelUQError:
        # With exceptions on, one point outside the projection's domain fails them all.
        if len(points) == 1:
            return np.full((1, 2), np.nan)
        return np.vstack([_moved(transformer, point[None], backwards) for point in points])
    return np.where(np.array(succeeded, bool)[:, None], np.array(found)[:, :2], np.nan)


def _wkt(reference: osr.SpatialReference | None) -> str:
    return readable(reference.ExportToWkt(["FORMAT=WKT2_2018"])) if reference else ""


def spatial_reference(crs: str) -> osr.SpatialReference:
    """Parses WKT, with x first whatever the authority says, as in rasters and in QGIS."""
    reference = osr.SpatialReference()
    attempt("A coordinate reference system cannot be read.", lambda: reference.ImportFromWkt(crs))
    reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return reference


def needs_reprojection(first: str, second: str) -> bool:
    """False also where a CRS is missing or not tied to the Earth: coordinates then stand as is."""
    if not first or not second or first == second:
        return False
    one, other = spatial_reference(first), spatial_reference(second)
    return not (one.IsLocal() or other.IsLocal() or one.IsSame(other))
