"""The algorithms that measure a map, find where to trust it, and weigh settings and sensors."""

from __future__ import annotations

from qgis.core import QgsProcessingOutputNumber as Number
from qgis.core import QgsProcessingOutputString

from ....uq_core.mapping.outputs import SOURCE_EFFECT, TRUSTED
from ....uq_core.parameters import settings, using
from ...layers import palette_entries
from ..arguments import Arguments, Values
from . import define
from .base import Algorithm

_AMOUNTS = "3. How much, and how accurately?"
_TRUST = "4. Where can I trust it?"
_CHOICES = "5. Which settings and sensors help?"
_USUAL_EFFECTS = ("BASE_ENTROPY", "BASE_STD", "PROBABILITY_CHANGE", "KL_BY_CATEGORY")


class Areas(Algorithm):
    TITLE = "Measure areas"
    GROUP = _AMOUNTS
    BASIC = "RESULT ZONES ZONE_FIELD"
    TAGS = "hectares, zonal, statistics, table, parcels, fields, stands, majority"
    HELP = (
        "Gives the hectares of each class of any class raster, in the whole map or in each zone, "
        "and one class for each parcel. Of a quantity it gives the mean.",
        "Areas are on the ellipsoid, so they are right in any CRS. They are the map's, errors "
        "included. For the true areas, with intervals, see Assess accuracy and areas.",
    )
    DEFINITIONS = (
        define.required_raster(
            "RESULT", "Map", "Any map of classes or of a quantity, or any raster of a PixelUQ run."
        ),
        *define.zones("Parcels, stands or districts. Each gets its own answer. They may overlap."),
        settings.EXACT,
        *define.RELOCATED,
        define.required_table("TABLE", "Areas", "Each category's area, and its confident part."),
        define.table_output(
            "PARCELS",
            "Parcels",
            "The zones with their own fields, and each one's class, that class's share and mean "
            "probability, the runner-up, and how much of it is mapped. Needs Zones.",
            type=define.POLYGONS,
        ),
    )


class ReviewPoints(Algorithm):
    TITLE = "Pick points to review"
    GROUP = _AMOUNTS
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
        define.required_raster(
            "RESULT", "Map", "Any raster of a PixelUQ run or, for a sample, any class raster."
        ),
        using.COUNT,
        using.STRATEGY,
        using.SPACING,
        settings.SEED,
        settings.EXACT,
        *define.zones("Districts that each get enough of a random sample for their own areas."),
        define.features(
            "ADD_TO",
            "Sample to enlarge",
            "Review points of this map. The new ones keep its strata, and go where each of its "
            "points stands for most. Merge them with it.",
        ),
        *define.RELOCATED,
        define.required_table(
            "OUTPUT",
            "Review points",
            "Each with its category, uncertainty and band values.",
            type=define.POINTS,
        ),
    )


class Assess(Algorithm):
    TITLE = "Assess accuracy and areas"
    GROUP = _AMOUNTS
    BASIC = "MAP SAMPLE FIELD ZONES ZONE_FIELD"
    TAGS = "assessment, confusion matrix, error matrix, area estimation, Olofsson, validation"
    HELP = (
        "Estimates a class map's accuracy and each class's true hectares, or a quantity's true "
        "mean and total, from a labelled random sample and with 95% intervals.",
        "Draw the sample with Pick points to review, and write each point's class or value in "
        "its field “reference”. The same points can assess any other map of that ground, such as "
        "a sieved one. Labels that trained or named the map cannot.",
    )
    DEFINITIONS = (
        define.required_raster(
            "MAP",
            "Map of classes or of a quantity",
            "Any raster: edited, sieved, a mosaic or another tool's.",
        ),
        *define.sample("Random points, each with its true class or value.", optional=False),
        *define.zones("Districts that each get estimates. Those of one name are one."),
        define.raster(
            "STRATA",
            "Strata",
            "For a sample made elsewhere: the raster that stratified it, if not the map.",
        ),
        define.band(
            "BAND",
            "Band of the map",
            "For a raster that has several.",
            parentLayerParameterName="MAP",
        ),
        define.required_table(
            "TABLE",
            "Accuracy and areas",
            "Each class's estimated area and its accuracies, or a quantity's mean and total.",
        ),
        define.table_output(
            "MATRIX",
            "Error matrix",
            "Shares of the area: a row for each mapped class, and a column for each true one.",
        ),
        *define.report("One web page with the map, the estimates and the method.", on=True),
        Number("OVERALL_ACCURACY", "Share of the area that is mapped right, 0 to 1"),
        Number("OVERALL_ACCURACY_LOW", "Lower end of its 95% interval"),
        Number("OVERALL_ACCURACY_HIGH", "Upper end of its 95% interval"),
        Number("RMSE", "Root mean square error of a quantity"),
        Number("BIAS", "Its mean error: mapped less measured"),
    )


class Overlay(Algorithm):
    TITLE = "Fade the map by uncertainty"
    GROUP = _TRUST
    BASIC = "CATEGORY UNCERTAINTY HIGH_MEANS"
    TAGS = "overlay, entropy, confidence, whiten, figure, rgba"
    HELP = (
        "Draws a class map in its current colours, fading to white where it is uncertain.",
        "With entropy, white marks mixed pixels. With the standard deviation, it marks those on "
        "which the replicates disagree. Both rasters may come from another tool.",
    )
    DEFINITIONS = (
        define.required_raster(
            "CATEGORY", "Class map", "Any class raster, in the colours of its style now."
        ),
        define.required_raster(
            "UNCERTAINTY",
            "Uncertainty or confidence",
            "An entropy, standard deviation, KL, diagnostics or confidence raster.",
        ),
        define.band(
            "BAND",
            "Its band",
            "For a raster of several bands. Of DIAGNOSTICS, the first is the default.",
            parentLayerParameterName="UNCERTAINTY",
        ),
        using.HIGH_MEANS,
        using.MAXIMUM,
        define.raster_output("OUTPUT", "Faded map", "Red, green, blue and alpha.", optional=False),
    )

    def special_arguments(self, given: Arguments) -> Values:
        entries = palette_entries(given.read("RasterLayer", "CATEGORY"))
        colours = {code: entry.color.getRgb() for code, entry in entries.items()}
        return {"colours": colours, "maximum": given.value("MAXIMUM") or None}


class TrustedMap(Algorithm):
    TITLE = "Keep the trusted part"
    GROUP = _TRUST
    BASIC = "RESULT MIN_CONFIDENCE SAMPLE FIELD MIN_ACCURACY"
    TAGS = "confidence, threshold, mask, novelty, reject"
    HELP = (
        "Keeps the map where the model is confident, and where the pixel is like those that it "
        "was fitted on.",
        "Both tests are needed: a pixel unlike any category still gets a high probability for the "
        "nearest.",
        "With a labelled random sample, it keeps as much as it can while promising that the kept "
        "part has the least accuracy that you ask for. It refuses a map that was edited by hand.",
    )
    DEFINITIONS = (
        define.RESULT,
        using.MIN_CONFIDENCE,
        *define.sample("Random points that choose the least confidence.", optional=True),
        using.MIN_ACCURACY,
        settings.EXACT,
        *define.RELOCATED,
        *define.maps([TRUSTED], ["OUTPUT"], required="OUTPUT"),
        Number("TRUSTED_SHARE", "Share of the area that was kept, 0 to 1"),
        Number("THRESHOLD", "Least confidence that was kept"),
    )


class ChooseCategories(Algorithm):
    TITLE = "Choose the number of categories"
    GROUP = _CHOICES
    BASIC = "INPUT MORE_BANDS ADDED MAX_CATEGORIES"
    TAGS = "k, bic, icl, stability, cluster"
    HELP = (
        "Tries each number of categories on an image, and recommends one.",
        "BIC finds the true number where there is one. On most real scenes it just keeps "
        "falling; the recommendation is then the number that fits well and that the replicates "
        "agree on best. The log and the report say how clear the choice is.",
    )
    DEFINITIONS = (
        *define.SOURCES,
        settings.MAX_CATEGORIES,
        *define.AREA,
        *define.settings(settings.CHOOSING, without=["categories", *settings.FOR_MAPPING]),
        define.table_output("TABLE", "Evidence", "BIC, ICL and stability for each number."),
        *define.report("The same as charts, with the recommendation.", on=True),
        Number("RECOMMENDED", "Recommended number of categories"),
        QgsProcessingOutputString("CLARITY", "How clear that is: clear, fair or weak"),
    )


class RankSources(Algorithm):
    TITLE = "Rank added sources"
    GROUP = _CHOICES
    BASIC = "INPUT MORE_BANDS ADDED REFERENCE FIELD CATEGORIES"
    TAGS = "sensor, value, lidar, sar, compare, control"
    HELP = (
        "Tells whether a sensor was worth adding.",
        "Each added source is tried with the image on its own, beside a control: the same source "
        "with its pixels shuffled. Noise changes a map too, so without a reference this reports "
        "change only. With one, sources are ranked by how much better the map agrees with "
        "labels that were held out.",
    )
    DEFINITIONS = (
        *define.SOURCES,
        *define.labels("REFERENCE", "REFERENCE_RASTER", "Reference"),
        *define.settings(settings.RANKING, without=settings.FOR_MAPPING),
        *define.AREA,
        define.table_output("TABLE", "Sources", "A row for each added source."),
        *define.report("The findings in words, and each source beside its control.", on=True),
    )


class SourceEffect(Algorithm):
    TITLE = "Map what the added source changed"
    GROUP = _CHOICES
    BASIC = "RESULT"
    TAGS = "kl, lidar, sensor, difference, without"
    HELP = (
        "Gives a result's maps without its added source, and what that source changed for each "
        "category.",
        "Nothing is fitted again. Rasters with a band for each category show the first: choose "
        "another under Symbology. These maps show change, not worth; for that, see Rank added "
        "sources.",
    )
    DEFINITIONS = (
        define.RESULT,
        *define.RELOCATED,
        settings.EXACT,
        *define.maps(SOURCE_EFFECT, on=_USUAL_EFFECTS),
    )
