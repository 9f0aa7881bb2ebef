"""pixeluq:reviewpoints."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from .... import uq_core
from ....uq_core.stats.settings import MOST_POINTS, STRATEGIES
from .. import define, shared
from ..arguments import Arguments
from ..base import USE, Algorithm, Plan


class ReviewPoints(Algorithm):
    ID = "reviewpoints"
    TITLE = "Pick points to review"
    GROUP = USE
    TAGS = "sample, stratified, accuracy assessment, field check, active learning"
    HELP = (
        "Picks places to check: the most uncertain ones, or a random sample for an accuracy "
        "assessment.",
        "Uncertain places are spaced apart, spread over the categories, and lie in patches, not on "
        "edges. They show where the map is weak, but say nothing of its accuracy. For that take "
        "the stratified sample, and weigh each point by its weight: the pixels that it stands for.",
    )

    def declare(self) -> Iterator[Any]:
        yield shared.result()
        yield define.number("COUNT", "Points", "How many to pick.", 50, (1, MOST_POINTS))
        yield define.choice(
            "STRATEGY", "Pick", "The sample takes as many points from each category.", STRATEGIES
        )
        text = "Between uncertain places. 0 suits it to the scene."
        yield from define.advanced(
            define.number("SPACING", "Least distance, in pixels", text, 0, (0, 10**6)),
            shared.setting("seed"),
        )
        yield from shared.relocated()
        yield define.table_output(
            "OUTPUT", "Review points", "Each with its category, uncertainty and band values.", True
        )

    def plan(self, given: Arguments) -> Plan:
        options = map(given.value, ("COUNT", "STRATEGY", "SPACING", "SEED"))
        return partial(uq_core.review_points, given.raster("RESULT"), *options, given.whereabouts())
