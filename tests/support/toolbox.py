"""Runs algorithms as the toolbox does. Needs QGIS to be started."""

import resource
from contextlib import contextmanager

import pytest
from qgis.core import (
    QgsFeature,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)

TEMPORARY = "TEMPORARY_OUTPUT"
FAST = {"CATEGORIES": 3, "REPLICATES": 6, "SAMPLE_SIZE": 1500}
FOUR = dict.fromkeys(("CATEGORY", "ENTROPY", "STD", "KL"), TEMPORARY)


class Log(QgsProcessingFeedback):
    def __init__(self):
        super().__init__()
        self.lines, self.errors = [], []

    def pushInfo(self, text):
        self.lines.append(text)

    def pushWarning(self, text):
        self.lines.append(text)

    def reportError(self, text, _fatal=False):
        self.errors.append(text)


def run(algorithm, log=None, **parameters):
    import processing

    name = f"pixeluq:{algorithm}" if isinstance(algorithm, str) else algorithm
    return processing.run(name, parameters, feedback=log)


def run_and_load(algorithm, log=None, **parameters):
    """The layers that arrive, by name."""
    import processing

    before = set(QgsProject.instance().mapLayers())
    name = f"pixeluq:{algorithm}" if isinstance(algorithm, str) else algorithm
    processing.runAndLoadResults(name, parameters, feedback=log)
    return {
        layer.name(): layer
        for key, layer in QgsProject.instance().mapLayers().items()
        if key not in before
    }


@contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def refusal_before_the_work(algorithm, **parameters):
    log = Log()
    with pytest.raises(QgsProcessingException) as refusal:
        run(algorithm, log, **parameters)
    assert log.progress() == 0
    return str(refusal.value)


def add_raster(path, name):
    return QgsProject.instance().addMapLayer(QgsRasterLayer(str(path), name))


def scratch_layer(shapes, kind="MultiPolygon", crs="EPSG:32631"):
    layer = QgsVectorLayer(f"{kind}?crs={crs}&field=label:string", "scratch", "memory")
    for index, wkb in enumerate(shapes.geometries):
        feature, geometry = QgsFeature(layer.fields()), QgsGeometry()
        geometry.fromWkb(wkb)
        feature.setGeometry(geometry)
        feature.setAttributes([shapes.values[index] if shapes.values else None])
        layer.dataProvider().addFeature(feature)
    layer.updateExtents()
    return QgsProject.instance().addMapLayer(layer)


def legend_of(layer):
    return [(entry.value, entry.label, entry.color.name()) for entry in layer.renderer().classes()]
