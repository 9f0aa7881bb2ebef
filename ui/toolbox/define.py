"""Short ways to define one parameter or output, each with its help."""

from __future__ import annotations

from collections.abc import Collection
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

from ...uq_core.parameters import Choice, Parameter, parameters_of

_KINDS = QgsProcessing.SourceType
POINTS, POLYGONS = _KINDS.TypeVectorPoint, _KINDS.TypeVectorPolygon
SHAPES, _ANY_TABLE = _KINDS.TypeVectorAnyGeometry, _KINDS.TypeVector


def helped(definition: Definition, text: str) -> Definition:
    definition.setHelp(text)
    return definition


def raster(name: str, title: str, text: str, optional: bool = True) -> Definition:
    return helped(QgsProcessingParameterRasterLayer(name, title, optional=optional), text)


def layers(name: str, title: str, text: str, kind: Any = _KINDS.TypeRaster) -> Definition:
    return helped(QgsProcessingParameterMultipleLayers(name, title, kind, optional=True), text)


def bands(name: str, title: str, text: str, layer: str = "INPUT", many: bool = True) -> Definition:
    return helped(QgsProcessingParameterBand(name, title, None, layer, True, many), text)


def features(
    name: str, title: str, text: str, kind: Any = _ANY_TABLE, optional: bool = True
) -> Definition:
    """By default any layer, also one with columns of coordinates instead of a geometry."""
    return helped(QgsProcessingParameterFeatureSource(name, title, [kind], None, optional), text)


def field(name: str, title: str, text: str, layer: str, default: str | None = None) -> Definition:
    return helped(QgsProcessingParameterField(name, title, default, layer, optional=True), text)


def words(name: str, title: str, text: str) -> Definition:
    return helped(QgsProcessingParameterString(name, title, optional=True), text)


def declared(parameter: Parameter[Any]) -> Definition:
    """A number, choice, switch or typed list of the core's."""
    name, title, default = parameter.name, parameter.label, parameter.default
    if isinstance(default, Choice):
        options = [option.label for option in type(default)]
        definition = QgsProcessingParameterEnum(name, title, options, False, int(default))
    elif isinstance(default, bool):
        definition = QgsProcessingParameterBoolean(name, title, default)
    elif parameter.limits:
        kinds = QgsProcessingParameterNumber.Type
        kind = kinds.Integer if isinstance(default, int) else kinds.Double
        definition = QgsProcessingParameterNumber(
            name, title, kind, default, default is None, *parameter.limits
        )
    else:
        return words(name, title, parameter.help)
    return helped(definition, parameter.help)


def settings(defaults: object, without: Collection[str] = ()) -> list[Definition]:
    """Every field of a settings dataclass but those that play no part in the algorithm."""
    return [declared(one) for name, one in parameters_of(defaults).items() if name not in without]


def raster_output(
    name: str, title: str, text: str, optional: bool = True, on: bool = True
) -> Definition:
    return helped(QgsProcessingParameterRasterDestination(name, title, None, optional, on), text)


def file_output(name: str, title: str, text: str, pattern: str, on: bool = False) -> Definition:
    return helped(QgsProcessingParameterFileDestination(name, title, pattern, None, True, on), text)


def table_output(
    name: str, title: str, text: str, kind: Any = _ANY_TABLE, optional: bool = True
) -> Definition:
    return helped(QgsProcessingParameterFeatureSink(name, title, kind, None, optional), text)
