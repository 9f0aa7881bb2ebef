"""pixeluq:supervisedclassify and pixeluq:regress."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from ....uq_core.jobs.outputs import CLASSIFICATION, REGRESSION
from ....uq_core.stats.learning.settings import KERNELS, METHODS, MOST_DRAWS, Learning
from ....uq_core.stats.settings import LIMITS
from .. import define, shared
from ..arguments import Arguments
from ..base import MAKE, Algorithm, Plan

_METHODS_HELP = (
    "The default, a deep ensemble, needs no tuning. Ask for the report to see how the model does "
    "on whole polygons held out."
)


def _learning() -> Iterator[Any]:
    defaults = Learning()
    text = "The Gaussian process needs scikit-learn, and suits small training sets."
    yield define.choice("METHOD", "Method", text, METHODS)
    yield from shared.area()
    yield from define.advanced(
        define.number(
            "DRAWS",
            "Networks or draws",
            "0 takes 5 networks, or 50 draws of another method. KL of an added source takes at "
            "least 20.",
            0,
            (0, MOST_DRAWS),
        ),
        define.choice("KERNEL", "Kernel", "For the Gaussian process.", KERNELS, defaults.kernel),
        define.switch(
            "ADVERSARIAL",
            "Train on adversarial examples",
            "For the deep ensemble: smooths its predictions.",
            False,
        ),
        define.number(
            "SAMPLE_SIZE",
            "Most training pixels",
            "Beyond this, large classes are thinned.",
            defaults.sample_size,
            LIMITS["sample_size"],
        ),
        shared.setting("components", defaults),
        shared.setting("seed"),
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
        _METHODS_HELP,
    )

    def declare(self) -> Iterator[Any]:
        yield from shared.sources()
        yield from shared.labels("TRAINING", "TRAINING_RASTER", "Training")
        yield from _learning()
        yield from shared.maps(CLASSIFICATION, shared.FOUR_LAYERS, required="CATEGORY")
        yield from shared.model_and_report()
        yield from shared.numbers(*shared.SUMMARY)

    def plan(self, given: Arguments) -> Plan:
        training = given.labels("TRAINING", "TRAINING_RASTER", required=True)
        return partial(
            uq_core.supervised_classify,
            given.inputs(),
            training,
            learning=given.options(Learning),
        )


class Regress(Algorithm):
    ID = "regress"
    TITLE = "Regress a quantity from training data"
    GROUP = MAKE
    TAGS = "regression, canopy height, biomass, depth, neural network, gaussian process"
    HELP = (
        "Learns a quantity, such as canopy height, biomass or depth, and maps it with its "
        "standard deviation.",
        "Give plots with a measured value, or a raster of it that covers part of the image.",
        _METHODS_HELP,
    )

    def declare(self) -> Iterator[Any]:
        yield from shared.sources()
        yield from shared.labels("TRAINING", "TARGET", "Training", "measured value")
        yield from _learning()
        yield from shared.maps(REGRESSION, ("MEAN", "STD"), required="MEAN")
        yield from shared.model_and_report()
        yield from shared.numbers("VALID_PIXELS")

    def plan(self, given: Arguments) -> Plan:
        training = given.labels("TRAINING", "TARGET", required=True)
        return partial(uq_core.regress, given.inputs(), training, learning=given.options(Learning))
