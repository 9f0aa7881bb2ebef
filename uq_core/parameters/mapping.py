"""How an ensemble is mapped."""

from __future__ import annotations

from . import Choice, Parameter


class Neighbours(Choice):
    NONE = 0, "None"
    NEAR = 1, "Near"
    WIDE = 2, "Wide"


class LabelledNeighbours(Choice):
    NONE = 0, "None"
    NEAR = 1, "Near"
    WIDE = 2, "Wide"
    CHOSEN = 3, "Chosen from the labels"


_LEANING = "Lets each pixel lean on those around it, which clears salt and pepper."

NEIGHBOURS = Parameter(
    "NEIGHBOURS", Neighbours.NONE, "Neighbours", f"{_LEANING} None is the paper's method."
)
LABELLED_NEIGHBOURS = Parameter(
    "NEIGHBOURS",
    LabelledNeighbours.CHOSEN,
    "Neighbours",
    f"{_LEANING} By default, as far as labels that were held out bear it out.",
)
EXACT = Parameter(
    "EXACT",
    False,
    "Map with every replicate",
    "Several times slower. Otherwise a few weighted replicates stand for all, once a check has "
    "shown that they give the same maps.",
)
