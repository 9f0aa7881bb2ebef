"""The algorithms that compare two dates."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .... import uq_core
from ....uq_core.mapping.outputs import CHANGE
from ....uq_core.parameters.settings import CHANGE_REPLICATES, Learning
from .. import define, shared
from ..arguments import Arguments, Plan
from ..base import Algorithm

_QUESTION = "2. What changed?"
_NOT_FOR_TWO_DATES = ("ADDED", "ADDED_BANDS", "ADDED_NODATA", "GAPS")


class Change(Algorithm):
    ID = "change"
    TITLE = "Map change between two dates"
    GROUP = _QUESTION
    BASIC = "INPUT MORE_BANDS AFTER MORE_AFTER TRAINING FIELD"
    TAGS = "change detection, before, after, deforestation, flood, fire, mad, radar"
    HELP = (
        "Maps what changed between two images, and how surely.",
        "The dates may be optical or radar, of one sensor or two, and on any grids. They need no "
        "radiometric correction, but must be aligned to within a pixel. A pixel that either date "
        "lacks is nodata.",
        "Without labels, the map is 1 for no change and 2 for change of any kind. With labels of "
        "your own classes, such as stable, cleared and regrown, it learns those.",
        "For hectares with an interval, label a sample in the dock's Label tab.",
    )

    def declare(self) -> Iterator[Any]:
        yield define.raster("INPUT", "Before", "The results lie on its grid.", optional=False)
        yield define.rasters("MORE_BANDS", "More bands of the first date", "Further files of it.")
        yield from shared.second_date(optional=False)
        yield from shared.labels("TRAINING", "TRAINING_RASTER", "Training")
        yield define.feature_layers(
            "MORE_TRAINING", "More training layers", "As in Classify from training data."
        )
        yield define.declared(CHANGE_REPLICATES)
        yield from define.settings(Learning, ["components"])
        yield from (one for one in shared.area() if one.name() not in _NOT_FOR_TWO_DATES)
        yield from shared.maps(CHANGE, ("CATEGORY", "ENTROPY", "STD", "MAGNITUDE"), "CATEGORY")
        yield from shared.model_and_report()
        yield from shared.numbers(*shared.SUMMARY, "HELD_OUT_ACCURACY")

    def plan(self, given: Arguments) -> Plan:
        inputs, training = given.inputs(), given.labels("TRAINING", "TRAINING_RASTER")
        # The second date has its further files already.
        dates = {"inputs": inputs, "after": inputs.after, "more_after": ()}
        return given.call(uq_core.change, training=training, **dates)


class Transitions(Algorithm):
    ID = "transitions"
    TITLE = "Map transitions between two maps"
    GROUP = _QUESTION
    BASIC = "BEFORE AFTER CHANGE"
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
            "A pixel keeps its first class where this has a name such as No change or Stable "
            "forest. Without such names, 1 is no change.",
        )
        yield define.raster_output(
            "OUTPUT", "Transitions", "What stayed is muted, and what changed is strong."
        )
        yield define.table_output(
            "TABLE", "Areas", "Each transition's classes, area and code.", optional=True
        )

    def plan(self, given: Arguments) -> Plan:
        return given.call(uq_core.transitions)
