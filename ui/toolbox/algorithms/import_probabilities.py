"""pixeluq:importprobabilities."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from ....uq_core.mapping.outputs import CLASSIFICATION
from ....uq_core.parameters.mapping import EXACT, NEIGHBOURS
from ....uq_core.parameters.using import TITLE
from .. import define, shared
from ..arguments import Arguments
from ..base import MAKE, Algorithm, Plan


class ImportProbabilities(Algorithm):
    ID = "importprobabilities"
    TITLE = "Import class probabilities"
    GROUP = MAKE
    TAGS = "random forest, otb, sits, enmap, probability, ensemble, smooth"
    HELP = (
        "Turns another classifier's class probabilities into a result, to inspect, fade, sample "
        "and assess like any other.",
        "Give a raster with a band for each class, on any scale, such as 0 to 1 or 0 to 10,000. "
        "Several such rasters are an ensemble, and so also give a standard deviation and violins. "
        "Outputs that do not apply are skipped.",
    )

    def declare(self) -> Iterator[Any]:
        yield define.raster(
            "INPUT",
            "Probabilities",
            "A band for each class, or one band for a class against the rest.",
            optional=False,
        )
        yield define.rasters(
            "MORE_DRAWS",
            "Further draws",
            "More such rasters, as from other folds, seeds or classifiers.",
        )
        yield define.words(
            "NAMES",
            "Class names, in the order of the bands",
            "By default, the bands' descriptions.",
        )
        yield from define.advanced(
            define.bands(
                "BANDS", "Bands that are probabilities", "By default all but one with the winner."
            )
        )
        yield from define.each(NEIGHBOURS, EXACT)
        offered = [output for output in CLASSIFICATION if not output.added]
        yield from shared.maps(offered, shared.FOUR_LAYERS, required="CATEGORY")
        yield from shared.model_and_report()
        yield from shared.numbers(*shared.SUMMARY)

    def plan(self, given: Arguments) -> Plan:
        return partial(
            uq_core.import_probabilities,
            given.raster("INPUT"),
            more_draws=given.rasters("MORE_DRAWS"),
            bands=given.bands("BANDS"),
            names=given.value("NAMES"),
            neighbours=given.get(NEIGHBOURS),
            title=given.get(TITLE),
            exact=given.get(EXACT),
        )
