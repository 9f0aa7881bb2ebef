"""The algorithms that make a map, in the order of the work."""

from __future__ import annotations

from qgis.core import QgsProcessingOutputNumber as Number

from ....uq_core.errors import require
from ....uq_core.mapping.outputs import CHANGE, CLASSIFICATION, MAGNITUDE, OF_ONE_SOURCE, REGRESSION
from ....uq_core.parameters import settings
from ..arguments import Arguments, Values
from . import define
from .base import Algorithm

_GROUND = "1. What is on the ground?"
_CHANGE = "2. What changed?"
_NOT_FOR_TWO_DATES = ("ADDED", "ADDED_BANDS", "ADDED_NODATA", "GAPS")
_FILES = f"{define.MODEL_FILES};;All files (*.*)"


class Classify(Algorithm):
    TITLE = "Classify with uncertainty (bootstrap GMM)"
    GROUP = _GROUND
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
    DEFINITIONS = (
        *define.SOURCES,
        *define.settings(settings.Settings),
        *define.AREA,
        *define.class_map(CLASSIFICATION),
    )


class NameClasses(Algorithm):
    TITLE = "Name the categories"
    GROUP = _GROUND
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
    DEFINITIONS = (
        define.RESULT,
        define.words(
            "NAMES",
            "Names, in order (water, forest, forest, …)",
            "One for each category, separated by commas or semicolons; or only some, as 1=water, "
            "4=forest.",
        ),
        *define.labels("REFERENCE", "REFERENCE_RASTER", "Or reference"),
        define.rasters(
            "MORE_RESULTS",
            "Results of other sensors or dates",
            "On any grid. They are fused by class, and where one has a gap the others answer. "
            "Needs a reference.",
        ),
        settings.LABELLED_NEIGHBOURS,
        *define.RELOCATED,
        settings.EXACT,
        *define.class_map(CLASSIFICATION),
        Number("AGREEMENT", "Share of the reference that the named map agrees with"),
        Number("HELD_OUT_AGREEMENT", "The same, with whole features held out"),
    )


class SupervisedClassify(Algorithm):
    TITLE = "Classify from training data"
    GROUP = _GROUND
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
    DEFINITIONS = (
        *define.SOURCES,
        *define.labels("TRAINING", "TRAINING_RASTER", "Training"),
        define.more_training(
            "With the same field, or review points that you have labelled. Where layers overlap, "
            "the later one counts."
        ),
        *define.settings(settings.Learning),
        *define.AREA,
        *define.class_map(CLASSIFICATION),
        define.HELD_OUT_ACCURACY,
    )


class Regress(Algorithm):
    TITLE = "Regress a quantity from training data"
    GROUP = _GROUND
    BASIC = "INPUT MORE_BANDS ADDED TRAINING FIELD TARGET UNIT ABOVE_VALUE"
    TAGS = "regression, canopy height, biomass, depth, neural network, gaussian process"
    HELP = (
        "Learns a quantity, such as canopy height, biomass or depth, and maps it with its "
        "standard deviation and bounds.",
        "Give plots with a measured value, or a raster of it that covers part of the image.",
        "The default, a deep ensemble, needs no tuning. The log gives the error on whole plots "
        "held out. For a mean or a total with an interval, assess the map with a random sample.",
    )
    DEFINITIONS = (
        *define.SOURCES,
        *define.labels("TRAINING", "TARGET", "Training", "measured value"),
        settings.UNIT,
        settings.CONTEXT,
        *define.settings(settings.Learning, without=["neighbours"]),
        *define.AREA,
        *define.maps(REGRESSION, ("MEAN", "STD"), required="MEAN"),
        define.MODEL,
        *define.report(),
        define.VALID_PIXELS,
        Number("HELD_OUT_RMSE", "Root mean square error on held-out labels"),
    )


class Apply(Algorithm):
    TITLE = "Apply a model to another image"
    GROUP = _GROUND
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
    DEFINITIONS = (
        define.raster("RESULT", "Result whose model to apply", "Any raster of a PixelUQ run."),
        define.file("MODEL", "Or a model file", "The MODEL output of a run.", fileFilter=_FILES),
        *define.SOURCES,
        define.raster(
            "AFTER", "After", "The later image, on any grid or CRS. Only for a model of change."
        ),
        *define.SECOND_DATE,
        *define.AREA,
        settings.EXACT,
        *define.maps((*CLASSIFICATION, MAGNITUDE, *REGRESSION), (*define.FOUR_LAYERS, "MEAN")),
        *define.report(),
        *define.SUMMARY,
        Number("NOVEL_SHARE", "Share of the area that is unlike the fitted pixels, 0 to 1"),
    )

    def special_arguments(self, given: Arguments) -> Values:
        require(given.has("RESULT") != given.has("MODEL"), "Give either RESULT or MODEL.")
        return {"model": given.value("RESULT") or given.value("MODEL")}


class ImportProbabilities(Algorithm):
    TITLE = "Import class probabilities"
    GROUP = _GROUND
    BASIC = "INPUT NAMES"
    TAGS = "random forest, otb, sits, enmap, probability, ensemble, smooth"
    HELP = (
        "Turns another classifier's class probabilities into a result, to inspect, fade, sample "
        "and assess like any other.",
        "Give a raster with a band for each class, on any scale, such as 0 to 1 or 0 to 10,000. "
        "Several such rasters are an ensemble, and so also give a standard deviation and violins. "
        "Outputs that do not apply are skipped.",
    )
    DEFINITIONS = (
        define.required_raster(
            "INPUT",
            "Probabilities",
            "A band for each class, or one band for a class against the rest.",
        ),
        define.rasters(
            "MORE_DRAWS",
            "Further draws",
            "More such rasters, as from other folds, seeds or classifiers.",
        ),
        define.words(
            "NAMES",
            "Class names, in the order of the bands",
            "By default, the bands' descriptions.",
        ),
        define.bands(
            "BANDS", "Bands that are probabilities", "By default all but one with the winner."
        ),
        settings.NEIGHBOURS,
        settings.EXACT,
        *define.class_map(OF_ONE_SOURCE),
    )


class Change(Algorithm):
    TITLE = "Map change between two dates"
    GROUP = _CHANGE
    BASIC = "INPUT MORE_BANDS AFTER MORE_AFTER TRAINING FIELD"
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
    DEFINITIONS = (
        define.required_raster("INPUT", "Before", "The results lie on its grid."),
        define.rasters("MORE_BANDS", "More bands of the first date", "Further files of it."),
        define.required_raster("AFTER", "After", "The later image, on any grid or CRS."),
        *define.SECOND_DATE,
        *define.labels("TRAINING", "TRAINING_RASTER", "Training"),
        define.more_training("As in Classify from training data."),
        settings.CHANGE_REPLICATES,
        *define.settings(settings.Learning, ["components"]),
        *(one for one in define.AREA if one.name() not in _NOT_FOR_TWO_DATES),
        *define.class_map(CHANGE, ("CATEGORY", "ENTROPY", "STD", "MAGNITUDE")),
        define.HELD_OUT_ACCURACY,
    )

    def special_arguments(self, given: Arguments) -> Values:
        # The second date has its further files already.
        return {"after": given.second_date(), "more_after": ()}


class Transitions(Algorithm):
    TITLE = "Map transitions between two maps"
    GROUP = _CHANGE
    BASIC = "BEFORE AFTER CHANGE"
    TAGS = "change, from to, cross tabulation, matrix, land cover, post-classification"
    HELP = (
        "Turns any two class maps into one whose classes are such as “forest → crop”, with the "
        "hectares of each.",
        "Classes are matched by name, or else by code. Every error in either map looks like a "
        "change, so give a change map too if you can: Map change between two dates makes one. The "
        "result can be sampled and assessed like any map.",
    )
    DEFINITIONS = (
        define.required_raster("BEFORE", "Map before", "The result lies on its grid."),
        define.required_raster("AFTER", "Map after", "On any grid or CRS."),
        define.raster(
            "CHANGE",
            "Change map",
            "A pixel keeps its first class where this has a name such as No change or Stable "
            "forest. Without such names, 1 is no change.",
        ),
        define.raster_output(
            "OUTPUT", "Transitions", "What stayed is muted, and what changed is strong."
        ),
        define.table_output("TABLE", "Areas", "Each transition's classes, area and code."),
    )
