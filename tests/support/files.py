"""Makes and reads small rasters and vectors with GDAL, independently of the code under test."""

import numpy as np
from osgeo import gdal, gdal_array, ogr, osr

from uq_core.raster.reference.given import Shapes

WEST, NORTH, PIXEL, EPSG = 500_000.0, 5_000_000.0, 10.0, 32631
TRANSFORM = (WEST, PIXEL, 0, NORTH, 0, -PIXEL)


def crs(epsg=EPSG):
    reference = osr.SpatialReference()
    reference.ImportFromEPSG(epsg)
    reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return reference


def write(
    path, array, transform=TRANSFORM, epsg=EPSG, nodata=None, names=(), options=(), edit=None
):
    array = np.asarray(array)
    array = array.reshape(-1, *array.shape[-2:])
    kind = gdal_array.NumericTypeCodeToGDALTypeCode(array.dtype.type)
    size = array.shape[2], array.shape[1]
    dataset = gdal.GetDriverByName("GTiff").Create(
        str(path), *size, len(array), kind, list(options)
    )
    if transform:
        dataset.SetGeoTransform(transform)
    if epsg:
        dataset.SetSpatialRef(crs(epsg))
    if edit:
        edit(dataset)
    for number, band in enumerate(array, 1):
        dataset.GetRasterBand(number).WriteArray(band)
        if nodata is not None:
            dataset.GetRasterBand(number).SetNoDataValue(nodata)
    for number, name in enumerate(names, 1):
        dataset.GetRasterBand(number).SetDescription(name)
    dataset.FlushCache()
    return str(path)


def read(path):
    dataset = gdal.Open(str(path))
    return dataset.ReadAsArray()


def translate(target, source, **options):
    gdal.Translate(str(target), str(source), **options).FlushCache()
    return str(target)


def box(column, row, width, height):
    """WKT of a rectangle of pixels on the default grid."""
    x, y = WEST + PIXEL * column, NORTH - PIXEL * row
    right, bottom = x + PIXEL * width, y - PIXEL * height
    return f"POLYGON(({x} {y},{right} {y},{right} {bottom},{x} {bottom},{x} {y}))"


def point(column, row):
    return f"POINT({WEST + PIXEL * (column + 0.5)} {NORTH - PIXEL * (row + 0.5)})"


def multi(*polygons):
    return f"MULTIPOLYGON({','.join(one.removeprefix('POLYGON') for one in polygons)})"


def shapes(wkts, values=(), epsg=EPSG):
    geometries = [ogr.CreateGeometryFromWkt(wkt) if wkt else None for wkt in wkts]
    for geometry in filter(None, geometries):
        geometry.Transform(osr.CoordinateTransformation(crs(), crs(epsg)))
    wkbs = tuple(bytes(one.ExportToWkb()) if one else b"" for one in geometries)
    return Shapes(wkbs, crs(epsg).ExportToWkt(), tuple(values), "shapes", "label" if values else "")


def contents(folder):
    """Every file's bytes, hidden ones too."""
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }
