"""pixeluq:overlay."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from ....uq_core.parameters.showing import MAXIMUM
from ...layers import palette_entries
from .. import define
from ..arguments import Arguments
from ..base import SEE, Algorithm, Plan


class Overlay(Algorithm):
    ID = "overlay"
    TITLE = "Fade the map by uncertainty"
    GROUP = SEE
    TAGS = "overlay, entropy, whiten, figure, rgba"
    HELP = (
        "Draws the category map in its current colours, fading to white where it is uncertain.",
        "With entropy, white marks mixed pixels. With the standard deviation, it marks those on "
        "which the replicates disagree.",
    )

    def declare(self) -> Iterator[Any]:
        yield define.raster(
            "CATEGORY", "Category map", "Its colours are those of its style now.", False
        )
        yield define.raster(
            "UNCERTAINTY", "Uncertainty", "An entropy, standard deviation or KL raster.", False
        )
        yield define.declared(MAXIMUM)
        yield define.raster_output(
            "OUTPUT", "Faded map", "Red, green, blue and alpha.", required=True
        )

    def plan(self, given: Arguments) -> Plan:
        entries = palette_entries(given.layer("CATEGORY"))
        return partial(
            uq_core.overlay,
            given.raster("CATEGORY"),
            given.raster("UNCERTAINTY"),
            colours={code: entry.color.getRgb() for code, entry in entries.items()},
            maximum=given.get(MAXIMUM) or None,
        )
