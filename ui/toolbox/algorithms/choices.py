"""The algorithms that weigh a number of categories, or an added source."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from qgis.core import QgsProcessingOutputString

from .... import uq_core
from ....uq_core.mapping.outputs import SOURCE_EFFECT
from ....uq_core.parameters.settings import CHOOSING, EXACT, FOR_MAPPING, MAX_CATEGORIES, RANKING
from .. import define, shared
from ..arguments import Arguments, Plan
from ..base import Algorithm

_QUESTION = "5. Which settings and sensors help?"


class ChooseCategories(Algorithm):
    ID = "choosecategories"
    TITLE = "Choose the number of categories"
    GROUP = _QUESTION
    BASIC = "INPUT MORE_BANDS ADDED MAX_CATEGORIES"
    TAGS = "k, bic, icl, stability, cluster"
    HELP = (
        "Tries each number of categories on an image, and recommends one.",
        "BIC finds the true number where there is one. On most real scenes it just keeps "
        "falling; the recommendation is then the number that fits well and that the replicates "
        "agree on best. The log and the report say how clear the choice is.",
    )

    def declare(self) -> Iterator[Any]:
        yield from shared.sources()
        yield define.declared(MAX_CATEGORIES)
        yield from shared.area()
        yield from define.settings(CHOOSING, without=["categories", *FOR_MAPPING])
        yield define.table_output(
            "TABLE", "Evidence", "BIC, ICL and stability for each number.", optional=True
        )
        yield from shared.report("The same as charts, with the recommendation.", on=True)
        yield from shared.numbers("RECOMMENDED")
        yield QgsProcessingOutputString("CLARITY", "How clear that is: clear, fair or weak")

    def plan(self, given: Arguments) -> Plan:
        return given.call(uq_core.choose_categories)


class RankSources(Algorithm):
    ID = "ranksources"
    TITLE = "Rank added sources"
    GROUP = _QUESTION
    BASIC = "INPUT MORE_BANDS ADDED REFERENCE FIELD CATEGORIES"
    TAGS = "sensor, value, lidar, sar, compare, control"
    HELP = (
        "Tells whether a sensor was worth adding.",
        "Each added source is tried with the image on its own, beside a control: the same source "
        "with its pixels shuffled. Noise changes a map too, so without a reference this reports "
        "change only. With one, sources are ranked by how much better the map agrees with "
        "labels that were held out.",
    )

    def declare(self) -> Iterator[Any]:
        yield from shared.sources()
        yield from shared.labels("REFERENCE", "REFERENCE_RASTER", "Reference")
        yield from define.settings(RANKING, without=FOR_MAPPING)
        yield from shared.area()
        yield define.table_output("TABLE", "Sources", "A row for each added source.", optional=True)
        yield from shared.report(
            "The findings in words, and each source beside its control.", on=True
        )

    def plan(self, given: Arguments) -> Plan:
        return given.call(uq_core.rank_sources)


class SourceEffect(Algorithm):
    ID = "sourceeffect"
    TITLE = "Map what the added source changed"
    GROUP = _QUESTION
    BASIC = "RESULT"
    TAGS = "kl, lidar, sensor, difference, without"
    HELP = (
        "Gives a result's maps without its added source, and what that source changed for each "
        "category.",
        "Nothing is fitted again. Rasters with a band for each category show the first: choose "
        "another under Symbology. These maps show change, not worth; for that, see Rank added "
        "sources.",
    )

    def declare(self) -> Iterator[Any]:
        yield shared.result()
        yield from shared.relocated()
        on = ("BASE_ENTROPY", "BASE_STD", "PROBABILITY_CHANGE", "KL_BY_CATEGORY")
        yield define.declared(EXACT)
        yield from shared.maps(SOURCE_EFFECT, on)

    def plan(self, given: Arguments) -> Plan:
        return given.call(uq_core.source_effect)
