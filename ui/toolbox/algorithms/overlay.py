"""pixeluq:overlay."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from qgis.core import QgsProcessingParameterBand

from .... import uq_core
from ....uq_core.parameters.using import HIGH_MEANS, MAXIMUM
from ...layers import palette_entries
from .. import define
from ..arguments import Arguments
from ..base import SEE, Algorithm, Plan


class Overlay(Algorithm):
    ID = "overlay"
    TITLE = "Fade the map by uncertainty"
    GROUP = SEE
    TAGS = "overlay, entropy, confidence, whiten, figure, rgba"
    HELP = (
        "Draws a class map in its current colours, fading to white where it is uncertain.",
        "With entropy, white marks mixed pixels. With the standard deviation, it marks those on "
        "which the replicates disagree. Both rasters may come from another tool.",
    )

    def declare(self) -> Iterator[Any]:
        yield define.raster(
            "CATEGORY", "Class map", "Any class raster, in the colours of its style now.", False
        )
        yield define.raster(
            "UNCERTAINTY",
            "Uncertainty or confidence",
            "An entropy, standard deviation, KL, diagnostics or confidence raster.",
            False,
        )
        yield define.helped(
            QgsProcessingParameterBand("BAND", "Its band", None, "UNCERTAINTY", True),
            "For a raster of several bands. Of DIAGNOSTICS, the first is the default.",
        )
        yield from define.each(HIGH_MEANS, MAXIMUM)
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
            band=next(iter(given.bands("BAND")), None),
            high_means=given.get(HIGH_MEANS),
        )
