"""Short ways to define one parameter or output, each with its help."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterBand,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)
from qgis.core import QgsProcessingParameterDefinition as Definition

_SOURCES = QgsProcessing.SourceType


def helped(definition: Definition, text: str) -> Definition:
    definition.setHelp(text)
    return definition


def advanced(*definitions: Definition) -> tuple[Definition, ...]:
    for definition in definitions:
        definition.setFlags(definition.flags() | Definition.Flag.FlagAdvanced)
    return definitions


def raster(name: str, title: str, text: str, optional: bool = True) -> Definition:
    return helped(QgsProcessingParameterRasterLayer(name, title, optional=optional), text)


def rasters(name: str, title: str, text: str) -> Definition:
    kind = _SOURCES.TypeRaster
    return helped(QgsProcessingParameterMultipleLayers(name, title, kind, optional=True), text)


def bands(name: str, title: str, text: str) -> Definition:
    return helped(QgsProcessingParameterBand(name, title, None, "INPUT", True, True), text)


def features(name: str, title: str, text: str, polygons_only: bool = False) -> Definition:
    kind = _SOURCES.TypeVectorPolygon if polygons_only else _SOURCES.TypeVectorAnyGeometry
    return helped(QgsProcessingParameterFeatureSource(name, title, [kind], optional=True), text)


def field(name: str, title: str, text: str, layer: str) -> Definition:
    return helped(QgsProcessingParameterField(name, title, None, layer, optional=True), text)


def number(name: str, title: str, text: str, default: float, limits: Sequence[float]) -> Definition:
    """Whole or not as its default is."""
    kinds = QgsProcessingParameterNumber.Type
    kind = kinds.Integer if isinstance(default, int) else kinds.Double
    return helped(QgsProcessingParameterNumber(name, title, kind, default, False, *limits), text)


def choice(
    name: str, title: str, text: str, options: Sequence[str], default: int = 0
) -> Definition:
    return helped(QgsProcessingParameterEnum(name, title, list(options), False, default), text)


def switch(name: str, title: str, text: str, default: bool) -> Definition:
    return helped(QgsProcessingParameterBoolean(name, title, default), text)


def words(name: str, title: str, text: str) -> Definition:
    return helped(QgsProcessingParameterString(name, title, optional=True), text)


def raster_output(
    name: str, title: str, text: str, required: bool = False, on: bool = True
) -> Definition:
    return helped(
        QgsProcessingParameterRasterDestination(name, title, None, not required, on), text
    )


def file_output(name: str, title: str, text: str, pattern: str, on: bool = False) -> Definition:
    return helped(QgsProcessingParameterFileDestination(name, title, pattern, None, True, on), text)


def table_output(
    name: str, title: str, text: str, points: bool = False, **options: Any
) -> Definition:
    kind = _SOURCES.TypeVectorPoint if points else _SOURCES.TypeVector
    return helped(QgsProcessingParameterFeatureSink(name, title, kind, **options), text)
