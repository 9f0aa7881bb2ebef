"""Writes vector files with OGR, and reads labels as the jobs do."""

import numpy as np
from osgeo import gdal, ogr

from support import Log, files
from uq_core import Inputs, Shapes
from uq_core.fitting.pool import prepare
from uq_core.labels.layers import open_labels
from uq_core.labels.pixels import read_labelled
from uq_core.raster.scene import open_scene
from uq_core.raster.spec import as_raster

_DRIVERS = {".gpkg": "GPKG", ".shp": "ESRI Shapefile", ".kml": "KML", ".xlsx": "XLSX"}


def write_layers(path, layers, field="label", options=(), domain=None):
    """`layers` gives the Shapes for each layer's name."""
    store = gdal.GetDriverByName(_DRIVERS[path.suffix]).Create(str(path), 0, 0, 0, gdal.GDT_Unknown)
    if domain:
        store.AddFieldDomain(ogr.CreateCodedFieldDomain("d", "", ogr.OFTInteger, 0, domain))
    for name, shapes in layers.items():
        layer = store.CreateLayer(name, files.crs(), ogr.wkbUnknown, list(options))
        is_text = isinstance(shapes.values[0], str)
        definition = ogr.FieldDefn(field, ogr.OFTString if is_text else ogr.OFTInteger)
        if domain:
            definition.SetDomainName("d")
        if layer.FindFieldIndex(field, True) < 0:
            layer.CreateField(definition)
        for wkb, value in zip(shapes.geometries, shapes.values):
            feature = ogr.Feature(layer.GetLayerDefn())
            feature.SetGeometry(ogr.CreateGeometryFromWkb(wkb))
            feature.SetField(field, value)
            layer.CreateFeature(feature)
    return str(path)


def labelled(image, *sources, most=10_000, log=None, continuous=False):
    with (log or Log()).runtime.start() as progress:
        inputs = image if isinstance(image, Inputs) else Inputs(image)
        with open_scene(inputs, progress) as scene:
            given = [one if isinstance(one, Shapes) else as_raster(one) for one in sources]
            labels = open_labels(given, scene, continuous, progress)
            scalings = prepare(scene, scene.sources, 8, 0, progress).scalings
            return read_labelled(scene, labels, scalings, most, 0, progress)


def as_image(known, shape=(48, 60)):
    """Each sampled pixel's code; 0 elsewhere."""
    image = np.zeros(shape, int)
    image[known.rows, known.columns] = np.array(known.legend.codes)[known.targets]
    return image
