"""pixeluq:nameclasses."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from ....uq_core.mapping.outputs import CLASSIFICATION
from ....uq_core.parameters.mapping import EXACT, LABELLED_NEIGHBOURS
from ....uq_core.parameters.using import TITLE
from .. import define, shared
from ..arguments import Arguments
from ..base import USE, Algorithm, Plan


class NameClasses(Algorithm):
    ID = "nameclasses"
    TITLE = "Name the categories"
    GROUP = USE
    TAGS = "label, merge, reclassify, legend, reference, fusion, neighbours"
    HELP = (
        "Turns categories into named classes, by names that you type or from a few labelled "
        "places.",
        "Typed names merge the categories of one name in every replicate, so doubt between two "
        "kinds of forest is no longer doubt about forest.",
        "With a reference, each category is shared among the classes that were found in it, so "
        "that the probabilities are those of the classes. Random points serve best. A reference "
        "also fuses the results of other sensors or dates.",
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
        yield define.rasters(
            "MORE_RESULTS",
            "Results of other sensors or dates",
            "On any grid. They are fused by class, and where one has a gap the others answer. "
            "Needs a reference.",
        )
        yield define.declared(LABELLED_NEIGHBOURS)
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
            more_results=given.rasters("MORE_RESULTS"),
            neighbours=given.get(LABELLED_NEIGHBOURS),
            title=given.get(TITLE),
            exact=given.get(EXACT),
        )
