"""QGIS layers as the core's plain values, with what only their properties say; and back."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any

from qgis.core import (
    NULL,
    QgsCategorizedSymbolRenderer,
    QgsDataProvider,
    QgsFeatureRequest,
    QgsMapLayer,
    QgsMultiBandColorRenderer,
    QgsPalettedRasterRenderer,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProcessingUtils,
    QgsProject,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QDate, QDateTime
from qgis.PyQt.QtGui import QColor

from ..uq_core.errors import NoSuchField, require
from ..uq_core.model.subject import Legend
from ..uq_core.raster.spec import LegendEntry, Overrides, Raster, Shapes
from ..uq_core.wording import MOST_CHOICES, listed

_FAR = 1e38
_PROBES = 8


def project_context() -> QgsProcessingContext:
    context = QgsProcessingContext()
    context.setProject(QgsProject.instance())
    return context


def set_source(layer: QgsMapLayer, source: str, provider: str = "") -> None:
    """Points a layer at another source. It keeps its style and its CRS."""
    crs, options = layer.crs(), QgsDataProvider.ProviderOptions()
    layer.setDataSource(source, layer.name(), provider or layer.providerType(), options)
    layer.setCrs(crs)
    layer.triggerRepaint()


def is_temporary(path: str) -> bool:
    return Path(QgsProcessingUtils.tempFolder()) in Path(path).parents


def is_scratch(layer: QgsMapLayer) -> bool:
    """Whether it goes when QGIS closes."""
    return layer.providerType() == "memory" or is_temporary(layer.source())


def mark_outdated(layer: QgsMapLayer) -> None:
    layer.setName(f"{layer.name().removesuffix(' (outdated)')} (outdated)")


def open_imagery(image: Raster) -> QgsRasterLayer:
    """A layer in its usual colours, unless one of those bands is empty, as a cloudy date may be."""
    layer = QgsRasterLayer(image.path, image.label)

    def has_data(band: int) -> bool:
        block = layer.dataProvider().block(band, layer.extent(), _PROBES, _PROBES)
        return not all(map(block.isNoData, range(_PROBES**2)))

    if layer.bandCount() > 3 and not all(map(has_data, layer.renderer().usesBands())):
        bands = islice(filter(has_data, range(1, layer.bandCount() + 1)), 3)
        layer.setRenderer(QgsMultiBandColorRenderer(layer.dataProvider(), *[*bands, 1, 1, 1][:3]))
        layer.setDefaultContrastEnhancement()
    return layer


def to_raster(layer: QgsRasterLayer) -> Raster:
    return replace(_source_of(layer), legend=raster_legend(layer))


def _source_of(layer: QgsRasterLayer) -> Raster:
    require(
        layer.providerType() == "gdal",
        f"“{Raster(layer.source(), layer.name()).label}” is a web or virtual layer, not a raster "
        "file. Export it first: right-click it, then Export ▸ Save As.",
    )
    provider = layer.dataProvider()
    source = provider.dataSourceUri(True)
    options = QgsProviderRegistry.instance().decodeUri("gdal", source).get("openOptions") or ()
    bands = range(1, layer.bandCount() + 1)
    crs = layer.crs().toWkt() if layer.crs().isValid() and layer.crs() != provider.crs() else ""
    nodata = tuple(
        (band, _bounded(values.min(), -_FAR), _bounded(values.max(), _FAR))
        for band in bands
        for values in provider.userNoDataValues(band)
    )
    declaring = filter(provider.sourceHasNoDataValue, bands)
    overrides = Overrides(crs, nodata, tuple(filterfalse(provider.useSourceNoDataValue, declaring)))
    path = re.sub(r"\|(?:option|credential):.*", "", source)
    return Raster(path, layer.name(), tuple(options), overrides, layer.id())


def _bounded(value: float, open_end: float) -> float:
    return value if math.isfinite(value) else open_end


def file_layers(layers: Iterable[QgsMapLayer]) -> list[QgsRasterLayer]:
    rasters = [layer for layer in layers if isinstance(layer, QgsRasterLayer)]
    return [layer for layer in rasters if layer.isValid() and layer.providerType() == "gdal"]


def rasters_at_hand(project: QgsProject) -> list[Raster]:
    return [_source_of(layer) for layer in file_layers(project.mapLayers().values())]


def to_shapes(
    source: QgsProcessingFeatureSource, field: str, path: str = "", layer: QgsMapLayer | None = None
) -> Shapes:
    """`layer` is the source's, if it has one."""
    from ..uq_core.labels.vector_files import with_points

    name = Raster("" if layer is None else layer.source(), source.sourceName()).label
    fields, legend = source.fields(), () if layer is None else field_legend(layer, field)
    index = fields.lookupField(field)
    if field and index < 0:
        known = listed(fields.names(), MOST_CHOICES)
        if not known or "\N{REPLACEMENT CHARACTER}" in known:
            known = f"{known or 'none'}. If it is UTF-16 or such text, save it as CSV UTF-8"
        raise NoSuchField(f"“{name}” has no field “{field}”. It has {known}.")
    # GDAL rasterises a self-touching polygon well enough.
    unchecked = QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
    geometries, rows = [], []
    for feature in source.getFeatures(QgsFeatureRequest(), unchecked):
        geometries.append(bytes(feature.geometry().asWkb()))
        rows.append([_plain(value) for value in feature.attributes()])
    columns = tuple(zip(fields.names(), zip(*rows)))
    crs, values = source.sourceCrs().toWkt(), tuple(row[index] for row in rows if field)
    shapes = Shapes(tuple(geometries), crs, values, name, field, path, legend, columns)
    return with_points(shapes)


def _plain(value: Any) -> object:
    if isinstance(value, (str, int, float)):
        return value
    if value is None or value == NULL:
        return None
    return value.toString("yyyy-MM-dd") if isinstance(value, (QDate, QDateTime)) else str(value)


def raster_legend(layer: QgsRasterLayer) -> tuple[LegendEntry, ...]:
    entries = palette_entries(layer).items()
    return tuple(LegendEntry(value, entry.label, entry.color.name()) for value, entry in entries)


def field_legend(layer: QgsVectorLayer, field: str) -> tuple[LegendEntry, ...]:
    """The field's value map, which a domain becomes too; then the layer's categories on it."""
    index = layer.fields().lookupField(field)
    if index < 0:
        return ()
    widget = layer.editorWidgetSetup(index)
    pairs = (widget.config().get("map") if widget.type() == "ValueMap" else None) or []
    entries = [
        LegendEntry(_plain(value), name)
        for pair in (pairs if isinstance(pairs, list) else [pairs])
        for name, value in pair.items()
    ]
    renderer = layer.renderer()
    is_categorised = isinstance(renderer, QgsCategorizedSymbolRenderer)
    if is_categorised and layer.fields().lookupField(renderer.classAttribute().strip('"')) == index:
        for category in renderer.categories():
            colour = category.symbol().color().name() if category.symbol() else ""
            if isinstance(value := category.value(), list):
                entries += [LegendEntry(_plain(one), colour=colour) for one in value]
            else:
                entries.append(LegendEntry(_plain(value), category.label(), colour))
    return tuple(entries)


def palette_entries(layer: QgsRasterLayer | None) -> dict[int, Any]:
    """Each value's class, with its `color` and `label`, as the layer is styled now."""
    renderer = layer.renderer() if layer is not None else None
    classes = renderer.classes() if isinstance(renderer, QgsPalettedRasterRenderer) else []
    return {int(one.value): one for one in classes if float(one.value).is_integer()}


def restyle(layer: QgsRasterLayer, legend: Legend) -> None:
    """Each class keeps its opacity, and values outside the legend keep their entries."""
    entries = palette_entries(layer)
    for code, name, colour in zip(legend.codes, legend.names, map(QColor, legend.colours)):
        colour.setAlpha(entries[code].color.alpha() if code in entries else 255)
        entries[code] = QgsPalettedRasterRenderer.Class(code, colour, name)
    renderer = QgsPalettedRasterRenderer(layer.dataProvider(), 1, list(entries.values()))
    renderer.copyCommonProperties(layer.renderer())
    layer.setRenderer(renderer)
    layer.triggerRepaint()
    layer.project().setDirty(True)
