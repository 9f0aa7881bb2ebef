"""How a model stores its sources."""

from __future__ import annotations

from ...raster.inputs import DateMasks, Fill, Source
from ...stats.features.gaps import Bridge
from ..codec import Record

SOURCE_RECORDS = (
    Record(Source, "name bands descriptions fill files offsets gaps date_masks"),
    Record(DateMasks, "files dates values bits"),
    Record(Bridge, "mean loadings noise"),
    Record(Fill, "ranges all_zero zero_bands empty bright=shared typed valid"),
)
