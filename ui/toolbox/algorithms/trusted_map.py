"""pixeluq:trustedmap."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from qgis.core import QgsProcessingOutputNumber

from .... import uq_core
from ....uq_core.mapping.outputs import TRUSTED
from ....uq_core.parameters.mapping import EXACT
from ....uq_core.parameters.using import MIN_ACCURACY, MIN_CONFIDENCE
from .. import define, sample, shared
from ..arguments import Arguments
from ..base import USE, Algorithm, Plan


class TrustedMap(Algorithm):
    ID = "trustedmap"
    TITLE = "Keep the trusted part"
    GROUP = USE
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
        yield from sample.parameters(
            "Random points that choose the least confidence.", optional=True
        )
        yield from define.each(MIN_ACCURACY, EXACT)
        yield from shared.relocated()
        yield from shared.maps([TRUSTED], ["OUTPUT"], required="OUTPUT")
        yield from shared.numbers("TRUSTED_SHARE")
        yield QgsProcessingOutputNumber("THRESHOLD", "Least confidence that was kept")

    def plan(self, given: Arguments) -> Plan:
        return partial(
            uq_core.trusted_map,
            given.raster("RESULT"),
            min_confidence=given.get(MIN_CONFIDENCE),
            whereabouts=given.whereabouts(),
            sample=sample.shapes(given),
            min_accuracy=given.get(MIN_ACCURACY),
            exact=given.get(EXACT),
        )
