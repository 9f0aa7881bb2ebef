"""pixeluq:sourceeffect."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from ....uq_core.mapping.outputs import SOURCE_EFFECT
from ....uq_core.parameters.mapping import EXACT
from .. import define, shared
from ..arguments import Arguments
from ..base import SEE, Algorithm, Plan


class SourceEffect(Algorithm):
    ID = "sourceeffect"
    TITLE = "Map what the added source changed"
    GROUP = SEE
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
        return partial(
            uq_core.source_effect,
            given.raster("RESULT"),
            whereabouts=given.whereabouts(),
            exact=given.get(EXACT),
        )
