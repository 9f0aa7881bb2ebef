"""pixeluq:regress."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from qgis.core import QgsProcessingOutputNumber

from .... import uq_core
from ....uq_core.mapping.outputs import REGRESSION
from ....uq_core.parameters.learning import Learning
from ....uq_core.parameters.quantities import ABOVE_VALUE, CONTEXT, INTERVAL, UNIT
from ....uq_core.parameters.using import TITLE
from .. import define, scene, shared
from ..arguments import Arguments
from ..base import MAKE, Algorithm, Plan


class Regress(Algorithm):
    ID = "regress"
    TITLE = "Regress a quantity from training data"
    GROUP = MAKE
    TAGS = "regression, canopy height, biomass, depth, neural network, gaussian process"
    HELP = (
        "Learns a quantity, such as canopy height, biomass or depth, and maps it with its "
        "standard deviation and bounds.",
        "Give plots with a measured value, or a raster of it that covers part of the image.",
        "The default, a deep ensemble, needs no tuning. The log gives the error on whole plots "
        "held out. For a mean or a total with an interval, assess the map with a random sample.",
    )

    def declare(self) -> Iterator[Any]:
        yield from scene.sources()
        yield from shared.labels("TRAINING", "TARGET", "Training", "measured value")
        yield from define.each(UNIT, CONTEXT)
        yield from define.settings(Learning, without=["neighbours"])
        yield from scene.area()
        yield from shared.maps(REGRESSION, ("MEAN", "STD"), required="MEAN")
        yield from shared.model_and_report()
        yield from shared.numbers("VALID_PIXELS")
        yield QgsProcessingOutputNumber(
            "HELD_OUT_RMSE", "Root mean square error on held-out labels"
        )

    def plan(self, given: Arguments) -> Plan:
        training = given.training("TARGET")
        return partial(
            uq_core.regress,
            given.inputs(),
            training,
            learning=given.options(Learning),
            unit=given.get(UNIT),
            context=given.get(CONTEXT),
            interval=given.get(INTERVAL),
            above_value=given.get(ABOVE_VALUE),
            title=given.get(TITLE),
        )
