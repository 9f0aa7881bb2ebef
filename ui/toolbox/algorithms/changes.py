"""The algorithms that compare two dates."""

from typing import Any

from ....uq_core.mapping.outputs import CHANGE
from ....uq_core.parameters.settings import CHANGE_REPLICATES, Learning
from .. import define, shared
from ..arguments import Arguments
from ..base import Algorithm

_QUESTION = "2. What changed?"
_NOT_FOR_TWO_DATES = ("ADDED", "ADDED_BANDS", "ADDED_NODATA", "GAPS")


class Change(Algorithm):
    JOB = "change"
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
    DEFINITIONS = (
        define.raster("INPUT", "Before", "The results lie on its grid.", optional=False),
        define.layers("MORE_BANDS", "More bands of the first date", "Further files of it."),
        define.raster("AFTER", "After", "The later image, on any grid or CRS.", optional=False),
        *shared.SECOND_DATE,
        *shared.labels("TRAINING", "TRAINING_RASTER", "Training"),
        define.layers(
            "MORE_TRAINING",
            "More training layers",
            "As in Classify from training data.",
            define.SHAPES,
        ),
        CHANGE_REPLICATES,
        *define.settings(Learning, ["components"]),
        *(one for one in shared.AREA if one.name() not in _NOT_FOR_TWO_DATES),
        *shared.class_map(CHANGE, ("CATEGORY", "ENTROPY", "STD", "MAGNITUDE")),
        shared.HELD_OUT_ACCURACY,
    )

    def special_arguments(self, given: Arguments) -> dict[str, Any]:
        # The second date has its further files already.
        return {"after": given.second_date(), "more_after": ()}


class Transitions(Algorithm):
    JOB = "transitions"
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
    DEFINITIONS = (
        define.raster("BEFORE", "Map before", "The result lies on its grid.", optional=False),
        define.raster("AFTER", "Map after", "On any grid or CRS.", optional=False),
        define.raster(
            "CHANGE",
            "Change map",
            "A pixel keeps its first class where this has a name such as No change or Stable "
            "forest. Without such names, 1 is no change.",
        ),
        define.raster_output(
            "OUTPUT", "Transitions", "What stayed is muted, and what changed is strong."
        ),
        define.table_output("TABLE", "Areas", "Each transition's classes, area and code."),
    )
