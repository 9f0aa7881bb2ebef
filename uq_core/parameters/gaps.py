"""What becomes of pixels that lack some bands of a source."""

from __future__ import annotations

from . import Choice

#: By default, gaps are bridged if they would cost more than this share of a source's pixels.
COSTLY_SHARE = 0.05
#: A pixel with less than this share of a source's bands stays nodata.
LEAST_OBSERVED = 0.05


class Gaps(Choice):
    IF_COSTLY = 0, "Bridge them if they cost over 5%"
    LEAVE_OUT = 1, "Leave such pixels out"
    BRIDGE = 2, "Bridge them"
