"""Parameters that several algorithms have. The same thing has the same name everywhere."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from qgis.core import QgsProcessingOutputNumber, QgsProcessingParameterExtent
from qgis.core import QgsProcessingParameterDefinition as Definition

from ...uq_core.labels.sample_fields import REFERENCE
from ...uq_core.mapping.outputs import Output
from ...uq_core.parameters.using import TITLE
from ...uq_core.raster.inputs import Inputs
from . import define

FOUR_LAYERS = ("CATEGORY", "ENTROPY", "STD", "KL")
SUMMARY = ("VALID_PIXELS", "CONFIDENT_SHARE", "MEAN_KL")
_MAP_REPORT = "One self-contained web page with the findings, maps and settings."
_NUMBERS = {
    "VALID_PIXELS": "Valid pixels",
    "CONFIDENT_SHARE": "Share of the area that is confident, 0 to 1",
    "MEAN_KL": "Mean KL, in nats",
    "NOVEL_SHARE": "Share of the area that is unlike the fitted pixels, 0 to 1",
    "TRUSTED_SHARE": "Share of the area that was kept, 0 to 1",
    "AGREEMENT": "Share of the reference that the named map agrees with",
    "HELD_OUT_AGREEMENT": "The same, with whole features held out",
    "RECOMMENDED": "Recommended number of categories",
    "HELD_OUT_ACCURACY": "Accuracy on held-out labels, 0 to 1",
    "HELD_OUT_RMSE": "Root mean square error on held-out labels",
    "THRESHOLD": "Least confidence that was kept",
    "OVERALL_ACCURACY": "Share of the area that is mapped right, 0 to 1",
    "OVERALL_ACCURACY_LOW": "Lower end of its 95% interval",
    "OVERALL_ACCURACY_HIGH": "Upper end of its 95% interval",
    "RMSE": "Root mean square error of a quantity",
    "BIAS": "Its mean error: mapped less measured",
}


def sources() -> Iterator[Definition]:
    yield define.raster("INPUT", "Image", "The results lie on its grid.", optional=False)
    yield define.rasters(
        "MORE_BANDS",
        "More bands of the image",
        "Further files of the same image, one or more bands each.",
    )
    yield define.rasters(
        "ADDED", "Added sources (such as lidar height)", "Other sensors, on any grid or CRS."
    )


def second_date(optional: bool) -> Iterator[Definition]:
    text = "The later image, on any grid or CRS."
    text += " Only for a model of change." if optional else ""
    yield define.raster("AFTER", "After", text, optional)
    yield define.rasters("MORE_AFTER", "More bands of the second date", "Further files of it.")
    yield define.bands(
        "AFTER_BANDS",
        "Bands of the second date to use",
        "By default BANDS, if both files have as many bands; else all.",
        "AFTER",
    )
    yield define.raster(
        "AFTER_MASK_RASTER", "Quality layer of the second date", "MASK_RASTER is the first's."
    )
    for kind in ("values", "bits"):
        yield define.words(
            f"AFTER_MASK_{kind.upper()}",
            f"Quality {kind} to leave out of the second date",
            "With neither values nor bits, those of the first date apply.",
        )


def area() -> Iterator[Definition]:
    yield define.features(
        "MASK",
        "Only within polygons",
        "Pixels whose centres lie outside are left out.",
        define.POLYGONS,
    )
    yield define.helped(
        QgsProcessingParameterExtent("EXTENT", "Only within an extent", optional=True),
        "A rectangle to analyse.",
    )
    yield define.bands(
        "BANDS",
        "Bands of the image to use",
        "By default all but an alpha band, and those that the file lists as bad.",
    )
    yield define.bands(
        "ADDED_BANDS",
        "Bands of the image that are an added source",
        "For a stack such as red, green, blue, height.",
    )
    yield define.raster(
        "MASK_RASTER",
        "Quality layer",
        "A cloud or quality raster, such as Sentinel-2's SCL or Landsat's QA_PIXEL.",
    )
    yield define.rasters(
        "DATE_MASKS",
        "Quality layers, one for each date",
        "One band for each date. The image's bands go to them by the dates in their names, or "
        "else evenly and in order. A flagged pixel is a gap in that date alone.",
    )
    yield from define.settings(Inputs)


def result() -> Definition:
    text = "Any raster of a PixelUQ run. It carries the model, and finds the run's sources."
    return define.raster("RESULT", "Result", text, optional=False)


def relocated() -> tuple[Definition, ...]:
    """For a result whose sources are neither in the project nor where they were."""
    text = "Needed only if the result cannot find it."
    return (
        define.raster("INPUT", "Image, if it has moved", text),
        define.rasters("MORE_BANDS", "More bands, if they have moved", text),
        define.rasters("ADDED", "Added sources, if they have moved", text),
    )


def labels(vector: str, raster: str, title: str, kind: str = "class") -> Iterator[Definition]:
    yield define.features(vector, f"{title} polygons or points", "In any CRS.")
    yield define.field(
        "FIELD", f"Field with the {kind}", "Features where it is empty are left out.", vector
    )
    yield define.raster(
        raster, f"A raster of the {kind}, instead", "On any grid. Nodata means unlabelled."
    )


def sample(text: str, optional: bool) -> Iterator[Definition]:
    text += " A spreadsheet needs columns x and y."
    yield define.features("SAMPLE", "Labelled sample", text, optional=optional)
    text = "A name, a code or a measurement. Points where it is empty are left out."
    yield define.field("FIELD", "Field with the class or value", text, "SAMPLE", REFERENCE)


def zones(text: str) -> Iterator[Definition]:
    yield define.features("ZONES", "Zones", text, define.POLYGONS)
    yield define.field(
        "ZONE_FIELD", "Field that names the zones", "By default they are numbered from 1.", "ZONES"
    )


def maps(
    outputs: Sequence[Output], on: Collection[str], required: str = ""
) -> Iterator[Definition]:
    """The outputs, after the parameters that they take."""
    first = {output.name: output for output in reversed(outputs)}
    yield from define.each(*dict.fromkeys(one for output in outputs for one in output.parameters))
    for name in dict.fromkeys(output.name for output in outputs):
        yield define.raster_output(
            name, first[name].label, first[name].help, name == required, name in on
        )


def report(text: str = _MAP_REPORT, on: bool = False) -> Iterator[Definition]:
    yield define.declared(TITLE)
    yield define.file_output("REPORT", "Report", text, "HTML files (*.html)", on)


def model_and_report() -> Iterator[Definition]:
    text = "The fitted model alone, to apply to other scenes. Any of the rasters serves too."
    yield define.file_output("MODEL", "Model", text, "PixelUQ models (*.json)")
    yield from report()


def class_map(outputs: Sequence[Output], *more_numbers: str) -> Iterator[Any]:
    """All the outputs of an algorithm that makes a model of classes and maps it."""
    yield from maps(outputs, FOUR_LAYERS, required="CATEGORY")
    yield from model_and_report()
    yield from numbers(*SUMMARY, *more_numbers)


def numbers(*names: str) -> Iterator[Any]:
    return (QgsProcessingOutputNumber(name, _NUMBERS[name]) for name in names)
