"""Makes and reads small rasters and vectors with GDAL, independently of the code under test."""

import shutil

import numpy as np
from osgeo import gdal, gdal_array, ogr, osr

from uq_core.raster.inputs import Inputs
from uq_core.raster.scene import open_scene
from uq_core.raster.spec import Shapes
from uq_core.runtime.progress import Progress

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


def read_scene(inputs, log=None):
    """The whole scene's block, read window by window as a run reads it, and its sources."""
    inputs = inputs if isinstance(inputs, Inputs) else Inputs(inputs)
    with open_scene(inputs, Progress(log) if log else Progress()) as scene:
        for window in scene.windows() if log else ():
            scene.read(window)
        return scene.read(scene.bounds), scene.sources


def sentinel_product(folder, bands, classes, offset=0):
    """A small zipped L2A product: its path, and its 10 m and 20 m layers as GDAL names them."""
    name = f"S2A_MSIL2A_20230601T100000_N0500_R001_T31TEK_2023060{offset // 1000}T130000"
    root, granule = folder / f"{name}.SAFE", "GRANULE/L2A_T31TEK_A000001_20230601T100000"
    counts = np.where(bands > 0, bands + offset, 0)
    fine = dict(zip(("B04", "B03", "B02", "B08"), counts), AOT=bands[0] // 9, WVP=bands[1] // 7)
    coarse = dict.fromkeys(("B05", "B06", "B07", "B8A", "B11", "B12"), counts[3, ::2, ::2])
    coarse.update(AOT=classes + 100, WVP=classes + 900, SCL=classes)
    images = {
        f"IMG_DATA/R{size}m/T31TEK_20230601T100000_{band}_{size}m": values
        for size, layers in ((10, fine), (20, coarse))
        for band, values in layers.items()
    }
    maps = {f"QI_DATA/MSK_{kind}PRB_20m": 0 * classes for kind in ("CLD", "SNW")}
    for file, values in {**images, **maps}.items():
        (root / granule / file).parent.mkdir(parents=True, exist_ok=True)
        plain = write(folder / "band.tif", np.uint16(values))
        lossless = ["REVERSIBLE=YES", "QUALITY=100"]
        translate(f"{root / granule / file}.jp2", plain, creationOptions=lossless)

    def tag(name, *content, attribute=""):
        return f"<{name} {attribute}>{''.join(map(str, content))}</{name}>"

    listed = (tag("IMAGE_FILE", f"{granule}/{file}") for file in images)
    info = tag(
        "Product_Info",
        tag("PRODUCT_URI", root.name),
        tag("PRODUCT_TYPE", "S2MSI2A"),
        tag("Query_Options", tag("PRODUCT_FORMAT", "SAFE_COMPACT")),
        tag("Product_Organisation", tag("Granule_List", tag("Granule", *listed))),
    )
    shifts = (tag("BOA_ADD_OFFSET", -offset, attribute=f'band_id="{one}"') for one in range(13))
    traits = tag(
        "Product_Image_Characteristics",
        tag("Special_Values", tag("SPECIAL_VALUE_TEXT", "NODATA"), tag("SPECIAL_VALUE_INDEX", 0)),
        tag("BOA_ADD_OFFSET_VALUES_LIST", *shifts),
    )
    schema = 'xmlns:n1="User_Product_Level-2A.xsd"'
    (root / "MTD_MSIL2A.xml").write_text(
        tag("n1:Level-2A_User_Product", tag("n1:General_Info", info, traits), attribute=schema)
    )
    height, width = bands.shape[1:]
    grids = (
        tag(name, *(tag(*pair) for pair in pairs.items()), attribute=f'resolution="{size}"')
        for size in (10, 20, 60)
        for name, pairs in (
            ("Size", {"NROWS": 10 * height // size, "NCOLS": 10 * width // size}),
            ("Geoposition", {"ULX": int(WEST), "ULY": int(NORTH), "XDIM": size, "YDIM": -size}),
        )
    )
    coding = tag("Tile_Geocoding", tag("HORIZONTAL_CS_CODE", f"EPSG:{EPSG}"), *grids)
    (root / granule / "MTD_TL.xml").write_text(
        tag("n1:Level-2A_Tile_ID", tag("n1:Geometric_Info", coding), attribute='xmlns:n1="tile"')
    )
    archive = shutil.make_archive(str(folder / name), "zip", folder, root.name)
    return archive, *(name for name, _ in gdal.Open(archive).GetSubDatasets()[:2])
