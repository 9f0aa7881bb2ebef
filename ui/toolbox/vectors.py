"""One vector layer that an algorithm was given: a layer, a selection, or a file's name."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameters,
    QgsProviderRegistry,
)

from ... import uq_core
from ...uq_core.errors import require
from ...uq_core.labels.sample_fields import CATEGORY, POINT, REFERENCE
from ...uq_core.raster.vector.spec import Shapes
from .. import layers
from .tables.places import Place


class GivenVector:
    def __init__(self, parameter: str, value: Any, context: QgsProcessingContext) -> None:
        one = QgsProcessingParameterFeatureSource(parameter), {parameter: value}, context
        self._parameter, self._source = parameter, QgsProcessingParameters.parameterAsSource(*one)
        require(self._source is not None, f"{parameter} cannot be opened as a vector layer.")
        self._layer = layer = QgsProcessingParameters.parameterAsVectorLayer(*one)
        self._is_named_file = layer is not None and is_named_file(value, layer, context)
        #: What no output may replace.
        self.place = Place() if layer is None else Place.of_layer(layer)
        self._path = str(self.place.file or "")
        if self.place.file and not self.place.table and self.place.provider == "ogr":
            # Of a file that is named alone, QGIS opens the first layer.
            held = QgsProviderRegistry.instance().querySublayers(self._path)
            self.place = replace(self.place, table=held[0].name() if held else "")

    def label_field(self, chosen: str) -> str:
        """In review points, a field called `name` or `category` is the map's own answer."""

        def has(name: str) -> bool:
            return bool(self._source.fields().lookupField(name) >= 0)

        is_review = has(POINT) and has(CATEGORY)
        field = REFERENCE if has(REFERENCE) and (is_review or not has(chosen)) else chosen
        require(field, f"Choose the FIELD that holds the labels of {self._parameter}.")
        return field

    def shapes(self, field: str) -> Shapes:
        layer = self._layer
        if self._is_named_file:
            # QGIS would take a container's first layer, and a table's first row for its header.
            is_whole_file = layer.providerType() == "ogr" and "|" not in layer.source()
            if is_whole_file and (
                len(layer.dataProvider().subLayers()) > 1 or not layer.isSpatial()
            ):
                return uq_core.read_shapes(layer.source(), field)
            layer.loadDefaultStyle()
        return layers.to_shapes(self._source, field, self._path, layer)


def is_named_file(value: Any, layer: QgsMapLayer, context: QgsProcessingContext) -> bool:
    """Whether Processing opened it just now, without its saved style."""
    is_temporary = context.temporaryLayerStore().mapLayer(layer.id()) is not None
    return is_temporary and isinstance(value, str) and value != layer.id()
