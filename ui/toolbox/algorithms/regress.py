"""pixeluq:regress."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from ....uq_core.mapping.outputs import REGRESSION
from ....uq_core.parameters.learning import Learning
from ....uq_core.parameters.showing import TITLE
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
        "standard deviation.",
        "Give plots with a measured value, or a raster of it that covers part of the image.",
        "The default, a deep ensemble, needs no tuning. Ask for the report to see how the model "
        "does on whole plots held out.",
    )

    def declare(self) -> Iterator[Any]:
        yield from scene.sources()
        yield from shared.labels("TRAINING", "TARGET", "Training", "measured value")
        yield from define.settings(Learning, without=["neighbours"])
        yield from scene.area()
        yield from shared.maps(REGRESSION, ("MEAN", "STD"), required="MEAN")
        yield from shared.model_and_report()
        yield from shared.numbers("VALID_PIXELS")

    def plan(self, given: Arguments) -> Plan:
        training = given.training("TARGET")
        return partial(
            uq_core.regress,
            given.inputs(),
            training,
            learning=given.options(Learning),
            title=given.get(TITLE),
        )
