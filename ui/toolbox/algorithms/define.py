"""Short ways to define a parameter with its help, and those that several algorithms share."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterBand,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterEnum,
    QgsProcessingParameterExtent,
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
from qgis.core import QgsProcessingOutputNumber as Number
from qgis.core import QgsProcessingParameterDefinition as Definition

from ....uq_core.labels.sample_fields import REFERENCE
from ....uq_core.mapping.outputs import Output
from ....uq_core.parameters import Choice, Parameter, parameters_of
from ....uq_core.parameters.using import TITLE
from ....uq_core.raster.inputs import Inputs

MODEL_FILES, _PAGES = "PixelUQ models (*.json)", "HTML files (*.html)"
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


def table_output(
    name: str, title: str, text: str, kind: Any = _ANY_TABLE, optional: bool = True
) -> Definition:
    return helped(QgsProcessingParameterFeatureSink(name, title, kind, None, optional), text)


FOUR_LAYERS = ("CATEGORY", "ENTROPY", "STD", "KL")
SOURCES = (
    raster("INPUT", "Image", "The results lie on its grid.", optional=False),
    layers(
        "MORE_BANDS",
        "More bands of the image",
        "Further files of the same image, one or more bands each.",
    ),
    layers("ADDED", "Added sources (such as lidar height)", "Other sensors, on any grid or CRS."),
)
_LIKE_FIRST = "With neither values nor bits, those of the first date apply."
#: All of it but AFTER itself.
SECOND_DATE = (
    layers("MORE_AFTER", "More bands of the second date", "Further files of it."),
    bands(
        "AFTER_BANDS",
        "Bands of the second date to use",
        "By default BANDS, if both files have as many bands; else all.",
        "AFTER",
    ),
    raster("AFTER_MASK_RASTER", "Quality layer of the second date", "MASK_RASTER is the first's."),
    words("AFTER_MASK_VALUES", "Quality values to leave out of the second date", _LIKE_FIRST),
    words("AFTER_MASK_BITS", "Quality bits to leave out of the second date", _LIKE_FIRST),
)
AREA = (
    features(
        "MASK", "Only within polygons", "Pixels whose centres lie outside are left out.", POLYGONS
    ),
    helped(
        QgsProcessingParameterExtent("EXTENT", "Only within an extent", optional=True),
        "A rectangle to analyse.",
    ),
    bands(
        "BANDS",
        "Bands of the image to use",
        "By default all but an alpha band, and those that the file lists as bad.",
    ),
    bands(
        "ADDED_BANDS",
        "Bands of the image that are an added source",
        "For a stack such as red, green, blue, height.",
    ),
    raster(
        "MASK_RASTER",
        "Quality layer",
        "A cloud or quality raster, such as Sentinel-2's SCL or Landsat's QA_PIXEL.",
    ),
    layers(
        "DATE_MASKS",
        "Quality layers, one for each date",
        "One band for each date. The image's bands go to them by the dates in their names, or "
        "else evenly and in order. A flagged pixel is a gap in that date alone.",
    ),
    *settings(Inputs),
)
_ANY_RASTER = "Any raster of a PixelUQ run. It carries the model, and finds the run's sources."
RESULT = raster("RESULT", "Result", _ANY_RASTER, optional=False)
_IF_LOST = "Needed only if the result cannot find it."
#: For a result whose sources are neither in the project nor where they were.
RELOCATED = (
    raster("INPUT", "Image, if it has moved", _IF_LOST),
    layers("MORE_BANDS", "More bands, if they have moved", _IF_LOST),
    layers("ADDED", "Added sources, if they have moved", _IF_LOST),
)
MODEL = helped(
    QgsProcessingParameterFileDestination("MODEL", "Model", MODEL_FILES, None, True, False),
    "The fitted model alone, to apply to other scenes. Any of the rasters serves too.",
)
_MAP_REPORT = "One self-contained web page with the findings, maps and settings."
VALID_PIXELS = Number("VALID_PIXELS", "Valid pixels")
HELD_OUT_ACCURACY = Number("HELD_OUT_ACCURACY", "Accuracy on held-out labels, 0 to 1")
SUMMARY = (
    VALID_PIXELS,
    Number("CONFIDENT_SHARE", "Share of the area that is confident, 0 to 1"),
    Number("MEAN_KL", "Mean KL, in nats"),
)


def labels(vector: str, instead: str, title: str, kind: str = "class") -> Iterator[Any]:
    yield features(vector, f"{title} polygons or points", "In any CRS.")
    text = "Features where it is empty are left out."
    yield field("FIELD", f"Field with the {kind}", text, vector)
    text = "On any grid. Nodata means unlabelled."
    yield raster(instead, f"A raster of the {kind}, instead", text)


def sample(text: str, optional: bool) -> Iterator[Any]:
    text += " A spreadsheet needs columns x and y."
    yield features("SAMPLE", "Labelled sample", text, optional=optional)
    text = "A name, a code or a measurement. Points where it is empty are left out."
    yield field("FIELD", "Field with the class or value", text, "SAMPLE", REFERENCE)


def zones(text: str) -> Iterator[Any]:
    yield features("ZONES", "Zones", text, POLYGONS)
    text = "By default they are numbered from 1."
    yield field("ZONE_FIELD", "Field that names the zones", text, "ZONES")


def maps(outputs: Sequence[Output], on: Collection[str], required: str = "") -> Iterator[Any]:
    """The outputs, after the parameters that they take."""
    yield from dict.fromkeys(one for output in outputs for one in output.parameters)
    for name in dict.fromkeys(output.name for output in outputs):
        first = next(output for output in outputs if output.name == name)
        yield raster_output(name, first.label, first.help, name != required, name in on)


def report(text: str = _MAP_REPORT, on: bool = False) -> tuple[Any, ...]:
    page = QgsProcessingParameterFileDestination("REPORT", "Report", _PAGES, None, True, on)
    return TITLE, helped(page, text)


def class_map(outputs: Sequence[Output], on: Collection[str] = FOUR_LAYERS) -> tuple[Any, ...]:
    """All the outputs of an algorithm that makes a model of classes and maps it."""
    return *maps(outputs, on, required="CATEGORY"), MODEL, *report(), *SUMMARY
