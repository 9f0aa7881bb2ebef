"""The algorithms that measure a map, and check it against a sample."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .... import uq_core
from ....uq_core.parameters.settings import EXACT, SEED
from ....uq_core.parameters.using import COUNT, SPACING, STRATEGY
from .. import define, shared
from ..arguments import Arguments, Plan
from ..base import Algorithm

_QUESTION = "3. How much, and how accurately?"


class Areas(Algorithm):
    ID = "areas"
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

    def declare(self) -> Iterator[Any]:
        yield define.raster(
            "RESULT",
            "Map",
            "Any map of classes or of a quantity, or any raster of a PixelUQ run.",
            optional=False,
        )
        yield from shared.zones(
            "Parcels, stands or districts. Each gets its own answer. They may overlap."
        )
        yield define.declared(EXACT)
        yield from shared.relocated()
        yield define.table_output("TABLE", "Areas", "Each category's area, and its confident part.")
        yield define.table_output(
            "PARCELS",
            "Parcels",
            "The zones with their own fields, and each one's class, that class's share and mean "
            "probability, the runner-up, and how much of it is mapped. Needs Zones.",
            define.POLYGONS,
            optional=True,
        )

    def plan(self, given: Arguments) -> Plan:
        return given.call(uq_core.areas)


class ReviewPoints(Algorithm):
    ID = "reviewpoints"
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

    def declare(self) -> Iterator[Any]:
        yield define.raster(
            "RESULT",
            "Map",
            "Any raster of a PixelUQ run or, for a sample, any class raster.",
            optional=False,
        )
        yield from define.each(COUNT, STRATEGY, SPACING, SEED, EXACT)
        yield from shared.zones(
            "Districts that each get enough of a random sample for their own areas."
        )
        yield define.features(
            "ADD_TO",
            "Sample to enlarge",
            "Review points of this map. The new ones keep its strata, and go where each of its "
            "points stands for most. Merge them with it.",
        )
        yield from shared.relocated()
        yield define.table_output(
            "OUTPUT",
            "Review points",
            "Each with its category, uncertainty and band values.",
            define.POINTS,
        )

    def plan(self, given: Arguments) -> Plan:
        return given.call(uq_core.review_points)


class Assess(Algorithm):
    ID = "assess"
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

    def declare(self) -> Iterator[Any]:
        yield define.raster(
            "MAP",
            "Map of classes or of a quantity",
            "Any raster: edited, sieved, a mosaic or another tool's.",
            False,
        )
        yield from shared.sample(
            "Random points, each with its true class or value.", optional=False
        )
        yield from shared.zones("Districts that each get estimates. Those of one name are one.")
        yield define.raster(
            "STRATA",
            "Strata",
            "For a sample made elsewhere: the raster that stratified it, if not the map.",
        )
        yield define.band("BAND", "Band of the map", "For a raster that has several.", "MAP")
        yield define.table_output(
            "TABLE",
            "Accuracy and areas",
            "Each class's estimated area and its accuracies, or a quantity's mean and total.",
        )
        yield define.table_output(
            "MATRIX",
            "Error matrix",
            "Shares of the area: a row for each mapped class, and a column for each true one.",
            optional=True,
        )
        yield from shared.report(
            "One web page with the map, the estimates and the method.", on=True
        )
        yield from shared.numbers(*(f"OVERALL_ACCURACY{end}" for end in ("", "_LOW", "_HIGH")))
        yield from shared.numbers("RMSE", "BIAS")

    def plan(self, given: Arguments) -> Plan:
        return given.call(uq_core.assess)
