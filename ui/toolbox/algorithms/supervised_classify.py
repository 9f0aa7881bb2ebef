"""pixeluq:supervisedclassify."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from ....uq_core.mapping.outputs import CLASSIFICATION
from ....uq_core.parameters.learning import Learning
from ....uq_core.parameters.showing import TITLE
from .. import define, scene, shared
from ..arguments import Arguments
from ..base import MAKE, Algorithm, Plan

METHODS_HELP = (
    "The default, a deep ensemble, needs no tuning. Ask for the report to see how the model does "
    "on whole polygons held out."
)


class SupervisedClassify(Algorithm):
    ID = "supervisedclassify"
    TITLE = "Classify from training data"
    GROUP = MAKE
    TAGS = "supervised, neural network, deep ensemble, dropout, gaussian process, land cover"
    HELP = (
        "Learns classes from labelled polygons, points or a raster, and maps them with their "
        "uncertainty.",
        "Whole-number class codes keep their values; text gets numbers, and names in the legend. "
        "A pixel of a class that you did not label still gets one of yours: Keep the trusted part "
        "drops such pixels.",
        METHODS_HELP,
    )

    def declare(self) -> Iterator[Any]:
        yield from scene.sources()
        yield from shared.labels("TRAINING", "TRAINING_RASTER", "Training")
        yield from define.settings(Learning)
        yield from scene.area()
        yield from shared.maps(CLASSIFICATION, shared.FOUR_LAYERS, required="CATEGORY")
        yield from shared.model_and_report()
        yield from shared.numbers(*shared.SUMMARY)

    def plan(self, given: Arguments) -> Plan:
        training = given.training("TRAINING_RASTER")
        return partial(
            uq_core.supervised_classify,
            given.inputs(),
            training,
            learning=given.options(Learning),
            title=given.get(TITLE),
        )
