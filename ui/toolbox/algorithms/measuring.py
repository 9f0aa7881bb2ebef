"""The algorithms that measure a map, and check it against a sample."""

from qgis.core import QgsProcessingOutputNumber as Number

from ....uq_core.parameters.settings import EXACT, SEED
from ....uq_core.parameters.using import COUNT, SPACING, STRATEGY
from .. import define, shared
from ..base import Algorithm

_QUESTION = "3. How much, and how accurately?"


class Areas(Algorithm):
    JOB = "areas"
    TITLE = "Measure areas"
    GROUP = _QUESTION
    BASIC = "RESULT ZONES ZONE_FIELD"
    TAGS = "hectares, zonal, statistics, table, parcels, fields, stands, majority"
    HELP = (
        "Gives the hectares of each class of any class raster, in the whole map or in each zone, "
        "and one class for each parcel. Of a quantity it gives the mean.",
        "Areas are on the ellipsoid, so they are right in any CRS. They are the map's, errors "
        "included. For the true areas, with intervals, see Assess accuracy and areas.",
    )
    DEFINITIONS = (
        define.raster(
            "RESULT",
            "Map",
            "Any map of classes or of a quantity, or any raster of a PixelUQ run.",
            optional=False,
        ),
        *shared.zones("Parcels, stands or districts. Each gets its own answer. They may overlap."),
        EXACT,
        *shared.RELOCATED,
        define.table_output(
            "TABLE", "Areas", "Each category's area, and its confident part.", optional=False
        ),
        define.table_output(
            "PARCELS",
            "Parcels",
            "The zones with their own fields, and each one's class, that class's share and mean "
            "probability, the runner-up, and how much of it is mapped. Needs Zones.",
            define.POLYGONS,
        ),
    )


class ReviewPoints(Algorithm):
    JOB = "review_points"
    TITLE = "Pick points to review"
    GROUP = _QUESTION
    BASIC = "RESULT COUNT STRATEGY"
    TAGS = "sample, stratified, accuracy assessment, field check, active learning"
    HELP = (
        "Picks places to check: the most uncertain ones, or a random sample for an accuracy "
        "assessment.",
        "Uncertain places are spaced apart, spread over the categories, and lie in patches, not on "
        "edges. They show where the map is weak, but say nothing of its accuracy. For that take "
        "the sample for accuracy and areas, write each point's class in its field “reference”, and "
        "run Assess accuracy and areas. The log says what interval to expect.",
    )
    DEFINITIONS = (
        define.raster(
            "RESULT",
            "Map",
            "Any raster of a PixelUQ run or, for a sample, any class raster.",
            optional=False,
        ),
        COUNT,
        STRATEGY,
        SPACING,
        SEED,
        EXACT,
        *shared.zones("Districts that each get enough of a random sample for their own areas."),
        define.features(
            "ADD_TO",
            "Sample to enlarge",
            "Review points of this map. The new ones keep its strata, and go where each of its "
            "points stands for most. Merge them with it.",
        ),
        *shared.RELOCATED,
        define.table_output(
            "OUTPUT",
            "Review points",
            "Each with its category, uncertainty and band values.",
            define.POINTS,
            optional=False,
        ),
    )


class Assess(Algorithm):
    JOB = "assess"
    TITLE = "Assess accuracy and areas"
    GROUP = _QUESTION
    BASIC = "MAP SAMPLE FIELD ZONES ZONE_FIELD"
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
    DEFINITIONS = (
        define.raster(
            "MAP",
            "Map of classes or of a quantity",
            "Any raster: edited, sieved, a mosaic or another tool's.",
            False,
        ),
        *shared.sample("Random points, each with its true class or value.", optional=False),
        *shared.zones("Districts that each get estimates. Those of one name are one."),
        define.raster(
            "STRATA",
            "Strata",
            "For a sample made elsewhere: the raster that stratified it, if not the map.",
        ),
        define.bands(
            "BAND", "Band of the map", "For a raster that has several.", "MAP", many=False
        ),
        define.table_output(
            "TABLE",
            "Accuracy and areas",
            "Each class's estimated area and its accuracies, or a quantity's mean and total.",
            optional=False,
        ),
        define.table_output(
            "MATRIX",
            "Error matrix",
            "Shares of the area: a row for each mapped class, and a column for each true one.",
        ),
        *shared.report("One web page with the map, the estimates and the method.", on=True),
        Number("OVERALL_ACCURACY", "Share of the area that is mapped right, 0 to 1"),
        Number("OVERALL_ACCURACY_LOW", "Lower end of its 95% interval"),
        Number("OVERALL_ACCURACY_HIGH", "Upper end of its 95% interval"),
        Number("RMSE", "Root mean square error of a quantity"),
        Number("BIAS", "Its mean error: mapped less measured"),
    )
