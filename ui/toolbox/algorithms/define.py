"""Short ways to define a parameter with its help, and those that several algorithms share."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any

from qgis import core
from qgis.core import QgsProcessingOutputNumber as Number

from ....uq_core.labels.sample_fields import REFERENCE
from ....uq_core.mapping.outputs import Output
from ....uq_core.parameters import Choice, Parameter, parameters_of
from ....uq_core.parameters.using import TITLE
from ....uq_core.raster.inputs import Inputs

_KINDS = core.QgsProcessing.SourceType
POINTS, POLYGONS = _KINDS.TypeVectorPoint, _KINDS.TypeVectorPolygon
MODEL_FILES = "PixelUQ models (*.json)"


def _defined(kind: type, name: str, title: str, text: str, **options: Any) -> Any:
    """`text` is its help, and `options` are QGIS's. It is optional unless they say otherwise."""
    definition = kind(name, title, **{"optional": True, **options})
    definition.setHelp(text)
    return definition


raster = partial(_defined, core.QgsProcessingParameterRasterLayer)
required_raster = partial(raster, optional=False)
rasters = partial(_defined, core.QgsProcessingParameterMultipleLayers, layerType=_KINDS.TypeRaster)
band = partial(_defined, core.QgsProcessingParameterBand)
bands = partial(band, parentLayerParameterName="INPUT", allowMultiple=True)
#: By default any layer, also one with columns of coordinates instead of a geometry.
features = partial(_defined, core.QgsProcessingParameterFeatureSource, types=[_KINDS.TypeVector])
_field = partial(_defined, core.QgsProcessingParameterField)
_extent = partial(_defined, core.QgsProcessingParameterExtent)
words = partial(_defined, core.QgsProcessingParameterString)
file = partial(_defined, core.QgsProcessingParameterFile)
raster_output = partial(_defined, core.QgsProcessingParameterRasterDestination)
table_output = partial(_defined, core.QgsProcessingParameterFeatureSink, type=_KINDS.TypeVector)
required_table = partial(table_output, optional=False)
_file_output = partial(_defined, core.QgsProcessingParameterFileDestination, createByDefault=False)


def declared(parameter: Parameter[Any]) -> Any:
    """A number, choice, switch or typed list of the core's."""
    texts, default = (parameter.name, parameter.label, parameter.help), parameter.default
    setting = partial(_defined, defaultValue=default, optional=default is None)
    if isinstance(default, Choice):
        kind, options = core.QgsProcessingParameterEnum, [one.label for one in type(default)]
        return setting(kind, *texts, options=options, defaultValue=int(default))
    if isinstance(default, bool):
        return setting(core.QgsProcessingParameterBoolean, *texts)
    if not parameter.limits:
        return words(*texts)
    kind, (low, high) = core.QgsProcessingParameterNumber, parameter.limits
    of_values = kind.Type.Integer if isinstance(default, int) else kind.Type.Double
    return setting(kind, *texts, type=of_values, minValue=low, maxValue=high)


def settings(defaults: object, without: Collection[str] = ()) -> list[Any]:
    """Every field of a settings dataclass but those that play no part in the algorithm."""
    return [declared(one) for name, one in parameters_of(defaults).items() if name not in without]


FOUR_LAYERS = ("CATEGORY", "ENTROPY", "STD", "KL")
SOURCES = (
    required_raster("INPUT", "Image", "The results lie on its grid."),
    rasters(
        "MORE_BANDS",
        "More bands of the image",
        "Further files of the same image, one or more bands each.",
    ),
    rasters("ADDED", "Added sources (such as lidar height)", "Other sensors, on any grid or CRS."),
)
_LIKE_FIRST = "With neither values nor bits, those of the first date apply."
#: All of it but AFTER itself.
SECOND_DATE = (
    rasters("MORE_AFTER", "More bands of the second date", "Further files of it."),
    bands(
        "AFTER_BANDS",
        "Bands of the second date to use",
        "By default BANDS, if both files have as many bands; else all.",
        parentLayerParameterName="AFTER",
    ),
    raster("AFTER_MASK_RASTER", "Quality layer of the second date", "MASK_RASTER is the first's."),
    words("AFTER_MASK_VALUES", "Quality values to leave out of the second date", _LIKE_FIRST),
    words("AFTER_MASK_BITS", "Quality bits to leave out of the second date", _LIKE_FIRST),
)
_CENTRES = "Pixels whose centres lie outside are left out."
AREA = (
    features("MASK", "Only within polygons", _CENTRES, types=[POLYGONS]),
    _extent("EXTENT", "Only within an extent", "A rectangle to analyse."),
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
    rasters(
        "DATE_MASKS",
        "Quality layers, one for each date",
        "One band for each date. The image's bands go to them by the dates in their names, or "
        "else evenly and in order. A flagged pixel is a gap in that date alone.",
    ),
    *settings(Inputs),
)
_ANY_RASTER = "Any raster of a PixelUQ run. It carries the model, and finds the run's sources."
RESULT = required_raster("RESULT", "Result", _ANY_RASTER)
_IF_LOST = "Needed only if the result cannot find it."
#: For a result whose sources are neither in the project nor where they were.
RELOCATED = (
    raster("INPUT", "Image, if it has moved", _IF_LOST),
    rasters("MORE_BANDS", "More bands, if they have moved", _IF_LOST),
    rasters("ADDED", "Added sources, if they have moved", _IF_LOST),
)
_OF_MODEL = "The fitted model alone, to apply to other scenes. Any of the rasters serves too."
MODEL = _file_output("MODEL", "Model", _OF_MODEL, fileFilter=MODEL_FILES)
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
    yield _field("FIELD", f"Field with the {kind}", text, parentLayerParameterName=vector)
    text = "On any grid. Nodata means unlabelled."
    yield raster(instead, f"A raster of the {kind}, instead", text)


def more_training(text: str) -> Any:
    kind = _KINDS.TypeVectorAnyGeometry
    return rasters("MORE_TRAINING", "More training layers", text, layerType=kind)


def sample(text: str, optional: bool) -> Iterator[Any]:
    text += " A spreadsheet needs columns x and y."
    yield features("SAMPLE", "Labelled sample", text, optional=optional)
    text = "A name, a code or a measurement. Points where it is empty are left out."
    of_sample = partial(_field, parentLayerParameterName="SAMPLE", defaultValue=REFERENCE)
    yield of_sample("FIELD", "Field with the class or value", text)


def zones(text: str) -> Iterator[Any]:
    yield features("ZONES", "Zones", text, types=[POLYGONS])
    text = "By default they are numbered from 1."
    yield _field("ZONE_FIELD", "Field that names the zones", text, parentLayerParameterName="ZONES")


def maps(outputs: Sequence[Output], on: Collection[str], required: str = "") -> Iterator[Any]:
    """The outputs, after the parameters that they take."""
    yield from dict.fromkeys(one for output in outputs for one in output.parameters)
    for name in dict.fromkeys(output.name for output in outputs):
        first = next(output for output in outputs if output.name == name)
        texts = name, first.label, first.help
        yield raster_output(*texts, optional=name != required, createByDefault=name in on)


def report(text: str = _MAP_REPORT, on: bool = False) -> tuple[Any, ...]:
    pages = "HTML files (*.html)"
    return TITLE, _file_output("REPORT", "Report", text, fileFilter=pages, createByDefault=on)


def class_map(outputs: Sequence[Output], on: Collection[str] = FOUR_LAYERS) -> tuple[Any, ...]:
    """All the outputs of an algorithm that makes a model of classes and maps it."""
    return *maps(outputs, on, required="CATEGORY"), MODEL, *report(), *SUMMARY
