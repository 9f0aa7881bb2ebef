"""The algorithms that make a map of one date."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from qgis.core import QgsProcessingParameterFile

from .... import uq_core
from ....uq_core.errors import require
from ....uq_core.mapping.outputs import CLASSIFICATION, MAGNITUDE, REGRESSION
from ....uq_core.parameters.settings import (
    CONTEXT,
    EXACT,
    LABELLED_NEIGHBOURS,
    NEIGHBOURS,
    UNIT,
    Learning,
    Settings,
)
from .. import define, shared
from ..arguments import Arguments, Plan
from ..base import Algorithm

_QUESTION = "1. What is on the ground?"


class Classify(Algorithm):
    ID = "classify"
    TITLE = "Classify with uncertainty (bootstrap GMM)"
    GROUP = _QUESTION
    BASIC = "INPUT MORE_BANDS ADDED CATEGORIES REPLICATES"
    TAGS = "unsupervised, cluster, gaussian mixture, entropy, lidar, fusion"
    HELP = (
        "Sorts an image's pixels into categories, and says for each how far to trust that.",
        "Choose an image and press Run; no training data is needed. Add a second sensor, such as "
        "lidar height, to see what it changes. Then click a pixel with Raster ▸ PixelUQ ▸ Inspect "
        "Pixel Uncertainty.",
        "It fits many Gaussian mixtures (replicates), each to a random resample of the pixels, and "
        "maps where they agree. Agreement is not accuracy: a category can be firm and still not "
        "be the class that you have in mind.",
    )

    def declare(self) -> Iterator[Any]:
        yield from shared.sources()
        yield from define.settings(Settings)
        yield from shared.area()
        yield from shared.class_map(CLASSIFICATION)

    def plan(self, given: Arguments) -> Plan:
        return given.call(uq_core.classify)


class NameClasses(Algorithm):
    ID = "nameclasses"
    TITLE = "Name the categories"
    GROUP = _QUESTION
    BASIC = "RESULT NAMES REFERENCE FIELD"
    TAGS = "label, merge, reclassify, legend, reference, fusion, neighbours"
    HELP = (
        "Turns categories into named classes, by names that you type or from a few labelled "
        "places.",
        "Typed names merge the categories of one name in every replicate, so doubt between two "
        "kinds of forest is no longer doubt about forest.",
        "With a reference, each category is shared among the classes that were found in it, so "
        "that the probabilities are those of the classes. Random points serve best. A reference "
        "also fuses the results of other sensors or dates.",
    )

    def declare(self) -> Iterator[Any]:
        yield shared.result()
        yield define.words(
            "NAMES",
            "Names, in order (water, forest, forest, …)",
            "One for each category, separated by commas or semicolons; or only some, as 1=water, "
            "4=forest.",
        )
        yield from shared.labels("REFERENCE", "REFERENCE_RASTER", "Or reference")
        yield define.rasters(
            "MORE_RESULTS",
            "Results of other sensors or dates",
            "On any grid. They are fused by class, and where one has a gap the others answer. "
            "Needs a reference.",
        )
        yield define.declared(LABELLED_NEIGHBOURS)
        yield from shared.relocated()
        yield define.declared(EXACT)
        yield from shared.class_map(CLASSIFICATION, "AGREEMENT", "HELD_OUT_AGREEMENT")

    def plan(self, given: Arguments) -> Plan:
        return given.call(uq_core.name_classes, class_names=given.value("NAMES"))


class SupervisedClassify(Algorithm):
    ID = "supervisedclassify"
    TITLE = "Classify from training data"
    GROUP = _QUESTION
    BASIC = "INPUT MORE_BANDS ADDED TRAINING FIELD"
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
        yield from shared.sources()
        yield from shared.labels("TRAINING", "TRAINING_RASTER", "Training")
        yield define.feature_layers(
            "MORE_TRAINING",
            "More training layers",
            "With the same field, or review points that you have labelled. Where layers overlap, "
            "the later one counts.",
        )
        yield from define.settings(Learning)
        yield from shared.area()
        yield from shared.class_map(CLASSIFICATION, "HELD_OUT_ACCURACY")

    def plan(self, given: Arguments) -> Plan:
        return given.call(uq_core.supervised_classify, training=given.training("TRAINING_RASTER"))


class Regress(Algorithm):
    ID = "regress"
    TITLE = "Regress a quantity from training data"
    GROUP = _QUESTION
    BASIC = "INPUT MORE_BANDS ADDED TRAINING FIELD TARGET UNIT ABOVE_VALUE"
    TAGS = "regression, canopy height, biomass, depth, neural network, gaussian process"
    HELP = (
        "Learns a quantity, such as canopy height, biomass or depth, and maps it with its "
        "standard deviation and bounds.",
        "Give plots with a measured value, or a raster of it that covers part of the image.",
        "The default, a deep ensemble, needs no tuning. The log gives the error on whole plots "
        "held out. For a mean or a total with an interval, assess the map with a random sample.",
    )

    def declare(self) -> Iterator[Any]:
        yield from shared.sources()
        yield from shared.labels("TRAINING", "TARGET", "Training", "measured value")
        yield from define.each(UNIT, CONTEXT)
        yield from define.settings(Learning, without=["neighbours"])
        yield from shared.area()
        yield from shared.maps(REGRESSION, ("MEAN", "STD"), required="MEAN")
        yield from shared.model_and_report()
        yield from shared.numbers("VALID_PIXELS", "HELD_OUT_RMSE")

    def plan(self, given: Arguments) -> Plan:
        return given.call(uq_core.regress, training=given.training("TARGET"))


class Apply(Algorithm):
    ID = "apply"
    TITLE = "Apply a model to another image"
    GROUP = _QUESTION
    BASIC = "RESULT INPUT MORE_BANDS ADDED ABOVE_VALUE"
    TAGS = "predict, tiles, mosaic, batch, legend"
    HELP = (
        "Maps another image with a model that is already fitted, keeping its numbers, names and "
        "colours.",
        "Separate fits number their categories separately, so to map a mosaic, fit once and run "
        "this in batch mode. Give the same bands and added sources as in the fit. They are "
        "matched by description, else by position. The log warns if the image is unlike the "
        "fitted one. Outputs that do not suit the model are skipped.",
    )

    def declare(self) -> Iterator[Any]:
        yield define.raster("RESULT", "Result whose model to apply", "Any raster of a PixelUQ run.")
        model = QgsProcessingParameterFile(
            "MODEL",
            "Or a model file",
            optional=True,
            fileFilter="PixelUQ models (*.json);;All files (*.*)",
        )
        yield define.helped(model, "The MODEL output of a run.")
        yield from shared.sources()
        yield from shared.second_date(optional=True)
        yield from shared.area()
        yield define.declared(EXACT)
        yield from shared.maps(
            (*CLASSIFICATION, MAGNITUDE, *REGRESSION), (*shared.FOUR_LAYERS, "MEAN")
        )
        yield from shared.report()
        yield from shared.numbers(*shared.SUMMARY, "NOVEL_SHARE")

    def plan(self, given: Arguments) -> Plan:
        require(given.has("RESULT") != given.has("MODEL"), "Give either RESULT or MODEL.")
        model = given.optional_raster("RESULT") or given.value("MODEL")
        return given.call(uq_core.apply, model=model)


class ImportProbabilities(Algorithm):
    ID = "importprobabilities"
    TITLE = "Import class probabilities"
    GROUP = _QUESTION
    BASIC = "INPUT NAMES"
    TAGS = "random forest, otb, sits, enmap, probability, ensemble, smooth"
    HELP = (
        "Turns another classifier's class probabilities into a result, to inspect, fade, sample "
        "and assess like any other.",
        "Give a raster with a band for each class, on any scale, such as 0 to 1 or 0 to 10,000. "
        "Several such rasters are an ensemble, and so also give a standard deviation and violins. "
        "Outputs that do not apply are skipped.",
    )

    def declare(self) -> Iterator[Any]:
        yield define.raster(
            "INPUT",
            "Probabilities",
            "A band for each class, or one band for a class against the rest.",
            optional=False,
        )
        yield define.rasters(
            "MORE_DRAWS",
            "Further draws",
            "More such rasters, as from other folds, seeds or classifiers.",
        )
        yield define.words(
            "NAMES",
            "Class names, in the order of the bands",
            "By default, the bands' descriptions.",
        )
        yield define.bands(
            "BANDS", "Bands that are probabilities", "By default all but one with the winner."
        )
        yield from define.each(NEIGHBOURS, EXACT)
        offered = [output for output in CLASSIFICATION if not output.added]
        yield from shared.class_map(offered)

    def plan(self, given: Arguments) -> Plan:
        return given.call(uq_core.import_probabilities, probabilities=given.raster("INPUT"))
