"""pixeluq:supervisedclassify."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from qgis.core import QgsProcessingOutputNumber

from .... import uq_core
from ....uq_core.mapping.outputs import CLASSIFICATION
from ....uq_core.parameters.learning import Learning
from ....uq_core.parameters.using import TITLE
from .. import define, scene, shared
from ..arguments import Arguments
from ..base import MAKE, Algorithm, Plan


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
        "The default, a deep ensemble, needs no tuning. The log gives the accuracy on whole "
        "polygons held out, and the report gives it class by class.",
    )

    def declare(self) -> Iterator[Any]:
        yield from scene.sources()
        yield from shared.labels("TRAINING", "TRAINING_RASTER", "Training")
        yield define.feature_layers(
            "MORE_TRAINING",
            "More training layers",
            "With the same field, or review points that you have labelled. Where layers overlap, "
            "the later one counts.",
        )
        yield from define.settings(Learning)
        yield from scene.area()
        yield from shared.maps(CLASSIFICATION, shared.FOUR_LAYERS, required="CATEGORY")
        yield from shared.model_and_report()
        yield from shared.numbers(*shared.SUMMARY)
        yield QgsProcessingOutputNumber("HELD_OUT_ACCURACY", "Accuracy on held-out labels, 0 to 1")

    def plan(self, given: Arguments) -> Plan:
        training = given.training("TRAINING_RASTER")
        return partial(
            uq_core.supervised_classify,
            given.inputs(),
            training,
            learning=given.options(Learning),
            more_training=given.more_shapes("MORE_TRAINING"),
            title=given.get(TITLE),
        )
