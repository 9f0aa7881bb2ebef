"""Parameters that several algorithms have. The same thing has the same name everywhere."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingOutputNumber,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
)
from qgis.core import QgsProcessingParameterDefinition as Definition

from ...uq_core.labels.sample_fields import REFERENCE
from ...uq_core.mapping.outputs import Output
from ...uq_core.parameters.using import TITLE
from . import define

_NUMBERS = {
    "VALID_PIXELS": "Valid pixels",
    "CONFIDENT_SHARE": "Share of the area that is confident, 0 to 1",
    "MEAN_KL": "Mean KL, in nats",
    "NOVEL_SHARE": "Share of the area that is unlike the fitted pixels, 0 to 1",
    "TRUSTED_SHARE": "Share of the area that was kept, 0 to 1",
    "AGREEMENT": "Share of the reference that the named map agrees with",
    "HELD_OUT_AGREEMENT": "The same, with whole features held out",
    "RECOMMENDED": "Recommended number of categories",
}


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
    yield define.features(vector, f"{title} polygons or points", "In any CRS.", tables=True)
    yield define.field(
        "FIELD", f"Field with the {kind}", "Features where it is empty are left out.", vector
    )
    yield define.raster(
        raster, f"A raster of the {kind}, instead", "On any grid. Nodata means unlabelled."
    )


def sample(text: str, optional: bool) -> Iterator[Definition]:
    kinds = [QgsProcessing.SourceType.TypeVector]
    yield define.helped(
        QgsProcessingParameterFeatureSource("SAMPLE", "Labelled sample", kinds, optional=optional),
        f"{text} A spreadsheet needs columns x and y.",
    )
    yield define.helped(
        QgsProcessingParameterField(
            "FIELD", "Field with the class or value", REFERENCE, "SAMPLE", optional=True
        ),
        "A name, a code or a measurement. Points where it is empty are left out.",
    )


def zones(text: str) -> Iterator[Definition]:
    yield define.features("ZONES", "Zones", text, polygons_only=True)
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


def report(text: str, on: bool = False) -> Iterator[Definition]:
    yield define.declared(TITLE)
    yield define.file_output("REPORT", "Report", text, "HTML files (*.html)", on)


def model_and_report() -> Iterator[Definition]:
    text = "The fitted model alone, to apply to other scenes. Any of the rasters serves too."
    yield define.file_output("MODEL", "Model", text, "PixelUQ models (*.json)")
    yield from report("One self-contained web page with the findings, maps and settings.")


def numbers(*names: str) -> Iterator[Any]:
    return (QgsProcessingOutputNumber(name, _NUMBERS[name]) for name in names)


FOUR_LAYERS = ("CATEGORY", "ENTROPY", "STD", "KL")
SUMMARY = ("VALID_PIXELS", "CONFIDENT_SHARE", "MEAN_KL")
