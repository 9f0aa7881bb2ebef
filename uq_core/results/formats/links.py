"""How a locator stores the way to a source."""

from __future__ import annotations

from ...raster.spec import Overrides
from ..codec import Record
from ..links import Link

LINK_RECORDS = (
    Record(Link, "name bands alpha overrides path before after options layer"),
    Record(Overrides, "crs nodata_ranges ignore_nodata"),
)
