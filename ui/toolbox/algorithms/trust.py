"""The algorithms that set a map's doubtful part aside."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .... import uq_core
from ....uq_core.mapping.outputs import TRUSTED
from ....uq_core.parameters.settings import EXACT
from ....uq_core.parameters.using import HIGH_MEANS, MAXIMUM, MIN_ACCURACY, MIN_CONFIDENCE
from ...layers import palette_entries
from .. import define, shared
from ..arguments import Arguments, Plan
from ..base import Algorithm

_QUESTION = "4. Where can I trust it?"


class Overlay(Algorithm):
    ID = "overlay"
    TITLE = "Fade the map by uncertainty"
    GROUP = _QUESTION
    BASIC = "CATEGORY UNCERTAINTY HIGH_MEANS"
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
        text = "For a raster of several bands. Of DIAGNOSTICS, the first is the default."
        yield define.band("BAND", "Its band", text, "UNCERTAINTY")
        yield from define.each(HIGH_MEANS, MAXIMUM)
        yield define.raster_output(
            "OUTPUT", "Faded map", "Red, green, blue and alpha.", required=True
        )

    def plan(self, given: Arguments) -> Plan:
        entries = palette_entries(given.layer("CATEGORY"))
        colours = {code: entry.color.getRgb() for code, entry in entries.items()}
        return given.call(uq_core.overlay, colours=colours, maximum=given.value("MAXIMUM") or None)


class TrustedMap(Algorithm):
    ID = "trustedmap"
    TITLE = "Keep the trusted part"
    GROUP = _QUESTION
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

    def declare(self) -> Iterator[Any]:
        yield shared.result()
        yield define.declared(MIN_CONFIDENCE)
        yield from shared.sample("Random points that choose the least confidence.", optional=True)
        yield from define.each(MIN_ACCURACY, EXACT)
        yield from shared.relocated()
        yield from shared.maps([TRUSTED], ["OUTPUT"], required="OUTPUT")
        yield from shared.numbers("TRUSTED_SHARE", "THRESHOLD")

    def plan(self, given: Arguments) -> Plan:
        return given.call(uq_core.trusted_map)
