"""pixeluq:reviewpoints."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from qgis.core import QgsProcessing, QgsProcessingParameterFeatureSource

from .... import uq_core
from ....uq_core.parameters.mapping import EXACT
from ....uq_core.parameters.mixtures import SEED
from ....uq_core.parameters.using import COUNT, SPACING, STRATEGY
from .. import define, shared
from ..arguments import Arguments
from ..base import USE, Algorithm, Plan


class ReviewPoints(Algorithm):
    ID = "reviewpoints"
    TITLE = "Pick points to review"
    GROUP = USE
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
        yield from define.advanced(
            *shared.zones("Districts that each get enough of a random sample for their own areas.")
        )
        yield from define.advanced(
            define.helped(
                QgsProcessingParameterFeatureSource(
                    "ADD_TO",
                    "Sample to enlarge",
                    [QgsProcessing.SourceType.TypeVector],
                    optional=True,
                ),
                "Review points of this map. The new ones keep its strata, and go where each of its "
                "points stands for most. Merge them with it.",
            )
        )
        yield from shared.relocated()
        yield define.table_output(
            "OUTPUT",
            "Review points",
            "Each with its category, uncertainty and band values.",
            define.POINTS,
        )

    def plan(self, given: Arguments) -> Plan:
        return partial(
            uq_core.review_points,
            given.raster("RESULT"),
            count=given.get(COUNT),
            strategy=given.get(STRATEGY),
            spacing=given.get(SPACING),
            seed=given.get(SEED),
            whereabouts=given.whereabouts(),
            zones=given.shapes("ZONES", "ZONE_FIELD"),
            add_to=given.shapes("ADD_TO"),
            exact=given.get(EXACT),
        )
