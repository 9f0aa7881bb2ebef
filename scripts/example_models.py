"""Builds the Processing models in examples/. Run it on the oldest QGIS, which all others read."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildDependency,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
)
from qgis.core import QgsProcessingModelChildParameterSource as Source
from qgis.PyQt.QtCore import QPointF

from harness import ROOT, start_headless

# Expressions repeat the defaults, which qgis_process does not pass on to them.
given, made = Source.fromModelParameter, Source.fromChildOutput


class Builder:
    def __init__(self, name: str, summary: str, *parameters: Any) -> None:
        self.model = QgsProcessingModelAlgorithm(name, "PixelUQ examples")
        self.model.setHelpContent({"ALG_DESC": summary})
        for place, parameter in enumerate(parameters):
            component = QgsProcessingModelParameter(parameter.name())
            component.setPosition(QPointF(130 + 240 * place, 40))
            self.model.addModelParameter(parameter, component)

    def step(
        self, name: str, algorithm: str, outputs: dict[str, str] | None = None, **values: Any
    ) -> Any:
        """`outputs` names those of the step's outputs that the model gives."""
        child = QgsProcessingModelChildAlgorithm(algorithm)
        y = 150 + 130 * len(self.model.childAlgorithms())
        child.setChildId(name)
        child.setDescription(name.capitalize())
        child.setPosition(QPointF(330, y))
        for key, value in values.items():
            child.addParameterSources(
                key, [value if isinstance(value, Source) else Source.fromStaticValue(value)]
            )
        results = {}
        for place, (output, title) in enumerate((outputs or {}).items()):
            results[title] = QgsProcessingModelOutput(title, title)
            results[title].setChildId(name)
            results[title].setChildOutputName(output)
            results[title].setPosition(QPointF(620, y + 45 * place))
        child.setModelOutputs(results)
        self.model.addChildAlgorithm(child)
        return self.model.childAlgorithm(name)

    def save(self, name: str) -> None:
        self.model.updateDestinationParameters()
        self.model.toFile(str(ROOT / "examples" / f"{name}.model3"))


def _share(name: str, title: str, default: float) -> Any:
    return QgsProcessingParameterNumber(
        name, title, QgsProcessingParameterNumber.Type.Double, default, False, 0, 1
    )


def uncertain_areas() -> None:
    builder = Builder(
        "Outline uncertain areas",
        "Clips an image, classifies it, and outlines the pixels whose entropy is above a limit.",
        QgsProcessingParameterRasterLayer("IMAGE", "Image"),
        QgsProcessingParameterFeatureSource(
            "AREA", "Area", [QgsProcessing.SourceType.TypeVectorPolygon]
        ),
        QgsProcessingParameterNumber(
            "LIMIT",
            "Entropy limit, in nats",
            QgsProcessingParameterNumber.Type.Double,
            0.5,
            False,
            0,
        ),
    )
    builder.step(
        "clip",
        "gdal:cliprasterbymasklayer",
        INPUT=given("IMAGE"),
        MASK=given("AREA"),
        ALPHA_BAND=True,
        KEEP_RESOLUTION=True,
    )
    builder.step(
        "classify",
        "pixeluq:classify",
        {"CATEGORY": "category", "ENTROPY": "entropy"},
        INPUT=made("clip", "OUTPUT"),
    )
    builder.step(
        "threshold",
        "native:reclassifybytable",
        INPUT_RASTER=made("classify", "ENTROPY"),
        TABLE=Source.fromExpression("array(coalesce(@LIMIT, 0.5), 99, 1)"),
        NODATA_FOR_MISSING=True,
        NO_DATA=0,
        DATA_TYPE=0,
    )
    builder.step(
        "outline",
        "gdal:polygonize",
        {"OUTPUT": "uncertain"},
        INPUT=made("threshold", "OUTPUT"),
        BAND=1,
        FIELD="uncertain",
    )
    builder.save("uncertain_areas")


def measure_or_review() -> None:
    builder = Builder(
        "Measure or review",
        "Measures areas if enough of the map is confident, and otherwise picks points to review.",
        QgsProcessingParameterRasterLayer("IMAGE", "Image"),
        _share("ENOUGH", "Confident share that is enough", 0.8),
    )
    builder.step("classify", "pixeluq:classify", {"CATEGORY": "category"}, INPUT=given("IMAGE"))
    conditions = [
        {"name": "enough", "expression": "@Classify_CONFIDENT_SHARE >= coalesce(@ENOUGH, 0.8)"},
        {"name": "too little", "expression": "@Classify_CONFIDENT_SHARE < coalesce(@ENOUGH, 0.8)"},
    ]
    branch = builder.step("branch", "native:condition")
    branch.setConfiguration({"conditions": conditions})
    branch.setDependencies([QgsProcessingModelChildDependency("classify")])
    for name, algorithm, outputs, condition in (
        ("measure", "pixeluq:areas", {"TABLE": "areas"}, "enough"),
        ("review", "pixeluq:reviewpoints", {"OUTPUT": "points"}, "too little"),
    ):
        step = builder.step(name, algorithm, outputs, RESULT=made("classify", "CATEGORY"))
        step.setDependencies([QgsProcessingModelChildDependency("branch", condition)])
    builder.save("measure_or_review")


def sieve_and_assess() -> None:
    builder = Builder(
        "Sieve and assess",
        "Gives a class map a minimum mapping unit, and estimates its accuracy and true areas. "
        "Without a labelled sample it picks one instead: label that, and run the model again.",
        QgsProcessingParameterRasterLayer("MAP", "Class map"),
        QgsProcessingParameterNumber(
            "UNIT",
            "Minimum mapping unit, in pixels",
            QgsProcessingParameterNumber.Type.Integer,
            9,
            False,
            1,
        ),
        QgsProcessingParameterFeatureSource(
            "SAMPLE", "Labelled sample", [QgsProcessing.SourceType.TypeVector], optional=True
        ),
    )
    conditions = [
        {"name": "labelled", "expression": "@SAMPLE IS NOT NULL"},
        {"name": "no sample", "expression": "@SAMPLE IS NULL"},
    ]
    builder.step("branch", "native:condition").setConfiguration({"conditions": conditions})
    builder.step(
        "sample",
        "pixeluq:reviewpoints",
        {"OUTPUT": "points"},
        RESULT=given("MAP"),
        COUNT=300,
        STRATEGY=2,
    ).setDependencies([QgsProcessingModelChildDependency("branch", "no sample")])
    builder.step(
        "sieve",
        "gdal:sieve",
        {"OUTPUT": "sieved"},
        INPUT=given("MAP"),
        THRESHOLD=Source.fromExpression("coalesce(@UNIT, 9)"),
    )
    # The sieved copy no longer knows which labels trained the map. The original does.
    labelled = QgsProcessingModelChildDependency("branch", "labelled")
    builder.step(
        "check", "pixeluq:assess", MAP=given("MAP"), SAMPLE=given("SAMPLE")
    ).setDependencies([labelled])
    builder.step(
        "assess",
        "pixeluq:assess",
        {"TABLE": "areas", "MATRIX": "matrix", "REPORT": "report"},
        MAP=made("sieve", "OUTPUT"),
        SAMPLE=given("SAMPLE"),
    ).setDependencies([labelled, QgsProcessingModelChildDependency("check")])
    builder.save("sieve_and_assess")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as profile:
        alive = start_headless(Path(profile))
        uncertain_areas()
        measure_or_review()
        sieve_and_assess()
    os._exit(0)
