"""The algorithms that set a map's doubtful part aside."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingOutputNumber as Number

from ....uq_core.mapping.outputs import TRUSTED
from ....uq_core.parameters.settings import EXACT
from ....uq_core.parameters.using import HIGH_MEANS, MAXIMUM, MIN_ACCURACY, MIN_CONFIDENCE
from ...layers import palette_entries
from .. import define, shared
from ..arguments import Arguments
from ..base import Algorithm

_QUESTION = "4. Where can I trust it?"


class Overlay(Algorithm):
    JOB = "overlay"
    TITLE = "Fade the map by uncertainty"
    GROUP = _QUESTION
    BASIC = "CATEGORY UNCERTAINTY HIGH_MEANS"
    TAGS = "overlay, entropy, confidence, whiten, figure, rgba"
    HELP = (
        "Draws a class map in its current colours, fading to white where it is uncertain.",
        "With entropy, white marks mixed pixels. With the standard deviation, it marks those on "
        "which the replicates disagree. Both rasters may come from another tool.",
    )
    DEFINITIONS = (
        define.raster(
            "CATEGORY", "Class map", "Any class raster, in the colours of its style now.", False
        ),
        define.raster(
            "UNCERTAINTY",
            "Uncertainty or confidence",
            "An entropy, standard deviation, KL, diagnostics or confidence raster.",
            False,
        ),
        define.bands(
            "BAND",
            "Its band",
            "For a raster of several bands. Of DIAGNOSTICS, the first is the default.",
            "UNCERTAINTY",
            many=False,
        ),
        HIGH_MEANS,
        MAXIMUM,
        define.raster_output("OUTPUT", "Faded map", "Red, green, blue and alpha.", optional=False),
    )

    def special_arguments(self, given: Arguments) -> dict[str, Any]:
        entries = palette_entries(given.layer("CATEGORY"))
        colours = {code: entry.color.getRgb() for code, entry in entries.items()}
        return {"colours": colours, "maximum": given.value("MAXIMUM") or None}


class TrustedMap(Algorithm):
    JOB = "trusted_map"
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
    DEFINITIONS = (
        shared.RESULT,
        MIN_CONFIDENCE,
        *shared.sample("Random points that choose the least confidence.", optional=True),
        MIN_ACCURACY,
        EXACT,
        *shared.RELOCATED,
        *shared.maps([TRUSTED], ["OUTPUT"], required="OUTPUT"),
        Number("TRUSTED_SHARE", "Share of the area that was kept, 0 to 1"),
        Number("THRESHOLD", "Least confidence that was kept"),
    )
