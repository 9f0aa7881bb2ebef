"""QGIS layers as the core's plain values, with what only their properties say."""

from __future__ import annotations

import math
import re
from collections import deque
from collections.abc import Iterable
from typing import Any

from qgis.core import (
    NULL,
    QgsFeatureRequest,
    QgsMapLayer,
    QgsPalettedRasterRenderer,
    QgsProcessingFeatureSource,
    QgsProviderRegistry,
    QgsRasterLayer,
)

from ..uq_core.errors import require
from ..uq_core.raster.given import Overrides, Raster
from ..uq_core.raster.reference.given import Shapes

_FAR = 1e38
# A temporary result lies too far from its sources for a relative path, and they may be no layers.
_recent_sources: deque[Raster] = deque(maxlen=500)


def to_raster(layer: QgsRasterLayer) -> Raster:
    require(
        layer.providerType() == "gdal",
        f"“{Raster('', layer.name()).label}” is a web or virtual layer, not a raster file. "
        "Export it first: right-click it, then Export ▸ Save As.",
    )
    provider = layer.dataProvider()
    source = provider.dataSourceUri(True)
    options = QgsProviderRegistry.instance().decodeUri("gdal", source).get("openOptions") or ()
    bands = range(1, layer.bandCount() + 1)
    overrides = Overrides(
        layer.crs().toWkt() if layer.crs().isValid() and layer.crs() != provider.crs() else "",
        tuple(
            (band, _bounded(values.min(), -_FAR), _bounded(values.max(), _FAR))
            for band in bands
            for values in provider.userNoDataValues(band)
        ),
        tuple(
            band
            for band in bands
            if provider.sourceHasNoDataValue(band) and not provider.useSourceNoDataValue(band)
        ),
    )
    path = re.sub(r"\|(?:option|credential):.*", "", source)
    return Raster(path, layer.name(), tuple(options), overrides, layer.id())


def _bounded(value: float, open_end: float) -> float:
    return value if math.isfinite(value) else open_end


def file_layers(layers: Iterable[QgsMapLayer]) -> list[QgsRasterLayer]:
    return [
        layer
        for layer in layers
        if isinstance(layer, QgsRasterLayer) and layer.isValid() and layer.providerType() == "gdal"
    ]


def remember_sources(rasters: Iterable[Raster]) -> None:
    _recent_sources.extendleft(raster for raster in list(rasters) if raster not in _recent_sources)


def rasters_at_hand(layers: Iterable[QgsMapLayer]) -> list[Raster]:
    """These layers, then the sources of recent runs."""
    return [*map(to_raster, file_layers(layers)), *_recent_sources]


def to_shapes(source: QgsProcessingFeatureSource, field: str = "", path: str = "") -> Shapes:
    name = Raster("", source.sourceName()).label
    index = source.fields().lookupField(field)
    require(not field or index >= 0, f"“{name}” has no field “{field}”.")
    # GDAL rasterises a self-touching polygon well enough.
    unchecked = QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
    geometries, values = [], []
    for feature in source.getFeatures(QgsFeatureRequest(), unchecked):
        geometries.append(bytes(feature.geometry().asWkb()))
        values += [_plain(feature[index])] if field else []
    return Shapes(tuple(geometries), source.sourceCrs().toWkt(), tuple(values), name, field, path)


def _plain(value: Any) -> object:
    if value is None or value == NULL:
        return None
    return value.toString("yyyy-MM-dd") if hasattr(value, "toString") else value


def palette_entries(layer: QgsRasterLayer | None) -> dict[int, Any]:
    """Each value's class, with its `color` and `label`, as the layer is styled now."""
    renderer = layer.renderer() if layer is not None else None
    is_paletted = isinstance(renderer, QgsPalettedRasterRenderer)
    return (
        {int(entry.value): entry for entry in renderer.classes()}
        if renderer and is_paletted
        else {}
    )
