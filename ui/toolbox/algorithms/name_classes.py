"""pixeluq:nameclasses."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from ....uq_core.mapping.outputs import CLASSIFICATION
from ....uq_core.parameters.mapping import EXACT
from ....uq_core.parameters.showing import TITLE
from .. import define, shared
from ..arguments import Arguments
from ..base import USE, Algorithm, Plan


class NameClasses(Algorithm):
    ID = "nameclasses"
    TITLE = "Name the categories"
    GROUP = USE
    TAGS = "label, merge, reclassify, legend, reference"
    HELP = (
        "Turns categories into named classes, by names that you type or from a few labelled "
        "places.",
        "Categories of one name become one class in every replicate, so doubt between two kinds "
        "of forest is no longer doubt about forest. With a reference, each category takes the "
        "class that covers most of it, and the log gives the agreement.",
    )

    def declare(self) -> Iterator[Any]:
        yield shared.result()
        yield define.words(
            "NAMES",
            "Names, in order (water, forest, forest, …)",
            "One for each category, separated by commas or semicolons; or only some, as 1=water, "
            "4=forest.",
        )
        yield from shared.labels("REFERENCE", "REFERENCE_RASTER", "Or reference")
        yield from shared.relocated()
        yield define.declared(EXACT)
        yield from shared.maps(CLASSIFICATION, shared.FOUR_LAYERS, required="CATEGORY")
        yield from shared.model_and_report()
        yield from shared.numbers(*shared.SUMMARY, "AGREEMENT", "HELD_OUT_AGREEMENT")

    def plan(self, given: Arguments) -> Plan:
        return partial(
            uq_core.name_classes,
            given.raster("RESULT"),
            class_names=given.value("NAMES"),
            reference=given.labels("REFERENCE", "REFERENCE_RASTER"),
            whereabouts=given.whereabouts(),
            title=given.get(TITLE),
            exact=given.get(EXACT),
        )
