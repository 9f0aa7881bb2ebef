"""Shapes meet the whole scene, however either counts its longitudes."""

import numpy as np
import pytest
from osgeo import ogr, osr
from support import files

from uq_core import Shapes
from uq_core.raster.grid import Grid
from uq_core.raster.shapes import PlacedShapes

DEGREES, FIJI = files.crs(4326), files.crs(32760)


def covered(grid, wkt, crs=DEGREES):
    shapes = Shapes((bytes(ogr.CreateGeometryFromWkt(wkt).ExportToWkb()),), crs.ExportToWkt())
    placed = PlacedShapes(shapes, grid)
    return placed.covered(grid.bounds)


def strip(west, east, south=-20, north=-10):
    return f"(({west} {south},{east} {south},{east} {north},{west} {north},{west} {south}))"


def in_degrees(west, width):
    grid = Grid(width * 2, 2, (west, 0.5, 0, -16, 0, -0.5), DEGREES.ExportToWkt())
    return grid, (west + 0.25 + np.arange(width * 2) / 2) % 360


GRIDS = [(170, 20), (-190, 20), (0, 360), (-180, 360), (179, 2)]
ACROSS = [
    f"POLYGON{strip(178, 183)}",
    f"POLYGON{strip(-182, -177)}",
    f"MULTIPOLYGON({strip(178, 180)},{strip(-180, -177)})",
]


@pytest.mark.parametrize("wkt", ACROSS, ids=["east", "west", "split"])
@pytest.mark.parametrize(("west", "width"), GRIDS)
def test_a_polygon_across_the_date_line(west, width, wkt):
    grid, longitudes = in_degrees(west, width)
    np.testing.assert_array_equal(covered(grid, wkt)[0], (longitudes > 178) & (longitudes < 183))


@pytest.mark.parametrize(("west", "width"), GRIDS)
def test_a_projected_polygon_across_the_date_line_and_a_point(west, width):
    grid, longitudes = in_degrees(west, width)
    polygon = ogr.CreateGeometryFromWkt(f"POLYGON{strip(178, 183)}")
    polygon.Segmentize(0.1)
    polygon.Transform(osr.CoordinateTransformation(DEGREES, FIJI))
    found = covered(grid, polygon.ExportToWkt(), FIJI)[0]
    np.testing.assert_array_equal(found, (longitudes > 178) & (longitudes < 183))
    np.testing.assert_array_equal(covered(grid, "POINT(-179.7 -16.2)")[0], longitudes == 180.25)


@pytest.mark.parametrize(
    ("wkt", "west", "east"),
    [
        (f"POLYGON{strip(180, 300, -80, 80)}", 180, 300),
        (f"POLYGON{strip(-180, 0, -80, 80)}", 180, 360),
        (f"POLYGON{strip(-180, 180, -90, 90)}", 0, 360),
        (f"POLYGON{strip(179.9, 180.1, -17, -16)}", 179.9, 180.1),
    ],
)
def test_a_projected_scene_on_the_date_line(wkt, west, east):
    grid = Grid(40, 1, (790_000, 1500, 0, 8_170_000, 0, -1500), FIJI.ExportToWkt())
    centres = grid.to_map(np.column_stack([np.arange(40) + 0.5, np.full(40, 0.5)]))
    found = osr.CoordinateTransformation(FIJI, DEGREES).TransformPoints(centres.tolist())
    longitudes = np.array(found)[:, 0] % 360
    assert longitudes.min() < 179.9 < 180.1 < longitudes.max()
    np.testing.assert_array_equal(covered(grid, wkt)[0], (longitudes > west) & (longitudes < east))
