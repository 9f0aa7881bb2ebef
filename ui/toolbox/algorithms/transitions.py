"""pixeluq:transitions."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from .. import define
from ..arguments import Arguments
from ..base import USE, Algorithm, Plan


class Transitions(Algorithm):
    ID = "transitions"
    TITLE = "Map transitions between two maps"
    GROUP = USE
    TAGS = "change, from to, cross tabulation, matrix, land cover, post-classification"
    HELP = (
        "Turns any two class maps into one whose classes are such as “forest → crop”, with the "
        "hectares of each.",
        "Classes are matched by name, or else by code. Every error in either map looks like a "
        "change, so give a change map too if you can: Map change between two dates makes one. The "
        "result can be sampled and assessed like any map.",
    )

    def declare(self) -> Iterator[Any]:
        yield define.raster("BEFORE", "Map before", "The result lies on its grid.", optional=False)
        yield define.raster("AFTER", "Map after", "On any grid or CRS.", optional=False)
        yield define.raster(
            "CHANGE",
            "Change map",
            "A pixel keeps its first class where this is 1, or is called No change or Stable.",
        )
        yield define.raster_output(
            "OUTPUT", "Transitions", "What stayed is muted, and what changed is strong."
        )
        yield define.table_output(
            "TABLE", "Areas", "Each transition's classes, area and code.", optional=True
        )

    def plan(self, given: Arguments) -> Plan:
        maps = given.raster("BEFORE"), given.raster("AFTER")
        return partial(uq_core.transitions, *maps, change=given.optional_raster("CHANGE"))
