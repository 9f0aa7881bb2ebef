"""pixeluq:choosecategories."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from qgis.core import QgsProcessingOutputString

from .... import uq_core
from ....uq_core.parameters.mixtures import CHOOSING, FOR_MAPPING, MAX_CATEGORIES, Settings
from ....uq_core.parameters.using import TITLE
from .. import define, scene, shared
from ..arguments import Arguments
from ..base import MAKE, Algorithm, Plan


class ChooseCategories(Algorithm):
    ID = "choosecategories"
    TITLE = "Choose the number of categories"
    GROUP = MAKE
    TAGS = "k, bic, icl, stability, cluster"
    HELP = (
        "Tries each number of categories on an image, and recommends one.",
        "BIC finds the true number where there is one. On most real scenes it just keeps "
        "falling; the recommendation is then the number that fits well and that the replicates "
        "agree on best. The log and the report say how clear the choice is.",
    )

    def declare(self) -> Iterator[Any]:
        yield from scene.sources()
        yield define.declared(MAX_CATEGORIES)
        yield from scene.area()
        yield from define.settings(
            CHOOSING, without=["categories", *FOR_MAPPING], as_advanced=["replicates"]
        )
        yield define.table_output(
            "TABLE", "Evidence", "BIC, ICL and stability for each number.", optional=True
        )
        yield from shared.report("The same as charts, with the recommendation.", on=True)
        yield from shared.numbers("RECOMMENDED")
        yield QgsProcessingOutputString("CLARITY", "How clear that is: clear, fair or weak")

    def plan(self, given: Arguments) -> Plan:
        return partial(
            uq_core.choose_categories,
            given.inputs(),
            max_categories=given.get(MAX_CATEGORIES),
            settings=given.options(Settings),
            title=given.get(TITLE),
        )
