"""pixeluq:assess."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, cast

from qgis.core import QgsProcessingOutputNumber, QgsProcessingParameterBand

from .... import uq_core
from ....uq_core.parameters.using import TITLE
from ....uq_core.raster.vector.spec import Shapes
from .. import define, sample, shared
from ..arguments import Arguments
from ..base import USE, Algorithm, Plan

_NUMBERS = {
    "OVERALL_ACCURACY": "Share of the area that is mapped right, 0 to 1",
    "OVERALL_ACCURACY_LOW": "Lower end of its 95% interval",
    "OVERALL_ACCURACY_HIGH": "Upper end of its 95% interval",
    "RMSE": "Root mean square error of a quantity",
    "BIAS": "Its mean error: mapped less measured",
}


class Assess(Algorithm):
    ID = "assess"
    TITLE = "Assess accuracy and areas"
    GROUP = USE
    TAGS = (
        "accuracy assessment, confusion matrix, error matrix, area estimation, Olofsson, validation"
    )
    HELP = (
        "Estimates a class map's accuracy and each class's true hectares, or a quantity's true "
        "mean and total, from a labelled random sample and with 95% intervals.",
        "Draw the sample with Pick points to review, and write each point's class or value in "
        "its field “reference”. The same points can assess any other map of that ground, such as "
        "a sieved one. Labels that trained or named the map cannot.",
    )

    def declare(self) -> Iterator[Any]:
        yield define.raster(
            "MAP",
            "Map of classes or of a quantity",
            "Any raster: edited, sieved, a mosaic or another tool's.",
            False,
        )
        yield from sample.parameters(
            "Random points, each with its true class or value.", optional=False
        )
        yield from shared.zones("Districts that each get estimates. Those of one name are one.")
        yield from define.advanced(
            define.raster(
                "STRATA",
                "Strata",
                "For a sample made elsewhere: the raster that stratified it, if not the map.",
            ),
            define.helped(
                QgsProcessingParameterBand("BAND", "Band of the map", None, "MAP", optional=True),
                "For a raster that has several.",
            ),
        )
        yield define.table_output(
            "TABLE",
            "Accuracy and areas",
            "Each class's estimated area and its accuracies, or a quantity's mean and total.",
        )
        yield define.table_output(
            "MATRIX",
            "Error matrix",
            "Shares of the area: a row for each mapped class, and a column for each true one.",
            optional=True,
        )
        yield from shared.report(
            "One web page with the map, the estimates and the method.", on=True
        )
        yield from (QgsProcessingOutputNumber(*number) for number in _NUMBERS.items())

    def plan(self, given: Arguments) -> Plan:
        return partial(
            uq_core.assess,
            given.raster("MAP"),
            cast(Shapes, sample.shapes(given)),
            strata=given.optional_raster("STRATA"),
            band=next(iter(given.bands("BAND")), None),
            zones=given.shapes("ZONES", "ZONE_FIELD"),
            title=given.get(TITLE),
            whereabouts=given.whereabouts(),
        )
