"""pixeluq:ranksources."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from ....uq_core.parameters.mixtures import FOR_MAPPING, RANKING, Settings
from ....uq_core.parameters.using import TITLE
from .. import define, scene, shared
from ..arguments import Arguments
from ..base import SEE, Algorithm, Plan


class RankSources(Algorithm):
    ID = "ranksources"
    TITLE = "Rank added sources"
    GROUP = SEE
    TAGS = "sensor, value, lidar, sar, compare, control"
    HELP = (
        "Tells whether a sensor was worth adding.",
        "Each added source is tried with the image on its own, beside a control: the same source "
        "with its pixels shuffled. Noise changes a map too, so without a reference this reports "
        "change only. With one, sources are ranked by how much better the map agrees with "
        "labels that were held out.",
    )

    def declare(self) -> Iterator[Any]:
        yield from scene.sources()
        yield from shared.labels("REFERENCE", "REFERENCE_RASTER", "Reference")
        yield from define.settings(RANKING, without=FOR_MAPPING, as_advanced=["replicates"])
        yield from scene.area()
        yield define.table_output("TABLE", "Sources", "A row for each added source.", optional=True)
        yield from shared.report(
            "The findings in words, and each source beside its control.", on=True
        )

    def plan(self, given: Arguments) -> Plan:
        return partial(
            uq_core.rank_sources,
            given.inputs(),
            reference=given.labels("REFERENCE", "REFERENCE_RASTER"),
            settings=given.options(Settings),
            title=given.get(TITLE),
        )
