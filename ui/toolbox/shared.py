"""Parameters that several algorithms have. The same thing has the same name everywhere."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from qgis.core import QgsProcessingOutputNumber as Number
from qgis.core import QgsProcessingParameterExtent

from ...uq_core.labels.sample_fields import REFERENCE
from ...uq_core.mapping.outputs import Output
from ...uq_core.parameters.using import TITLE
from ...uq_core.raster.inputs import Inputs
from . import define
from .define import POLYGONS, bands, features, field, layers, raster, words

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
    define.helped(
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
    *define.settings(Inputs),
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
_MODEL_ALONE = "The fitted model alone, to apply to other scenes. Any of the rasters serves too."
MODEL = define.file_output("MODEL", "Model", _MODEL_ALONE, "PixelUQ models (*.json)")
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
    yield field(
        "FIELD", f"Field with the {kind}", "Features where it is empty are left out.", vector
    )
    yield raster(
        instead, f"A raster of the {kind}, instead", "On any grid. Nodata means unlabelled."
    )


def sample(text: str, optional: bool) -> Iterator[Any]:
    text += " A spreadsheet needs columns x and y."
    yield features("SAMPLE", "Labelled sample", text, optional=optional)
    text = "A name, a code or a measurement. Points where it is empty are left out."
    yield field("FIELD", "Field with the class or value", text, "SAMPLE", REFERENCE)


def zones(text: str) -> Iterator[Any]:
    yield features("ZONES", "Zones", text, POLYGONS)
    yield field(
        "ZONE_FIELD", "Field that names the zones", "By default they are numbered from 1.", "ZONES"
    )


def maps(outputs: Sequence[Output], on: Collection[str], required: str = "") -> Iterator[Any]:
    """The outputs, after the parameters that they take."""
    first = {output.name: output for output in reversed(outputs)}
    yield from dict.fromkeys(one for output in outputs for one in output.parameters)
    for name in dict.fromkeys(output.name for output in outputs):
        yield define.raster_output(
            name, first[name].label, first[name].help, name != required, name in on
        )


def report(text: str = _MAP_REPORT, on: bool = False) -> tuple[Any, ...]:
    return TITLE, define.file_output("REPORT", "Report", text, "HTML files (*.html)", on)


def class_map(outputs: Sequence[Output], on: Collection[str] = FOUR_LAYERS) -> tuple[Any, ...]:
    """All the outputs of an algorithm that makes a model of classes and maps it."""
    return *maps(outputs, on, required="CATEGORY"), MODEL, *report(), *SUMMARY
