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


_SMOOTHING = "Lets each pixel lean on those around it, which clears salt and pepper."

NEIGHBOURS = Parameter(
    "NEIGHBOURS", Neighbours.NONE, "Neighbours", f"{_SMOOTHING} None is the paper's method."
)
LABELLED_NEIGHBOURS = Parameter(
    "NEIGHBOURS",
    LabelledNeighbours.CHOSEN,
    "Neighbours",
    f"{_SMOOTHING} By default, as far as labels that were held out bear it out.",
)
EXACT = Parameter(
    "EXACT",
    False,
    "Map with every replicate",
    "Several times slower. Otherwise a few weighted replicates stand for all, once a check has "
    "shown that they give the same maps.",
)


# What becomes of pixels that lack some bands of a source.


#: By default, gaps are bridged if they would cost more than this share of a source's pixels.
COSTLY_SHARE = 0.05
#: A pixel with less than this share of a source's bands stays nodata.
LEAST_OBSERVED = 0.05


class Gaps(Choice):
    IF_COSTLY = 0, "Bridge them if they cost over 5%"
    LEAVE_OUT = 1, "Leave such pixels out"
    BRIDGE = 2, "Bridge them"
