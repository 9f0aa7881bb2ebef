"""pixeluq:trustedmap."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from ....uq_core.mapping.outputs import TRUSTED
from ....uq_core.parameters.using import MIN_CONFIDENCE
from .. import define, shared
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
    )

    def declare(self) -> Iterator[Any]:
        yield shared.result()
        yield define.declared(MIN_CONFIDENCE)
        yield from shared.relocated()
        yield from shared.maps([TRUSTED], ["OUTPUT"], required="OUTPUT")
        yield from shared.numbers("TRUSTED_SHARE")

    def plan(self, given: Arguments) -> Plan:
        return partial(
            uq_core.trusted_map,
            given.raster("RESULT"),
            min_confidence=given.get(MIN_CONFIDENCE),
            whereabouts=given.whereabouts(),
        )
