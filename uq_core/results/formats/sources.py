"""How a model stores its sources."""

from __future__ import annotations

from ...raster.inputs import Fill, Source
from ..codec import Record

SOURCE_RECORDS = (
    Record(Source, "name bands descriptions fill files offsets"),
    Record(Fill, "ranges all_zero zero_bands empty bright=shared typed valid"),
)
