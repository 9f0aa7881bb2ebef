"""pixeluq:change."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, cast

from qgis.core import QgsProcessingOutputNumber

from .... import uq_core
from ....uq_core.mapping.outputs import CHANGE
from ....uq_core.parameters.learning import Learning
from ....uq_core.parameters.mixtures import CHANGE_REPLICATES
from ....uq_core.parameters.using import TITLE
from ....uq_core.raster.inputs import Inputs
from .. import define, scene, shared
from ..arguments import Arguments
from ..base import MAKE, Algorithm, Plan

_NOT_FOR_TWO_DATES = ("ADDED", "ADDED_BANDS", "ADDED_NODATA", "GAPS")


class Change(Algorithm):
    ID = "change"
    TITLE = "Map change between two dates"
    GROUP = MAKE
    TAGS = "change detection, before, after, deforestation, flood, fire, mad, radar"
    HELP = (
        "Maps what changed between two images, and how surely.",
        "The dates may be optical or radar, of one sensor or two, and on any grids. They need no "
        "radiometric correction, but must be aligned to within a pixel. A pixel that either date "
        "lacks is nodata.",
        "Without labels, the map is 1 for no change and 2 for change of any kind. With labels of "
        "your own classes, such as stable, cleared and regrown, it learns those.",
        "For hectares with an interval, label a sample in the dock's Label tab.",
    )

    def declare(self) -> Iterator[Any]:
        yield define.raster("INPUT", "Before", "The results lie on its grid.", optional=False)
        yield define.rasters("MORE_BANDS", "More bands of the first date", "Further files of it.")
        yield from scene.second_date(optional=False)
        yield from shared.labels("TRAINING", "TRAINING_RASTER", "Training")
        yield from define.advanced(
            define.feature_layers(
                "MORE_TRAINING", "More training layers", "As in Classify from training data."
            )
        )
        yield define.declared(CHANGE_REPLICATES)
        yield from define.settings(Learning, ["components"], ["method", "neighbours"])
        yield from (one for one in scene.area() if one.name() not in _NOT_FOR_TWO_DATES)
        yield from shared.maps(CHANGE, ("CATEGORY", "ENTROPY", "STD", "MAGNITUDE"), "CATEGORY")
        yield from shared.model_and_report()
        yield from shared.numbers(*shared.SUMMARY)
        yield QgsProcessingOutputNumber("HELD_OUT_ACCURACY", "Accuracy on held-out labels, 0 to 1")

    def plan(self, given: Arguments) -> Plan:
        inputs = scene.dates(given)
        return partial(
            uq_core.change,
            inputs,
            cast(Inputs, inputs.after),
            learning=given.options(Learning),
            training=given.labels("TRAINING", "TRAINING_RASTER"),
            more_training=given.more_shapes("MORE_TRAINING"),
            replicates=given.get(CHANGE_REPLICATES),
            title=given.get(TITLE),
        )
