"""The parameters of a labelled sample."""

from __future__ import annotations

from collections.abc import Iterator

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
)
from qgis.core import QgsProcessingParameterDefinition as Definition

from ...uq_core.labels.sample_fields import REFERENCE
from ...uq_core.raster.vector.spec import Shapes
from . import define
from .arguments import Arguments


def parameters(text: str, optional: bool) -> Iterator[Definition]:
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


def shapes(given: Arguments) -> Shapes | None:
    return given.shapes("SAMPLE", "FIELD")
